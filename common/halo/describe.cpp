// The halo pattern's entry in the catalog.

#include <algorithm>
#include <climits>
#include <cmath>
#include <map>

#include "common/halo/algorithms.hpp"
#include "common/halo/halo.hpp"

namespace pgasbench::halo {
namespace {

constexpr int64_t kRankCountsToTry = 100000;

Point point_of(const Case& request, const char* name) {
  const std::vector<int64_t> shape = request.shape(name);
  volume_of(shape);
  return {shape[0], shape[1], shape[2], shape[3]};
}

// "use 4 or 6 ranks"
template <class Works>
std::string nearest_counts(int ranks, Works works) {
  std::vector<int64_t> counts;
  for (const int direction : {-1, 1})
    for (int64_t away = 1; away <= kRankCountsToTry; ++away) {
      const int64_t count = ranks + direction * away;
      if (count < 1 || count > INT_MAX) break;
      if (!works(static_cast<int>(count))) continue;
      counts.push_back(count);
      break;
    }
  return counts.empty() ? "use a rank count that divides it" : text("use ", join(counts, " or "), " ranks");
}

void split_given_lattice(Case& request) {
  const Point global = point_of(request, "lattice");
  if (std::any_of(global.begin(), global.end(), [](int64_t extent) { return extent % 2 != 0; }))
    throw Refusal("lattice=", request.word("lattice"),
                  " has an odd extent, and a periodic checkerboard needs even ones: round it up");
  const auto split = [&](int ranks) { return split_lattice(global, ranks); };
  const std::optional<Point> grid = split(request.ranks());
  if (!grid)
    throw WrongRankCount("lattice=", request.word("lattice"), " cannot be split evenly over ",
                         request.ranks(), " ranks: ", nearest_counts(request.ranks(), split));
  Point local;
  for (int axis = 0; axis < kAxes; ++axis) local[axis] = global[axis] / (*grid)[axis];
  request.derive("local", join(local, "x"));
}

void tile_given_local(Case& request) {
  const Point local = point_of(request, "local");
  const auto tile = [&](int ranks) { return tile_lattice(local, ranks); };
  const std::optional<Point> grid = tile(request.ranks());
  if (!grid)
    throw WrongRankCount("local=", request.word("local"), " on ", request.ranks(),
                         " ranks gives the lattice an odd extent: make the extents even, or ",
                         nearest_counts(request.ranks(), tile));
  request.derive("lattice", join(Lattice(local, *grid).global(), "x"));
}

// A rank's, on average. Where a slab has an odd number of sites, half of the ranks send the larger part.
std::map<int64_t, double> faces_by_size(const Lattice& lattice, double fields) {
  std::map<int64_t, double> counts;
  for (const Slab& slab : lattice.slabs)
    for (const int64_t part : {slab.layers.half_volume(), slab.layers.volume() / 2})
      if (part > 0) counts[static_cast<int64_t>(part * sizeof(Site))] += fields / 2;
  return counts;
}

void require_splittable(const Case& request) {
  // Otherwise a face has an odd number of sites, and two ranks' faces may differ in size.
  const Point local = point_of(request, "local");
  if (std::count_if(local.begin(), local.end(), [](int64_t extent) { return extent % 2 == 0; }) < 2)
    throw Refusal("split=all needs two even extents in a rank's share, which is ", request.word("local"),
                  ": choose another shape");
}

void resolve(Case& request, Plan& plan) {
  if (request.has("lattice") && request.has("local"))
    throw Refusal(
        "lattice and local both set the halo's size: keep lattice for strong scaling, or local for weak");
  if (request.has("lattice")) {
    split_given_lattice(request);
  } else {
    if (!request.has("local")) request.assume("local", "8x8x8x8");
    tile_given_local(request);
  }
  check_split(request);

  const Lattice lattice = lattice_of(request);
  if (lattice.split_all) require_splittable(request);
  const double fields = request.real("fields");
  const double sites = static_cast<double>(volume_of(request.shape("local")));
  if (fields * std::max(sites + 1, 2 * static_cast<double>(lattice.slab_sites)) > INT_MAX)
    throw Refusal("a rank's share, ", request.word("local"), " in ", fields,
                  " fields, needs more than 2^31 sites or ghosts: use more ranks or a smaller lattice");
  plan.problem = text("lattice=", request.word("lattice"), " fields=", fields);
  if (lattice.split_all) plan.problem += " split=all local=" + request.word("local");
  plan.local_shape = request.word("local");
  plan.items = sites / 2 * request.ranks();
  for (const auto& [size, count] : faces_by_size(lattice, fields))
    plan.add_messages(count * request.ranks(), static_cast<double>(size));
  plan.transfer_bytes = 2 * fields * static_cast<double>(lattice.slab_sites * sizeof(Site));
  plan.floor_bytes = plan.bytes / request.ranks();
  plan.add_memory(sites * (fields * sizeof(Site) + sizeof(Stencil)));  // the sums and stencils
}

double off_node_bytes(const Case& request, const NodeOf& node_of) {
  const Lattice lattice = lattice_of(request);
  double sites = 0;
  for (int rank = 0; rank < request.ranks(); ++rank)
    for (const Slab& slab : lattice.slabs)
      if (node_of(lattice.rank_at(rank, gather(slab.gather).axis, slab.hops)) != node_of(rank))
        sites += static_cast<double>(slab.layers.volume()) / 2;
  return sites * request.real("fields") * sizeof(Site);
}

std::vector<int> senders(const Case& request, int rank) {
  const Lattice lattice = lattice_of(request);
  std::vector<int> all;
  all.reserve(lattice.slabs.size());
  for (const Slab& slab : lattice.slabs)
    all.push_back(lattice.rank_at(rank, gather(slab.gather).axis, slab.hops));
  return all;
}

StepDetail detail(const Case& request) {
  const Plan& plan = request.plan();
  const std::string& kind = request.algorithm().kind();
  const double summed = request.real("work") * kGathers * sizeof(Site) * plan.items;
  // A neighbour gets one flag, and a message for each of two distances and two fields.
  return {(plan.bytes + summed) / request.ranks(), 1 + (kind == "barrier" ? std::log2(request.ranks()) : 0),
          kind == "flags" ? 0.25 : 0, faces_by_size(lattice_of(request), request.real("fields"))};
}

Buffers buffers_of(const Case& request) {
  const Lattice lattice = lattice_of(request);
  const double per_site = 2 * request.real("fields") * sizeof(Site);
  return {per_site * static_cast<double>(lattice.box_of(0).half_volume()),
          per_site * static_cast<double>(lattice.slab_sites)};
}

// Half of the ranks start at each parity.
void add_merged_messages(const Case& request, Plan& plan) {
  const Lattice lattice = lattice_of(request);
  for (const int parity : {0, 1}) {
    std::map<int, int64_t> sites;
    for (const Slab& slab : lattice.slabs)
      sites[lattice.rank_at(0, gather(slab.gather).axis, slab.hops)] += slab.layers.count_sites(parity);
    for (const auto& [rank, count] : sites)
      if (count > 0)
        plan.add_messages(request.ranks() / 2.0,
                          request.real("fields") * static_cast<double>(count * sizeof(Site)));
  }
}

Pattern described() {
  Pattern pattern;
  pattern.name = Halo::kName;
  pattern.summary = "MILC's gathers of first and third neighbours on a 4D lattice";
  pattern.unit = "sites/s";
  pattern.baselines = {"two-sided", "neighbor"};
  pattern.parameters = {
      Parameter::shape("local", "", kAxes,
                       "Each rank's shape, for weak scaling (8x8x8x8 unless lattice is set)")
          .as_size("4x4x4x4")
          .verified_at({"2x2x2x4"}),
      Parameter::shape("lattice", "", kAxes, "The whole lattice, for strong scaling; even extents").as_size(),
      Parameter::count("fields", "2", 1, 1024, "Fields gathered at once").verified_at({"1"}),
      Parameter::count("work", "1", 0, 1 << 20, "Times that a step sums the neighbours; 0 only communicates"),
      split_parameter(),
      reductions_parameter()};
  pattern.resolve = resolve;
  pattern.off_node_bytes = off_node_bytes;
  pattern.algorithms = algorithms("Shan et al.", buffers_of, add_merged_messages);
  pattern.detail = detail;
  pattern.senders = senders;
  return pattern;
}

const AddPattern kHalo(described());

}  // namespace

Lattice lattice_of(const Case& request) {
  const Point local = point_of(request, "local");
  Point grid = point_of(request, "lattice");
  for (int axis = 0; axis < kAxes; ++axis) grid[axis] /= local[axis];
  return {local, grid, request.word("split") == "all"};
}

}  // namespace pgasbench::halo
