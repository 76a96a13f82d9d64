#include "common/transpose/pencils.hpp"

#include <algorithm>
#include <cmath>

namespace pgasbench::transpose {
namespace {

constexpr std::array<Axis, 3> kOrders[] = {{kZ, kY, kX}, {kZ, kX, kY}, {kX, kY, kZ}};
// The axis that the rows of the rank grid cut, in x-, y- and z-pencils. The columns cut the remaining one.
constexpr Axis kCutByRows[] = {kY, kX, kX};

}  // namespace

int64_t Slices::start(int64_t slice) const {
  if (skew == 0) return slice * (extent / count) + std::min(slice, extent % count);
  const double along = static_cast<double>(slice) / static_cast<double>(count);
  return std::llround(static_cast<double>(extent) * along * (1 - skew * (1 - along)));
}

int64_t Slices::widest() const {
  int64_t most = width(0);
  for (int64_t slice = 1; skew != 0 && slice < count; ++slice) most = std::max(most, width(slice));
  return most;
}

int64_t Pencil::stride(Axis axis) const {
  if (axis == order[2]) return 1;
  return axis == order[1] ? extent[order[2]] : extent[order[2]] * extent[order[1]];
}

Pencils::Pencils(const Case& request)
    : grid{request.shape("grid")[kX], request.shape("grid")[kY], request.shape("grid")[kZ]},
      rows(static_cast<int>(request.shape("procs")[0])),
      columns(static_cast<int>(request.shape("procs")[1])),
      fields(request.count("fields")),
      first(request.word("stages") == "yz" ? kY : kX),
      last(request.word("stages") == "xy" ? kY : kZ),
      skew_(request.real("skew")) {}

Slices Pencils::slices(Axis along, Axis axis) const {
  return {grid[axis], axis == along ? 1 : axis == kCutByRows[along] ? rows : columns, skew_};
}

Pencil Pencils::pencil(Axis along, int rank) const {
  Pencil pencil = {{}, {}, kOrders[along]};
  for (const Axis axis : {kX, kY, kZ}) {
    const int slice = axis == along ? 0 : axis == kCutByRows[along] ? rank % rows : rank / rows;
    pencil.start[axis] = slices(along, axis).start(slice);
    pencil.extent[axis] = slices(along, axis).width(slice);
  }
  return pencil;
}

std::vector<Stage> Pencils::stages(int rank) const {
  const int row = rank % rows;
  std::vector<Stage> all;
  if (first == kX) all.push_back({kX, kY, kZ, slices(kX, kY), slices(kY, kX), rows, row, rank - row, 1});
  if (last == kZ)
    all.push_back({kY, kZ, kX, slices(kY, kZ), slices(kZ, kY), columns, rank / rows, row, rows});
  return all;
}

Slices Pencils::untouched(Axis along) const { return slices(along, along == kX ? kZ : kX); }

int64_t Pencils::largest_volume(Axis along) const {
  return slices(along, kX).widest() * slices(along, kY).widest() * slices(along, kZ).widest();
}

}  // namespace pgasbench::transpose
