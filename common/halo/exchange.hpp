// An exchange of faces with neighbours, as a variant sees it. The patterns halo and stencil are both one.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <vector>

#include "common/array.hpp"
#include "common/checked_sum.hpp"
#include "common/halo/sites.hpp"
#include "common/halo/strides.hpp"
#include "common/peer.hpp"
#include "common/problem.hpp"

namespace pgasbench::halo {

// One message. Its offset is the same in the sender's faces and the receiver's ghosts. Both buffers have
// a half for each parity, so consecutive steps never use the same memory.
struct Face {
  size_t sites() const { return bytes / site_bytes; }

  size_t offset;  // in sites
  int bytes;
  int tag;
  int site_bytes = sizeof(Site);
};

struct Neighbour : Peer {
  std::vector<Face> outgoing = {};
  std::vector<Face> incoming = {};
  std::vector<Run> outgoing_runs = {};         // from this rank's field, where the runs count sites
  std::vector<Run> incoming_runs = {};         // from the neighbour's field
  std::vector<Strided> outgoing_strided = {};  // from this rank's field, where they count bytes
  std::vector<Strided> incoming_strided = {};

  // The part of those that fills one incoming face.
  std::vector<Run> runs_of(const Face& face) const;
};

class Halo;

class Variant : public VariantOf<Halo> {
 public:
  using VariantOf::VariantOf;
  // The ghosts have had their first values written, and no rank has begun a step.
  virtual void set_up_done() {}
  // The interior is computed between these two; after wait() the ghosts are read.
  virtual void start() = 0;
  virtual void wait() = 0;
};

// Offsets count in `Site`: MILC's site in halo, and a byte in stencil.
template <class Site>
class Exchange : public ProblemWith<Variant> {
 public:
  Exchange(const Case& request, Job& job);

  // Which half of the field travels in this step.
  int parity() const { return static_cast<int>(job.step % 2); }
  const std::vector<Neighbour>& neighbours(int of_parity) const { return neighbours_[of_parity]; }
  const std::vector<Neighbour>& neighbours() const { return neighbours_[parity()]; }

  // Copies this step's outgoing faces into `faces`, which has the size of `ghosts`.
  void pack(Site* faces);
  void pack_for(const Neighbour& neighbour, Site* faces);
  // Fills this step's ghosts from the field of a neighbour that loads can reach.
  void copy_ghosts(const Neighbour& neighbour, const Site* its_field);

  Array<Site> field;
  Array<Site> ghosts;

 protected:
  std::array<std::vector<Neighbour>, 2> neighbours_;

 private:
  virtual void compute_interior() = 0;
  virtual void use_ghosts() = 0;
  void run_step() final;
  bool remembers_steps() const final { return false; }

  const int64_t reductions_;
  std::unique_ptr<GlobalSum> global_sum_;
  std::optional<CheckedSum> dot_product_;
};

extern template class Exchange<Site>;
extern template class Exchange<std::byte>;

}  // namespace pgasbench::halo
