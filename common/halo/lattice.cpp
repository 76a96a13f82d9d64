#include "common/halo/lattice.hpp"

#include <algorithm>
#include <tuple>

#include "common/array.hpp"
#include "common/factors.hpp"

namespace pgasbench::halo {
namespace {

constexpr size_t kSlabAlignment = 8;  // sites: three cache lines

}  // namespace

bool Box::contains(const Point& site) const {
  for (int axis = 0; axis < kAxes; ++axis)
    if (site[axis] < start[axis] || site[axis] >= start[axis] + extent[axis]) return false;
  return true;
}

int64_t Box::index_of(const Point& site) const {
  int64_t index = 0;
  for (int axis = kAxes - 1; axis >= 0; --axis) index = index * extent[axis] + site[axis] - start[axis];
  return index;
}

Point Box::site_at(int64_t k, int parity) const {
  const auto numbered = [this](int64_t index) {
    Point site;
    for (int axis = 0; axis < kAxes; ++axis) {
      site[axis] = start[axis] + index % extent[axis];
      index /= extent[axis];
    }
    return site;
  };
  const Point first = numbered(2 * k);
  return (first[0] + first[1] + first[2] + first[3]) % 2 == parity ? first : numbered(2 * k + 1);
}

int64_t Box::count_sites(int parity) const {
  const bool starts_with_parity = (start[0] + start[1] + start[2] + start[3]) % 2 == parity;
  return starts_with_parity ? half_volume() : volume() / 2;
}

Lattice::Lattice(const Point& local, const Point& grid, bool split_all)
    : local(local), grid(grid), split_all(split_all) {
  for (int g = 0; g < kGathers; ++g) {
    const auto [axis, reach] = gather(g);
    for (int hops = -kFarthest; hops <= kFarthest; ++hops) {
      // The layers wanted are [reach, reach + extent); that rank holds [hops, hops + 1) * extent.
      const int64_t first = std::max<int64_t>(reach - hops * local[axis], 0);
      const int64_t end = std::min(reach + (1 - hops) * local[axis], local[axis]);
      if (first >= end || hops == 0 || (!split_all && wrap(hops, grid[axis]) == 0)) continue;
      Box layers = {{}, local};
      layers.start[axis] = first;
      layers.extent[axis] = end - first;
      slabs.push_back({g, hops, layers, slab_sites});
      slab_sites += static_cast<int64_t>(round_up(layers.half_volume(), kSlabAlignment));
    }
  }
}

Point Lattice::global() const {
  Point extent;
  for (int axis = 0; axis < kAxes; ++axis) extent[axis] = local[axis] * grid[axis];
  return extent;
}

Box Lattice::box_of(int rank) const {
  Box box = {{}, local};
  for (int axis = 0; axis < kAxes; ++axis) {
    box.start[axis] = rank % grid[axis] * local[axis];
    rank = static_cast<int>(rank / grid[axis]);
  }
  return box;
}

int Lattice::rank_at(int rank, int axis, int64_t hops) const {
  if (split_all && wrap(hops, grid[axis]) == 0)
    return static_cast<int>(wrap(rank + std::clamp<int64_t>(hops, -1, 1), Box{{}, grid}.volume()));
  int64_t stride = 1;
  for (int lower = 0; lower < axis; ++lower) stride *= grid[lower];
  const int64_t here = rank / stride % grid[axis];
  return static_cast<int>(rank + (wrap(here + hops, grid[axis]) - here) * stride);
}

bool Lattice::wraps_to_itself(const Slab& slab) const {
  return wrap(slab.hops, grid[gather(slab.gather).axis]) == 0;
}

Box Lattice::place(const Slab& slab, int owner) const {
  Box box = slab.layers;
  const Point origin = box_of(owner).start;
  for (int axis = 0; axis < kAxes; ++axis) box.start[axis] += origin[axis];
  return box;
}

bool Lattice::in_shell(const Point& site) const {
  for (int axis = 0; axis < kAxes; ++axis) {
    if (grid[axis] == 1 && !split_all) continue;
    const int64_t depth = site[axis] % local[axis];
    if (depth < kFarthest || depth >= local[axis] - kFarthest) return true;
  }
  return false;
}

int64_t Lattice::shell_volume() const {
  Box core = {{}, local};
  for (int axis = 0; axis < kAxes; ++axis)
    if (grid[axis] > 1 || split_all) core.extent[axis] = std::max<int64_t>(local[axis] - 2 * kFarthest, 0);
  return Box{{}, local}.volume() - core.volume();
}

std::optional<Point> split_lattice(const Point& global, int ranks) {
  Point grid = {1, 1, 1, 1};
  for (const int64_t factor : prime_factors(ranks)) {
    const auto merit = [&](int axis) { return std::make_tuple(global[axis] / grid[axis], grid[axis] > 1); };
    int best = -1;
    for (int axis = 0; axis < kAxes; ++axis)
      if (global[axis] / grid[axis] % factor == 0 && (best < 0 || merit(axis) > merit(best))) best = axis;
    if (best < 0) return std::nullopt;
    grid[best] *= factor;
  }
  return grid;
}

std::optional<Point> tile_lattice(const Point& local, int ranks) {
  Point grid = {1, 1, 1, 1};
  for (int axis = 0; axis < kAxes; ++axis) {
    if (local[axis] % 2 == 0) continue;
    if (ranks % 2 != 0) return std::nullopt;
    grid[axis] = 2;
    ranks /= 2;
  }
  // Each factor goes to the axis with the fewest ranks; among equals the last, whose faces are contiguous.
  for (const int64_t factor : prime_factors(ranks)) *std::min_element(grid.rbegin(), grid.rend()) *= factor;
  return grid;
}

}  // namespace pgasbench::halo
