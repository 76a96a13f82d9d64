// What a shift step does for the variants that send from, or into, the particle array itself.

#include <algorithm>

#include "common/shift/shift.hpp"

namespace pgasbench::shift {

const std::vector<Piece>& Shift::pieces_for(const Box& outbox, size_t tail) {
  pieces_.clear();
  if (!fits_array(tail + outbox.count)) return pieces_;
  if (particles.layout.angle_stride == kDoubles) {  // the outbox is laid out like the array already
    pieces_.push_back({&outbox.particles->angle, tail * kDoubles, outbox.count * kDoubles});
    return pieces_;
  }
  const Phase interrupted = job.phase(Phase::pack);
  for (size_t i = 0; i < outbox.count; ++i) staging_.set(i, outbox.particles[i]);
  staging_.list_pieces(0, outbox.count, particles.layout, tail, pieces_);
  job.phase(interrupted);
  return pieces_;
}

// Closing the holes then takes the arrivals from the end, like any other particles.
void Shift::accept_in_place(size_t tail) {
  if (fits_array(tail)) count_ = tail;
}

// Only leavers are touched: each swaps with the last particle that has not been sorted yet.
std::array<Shift::Sorted, 2> Shift::sort_out_leavers(size_t first) {
  const auto swap = [&](size_t a, size_t b) {
    const Particle held = particles.get(a);
    particles.set(a, particles.get(b));
    particles.set(b, held);
    job.worked_on(2, sizeof(Particle));
  };
  job.phase(Phase::detect);
  size_t leavers = 0;
  for (size_t begin = first; begin < count_; begin += Job::kProgressInterval) {
    const size_t end = std::min(begin + Job::kProgressInterval, count_);
    leavers += particles.find_leavers(particles.column(Coordinate::angle), begin, end, toroidal.me,
                                      &holes_[leavers]);
    job.worked_on(end - begin, sizeof(Particle));
  }

  job.phase(Phase::pack);
  const size_t end = count_;
  while (leavers > 0) swap(holes_[--leavers], --count_);
  size_t down = count_;  // where those that go down will start
  for (size_t i = count_; i < end; ++i)
    if (toroidal.side_towards(static_cast<int>(particles.angle(i))) == 0) swap(i, down++);
  return {{{count_, down - count_}, {down, end - down}}};
}

void Shift::append(Particles& arrivals, size_t first, size_t count) {
  job.phase(Phase::fill);
  if (!fits_array(count_ + count)) return;
  for (size_t i = first; i < first + count; ++i) {
    particles.set(count_++, arrivals.get(i));
    if (job.checked) poison(&arrivals.identity(i), sizeof(double));
    job.worked_on(1, sizeof(Particle));
  }
}

}  // namespace pgasbench::shift
