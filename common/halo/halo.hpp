// MILC's gathers: Shan et al., "Accelerating Applications at Scale Using One-Sided Communication",
// section V. A step sums, at each site of one parity, its 16 neighbours of the other.
#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "common/halo/exchange.hpp"
#include "common/halo/lattice.hpp"

namespace pgasbench::halo {

Lattice lattice_of(const Case& request);

class Halo final : public Exchange<Site> {
 public:
  static constexpr const char* kName = "halo";
  Halo(const Case& request, Job& job);

 private:
  void set_up() override;
  void prepare() override;
  void compute_interior() override;
  void use_ghosts() override;
  void verify() override;
  uint64_t digest() override;
  bool prepares_off_the_clock() const override;

  size_t field_offset(int f, int of_parity) const { return (of_parity * fields_ + f) * box_.half_volume(); }
  size_t slab_offset(int f, int of_parity) const { return (of_parity * fields_ + f) * lattice_.slab_sites; }
  void find_neighbours(int of_parity);
  void add_slab(const Slab& slab, int owner, int of_parity, std::vector<Face>& faces,
                std::vector<Run>& runs) const;
  void build_stencils(int of_parity);
  void read_ghosts();
  void sum_neighbours(const std::vector<Stencil>& stencils);
  Site expected_site(int f, const Point& site) const;
  void verify_ghosts(int f);
  void verify_sums(int f);

  const Lattice lattice_;
  const Box whole_;
  const Box box_;
  const int fields_;
  const int64_t work_;
  Array<Site> sums_;
  // All of these are indexed by the parity that travels.
  std::array<std::vector<Stencil>, 2> interior_;
  std::array<std::vector<Stencil>, 2> boundary_;
  std::array<std::vector<Run>, 2> shell_;
  // A value is a hash of its place plus the stamp of the step that wrote it. Timed steps rewrite the shell
  // alone.
  std::array<float, 2> shell_stamp_ = {};
  std::array<float, 2> core_stamp_ = {};
  volatile unsigned read_ = 0;  // keeps the loads of read_ghosts
};

}  // namespace pgasbench::halo
