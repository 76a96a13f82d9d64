// The updates pattern's entry in the catalog. Places are random, so its messages are expected values.

#include <algorithm>
#include <climits>
#include <cmath>
#include <map>

#include "common/updates/updates.hpp"

namespace pgasbench::updates {
namespace {

constexpr double kWord = sizeof(uint64_t);

void resolve(Case& request, Plan& plan) {
  if (request.real("table") * request.ranks() > 0x1p58)
    throw Refusal("table=", request.word("table"), " on ", request.ranks(),
                  " ranks has more than 2^58 words, which no machine holds: make it smaller");
  plan.problem =
      text("updates=", request.word("updates"), " table=", request.word("table"), " ranks=", request.ranks());
  plan.local_shape = request.word("table");
  plan.items = request.real("updates") * request.ranks();
}

void plan_atomic(const Case& request, Plan& plan) {
  plan.add_memory(request.real("table") * kWord, true);
  plan.add_messages(request.real("updates") * (request.ranks() - 1), kWord);
}

// Returns the bytes of a set of boxes. Each pair of ranks has a message for every `filled` updates.
double plan_boxes(const Case& request, Plan& plan, double filled, double header) {
  const double ranks = request.ranks();
  const double words = ranks * static_cast<double>(Boxes::stride_for(request.count("buffer")));
  if (words > INT_MAX)
    throw Refusal("buffer=", request.word("buffer"), " for each of ", ranks,
                  " ranks makes more than 2^31 words: make it smaller");
  const double per_pair = request.real("updates") / ranks;
  const double messages = std::ceil(per_pair / filled);
  plan.add_messages(messages * ranks * (ranks - 1), (per_pair / messages + header) * kWord);
  plan.add_memory((request.real("table") + words) * kWord);
  plan.transfer_bytes = words * kWord;
  return words * kWord;
}

// A round ends when the fullest box is full. The mean then lags by about the spread of the ranks' counts.
auto in_rounds(int sets_of_inboxes, bool shared) {
  return [=](const Case& request, Plan& plan) {
    const double room = request.real("buffer");
    const double lag = std::sqrt(std::log(request.ranks()) / 2);
    const double filled = std::max(std::pow(std::sqrt(room + lag * lag) - lag, 2), 1.0 / request.ranks());
    plan.add_memory(sets_of_inboxes * plan_boxes(request, plan, filled, 1), shared);
  };
}

void plan_rpc(const Case& request, Plan& plan) { plan_boxes(request, plan, request.real("buffer"), 0); }

double off_node_bytes(const Case& request, const NodeOf& node_of) {
  std::map<int, double> on_node;
  for (int rank = 0; rank < request.ranks(); ++rank) ++on_node[node_of(rank)];
  const double ranks = request.ranks();
  double apart = 0;
  for (const auto& [node, here] : on_node) apart += here * (ranks - here);
  return request.plan().bytes * apart / (ranks * (ranks - 1));
}

const Parameter kBuffer =
    Parameter::count("buffer", "1024", 1, 1 << 26, "Updates that the buffer for one target holds")
        .verified_at({"2"});

Pattern described() {
  Pattern pattern;
  pattern.name = Updates::kName;
  pattern.summary = "Small adds to random places of a distributed table; this project's own pattern";
  pattern.unit = "updates/s";
  pattern.baselines = {"alltoallv"};
  pattern.parameters = {
      Parameter::count("updates", "20000", 1, 1e12, "Updates that each rank makes in a step")
          .verified_at({"6"}),
      Parameter::count("table", "100000", 1, 1e12, "Words of the table on each rank")
          .as_size()
          .verified_at({"3"})};
  pattern.resolve = resolve;
  pattern.off_node_bytes = off_node_bytes;
  pattern.algorithms = {
      {"alltoallv",
       "Buffers per target, exchanged in rounds by MPI_Alltoallv",
       "",
       in_rounds(1, false),
       {kBuffer}},
      {"atomic", "One remote atomic add for each update", "", plan_atomic},
      {"aggregated",
       "Buffers per target, put in rounds and applied by their owner",
       "",
       in_rounds(2, true),
       {kBuffer}},
      {"rpc", "Each full buffer goes in a remote procedure call that applies it", "", plan_rpc, {kBuffer}}};
  return pattern;
}

const AddPattern kUpdates(described());

}  // namespace
}  // namespace pgasbench::updates
