// What a stencil's rank sends to whom, and what its step does besides communicating.

#include <algorithm>
#include <cstring>

#include "common/clock.hpp"
#include "common/stencil/stencil.hpp"

namespace pgasbench::stencil {

using halo::extend;

Stencil::Stencil(const Case& request, Job& job)
    : Exchange(request, job), grid_(request), padded_(grid_.padded()), work_(1000 * request.count("work")) {
  size_t room = 0;
  for (const Point& direction : grid_.directions) room += grid_.face_room(direction);
  field = Array<std::byte>(offset_of(padded_.start, 0, 2));
  ghosts = Array<std::byte>(2 * room * grid_.fields, Use::transfers);
  for (const int of_parity : {0, 1}) {
    find_neighbours(of_parity);
    find_shell(of_parity);
  }
}

size_t Stencil::offset_of(const Point& cell, int f, int of_parity) const {
  return ((of_parity * grid_.fields + f) * padded_.volume() + padded_.index_of(cell)) * grid_.element;
}

// Each direction is a neighbour with a flag of its own, though on a short axis several are one rank.
// All ranks lay out their fields alike, so what I take from one side is what I give to the other.
void Stencil::find_neighbours(int of_parity) {
  std::vector<halo::Neighbour>& all = neighbours_[of_parity];
  const int count = static_cast<int>(grid_.directions.size());
  std::vector<halo::Run> arrivals;
  size_t offset = of_parity * ghosts.size() / 2;
  for (int slot = 0; slot < count; ++slot) {
    const Point& direction = grid_.directions[slot];
    all.push_back({{grid_.rank_at(job.rank, direction), slot, count - 1 - slot}});
    for (int f = 0; f < grid_.fields; ++f) {
      all[slot].incoming.push_back(
          {offset, static_cast<int>(grid_.face_bytes(direction)), f * count + slot, 1});
      const Box source = grid_.source_of(direction);
      const size_t row_bytes = source.extent[0] * grid_.element;
      size_t from = offset;
      for_each_row(source, [&](const Point& cell) {
        extend(all[slot].incoming_runs, offset_of(cell, f, of_parity), from, row_bytes);
        from += row_bytes;
      });
      from = offset;
      for_each_row(grid_.ghosts_towards(direction), [&](const Point& cell) {
        extend(arrivals, from, offset_of(cell, f, of_parity), row_bytes);
        from += row_bytes;
      });
      offset += grid_.face_room(direction);
    }
  }
  arrivals_[of_parity] = halo::as_strided(arrivals);
  for (halo::Neighbour& reader : all) {
    reader.outgoing = all[reader.my_slot].incoming;
    reader.outgoing_strided = halo::as_strided(all[reader.my_slot].incoming_runs);
    reader.incoming_strided = halo::as_strided(reader.incoming_runs);
  }
}

void Stencil::find_shell(int of_parity) {
  const int64_t length = grid_.local[0];
  std::vector<halo::Run> starts, ends;  // of the rows
  for (int f = 0; f < grid_.fields; ++f)
    for_each_row({{}, grid_.local}, [&](const Point& cell) {
      int64_t depth = grid_.is_split(0) ? grid_.depth : 0;
      for (int axis = 1; axis < kAxes; ++axis)
        if (grid_.is_split(axis) && std::min(cell[axis], grid_.local[axis] - 1 - cell[axis]) < grid_.depth)
          depth = length;
      const auto add = [&](std::vector<halo::Run>& runs, int64_t first, int64_t end) {
        const size_t at = offset_of(cell, f, of_parity) + first * grid_.element;
        if (first < end) extend(runs, at, at, (end - first) * grid_.element);
      };
      add(starts, 0, depth);
      add(ends, std::max(depth, length - depth), length);
    });
  starts.insert(starts.end(), ends.begin(), ends.end());
  shell_[of_parity] = halo::as_strided(starts);
}

void Stencil::set_up() {
  const Point origin = grid_.origin_of(job.rank);
  std::byte* cells = field.data();
  for (int f = 0; f < grid_.fields; ++f)
    for_each_row({{}, grid_.local}, [&](const Point& first) {
      std::byte* row = cells + offset_of(first, f, 0);
      Point global;
      for (int axis = 0; axis < kAxes; ++axis) global[axis] = origin[axis] + first[axis];
      for (int64_t i = 0; i < grid_.local[0]; ++i, ++global[0])
        write_cell(row + i * grid_.element, global, f, {});
      std::memcpy(cells + offset_of(first, f, 1), row, grid_.local[0] * grid_.element);
    });
  poison(ghosts.data(), ghosts.bytes());
  variant->set_up_done();
}

bool Stencil::prepares_off_the_clock() const {
  return static_cast<size_t>(grid_.shell_volume() * grid_.fields * grid_.element) > kLargestTimedRewrite;
}

// Every byte that travels changes: it is its cell's own value, xor the stamp of the step.
void Stencil::prepare() {
  const auto stamp = static_cast<std::byte>(1 + job.data_step() % 255);
  halo::flip_strided(shell_[parity()], stamp ^ stamp_[parity()], field.data());
  stamp_[parity()] = stamp;
}

// Time inside the library does not count as work, or its copying would seem to overlap for nothing.
void Stencil::compute_interior() {
  constexpr int64_t kSlice = 5000;  // nanoseconds
  constexpr int64_t kCheckedSlices = 32;
  if (work_ == 0) return;
  job.phase(Phase::compute);
  // A checked step must make the same calls whatever the clock says.
  const int64_t slice = job.checked ? std::max(kSlice, work_ / kCheckedSlices) : kSlice;
  for (int64_t left = work_; left > 0; job.worked_on(Job::kProgressInterval, 0)) {
    const int64_t took = keep_busy(std::min(left, slice));
    left -= job.checked ? slice : took;
  }
}

void Stencil::use_ghosts() {
  job.phase(Phase::unpack);
  halo::copy_strided(arrivals_[parity()], ghosts.data(), field.data());
  job.touched(ghosts.bytes() / 2);
}

}  // namespace pgasbench::stencil
