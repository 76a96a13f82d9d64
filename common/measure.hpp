// Checks and times cases.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "common/catalog.hpp"
#include "common/runtime.hpp"
#include "common/traffic.hpp"

namespace pgasbench {

constexpr int kTracedSteps = 4;

// What --trace records in place of timing.
struct Tracing {
  bool on = false;
  int slow_rank = -1;  // none
  int slow_step = kTracedSteps;
  double delay = 0.08;  // seconds
};

struct Settings {
  uint64_t seed = 1;
  uint64_t round = 0;  // changes the delays, and not the data
  bool check_only = false;
  bool brief = false;             // no delays, and the fewest checked steps
  std::vector<int> node_of = {};  // per rank
  int node = 0;                   // this rank's
  int nodes = 1;
  bool oversubscribed = true;
  bool leads_node = false;  // the one rank of its node that reads the energy counters
  double seconds = 0.1;     // for the warm-up and the batches of one case
  double clock_tick = 0;    // seconds, of the coarsest of the ranks' clocks
  Tracing tracing;
  std::function<double()> core_latency = [] { return 0.0; };  // collective: measures it now
};

// Rank 0's is complete. Times are seconds per step, and only an "ok" result has any.
struct Result {
  std::string status = "ok";
  std::string reason;
  std::vector<std::string> marks;
  std::vector<int> busy_ranks;  // those that other programs kept from their CPUs
  Transport transport;
  std::string digest;
  uint64_t steps = 0;
  std::vector<double> batches;
  std::vector<double> node_seconds;  // per node: its slowest rank, in the median batch
  double floor = 0;
  double core_latency = 0;  // the median of those measured before the batches
  double watts = 0;         // all nodes together, during the batches
  std::string no_watts;     // why that is 0
  std::vector<std::pair<std::string, double>> phases;
  double phase_scale = 1;          // what they were multiplied by, to add up to the median batch
  std::vector<std::string> spans;  // per rank, as JSON; only of a traced case
};

constexpr uint64_t kCheckedSteps = 6;

Result measure(const Case& request, Runtime& runtime, const Settings& settings);

using OnTurn = std::function<void(const Case&)>;
using OnResult = std::function<void(const Case&, const Result&)>;

// The variants of one problem, all set up at once. They take turns batch by batch, so that a change in the
// machine's speed hits them alike. `on_turn` comes before any work on another case than the last.
void measure_in_turns(const std::vector<const Case*>& requests, Runtime& runtime, const Settings& settings,
                      const OnTurn& on_turn, const OnResult& on_result);

}  // namespace pgasbench
