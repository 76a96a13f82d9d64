// The main program of every stack's binary.

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <locale>
#include <optional>
#include <sstream>

#include "common/clock.hpp"
#include "common/core_latency.hpp"
#include "common/environment.hpp"
#include "common/fatal.hpp"
#include "common/options.hpp"
#include "common/output.hpp"
#include "common/pinning.hpp"
#include "common/simulator.hpp"

namespace pgasbench {
namespace {

constexpr int kWrong = 1;
constexpr int kRefused = 2;
constexpr size_t kMostInTurns = 12;  // libraries have only so many windows and teams

struct UnexpectedRanks : Refusal {
  using Refusal::Refusal;
};

// Rank 0 reads, since other nodes may not see the file.
std::vector<std::string> read_cases(const std::string& path, Runtime& runtime) {
  std::ostringstream content;
  const bool unreadable = runtime.rank() == 0 && !(content << std::ifstream(path).rdbuf());
  if (runtime.max(unreadable ? 1 : 0) != 0)
    throw Refusal("cannot read any case from '", path, "': check the path given to --cases");
  std::string lines = runtime.broadcast(content.str(), 0);
  if (lines.rfind("\xef\xbb\xbf", 0) == 0) lines.erase(0, 3);  // a byte-order mark
  std::vector<std::string> spellings;
  for (const std::string& line : split(lines, '\n')) {
    const std::string spelling = lower_case_without_spaces(line.substr(0, line.find('#')));
    if (!spelling.empty()) spellings.push_back(spelling);
  }
  return spellings;
}

// Every rank comes to the same verdict, before any case runs.
std::vector<Case> accept_cases(const Options& options, int nodes, Runtime& runtime) {
  if (!options.error.empty()) throw Refusal(options.error);
  if (options.expected_ranks != 0 && options.expected_ranks != runtime.ranks())
    throw UnexpectedRanks("asked for ", options.expected_ranks, " ranks, but this job has ", runtime.ranks(),
                          ": start the binary with the launcher of the library that it was built with");
  if (options.settings.tracing.slow_rank >= runtime.ranks())
    throw Refusal("--slow-rank=", options.settings.tracing.slow_rank, " is no rank of this job: give 0 to ",
                  runtime.ranks() - 1);
  check_environment();
  std::vector<std::string> spellings = options.cases;
  if (!options.cases_file.empty())
    for (const std::string& spelling : read_cases(options.cases_file, runtime)) spellings.push_back(spelling);
  if (spellings.empty()) throw Refusal("no case was named: try halo/flags, or see --help");
  std::vector<Case> cases;
  cases.reserve(spellings.size());
  for (const std::string& spelling : spellings)
    cases.emplace_back(spelling, runtime.ranks(), runtime.ranks() / nodes);
  return cases;
}

// A user's own variant stays alone: it may keep a receive posted that another's message would match. So do
// cases that are timed long enough for the energy counters, which could not tell them apart.
std::vector<std::vector<const Case*>> group_for_turns(const std::vector<Case>& cases,
                                                      const Options& options) {
  const bool may = !options.settings.check_only && options.settings.seconds < 1 && simulator == nullptr;
  const auto go_together = [](const Case& a, const Case& b) {
    return &a.pattern() == &b.pattern() && a.plan().problem == b.plan().problem &&
           a.algorithm().like.empty() && b.algorithm().like.empty();
  };
  std::vector<std::vector<const Case*>> groups;
  double held = 0;
  for (const Case& request : cases) {
    const double bytes = std::max({request.plan().memory_bytes, request.plan().shared_bytes, 1.0});
    held += bytes;
    if (!may || groups.empty() || held > options.turns_bytes || groups.back().size() == kMostInTurns ||
        !go_together(*groups.back().back(), request)) {
      groups.emplace_back();
      held = bytes;
    }
    groups.back().push_back(&request);
  }
  return groups;
}

int run_cases(const Options& options, const char* runtime_name, Runtime& runtime, Placement placement) {
  const std::unique_ptr<Output> output = output_for(runtime.rank(), options.json, options.records_file);
  std::vector<Case> cases;
  try {
    cases = accept_cases(options, static_cast<int>(placement.hosts.size()), runtime);
  } catch (const UnexpectedRanks& refusal) {
    output->refuse_rank_count(refusal.what(), runtime.ranks());
    return kRefused;
  } catch (const Refusal& refusal) {
    output->refuse(refusal.what());
    return kRefused;
  }

  std::optional<CoreLatency> cores;
  if (!options.settings.check_only) placement.core_latency = cores.emplace(placement, runtime).measure();
  output->launch(runtime_name, runtime, placement, options.settings);

  Settings settings = options.settings;
  if (cores) settings.core_latency = [&] { return cores->measure(); };
  if (simulator == nullptr) settings.clock_tick = 1e-9 * static_cast<double>(runtime.max(clock_tick()));
  settings.oversubscribed = placement.oversubscribed;
  settings.node_of = placement.node_of;
  settings.node = placement.node_of[runtime.rank()];
  settings.nodes = static_cast<int>(placement.hosts.size());
  settings.leads_node = std::find(placement.node_of.begin(), placement.node_of.end(), settings.node) -
                            placement.node_of.begin() ==
                        runtime.rank();
  int status = 0;
  const OnTurn on_turn = [&](const Case& request) {
    end_process_after(options.timeout);
    output->start(request);
    runtime.barrier();  // whatever happens next, the output says in which case
  };
  const OnResult on_result = [&](const Case& request, const Result& result) {
    output->sample(request, result);
    if (result.status == "wrong") status = kWrong;
  };
  for (const std::vector<const Case*>& group : group_for_turns(cases, options)) {
    if (group.size() > 1) {
      measure_in_turns(group, runtime, settings, on_turn, on_result);
    } else {
      on_turn(*group.front());
      on_result(*group.front(), measure(*group.front(), runtime, settings));
    }
  }
  output->end();
  return status;
}

}  // namespace

int drive(int argc, char** argv, const char* runtime_name,
          const std::function<std::unique_ptr<Runtime>()>& start) {
  std::locale::global(std::locale::classic());
  const Options options = parse_options(argc, argv);
  if (options.help) {
    std::printf("usage: LAUNCHER pgasbench-%s %s", runtime_name, kUsage);
    return 0;
  }
  if (options.list) {
    std::puts(describe_catalog().str().c_str());
    return 0;
  }
  fatal_errors_as_json = options.json;
  // An exception here is one rank's alone. Unwinding would run collective destructors and hang, so it
  // is left uncaught, which ends the rank where it stands.
  std::set_terminate([] {
    try {
      if (const std::exception_ptr thrown = std::current_exception()) std::rethrow_exception(thrown);
    } catch (const std::exception& failure) {
      std::fprintf(stderr, "pgasbench: %s\n", failure.what());
    }
    std::abort();
  });

  end_process_after(options.timeout == 0 ? 0 : options.timeout + options.start_seconds);
  std::optional<Pinning> pinning;
  if (options.pin && simulator == nullptr)
    pinning.emplace(options.spread).before_start(options.expected_ranks);
  std::optional<ShareTheCore> sharing;
  if (!options.pin && is_crowded_by_hydra(options.expected_ranks)) sharing.emplace();
  const std::unique_ptr<Runtime> runtime = start();
  std::locale::global(std::locale::classic());  // a library may have adopted the user's decimal comma
  if (pinning) pinning->after_start(*runtime);
  const Placement placement = locate_ranks(*runtime);
  if (!placement.oversubscribed) sharing.reset();  // the launcher gave each rank one CPU
  if (placement.oversubscribed && !sharing) sharing.emplace();
  const int status = run_cases(options, runtime_name, *runtime, placement);
  end_process_after(options.timeout);
  runtime->barrier();  // rank 0 has printed everything before any rank exits
  return status;
}

}  // namespace pgasbench
