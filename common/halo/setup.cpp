// Works out, once, what a rank sends to whom and where each site finds its neighbours.

#include <algorithm>
#include <utility>

#include "common/factors.hpp"
#include "common/halo/halo.hpp"

namespace pgasbench::halo {

Halo::Halo(const Case& request, Job& job)
    : Exchange(request, job),
      lattice_(lattice_of(request)),
      whole_{{}, lattice_.global()},
      box_(lattice_.box_of(job.rank)),
      fields_(static_cast<int>(request.count("fields"))),
      work_(request.count("work")),
      sums_(2 * box_.half_volume() * fields_) {
  field = Array<Site>(sums_.size());
  ghosts = Array<Site>(2 * lattice_.slab_sites * fields_, Use::transfers);
  for (const int of_parity : {0, 1}) find_neighbours(of_parity);
}

void Halo::set_up() {
  field.data();
  sums_.data();
  poison(ghosts.data(), ghosts.bytes());
  for (const int of_parity : {0, 1}) build_stencils(of_parity);
  variant->set_up_done();
}

// On a short axis several hop counts name one rank. Directions (axis, hops modulo the axis) name each
// neighbour once, and come in the same order on every rank, so they number the flags. With split=all
// each hop count is a neighbour of its own, as on a long axis, though several are the same rank.
void Halo::find_neighbours(int of_parity) {
  std::vector<std::pair<int, int64_t>> directions;
  const auto slot_of = [&](int axis, int64_t hops) {
    const std::pair direction(axis, lattice_.split_all ? hops : wrap(hops, lattice_.grid[axis]));
    if (std::find(directions.begin(), directions.end(), direction) == directions.end())
      directions.push_back(direction);
    return static_cast<int>(std::find(directions.begin(), directions.end(), direction) - directions.begin());
  };
  for (const Slab& slab : lattice_.slabs) slot_of(gather(slab.gather).axis, slab.hops);

  std::vector<Neighbour>& all = neighbours_[of_parity];
  for (const auto& [axis, hops] : std::vector(directions))
    all.push_back({{lattice_.rank_at(job.rank, axis, hops), slot_of(axis, hops), slot_of(axis, -hops)}});
  for (const Slab& slab : lattice_.slabs) {
    Neighbour& source = all[slot_of(gather(slab.gather).axis, slab.hops)];
    Neighbour& reader = all[source.my_slot];
    add_slab(slab, source.rank, of_parity, source.incoming, source.incoming_runs);
    add_slab(slab, job.rank, of_parity, reader.outgoing, reader.outgoing_runs);
  }
}

void Halo::add_slab(const Slab& slab, int owner, int of_parity, std::vector<Face>& faces,
                    std::vector<Run>& runs) const {
  const Box layers = lattice_.place(slab, owner);
  const Box owned = lattice_.box_of(owner);
  const int bytes = static_cast<int>(layers.count_sites(of_parity) * sizeof(Site));
  if (bytes == 0) return;
  for (int f = 0; f < fields_; ++f) {
    const size_t offset = slab_offset(f, of_parity) + slab.offset;
    faces.push_back(
        {offset, bytes, static_cast<int>(f * lattice_.slabs.size() + (&slab - lattice_.slabs.data()))});
    layers.for_each_site(of_parity, [&](const Point& site) {
      extend(runs, field_offset(f, of_parity) + owned.half_index_of(site),
             offset + layers.half_index_of(site));
    });
  }
}

void Halo::build_stencils(int of_parity) {
  std::array<std::vector<std::pair<Box, int64_t>>, kGathers> sources;
  for (const Slab& slab : lattice_.slabs) {
    const int owner = lattice_.wraps_to_itself(slab)
                          ? job.rank
                          : lattice_.rank_at(job.rank, gather(slab.gather).axis, slab.hops);
    sources[slab.gather].emplace_back(lattice_.place(slab, owner), slab.offset);
  }
  const auto locate = [&](int g, Point site) {
    const auto [axis, reach] = gather(g);
    site[axis] = wrap(site[axis] + reach, whole_.extent[axis]);
    for (const auto& [layers, offset] : sources[g])
      if (layers.contains(site)) return ~static_cast<int32_t>(offset + layers.half_index_of(site));
    return static_cast<int32_t>(box_.half_index_of(site));
  };

  boundary_[of_parity].reserve(lattice_.shell_volume() / 2 + 1);
  interior_[of_parity].reserve((box_.volume() - lattice_.shell_volume()) / 2 + 1);
  box_.for_each_site(1 - of_parity, [&](const Point& site) {
    Stencil stencil = {static_cast<uint32_t>(box_.half_index_of(site)), {}};
    for (int g = 0; g < kGathers; ++g) stencil.from[g] = locate(g, site);
    (lattice_.in_shell(site) ? boundary_ : interior_)[of_parity].push_back(stencil);
  });

  for (int f = 0; f < fields_; ++f)
    box_.for_each_site(of_parity, [&](const Point& site) {
      const size_t index = field_offset(f, of_parity) + box_.half_index_of(site);
      if (lattice_.in_shell(site)) extend(shell_[of_parity], index, index);
    });
}

}  // namespace pgasbench::halo
