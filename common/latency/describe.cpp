// The latency pattern's entry in the catalog.

#include <climits>

#include "common/latency/latency.hpp"
#include "common/pairs.hpp"

namespace pgasbench::latency {
namespace {

void resolve(Case& request, Plan& plan) {
  if (request.algorithm().kind() != "allreduce" || request.ranks() == 1) require_pairs(request);
  plan.problem = text(request.algorithm().kind(), " ranks=", request.ranks());
  plan.local_shape = "1";
  plan.items = 1;
}

auto words_per_pair(int words) {
  return [=](const Case& request, Plan& plan) {
    plan.add_messages(words * (request.ranks() / 2.0), sizeof(uint64_t));
  };
}

// The library chooses the messages, so each rank's terms count as one.
void plan_allreduce(const Case& request, Plan& plan) {
  const auto bytes = static_cast<double>(doubles_in(request) * sizeof(double));
  if (bytes > INT_MAX) throw Refusal("size=", request.word("size"), " is too large: keep it below 2 GiB");
  plan.problem += text(" bytes=", bytes);
  plan.add_messages(request.ranks(), bytes);
  plan.add_memory(4 * bytes, true);  // in OpenSHMEM, with two sets of sums and work arrays
}

Pattern described() {
  Pattern pattern;
  pattern.name = Latency::kName;
  pattern.summary = "The time of one operation, for each primitive";
  pattern.unit = "operations/s";
  pattern.baselines = {"two-sided"};
  pattern.parameters = {
      Parameter::microseconds("busy", "0", "Microseconds that the target first spends outside the library")};
  pattern.resolve = resolve;
  pattern.off_node_bytes = bytes_between_partners;
  pattern.algorithms = {
      {"two-sided", "A round trip of blocking sends and receives", "", words_per_pair(2)},
      {"put", "A put and its remote completion", "", words_per_pair(1)},
      {"get", "A blocking get", "", words_per_pair(1)},
      {"fetch-add", "An atomic fetch-add", "", words_per_pair(1)},
      {"flag", "A round trip of flags", "", words_per_pair(2)},
      {"lock", "Taking and releasing a free lock at the target", "", words_per_pair(2)},
      {"barrier", "A barrier of all ranks", "", words_per_pair(0)},
      {"allreduce",
       "A sum of doubles over all ranks",
       "",
       plan_allreduce,
       {Parameter::bytes("size", "8", 1, "Bytes from each rank, rounded up to whole doubles")
            .verified_at({"24"})}}};
  pattern.ranked = false;
  return pattern;
}

const AddPattern kLatency(described());

}  // namespace
}  // namespace pgasbench::latency
