// The transpose pattern's entry in the catalog.

#include <algorithm>
#include <climits>
#include <cmath>
#include <map>

#include "common/transpose/transpose.hpp"

namespace pgasbench::transpose {
namespace {

constexpr const char* kShan = "Shan et al.";

std::string squarest_procs(int ranks) {
  auto columns = static_cast<int>(std::sqrt(ranks));
  while (ranks % columns != 0) --columns;
  return text(ranks / columns, "x", columns);
}

std::string nearly_cubic(double elements) {
  const double x = std::max(1.0, std::round(std::cbrt(elements)));
  const double y = std::max(1.0, std::round(std::sqrt(elements / x)));
  return text(x, "x", y, "x", std::max(1.0, std::round(elements / x / y)));
}

void resolve(Case& request, Plan& plan) {
  if (request.has("grid") && request.has("local"))
    throw Refusal(
        "grid and local both set the transpose's size: keep grid for strong scaling, or local for weak");
  if (request.has("local")) request.derive("grid", nearly_cubic(request.real("local") * request.ranks()));
  if (!request.has("grid")) request.assume("grid", "128x128x256");
  request.derive("procs", squarest_procs(request.ranks()));
  if (volume_of(request.shape("procs")) != request.ranks())
    throw WrongRankCount("procs=", request.word("procs"), " needs ", volume_of(request.shape("procs")),
                         " ranks, not ", request.ranks(),
                         ": change the rank count, or use procs=", squarest_procs(request.ranks()));
  volume_of({volume_of(request.shape("grid")), request.count("fields")});

  const Pencils pencils(request);
  plan.problem = text("grid=", request.word("grid"), " fields=", pencils.fields);
  if (request.word("fft") == "on") plan.problem += " fft=" + request.word("stages");
  plan.local_shape = join(pencils.pencil(pencils.first, 0).extent, "x");
  plan.items = 1;
  plan.imbalance = static_cast<double>(pencils.largest_volume(pencils.first)) * request.ranks() /
                   static_cast<double>(volume_of(request.shape("grid")));
  plan.floor_bytes = static_cast<double>(array_size(pencils, 0) * sizeof(Complex));
  plan.transfer_bytes =
      static_cast<double>(std::max(buffer_size(pencils), fetch_size(pencils)) * sizeof(Complex));
  plan.floor_copies = pencils.last - pencils.first;
}

using Histogram = std::map<double, double>;

Histogram widths(const Slices& slices) {
  Histogram counts;
  for (int64_t slice = 0; slice < slices.count; ++slice) ++counts[static_cast<double>(slices.width(slice))];
  return counts;
}

// Slices come in few widths, so counting pairs of widths stands in for listing pairs of ranks.
void add_messages(const Pencils& pencils, const Stage& stage, double block, Plan& plan) {
  Histogram areas;
  const Histogram after = widths(stage.after);
  for (const auto& [height, senders] : widths(stage.before))
    for (const auto& [width, receivers] : after) areas[height * width] += senders * receivers;
  for (int member = 0; member < stage.members; ++member)
    --areas[static_cast<double>(stage.before.width(member) * stage.after.width(member))];

  for (const auto& [depth, groups] : widths(pencils.untouched(stage.whole)))
    for (const auto& [area, pairs] : areas) {
      const double bytes = area * depth * static_cast<double>(pencils.fields * sizeof(Complex));
      const double rest = block == 0 ? bytes : std::fmod(bytes, block);
      if (block != 0) plan.add_messages(groups * pairs * std::floor(bytes / block), block);
      if (rest != 0) plan.add_messages(groups * pairs, rest);
    }
}

double bytes_of(size_t elements) { return static_cast<double>(elements * sizeof(Complex)); }

void plan_buffers(const Case& request, Plan& plan, bool one_sided) {
  const Pencils pencils(request);
  for (const Stage& stage : pencils.stages(0))
    add_messages(pencils, stage, one_sided ? request.real("block") : 0, plan);
  plan.add_memory(bytes_of(array_size(pencils, 0) + array_size(pencils, 1) + buffer_size(pencils)));
  plan.add_memory(bytes_of(buffer_size(pencils)), one_sided);
  if (one_sided) plan.add_memory(2 * plan.messages / request.ranks() * sizeof(Transfer));
}

void plan_one_sided(const Case& request, Plan& plan) { plan_buffers(request, plan, true); }

void plan_collective(const Case& request, Plan& plan) {
  plan_buffers(request, plan, false);
  if (buffer_size(Pencils(request)) > INT_MAX)
    throw Refusal(
        "MPI_Alltoallv cannot address a buffer of more than 2^31 elements: use more ranks or a smaller grid");
}

void plan_padded(const Case& request, Plan& plan) {
  const Pencils pencils(request);
  for (const Stage& stage : pencils.stages(0)) {
    const auto area = static_cast<size_t>(pencils.fields * stage.before.widest() * stage.after.widest());
    for (const auto& [depth, groups] : widths(pencils.untouched(stage.whole)))
      if (depth > 0) plan.add_messages(groups * stage.members * (stage.members - 1), depth * bytes_of(area));
  }
  plan.add_memory(bytes_of(array_size(pencils, 0) + array_size(pencils, 1)));
  plan.add_memory(2 * bytes_of(padded_buffer_size(pencils)), true);
}

// Counted as one message per member, whether it comes by loads or by gets of a few rows.
void plan_direct(const Case& request, Plan& plan) {
  const Pencils pencils(request);
  const std::vector<Stage> stages = pencils.stages(0);
  for (const Stage& stage : stages) add_messages(pencils, stage, 0, plan);
  for (const size_t which : {0, 1})
    plan.add_memory(bytes_of(array_size(pencils, which)), which < stages.size());
  plan.add_memory(bytes_of(fetch_size(pencils)));
}

void plan_bucket(const Case& request, Plan& plan) {
  const Pencils pencils(request);
  for (const Stage& stage : pencils.stages(0)) add_messages(pencils, stage, request.real("block"), plan);
  plan.add_memory(bytes_of(array_size(pencils, 0) + array_size(pencils, 1) + 2 * buffer_size(pencils)));
  plan.add_memory(request.real("block") * std::max(pencils.rows, pencils.columns), true);
}

// Of a group's plane, a node keeps the rectangle of its members' rows and columns.
double off_node_bytes(const Case& request, const NodeOf& node_of) {
  const Pencils pencils(request);
  double elements = 0;
  for (int rank = 0; rank < request.ranks(); ++rank)
    for (const Stage& stage : pencils.stages(rank)) {
      if (stage.me != 0) continue;
      std::map<int, std::pair<double, double>> kept;
      for (int member = 0; member < stage.members; ++member) {
        auto& [height, width] = kept[node_of(stage.rank_of(member))];
        height += static_cast<double>(stage.before.width(member));
        width += static_cast<double>(stage.after.width(member));
      }
      auto leaving = static_cast<double>(stage.before.extent * stage.after.extent);
      for (const auto& [node, sides] : kept) leaving -= sides.first * sides.second;
      elements += leaving * static_cast<double>(pencils.pencil(stage.whole, rank).extent[stage.untouched]);
    }
  return elements * bytes_of(pencils.fields);
}

std::vector<int> senders(const Case& request, int rank) {
  std::vector<int> all;
  for (const Stage& stage : Pencils(request).stages(rank))
    for (int member = 0; member < stage.members; ++member) all.push_back(stage.rank_of(member));
  return all;
}

StepDetail detail(const Case& request) {
  const Pencils pencils(request);
  const std::string& kind = request.algorithm().kind();
  const int barriers = kind == "get" || kind == "put" || kind == "direct" ? 2 : 0;  // in each stage
  const double grid = bytes_of(volume_of(request.shape("grid")) * pencils.fields);
  StepDetail step{request.plan().bytes / request.ranks()};
  for (const Stage& stage : pencils.stages(0)) {
    step.touched_bytes += grid / request.ranks();
    step.waits += barriers * std::log2(stage.members);
  }
  return step;
}

const std::vector<Parameter> kSchedule = {
    Parameter::choice("order", {"rotated", "same", "random"}, "The order in which a rank visits its group"),
    Parameter::bytes("block", "0", 0, "Bytes into which messages are cut; 0 leaves them whole")};

Pattern described() {
  Pattern pattern;
  pattern.name = Transpose::kName;
  pattern.summary = "IMPACT-T's and PSDNS's transposes between the pencils of a 3D FFT";
  pattern.unit = "steps/s";
  pattern.baselines = {"alltoallv", "alltoall"};
  pattern.parameters = {
      Parameter::shape("grid", "", 3, "The whole grid, for strong scaling (128x128x256 unless local is set)")
          .as_size()
          .verified_at({"7x5x6"}),
      Parameter::count("local", "", 1, 0x1p40, "Elements per rank in a nearly cubic grid, for weak scaling")
          .as_size("4096"),
      Parameter::shape("procs", "", 2, "Ranks in an xy group and in a yz group (the most nearly square)"),
      Parameter::choice("stages", {"both", "xy", "yz"}, "Which transposes make a step"),
      Parameter::count("fields", "1", 1, 1024, "Arrays that travel merged"),
      Parameter::choice("fft", {"off", "on"}, "Whether each pencil is also transformed, for a whole FFT"),
      Parameter::real("skew", "0", 0, 1, "How far slices differ from the mean width")};
  pattern.resolve = resolve;
  pattern.off_node_bytes = off_node_bytes;
  pattern.algorithms = {
      {"alltoallv", "The library's collective", kShan, plan_collective},
      {"alltoall", "The library's collective for equal blocks, padded to the largest", "", plan_padded},
      {"get", "A get from each member of the group (CAF-get, CAF-opt)", kShan, plan_one_sided, kSchedule},
      {"put", "A put to each member of the group", kShan, plan_one_sided, kSchedule},
      {"bucket",
       "Blocks pulled in random order from a small bucket, between group barriers",
       "Fiedler et al.",
       plan_bucket,
       {Parameter::bytes("block", "512", 1, "Bytes per member in the bucket").verified_at({"128"})}},
      {"direct", "Tiles transposed straight out of each member's array", "", plan_direct}};
  pattern.detail = detail;
  pattern.senders = senders;
  return pattern;
}

const AddPattern kTranspose(described());

}  // namespace
}  // namespace pgasbench::transpose
