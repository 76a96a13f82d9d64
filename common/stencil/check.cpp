// The stencil's checker. It works from global coordinates, and uses none of the runs or faces.

#include <algorithm>
#include <cstring>
#include <iomanip>

#include "common/factors.hpp"
#include "common/hash.hpp"
#include "common/stencil/stencil.hpp"

namespace pgasbench::stencil {
namespace {

// At most a word of them.
std::string in_hex(const std::byte* bytes, size_t count) {
  std::string digits = "0x";
  for (size_t i = 0; i < std::min(count, sizeof(uint64_t)); ++i)
    digits += text(std::hex, std::setfill('0'), std::setw(2), static_cast<int>(bytes[i]));
  return digits;
}

}  // namespace

void Stencil::write_cell(std::byte* into, const Point& global, int f, std::byte stamp) const {
  uint64_t index = f;
  for (int axis = 0; axis < grid_.axes; ++axis) {
    const int64_t extent = grid_.local[axis] * grid_.procs[axis];
    const bool is_inside = global[axis] >= 0 && global[axis] < extent;
    index = index * extent + (is_inside ? global[axis] : wrap(global[axis], extent));
  }
  uint64_t bits = hash(job.seed, index);
  for (int64_t i = 0; i < grid_.element; ++i) {
    if (i > 0 && i % 8 == 0) bits = mix(bits);
    into[i] = static_cast<std::byte>(bits >> 8 * (i % 8)) ^ stamp;
  }
}

// `visit` gets a ghost cell's coordinates here, those of the cell that it mirrors, its field and its bytes.
template <class Visit>
void Stencil::for_each_ghost(Visit visit) {
  for (const Point& direction : grid_.directions) {
    Point origin = grid_.origin_of(job.rank);
    if (grid_.wraps_to_itself(direction)) {  // another rank stands in, as if it lay on that side
      origin = grid_.origin_of(grid_.rank_at(job.rank, direction));
      for (int axis = 0; axis < kAxes; ++axis) origin[axis] -= direction[axis] * grid_.local[axis];
    }
    const Box layers = grid_.ghosts_towards(direction);
    for (int f = 0; f < grid_.fields; ++f)
      for_each_row(layers, [&](Point cell) {
        for (; cell[0] < layers.start[0] + layers.extent[0]; ++cell[0]) {
          Point global;
          for (int axis = 0; axis < kAxes; ++axis) global[axis] = origin[axis] + cell[axis];
          visit(cell, global, f, field.data() + offset_of(cell, f, parity()));
        }
      });
  }
}

void Stencil::verify() {
  std::vector<std::byte> expected(grid_.element);
  bool right = true;
  for_each_ghost([&](const Point& cell, const Point& global, int f, const std::byte* found) {
    write_cell(expected.data(), global, f, stamp_[parity()]);
    const size_t at = std::mismatch(expected.begin(), expected.end(), found).first - expected.begin();
    if (!right || at == expected.size()) return;
    right = false;
    const std::string place = join(std::vector(cell.begin(), cell.begin() + grid_.axes), ", ");
    job.mismatch(text("ghost cell (", place, ") of field ", f, " from its byte ", at),
                 in_hex(&expected[at], expected.size() - at), in_hex(found + at, expected.size() - at));
  });
  poison(ghosts.data() + parity() * ghosts.size() / 2, ghosts.size() / 2);
}

uint64_t Stencil::digest() {
  uint64_t total = hash(job.seed, job.rank);
  for_each_ghost([&](const Point& /*cell*/, const Point& /*global*/, int /*f*/, const std::byte* found) {
    for (int64_t i = 0; i < grid_.element; ++i) total = mix(total ^ static_cast<uint64_t>(found[i]));
  });
  return total;
}

}  // namespace pgasbench::stencil
