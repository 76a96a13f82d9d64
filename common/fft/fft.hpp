// GS2's 2D FFTs: Anton et al., "Enhancing scalability of the gyrokinetic code GS2 by using MPI Shared
// Memory for FFTs". A sub-array is `planes` interleaved planes of rows: element (t, x, y) lies at
// t + planes * (x + width * y). A step transforms every plane forward and back.
#pragma once

#include <cstddef>
#include <vector>

#include "common/array.hpp"
#include "common/fourier.hpp"
#include "common/peer.hpp"
#include "common/problem.hpp"

namespace pgasbench::fft {

struct Range {
  size_t end() const { return first + count; }

  size_t first;
  size_t count;
};

// Deals `total` things evenly, the remainder to the first takers.
Range deal(size_t total, size_t takers, size_t taker);
// Cuts them as FFTW does: equal blocks, of which the last may be short or empty.
Range block_of(size_t total, size_t takers, size_t taker);

// The ranks that share memory with this one.
struct Sharing {
  int rank_of(int member) const { return ranks[member]; }
  std::vector<Peer> peers() const;

  std::vector<int> ranks;
  int members;
  int me;
  int group;
  int groups;
};

class Fft;

class Variant : public VariantOf<Fft> {
 public:
  using VariantOf::VariantOf;
  // Returns once the rows that this rank owns are transformed.
  virtual void transform(Direction direction) = 0;
};

// The forward and backward plans for some data.
class Transforms {
 public:
  template <class Plan>
  void add(Plan plan) {
    forward_.push_back(plan(Direction::forward));
    backward_.push_back(plan(Direction::backward));
  }

  const std::vector<Transform>& operator[](Direction direction) const {
    return direction == Direction::forward ? forward_ : backward_;
  }

 private:
  std::vector<Transform> forward_;
  std::vector<Transform> backward_;
};

class Fft final : public ProblemWith<Variant> {
 public:
  static constexpr const char* kName = "fft";
  Fft(const Case& request, Job& job);

  size_t row_size() const { return planes * width; }
  size_t array_size() const { return row_size() * height; }

  // Makes this rank the one that writes and checks these rows of a sub-array, which start at `data`.
  void own(size_t array, Range rows, Number* data) { parts_.push_back({array, rows, data}); }
  // Plans this rank's transforms of some planes of a whole sub-array.
  void plan(Number* array, Range of_planes, Transforms& into) const;
  void run(const Transforms& transforms, Direction direction);

  // Collective. Who shares memory, by the `share` parameter.
  Sharing find_sharing() const;
  // Collective. The elements that each rank must offer for its group's sub-arrays.
  size_t room_for_shared(const Sharing& sharing) const;
  // Collective. Throws Unsupported if `near` is null for a member of any group.
  void require_reach(const Sharing& sharing, const std::function<Number*(int rank)>& near);
  // Collective. Lays the group's sub-arrays out in its members' memory, each whole in one member's. A
  // member owns some rows of each and transforms some planes. `near` is null for memory out of reach.
  Transforms share_out(const Sharing& sharing, const std::function<Number*(int rank)>& near);

  // Copies some planes of `rows` rows to or from a buffer that holds those planes alone.
  void extract(const Number* data, size_t rows, Range of_planes, Number* buffer);
  void restore(const Number* buffer, size_t rows, Range of_planes, Number* data);

  const size_t arrays;
  const size_t planes;
  const size_t width;
  const size_t height;

 private:
  struct Part {
    size_t array;
    Range rows;
    Number* data;
  };

  void set_up() override {}
  void prepare() override;
  void run_step() override;
  void verify() override;
  uint64_t digest() override { return digest_; }
  bool prepares_off_the_clock() const override;

  template <class Visit>
  void for_each_element(bool of_spectrum, double scale, Visit visit);
  void compare(bool of_spectrum, double scale);

  const std::string share_;
  const Wave along_x_;
  const Wave along_y_;
  std::vector<Number> amplitudes_;  // per plane
  std::vector<Part> parts_;
  uint64_t digest_ = 0;
};

}  // namespace pgasbench::fft
