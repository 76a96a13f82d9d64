#include "common/options.hpp"

#include <algorithm>
#include <charconv>
#include <climits>
#include <cmath>
#include <functional>
#include <map>

namespace pgasbench {

const char* const kUsage = R"([OPTION]... CASE...

Checks and times each CASE on the ranks that the launcher started.
A CASE is PATTERN/VARIANT[:NAME=VALUE]..., such as halo/flags:local=8x8x8x8:work=0.

  --cases FILE      read more cases from FILE, one a line
  --check-only      check, and time nothing
  --trace           with --json: time nothing, and print each rank's phases in four checked steps
  --slow-rank R     with --trace: rank R starts one step late
  --slow-step K     which step that is (4)
  --delay T         and by how many seconds (0.08)
  --seconds T       time each case for about T seconds (0.1)
  --turns SIZE      consecutive variants of one problem take turns, within this much memory a rank
  --brief           check two steps, and delay no rank
  --seed N          seed of the data and the delays (1)
  --round N         other delays for the same data (0)
  --json            print JSON Lines in place of a table
  --records FILE    append them to FILE, where no launcher can garble them
  --pin             give each rank a CPU of its own, where the launcher did not
  --spread          the same, with a node's ranks shared evenly among its NUMA domains
  --expect-ranks N  refuse to run on any other number of ranks
  --timeout S       every rank ends when one case takes longer than S seconds
  --start-time S    the runtime's start may take S seconds more
  --list            print the patterns, variants and parameters as JSON
  --help            print this text

Exit status: 0, all right; 1, a case was wrong; 2, refused; 124, out of time.
)";

namespace {

uint64_t parse_seed(const std::string& typed) {
  uint64_t seed = 0;
  const char* end = typed.data() + typed.size();
  const auto [stop, problem] = std::from_chars(typed.data(), end, seed);
  if (problem != std::errc() || stop != end)
    throw Refusal("--seed=", typed, " is not valid: give a whole number from 0 to 2^64 - 1");
  return seed;
}

double parse_seconds(const char* name, const std::string& typed) {
  return std::stod(Parameter::real(name, "", 1e-6, 1e9, "").canonical(typed));
}

double parse_size(const char* name, const std::string& typed) {
  return std::stod(Parameter::bytes(name, "", 0, "").canonical(typed));
}

int parse_count(const char* name, const std::string& typed, int least, int most) {
  return std::stoi(Parameter::count(name, "", least, most, "").canonical(typed));
}

void parse_into(Options& options, const std::vector<std::string>& words) {
  Tracing& tracing = options.settings.tracing;
  using Text = const std::string&;
  const std::map<std::string, bool*> switches = {
      {"--help", &options.help},     {"-h", &options.help},    {"--list", &options.list},
      {"--json", &options.json},     {"--pin", &options.pin},  {"--check-only", &options.settings.check_only},
      {"--spread", &options.spread}, {"--trace", &tracing.on}, {"--brief", &options.settings.brief}};
  const std::map<std::string, std::function<void(Text)>> valued = {
      {"--cases", [&](Text value) { options.cases_file = value; }},
      {"--records", [&](Text value) { options.records_file = value, options.json = true; }},
      {"--turns", [&](Text value) { options.turns_bytes = parse_size("--turns", value); }},
      {"--seed", [&](Text value) { options.settings.seed = parse_seed(value); }},
      {"--round", [&](Text value) { options.settings.round = parse_count("--round", value, 0, INT_MAX); }},
      {"--seconds", [&](Text value) { options.settings.seconds = parse_seconds("--seconds", value); }},
      {"--timeout", [&](Text value) { options.timeout = std::ceil(parse_seconds("--timeout", value)); }},
      {"--start-time",
       [&](Text value) { options.start_seconds = parse_count("--start-time", value, 0, INT_MAX); }},
      {"--slow-rank", [&](Text value) { tracing.slow_rank = parse_count("--slow-rank", value, 0, INT_MAX); }},
      {"--slow-step",
       [&](Text value) { tracing.slow_step = parse_count("--slow-step", value, 1, kTracedSteps); }},
      {"--delay", [&](Text value) { tracing.delay = parse_seconds("--delay", value); }},
      {"--expect-ranks",
       [&](Text value) { options.expected_ranks = parse_count("--expect-ranks", value, 1, INT_MAX); }}};

  for (size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    const std::string name = word.substr(0, word.find('='));
    if (word.rfind('-', 0) != 0) {
      options.cases.push_back(word);
    } else if (switches.count(word) != 0) {
      *switches.at(word) = true;
    } else if (valued.count(name) == 0) {
      std::vector<std::string> known;
      known.reserve(switches.size() + valued.size());
      for (const auto& entry : switches) known.push_back(entry.first);
      for (const auto& entry : valued) known.push_back(entry.first);
      throw Refusal(unknown_name("option", word, known));
    } else if (name != word) {
      valued.at(name)(word.substr(name.size() + 1));
    } else if (++i < words.size()) {
      valued.at(name)(words[i]);
    } else {
      throw Refusal(name, " needs a value: see --help");
    }
  }
  if (tracing.slow_rank >= 0 && !tracing.on)
    throw Refusal("--slow-rank delays only traced steps: add --trace");
  if (tracing.on && !options.json)
    throw Refusal("a trace has no table: add --json, or use `pgasbench trace`");
  if (options.spread) options.pin = true;
  if (tracing.on) options.settings.check_only = true;
}

}  // namespace

Options parse_options(int argc, char** argv) {
  Options options;
  const std::vector<std::string> words(argv + 1, argv + argc);
  try {
    parse_into(options, words);
  } catch (const Refusal& refusal) {
    options.error = refusal.what();
    options.json = std::find(words.begin(), words.end(), "--json") != words.end();
  }
  return options;
}

}  // namespace pgasbench
