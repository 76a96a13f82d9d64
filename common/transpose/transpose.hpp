// The pencil transposes of a 3D FFT: Shan et al., "Accelerating Applications at Scale Using One-Sided
// Communication", section VI. A step takes x-pencils to y-pencils, and those to z-pencils.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <functional>
#include <vector>

#include "common/array.hpp"
#include "common/fourier.hpp"
#include "common/peer.hpp"
#include "common/problem.hpp"
#include "common/transpose/pencils.hpp"
#include "common/transpose/tiles.hpp"

namespace pgasbench::transpose {

// One message, from a send buffer to a receive buffer. Offsets are in bytes.
struct Transfer {
  int rank;  // at the other end
  size_t from;
  size_t to;
  int bytes;
};

// One stage as this rank takes part in it. What a rank keeps never passes through the buffers.
struct Exchange : Stage {
  // The elements that one member sends another, and where they lie in each one's buffer.
  size_t count(int sender, int receiver) const;
  size_t send_offset(int sender, int receiver) const;
  size_t receive_offset(int sender, int receiver) const;
  // The same stage with a slot of one size for every member, this rank included.
  Exchange padded() const;

  size_t index;   // among the stages of a step
  size_t planes;  // fields, times this group's extent along the untouched axis
  // In the case's order, and cut into its blocks.
  std::vector<int> order = {};
  std::vector<Transfer> outgoing = {};
  std::vector<Transfer> incoming = {};
  size_t slot = 0;  // elements, if it is padded
};

// Rows of another rank's array that are wanted in `into`, end to end. Counts and offsets are in elements.
struct Rows {
  int bytes() const { return static_cast<int>(length * sizeof(Complex)); }

  int rank;
  size_t offset;
  size_t stride;
  size_t count;
  size_t length;
  Complex* into;
};

class Transpose;

class Variant : public VariantOf<Transpose> {
 public:
  using VariantOf::VariantOf;
  // Carries out one stage, with the synchronization before and after it.
  virtual void exchange(const Exchange& stage) = 0;
};

// The elements in a send or receive buffer that serves every stage on every rank.
size_t buffer_size(const Pencils& pencils);
size_t padded_buffer_size(const Pencils& pencils);
// The elements in the array that the first stage reads (0) or writes (1). A second stage writes to 0.
size_t array_size(const Pencils& pencils, size_t which);

// The elements that take_from fetches at once.
size_t fetch_size(const Pencils& pencils);

class Transpose final : public ProblemWith<Variant> {
 public:
  static constexpr const char* kName = "transpose";
  Transpose(const Case& request, Job& job);

  size_t buffer_bytes() const { return buffer_size(pencils_) * sizeof(Complex); }
  size_t padded_buffer_bytes() const { return padded_buffer_size(pencils_) * sizeof(Complex); }
  const std::vector<Exchange>& stages() const { return stages_; }
  // The other members of this rank's groups.
  std::vector<Peer> peers() const;

  void pack(const Exchange& stage, std::byte* send_buffer);
  // Transposes the part that stays on this rank.
  void keep_own(const Exchange& stage);
  void unpack(const Exchange& stage, std::byte* receive_buffer);

  // Through a bucket that has room for one block per member, in as many rounds as the longest message needs.
  size_t bucket_bytes() const { return block_ * std::max(pencils_.rows, pencils_.columns); }
  size_t bucket_rounds(const Exchange& stage) const;
  void fill_bucket(const Exchange& stage, size_t round, const std::byte* send_buffer, std::byte* bucket);
  // From the members' buckets to this rank's receive buffer, in this rank's own fixed random order.
  const std::vector<Transfer>& pulls(const Exchange& stage, size_t round);

  // Without packing. A member's share is transposed straight out of its source array where loads reach
  // that; otherwise `fetch` brings it here a few rows at a time.
  Array<Complex>& source_of(const Exchange& stage) { return arrays_[stage.index]; }
  void take_from(const Exchange& stage, int member, const Complex* its_source);
  void take_from(const Exchange& stage, int member, const std::function<void(const Rows&)>& fetch);

 private:
  void set_up() override;
  void prepare() override;
  void run_step() override;
  void verify() override;
  uint64_t digest() override;
  bool remembers_steps() const override { return false; }
  bool prepares_off_the_clock() const override;

  void choose_order(const std::string& order, Exchange& stage) const;
  void list_transfers(Exchange& stage) const;
  void transform(Axis along);
  template <class Visit>
  void for_each_wave_value(Axis along, bool transformed, Visit visit);
  void plan_transforms();
  void write_waves();
  void verify_spectrum();
  uint64_t digest_spectrum();
  Complex* array_along(Axis axis) { return arrays_[(axis - pencils_.first) % 2].data(); }
  // Where plane `plane` of the stage starts in a pencil.
  static size_t plane_offset(const Exchange& stage, const Pencil& pencil, size_t plane);
  // Transposes rows of one plane into their place; the first is row `first` of the whole sliced axis.
  void place(const Exchange& stage, size_t plane, size_t first, size_t count, const Complex* rows,
             size_t row_stride);
  template <class Visit>
  void for_each_line(Axis along, Visit visit);
  template <class Visit>
  void for_each_element(Axis along, Visit visit);

  const Pencils pencils_;
  const std::array<Pencil, 3> mine_;
  std::vector<Exchange> stages_;
  std::array<Array<Complex>, 2> arrays_;
  Array<Complex> fetched_;
  Transposer transposer_;
  const size_t block_;
  std::vector<Transfer> pulls_;
  const bool with_fft_;
  std::vector<Wave> waves_;  // per axis
  std::array<Transform, 3> transforms_;
};

}  // namespace pgasbench::transpose
