// The geometry of a periodic 4D lattice split over ranks. Closed forms only: no rank's data.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

namespace pgasbench::halo {

constexpr int kAxes = 4;
constexpr int kGathers = 16;
constexpr int kFarthest = 3;

using Point = std::array<int64_t, kAxes>;

// Gather g fetches for each site the one that lies `reach` sites along `axis`.
struct Gather {
  int axis;
  int reach;
};

constexpr Gather gather(int g) {
  constexpr int kReaches[] = {1, -1, kFarthest, -kFarthest};
  return {g / 4, kReaches[g % 4]};
}

// Sites are numbered with the first axis fastest. Numbers 2k and 2k + 1 always differ in parity, in a
// box of any shape, so k numbers the sites of one parity densely.
struct Box {
  int64_t volume() const { return extent[0] * extent[1] * extent[2] * extent[3]; }
  int64_t half_volume() const { return (volume() + 1) / 2; }
  bool contains(const Point& site) const;
  int64_t index_of(const Point& site) const;
  int64_t half_index_of(const Point& site) const { return index_of(site) / 2; }
  // The site of that parity among numbers 2k and 2k + 1.
  Point site_at(int64_t k, int parity) const;

  template <class Visit>
  void for_each_site(int parity, Visit visit) const {
    Point site;
    for (site[3] = start[3]; site[3] < start[3] + extent[3]; ++site[3])
      for (site[2] = start[2]; site[2] < start[2] + extent[2]; ++site[2])
        for (site[1] = start[1]; site[1] < start[1] + extent[1]; ++site[1]) {
          const int64_t skip = (start[0] + site[1] + site[2] + site[3] + parity) % 2;
          for (site[0] = start[0] + skip; site[0] < start[0] + extent[0]; site[0] += 2) visit(site);
        }
  }

  int64_t count_sites(int parity) const;

  Point start;
  Point extent;
};

// The layers that one gather takes from the rank `hops` away. Every rank has the same list of these.
struct Slab {
  int gather;
  int hops;
  Box layers;      // relative to the origin of the rank that owns them
  int64_t offset;  // of its room in a buffer of faces or ghosts, in sites
};

class Lattice {
 public:
  // `grid` is the number of ranks along each axis. With `split_all`, a slab that would wrap around to the
  // rank itself comes from the next or the previous rank instead, site k of a parity for site k.
  Lattice(const Point& local, const Point& grid, bool split_all = false);

  Point global() const;
  Box box_of(int rank) const;
  int rank_at(int rank, int axis, int64_t hops) const;
  bool wraps_to_itself(const Slab& slab) const;
  // The sites of `slab` that `owner` holds, in global coordinates.
  Box place(const Slab& slab, int owner) const;
  // Whether a site lies so near the edge of its rank's box that it may be sent, or need a ghost.
  bool in_shell(const Point& site) const;
  int64_t shell_volume() const;

  const Point local;
  const Point grid;
  const bool split_all;
  std::vector<Slab> slabs;  // those that travel
  int64_t slab_sites = 0;   // the room for all slabs of one field
};

// MILC's hyper-prime split, or nothing where some factor of `ranks` divides no extent.
std::optional<Point> split_lattice(const Point& global, int ranks);
// A grid of ranks for weak scaling, or nothing where some global extent would be odd.
std::optional<Point> tile_lattice(const Point& local, int ranks);

}  // namespace pgasbench::halo
