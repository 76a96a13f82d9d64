// The geometry of a 3D grid in pencils on a 2D grid of ranks. Closed forms only: no rank's data.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "common/catalog.hpp"

namespace pgasbench::transpose {

// An axis cut into consecutive slices, some of which may be empty.
struct Slices {
  int64_t start(int64_t slice) const;
  int64_t width(int64_t slice) const { return start(slice + 1) - start(slice); }
  int64_t widest() const;

  int64_t extent;
  int64_t count;
  double skew;  // widths grow from (1 - skew) to (1 + skew) times the mean
};

enum Axis { kX, kY, kZ };

// A rank's part of the grid. In memory, `order` lists the axes from the slowest to the contiguous one.
struct Pencil {
  int64_t volume() const { return extent[kX] * extent[kY] * extent[kZ]; }
  int64_t stride(Axis axis) const;

  std::array<int64_t, 3> start;
  std::array<int64_t, 3> extent;
  std::array<Axis, 3> order;
};

// An all-to-all within a group. Before it each member holds all of axis `whole` and a slice of the next
// one, and after it the reverse. The third axis is left alone.
struct Stage {
  int rank_of(int member) const { return first_rank + member * rank_stride; }

  Axis whole;
  Axis sliced;
  Axis untouched;
  Slices before;  // of `sliced`
  Slices after;   // of `whole`
  int members;
  int me;
  int first_rank;
  int rank_stride;
};

class Pencils {
 public:
  explicit Pencils(const Case& request);

  Pencil pencil(Axis along, int rank) const;
  std::vector<Stage> stages(int rank) const;
  // The slices of the axis that the stage which starts from `along` leaves alone, one per group.
  Slices untouched(Axis along) const;
  // No rank's pencil is larger.
  int64_t largest_volume(Axis along) const;

  const std::array<int64_t, 3> grid;
  const int rows;     // the size of the xy groups, whose ranks are consecutive
  const int columns;  // the size of the yz groups
  const int64_t fields;
  const Axis first;  // the pencils that a step starts from
  const Axis last;

 private:
  // How `axis` is cut in pencils that lie along `along`.
  Slices slices(Axis along, Axis axis) const;

  const double skew_;
};

}  // namespace pgasbench::transpose
