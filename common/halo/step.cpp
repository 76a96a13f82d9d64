// What a halo step does besides communicating: rewriting and summing.

#include <algorithm>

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
  const float stamp = static_cast<float>(job.data_step() % kStamps);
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
  add_to_runs(shell_[parity()], change, sites, best_vectors());
}

void Halo::compute_interior() { sum_neighbours(interior_[parity()]); }

void Halo::use_ghosts() {
  sum_neighbours(boundary_[parity()]);
  if (work_ == 0 && !job.checked) read_ghosts();
}

// A byte of each cache line. Unread, what is put on shared memory would never leave the sender's cache.
void Halo::read_ghosts() {
  job.phase(Phase::unpack);
  unsigned sum = 0;
  for (const Neighbour& neighbour : neighbours())
    for (const Face& face : neighbour.incoming) {
      const auto* bytes = reinterpret_cast<const unsigned char*>(ghosts.data() + face.offset);
      for (size_t at = 0; at < static_cast<size_t>(face.bytes); at += kCacheLine) sum += bytes[at];
    }
  read_ = sum;
}

void Halo::sum_neighbours(const std::vector<Stencil>& stencils) {
  constexpr size_t kSitesAtOnce = Job::kProgressInterval / kGathers;
  const int64_t repeats = job.checked ? 1 : work_;
  if (repeats == 0) return;
  job.phase(Phase::compute);
  for (int64_t repeat = 0; repeat < repeats; ++repeat)
    for (size_t first = 0; first < stencils.size(); first += kSitesAtOnce)
      for (int f = 0; f < fields_; ++f) {
        const size_t now = std::min(kSitesAtOnce, stencils.size() - first);
        sum_sites(&stencils[first], now, field.data() + field_offset(f, parity()),
                  ghosts.data() + slab_offset(f, parity()), sums_.data() + field_offset(f, 1 - parity()),
                  best_vectors());
        job.worked_on(now * kGathers, sizeof(Site));
      }
}

}  // namespace pgasbench::halo
