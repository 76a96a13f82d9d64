#include "common/output.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <stdexcept>
#include <utility>

#include "common/simulator.hpp"
#include "common/vectors.hpp"

namespace pgasbench {
namespace {

std::string senders_to(const Case& request, int rank) {
  constexpr int kMostRanks = 256;  // a transpose of more has too many arrows for any viewer
  std::vector<std::string> all;
  if (request.pattern().senders && request.ranks() <= kMostRanks)
    for (const int each : request.pattern().senders(request, rank)) all.push_back(text(each));
  return "[" + join(all, ",") + "]";
}

class JsonLines final : public Output {
 public:
  explicit JsonLines(std::string path) : path_(std::move(path)) {}

  void launch(const char* runtime_name, const Runtime& runtime, const Placement& placement,
              const Settings& settings) override {
    std::vector<Json> ranks;
    ranks.reserve(runtime.ranks());
    for (int rank = 0; rank < runtime.ranks(); ++rank)
      ranks.push_back(Json()
                          .add("node", placement.node_of[rank])
                          .add("cpus", placement.cpus[rank])
                          .add("domains", placement.domains[rank]));
    print(record("launch")
              .add("runtime", runtime_name)
              .add("implementation", runtime.implementation())
              .add("version", runtime.version())
              .add("seed", settings.seed)
              .add("ranks", runtime.ranks())
              .add("nodes", placement.hosts.size())
              .add("oversubscribed", placement.oversubscribed)
              .add("cpu_quota", placement.cpu_quota)
              .add("libraries", placement.libraries)
              .add("library_paths", placement.library_paths)
              .add("mixed_libraries", placement.mixed_libraries)
              .add("simulated", simulator != nullptr)
              .add("vectors", name_of(best_vectors()))
              .add("core_latency", placement.core_latency)
              .add("hosts", placement.hosts)
              .add("placement", ranks));
  }

  void start(const Case& request) override { print(record("start").add("case", request.spelling())); }

  void sample(const Case& request, const Result& result) override {
    for (size_t rank = 0; rank < result.spans.size(); ++rank)
      print(record("spans")
                .add("rank", rank)
                .raw("senders", senders_to(request, static_cast<int>(rank)))
                .raw("spans", result.spans[rank]));
    Json phases;
    for (const auto& [name, seconds] : result.phases) phases.add(name, seconds);
    Json line = record("sample");
    request.describe(line);
    print(line.add("status", result.status)
              .add("reason", result.reason)
              .add("mark", join(result.marks, "; "))
              .add("busy_ranks", result.busy_ranks)
              .add("transport", result.transport.description)
              .add("sockets", result.transport.is_sockets)
              .add("digest", result.digest)
              .add("steps", result.steps)
              .add("batches", result.batches)
              .add("node_seconds", result.node_seconds)
              .add("watts", result.watts)
              .add("no_watts", result.no_watts)
              .add("phases", phases)
              .add("phase_scale", result.phase_scale)
              .add("floor", result.floor)
              .add("core_latency", result.core_latency));
    if (path_.empty()) return;
    std::putchar('\n');  // wakes whoever reads the file and waits on the output
    std::fflush(stdout);
  }

  void refuse(const std::string& reason) override {
    print(record("error").add("kind", "refused").add("reason", reason));
  }

  void refuse_rank_count(const std::string& reason, int ranks_found) override {
    print(record("error").add("kind", "rank-count").add("ranks", ranks_found).add("reason", reason));
  }

  void end() override { print(record("end")); }

 private:
  static Json record(const char* kind) { return Json().add("record", kind); }

  // The file is closed after each line, since only then does NFS show the line to another host.
  void print(const Json& line) const {
    if (path_.empty()) {
      std::fputs((line.str() + "\n").c_str(), stdout);
      std::fflush(stdout);
    } else if (!(std::ofstream(path_, std::ios::app) << line.str() + "\n" << std::flush)) {
      throw std::runtime_error(text("cannot write to the file ", path_, ": ", std::strerror(errno),
                                    ". Rank 0 needs room and the right to write where it starts; for the "
                                    "harness, set PGASBENCH_CACHE to such a folder"));
    }
  }

  std::string path_;
};

class Table final : public Output {
 public:
  void launch(const char* runtime_name, const Runtime& runtime, const Placement& placement,
              const Settings& /*settings*/) override {
    std::printf("%s: %s %s, %d ranks on %zu %snode(s)%s\n", runtime_name, runtime.implementation().c_str(),
                runtime.version().c_str(), runtime.ranks(), placement.hosts.size(),
                simulator != nullptr ? "simulated " : "",
                placement.oversubscribed ? ", oversubscribed: times are not comparable" : "");
    std::printf("%-12s %12s %24s  %-16s  %s\n", "status", "us/step", "rate", "digest", "case");
  }

  void sample(const Case& request, const Result& result) override {
    std::printf("%-12s ", result.status.c_str());
    if (result.batches.empty()) {
      std::printf("%12s %24s", "-", "-");
    } else {
      std::vector<double> sorted = result.batches;
      std::sort(sorted.begin(), sorted.end());
      const double median = sorted[sorted.size() / 2];
      std::printf("%12.3f %11.4g %-12s", 1e6 * median, request.plan().items / median,
                  request.pattern().unit.c_str());
    }
    std::printf("  %-16s  %s\n", result.digest.c_str(), request.spelling().c_str());
    if (!result.reason.empty()) std::printf("  %s\n", result.reason.c_str());
    if (!result.marks.empty()) std::printf("  marked: %s\n", join(result.marks, "; ").c_str());
    std::fflush(stdout);
  }

  void refuse(const std::string& reason) override { std::fprintf(stderr, "pgasbench: %s\n", reason.c_str()); }
};

}  // namespace

std::unique_ptr<Output> output_for(int rank, bool json, const std::string& records_file) {
  if (rank != 0) return std::make_unique<Output>();
  if (json) return std::make_unique<JsonLines>(records_file);
  return std::make_unique<Table>();
}

}  // namespace pgasbench
