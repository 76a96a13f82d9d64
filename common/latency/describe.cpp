// The latency pattern's entry in the catalog.

#include "common/latency/latency.hpp"
#include "common/pairs.hpp"

namespace pgasbench::latency {
namespace {

void resolve(Case& request, Plan& plan) {
  require_pairs(request);
  plan.problem = text(request.algorithm().kind(), " ranks=", request.ranks());
  plan.local_shape = "1";
  plan.items = 1;
}

auto words_per_pair(int words) {
  return [=](const Case& request, Plan& plan) {
    plan.add_messages(words * (request.ranks() / 2.0), sizeof(uint64_t));
  };
}

const AddPattern kLatency({
    Latency::kName,
    "The time of one operation on one word, for each primitive",
    "operations/s",
    {"two-sided"},
    {Parameter::count("busy", "0", 0, 1e7, "Microseconds that the target first spends outside the library")},
    resolve,
    bytes_between_partners,
    {{"two-sided", "A round trip of blocking sends and receives", "", words_per_pair(2)},
     {"put", "A put and its remote completion", "", words_per_pair(1)},
     {"get", "A blocking get", "", words_per_pair(1)},
     {"fetch-add", "An atomic fetch-add", "", words_per_pair(1)},
     {"flag", "A round trip of flags", "", words_per_pair(2)},
     {"lock", "Taking and releasing a free lock at the target", "", words_per_pair(2)},
     {"barrier", "A barrier of all ranks", "", words_per_pair(0)}},
    false,
});

}  // namespace
}  // namespace pgasbench::latency
