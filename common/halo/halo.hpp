// MILC's gathers: Shan et al., "Accelerating Applications at Scale Using One-Sided Communication",
// section V. A step sums, at each site of one parity, its 16 neighbours of the other.
#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "common/array.hpp"
#include "common/halo/lattice.hpp"
#include "common/halo/sites.hpp"
#include "common/peer.hpp"
#include "common/problem.hpp"

namespace pgasbench::halo {

// One message. Its offset is the same in the sender's faces and the receiver's ghosts. Both buffers have
// a half for each parity, so consecutive steps never use the same memory.
struct Face {
  size_t sites() const { return bytes / sizeof(Site); }

  size_t offset;  // in sites
  int bytes;
  int tag;
};

struct Neighbour : Peer {
  std::vector<Face> outgoing = {};
  std::vector<Face> incoming = {};
  std::vector<Run> outgoing_runs = {};  // from this rank's field
  std::vector<Run> incoming_runs = {};  // from the neighbour's field

  // The part of those that fills one incoming face.
  std::vector<Run> runs_of(const Face& face) const;
};

class Halo;

class Variant : public VariantOf<Halo> {
 public:
  using VariantOf::VariantOf;
  // The ghosts have had their first values written, and no rank has begun a step.
  virtual void set_up_done() {}
  // The interior sites are summed between these two; after wait() the ghosts are read.
  virtual void start() = 0;
  virtual void wait() = 0;
};

Lattice lattice_of(const Case& request);

class Halo final : public ProblemWith<Variant> {
 public:
  static constexpr const char* kName = "halo";
  Halo(const Case& request, Job& job);

  // The parity of the sites that travel in this step.
  int parity() const { return static_cast<int>(job.step % 2); }
  const std::vector<Neighbour>& neighbours(int of_parity) const { return neighbours_[of_parity]; }
  const std::vector<Neighbour>& neighbours() const { return neighbours_[parity()]; }

  // Copies this step's outgoing faces into `faces`, which has the size of `ghosts`.
  void pack(Site* faces);
  void pack_for(const Neighbour& neighbour, Site* faces);
  // Fills this step's ghosts from the field of a neighbour that loads can reach.
  void copy_ghosts(const Neighbour& neighbour, const Site* its_field);

 private:
  void set_up() override;
  void prepare() override;
  void run_step() override;
  void verify() override;
  uint64_t digest() override;
  bool remembers_steps() const override { return false; }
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

 public:
  Array<Site> field;
  Array<Site> ghosts;

 private:
  Array<Site> sums_;
  // All of these are indexed by the parity that travels.
  std::array<std::vector<Neighbour>, 2> neighbours_;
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
