// The geometry of a periodic grid of one to four axes, split evenly over ranks. Closed forms only.
#pragma once

#include <cstdint>
#include <vector>

#include "common/catalog.hpp"
#include "common/halo/lattice.hpp"

namespace pgasbench::stencil {

using halo::Box;
using halo::kAxes;
using halo::Point;

// Coordinates are relative to a rank's first cell, and the first axis is the contiguous one. A direction
// has -1, 0 or 1 on each axis.
class Grid {
 public:
  explicit Grid(const Case& request);

  Point origin_of(int rank) const;
  // With split=all, where a direction leads back to the rank itself, the next or the previous rank.
  int rank_at(int rank, const Point& direction) const;
  bool is_split(int axis) const { return axis < axes && (split_all || procs[axis] > 1); }
  bool wraps_to_itself(const Point& direction) const;

  // A rank's cells with their ghost layers.
  Box padded() const;
  Box ghosts_towards(const Point& direction) const;
  // The cells that fill those, in the coordinates of the rank that owns them.
  Box source_of(const Point& direction) const;
  // The bytes of one field's message, and its room in a buffer.
  int64_t face_bytes(const Point& direction) const { return source_of(direction).volume() * element; }
  int64_t face_room(const Point& direction) const;
  // The number of cells that go into any message.
  int64_t shell_volume() const;

  const int axes;
  const Point local;
  const Point procs;
  const int64_t depth;
  const int64_t element;
  const int fields;
  const bool split_all;
  // Those that travel. The opposite of the k-th is the k-th from the end.
  std::vector<Point> directions;
};

// Calls `visit` with the first cell of each line along the first axis.
template <class Visit>
void for_each_row(const Box& box, Visit visit) {
  Point cell = box.start;
  for (cell[3] = box.start[3]; cell[3] < box.start[3] + box.extent[3]; ++cell[3])
    for (cell[2] = box.start[2]; cell[2] < box.start[2] + box.extent[2]; ++cell[2])
      for (cell[1] = box.start[1]; cell[1] < box.start[1] + box.extent[1]; ++cell[1]) visit(cell);
}

}  // namespace pgasbench::stencil
