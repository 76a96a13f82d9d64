// What a halo step does besides communicating: rewriting, packing and summing.

#include <cstring>

#include "common/halo/halo.hpp"

namespace pgasbench::halo {
namespace {

// With values below 2^10, sums of 16 stay exact in single precision.
constexpr uint64_t kStamps = 1 << 19;

}  // namespace

bool Halo::prepares_off_the_clock() const {
  return lattice_.shell_volume() / 2 * fields_ * sizeof(Site) > kLargestTimedRewrite;
}

void Halo::prepare() {
  const float stamp = static_cast<float>(job.step % kStamps);
  const float change = stamp - shell_stamp_[parity()];
  shell_stamp_[parity()] = stamp;
  Site* sites = field.data();
  if (job.checked) {
    core_stamp_[parity()] = stamp;
    for (int f = 0; f < fields_; ++f)
      box_.for_each_site(parity(), [&](const Point& site) {
        sites[field_offset(f, parity()) + box_.half_index_of(site)] = expected_site(f, site);
      });
    return;
  }
  for (const Run& run : shell_[parity()])
    for (size_t i = run.in_field; i < run.in_field + run.sites; ++i)
      for (float& value : sites[i]) value += change;
}

void Halo::pack(Site* faces) {
  job.phase(Phase::pack);
  const Site* sites = field.data();
  for (const Neighbour& neighbour : neighbours())
    for (const Run& run : neighbour.outgoing_runs)
      std::memcpy(faces + run.in_buffer, sites + run.in_field, run.bytes());
}

void Halo::run_step() {
  variant->start();
  sum_neighbours(interior_[parity()]);
  variant->wait();
  sum_neighbours(boundary_[parity()]);
}

void Halo::sum_neighbours(const std::vector<Stencil>& stencils) {
  const int64_t repeats = job.checked ? 1 : work_;
  if (repeats == 0) return;
  job.phase(Phase::compute);
  for (int64_t repeat = 0; repeat < repeats; ++repeat)
    for (int f = 0; f < fields_; ++f) {
      const Site* own = field.data() + field_offset(f, parity());
      const Site* others = ghosts.data() + slab_offset(f, parity());
      Site* sums = sums_.data() + field_offset(f, 1 - parity());
      for (const Stencil& stencil : stencils) {
        Site sum = {};
        for (const int32_t from : stencil.from) {
          const Site& site = from >= 0 ? own[from] : others[~from];
          for (size_t i = 0; i < sum.size(); ++i) sum[i] += site[i];
        }
        sums[stencil.site] = sum;
        job.worked_on(kGathers);
      }
    }
}

}  // namespace pgasbench::halo
