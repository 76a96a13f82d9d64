// The halo's checker. It works from global coordinates, and uses none of the runs or stencils.

#include "common/factors.hpp"
#include "common/halo/halo.hpp"
#include "common/hash.hpp"

namespace pgasbench::halo {
namespace {

template <class Numbers>
std::string tuple(const Numbers& numbers) {
  return "(" + join(numbers, ", ") + ")";
}

// With split=all, the site of another rank that stands in for one of this rank's own.
Point stand_in(const Lattice& lattice, int rank, int g, const Point& site, int parity) {
  for (const Slab& slab : lattice.slabs) {
    if (slab.gather != g || !lattice.wraps_to_itself(slab)) continue;
    const Box own = lattice.place(slab, rank);
    if (!own.contains(site)) continue;
    const int other = lattice.rank_at(rank, gather(g).axis, slab.hops);
    return lattice.place(slab, other).site_at(own.half_index_of(site), parity);
  }
  return site;
}

}  // namespace

Site Halo::expected_site(int f, const Point& site) const {
  const bool stamps_differ = shell_stamp_[parity()] != core_stamp_[parity()];
  const float stamp = (stamps_differ && lattice_.in_shell(site) ? shell_stamp_ : core_stamp_)[parity()];
  uint64_t bits = hash(job.seed, whole_.index_of(site) * fields_ + f);
  Site values;
  for (float& value : values) {
    value = stamp + static_cast<float>(bits % 1024);
    bits /= 1024;
  }
  return values;
}

void Halo::verify() {
  for (int f = 0; f < fields_; ++f) verify_ghosts(f);
  if (!job.checked && work_ == 0) return;
  for (int f = 0; f < fields_; ++f) verify_sums(f);
}

void Halo::verify_ghosts(int f) {
  Site* received = ghosts.data() + slab_offset(f, parity());
  bool right = true;
  for (const Slab& slab : lattice_.slabs) {
    const int owner = lattice_.rank_at(job.rank, gather(slab.gather).axis, slab.hops);
    const Site* ghost = received + slab.offset;
    lattice_.place(slab, owner).for_each_site(parity(), [&](const Point& site) {
      const Site& found = *ghost++;
      if (!right || found == expected_site(f, site)) return;
      right = false;
      job.mismatch(text("ghost of site ", tuple(site), " of field ", f, " from rank ", owner),
                   tuple(expected_site(f, site)), tuple(found));
    });
  }
  poison(received, lattice_.slab_sites * sizeof(Site));
}

void Halo::verify_sums(int f) {
  const Site* sum = sums_.data() + field_offset(f, 1 - parity());
  bool right = true;
  box_.for_each_site(1 - parity(), [&](const Point& site) {
    Site expected = {};
    for (int g = 0; g < kGathers; ++g) {
      const auto [axis, reach] = gather(g);
      Point neighbour = site;
      neighbour[axis] = wrap(site[axis] + reach, whole_.extent[axis]);
      if (lattice_.split_all) neighbour = stand_in(lattice_, job.rank, g, neighbour, parity());
      const Site term = expected_site(f, neighbour);
      for (size_t i = 0; i < term.size(); ++i) expected[i] += term[i];
    }
    const Site& found = *sum++;
    if (!right || found == expected) return;
    right = false;
    job.mismatch(text("sum at site ", tuple(site), " of field ", f), tuple(expected), tuple(found));
  });
}

uint64_t Halo::digest() {
  uint64_t total = 0;
  for (int f = 0; f < fields_; ++f)
    for (const int of_parity : {0, 1}) {
      const Site* sum = sums_.data() + field_offset(f, of_parity);
      box_.for_each_site(of_parity, [&](const Point& site) {
        total += hash_value(whole_.index_of(site) * fields_ + f, *sum++);
      });
    }
  return total;
}

}  // namespace pgasbench::halo
