// The rate pattern's entry in the catalog.

#include "common/pairs.hpp"
#include "common/rate/rate.hpp"

namespace pgasbench::rate {
namespace {

constexpr const char* kShan = "Shan et al.";

void resolve(Case& request, Plan& plan) {
  require_pairs(request);
  plan.problem =
      text("size=", request.word("size"), " window=", request.word("window"), " ranks=", request.ranks());
  plan.local_shape = text(request.word("window"), "x", request.word("size"));
  plan.items = request.ranks() * request.real("window");
  plan.floor_bytes = request.real("window") * request.real("size");
  plan.add_messages(plan.items, request.real("size"));
}

auto slot_sets(int private_sets, int shared_sets) {
  return [=](const Case& request, Plan& plan) {
    const double set = request.real("window") * static_cast<double>(slot_stride(request.count("size")));
    plan.add_memory(plan.transfer_bytes = private_sets * set);
    plan.add_memory(shared_sets * set, true);
  };
}

Pattern described() {
  Pattern pattern;
  pattern.name = Rate::kName;
  pattern.summary = "Bidirectional message rate between pairs of ranks";
  pattern.unit = "messages/s";
  pattern.baselines = {"two-sided"};
  pattern.parameters = {
      Parameter::bytes("size", "8", 1, "Bytes in a message").as_size().verified_at({"24"}),
      Parameter::count("window", "64", 1, 1 << 20, "Messages that each rank sends in a step")
          .verified_at({"3"})};
  pattern.resolve = resolve;
  pattern.off_node_bytes = bytes_between_partners;
  pattern.algorithms = {
      {"two-sided", "Receives posted first, non-blocking sends, wait for all", kShan, slot_sets(2, 0)},
      {"put", "Non-blocking puts, completion, then a flag", kShan, slot_sets(1, 2)},
      {"get", "A ready flag, then non-blocking gets and completion", kShan, slot_sets(1, 2)},
      {"put-fence", "Puts between window fences", kShan, slot_sets(1, 2)}};
  pattern.senders = [](const Case& request, int rank) {
    return std::vector{(rank + request.ranks() / 2) % request.ranks()};
  };
  return pattern;
}

const AddPattern kRate(described());

}  // namespace
}  // namespace pgasbench::rate
