#include "common/stencil/grid.hpp"

#include <algorithm>

#include "common/array.hpp"
#include "common/factors.hpp"

namespace pgasbench::stencil {
namespace {

Point point_of(const std::vector<int64_t>& shape) {
  Point point = {1, 1, 1, 1};
  std::copy(shape.begin(), shape.end(), point.begin());
  return point;
}

}  // namespace

Grid::Grid(const Case& request)
    : axes(static_cast<int>(request.shape("local").size())),
      local(point_of(request.shape("local"))),
      procs(point_of(request.shape("procs"))),
      depth(request.count("depth")),
      element(request.count("element")),
      fields(static_cast<int>(request.count("fields"))),
      split_all(request.word("split") == "all") {
  Box around = {{}, {1, 1, 1, 1}};
  for (int axis = 0; axis < axes; ++axis) {
    around.start[axis] = -1;
    around.extent[axis] = 3;
  }
  const int most_axes = request.word("shape") == "star" ? 1 : axes;
  for_each_row(around, [&](Point direction) {
    for (; direction[0] <= 1; ++direction[0]) {
      const auto crossed = kAxes - std::count(direction.begin(), direction.end(), 0);
      if (crossed >= 1 && crossed <= most_axes && (split_all || !wraps_to_itself(direction)))
        directions.push_back(direction);
    }
  });
}

Point Grid::origin_of(int rank) const {
  Point origin;
  int64_t rest = rank;
  for (int axis = 0; axis < kAxes; ++axis) {
    origin[axis] = rest % procs[axis] * local[axis];
    rest /= procs[axis];
  }
  return origin;
}

bool Grid::wraps_to_itself(const Point& direction) const {
  for (int axis = 0; axis < kAxes; ++axis)
    if (direction[axis] != 0 && procs[axis] > 1) return false;
  return true;
}

int Grid::rank_at(int rank, const Point& direction) const {
  const Box ranks = {{}, procs};
  if (wraps_to_itself(direction))
    return static_cast<int>(wrap(rank + (direction > Point{} ? 1 : -1), ranks.volume()));
  Point place = origin_of(rank);
  for (int axis = 0; axis < kAxes; ++axis)
    place[axis] = wrap(place[axis] / local[axis] + direction[axis], procs[axis]);
  return static_cast<int>(ranks.index_of(place));
}

Box Grid::padded() const {
  Box box = {{}, local};
  for (int axis = 0; axis < axes; ++axis) {
    box.start[axis] = -depth;
    box.extent[axis] += 2 * depth;
  }
  return box;
}

Box Grid::ghosts_towards(const Point& direction) const {
  Box box = source_of(direction);
  for (int axis = 0; axis < kAxes; ++axis) box.start[axis] += direction[axis] * local[axis];
  return box;
}

Box Grid::source_of(const Point& direction) const {
  Box box = {{}, local};
  for (int axis = 0; axis < kAxes; ++axis) {
    if (direction[axis] != 0) box.extent[axis] = depth;
    if (direction[axis] < 0) box.start[axis] = local[axis] - depth;
  }
  return box;
}

int64_t Grid::face_room(const Point& direction) const {
  return static_cast<int64_t>(round_up(face_bytes(direction), kCacheLine));
}

int64_t Grid::shell_volume() const {
  Box core = {{}, local};
  for (int axis = 0; axis < kAxes; ++axis)
    if (is_split(axis)) core.extent[axis] = std::max<int64_t>(local[axis] - 2 * depth, 0);
  return Box{{}, local}.volume() - core.volume();
}

}  // namespace pgasbench::stencil
