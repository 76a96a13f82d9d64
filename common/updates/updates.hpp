// Small random updates, as in a histogram or a graph's degree count: the project's own pattern. In a step
// each rank adds one to many places of a table that is spread over all ranks. The places are made as they
// are needed, so no array grows with their number.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "common/array.hpp"
#include "common/peer.hpp"
#include "common/problem.hpp"
#include "common/updates/places.hpp"

namespace pgasbench::updates {

class Updates;

class Variant : public VariantOf<Updates> {
 public:
  using VariantOf::VariantOf;
  // Returns once this rank's table holds every rank's updates of this step, and none of the next.
  virtual void update() = 0;
  // For the checker.
  virtual uint64_t read(const uint64_t* table, size_t word) { return table[word]; }
};

// A buffer for each rank: a header, and then the words that are to be incremented there.
class Boxes {
 public:
  static size_t stride_for(size_t room) { return round_up(room + 1, kCacheLine / sizeof(uint64_t)); }

  Boxes(int ranks, size_t room)
      : room_(room),
        stride_(stride_for(room)),
        all_(ranks * stride_, Use::transfers),
        data_(all_.data()),
        counts_(ranks) {}

  // Sizes and offsets count words. An array of inboxes is laid out alike.
  size_t size() const { return all_.size(); }
  size_t offset_of(int rank) const { return rank * stride_; }
  const uint64_t* message_for(int rank) const { return data_ + offset_of(rank); }
  size_t message_size(int rank) const { return counts_[rank] + 1; }

  // The same without the header.
  const uint64_t* begin(int rank) const { return message_for(rank) + 1; }
  const uint64_t* end(int rank) const { return begin(rank) + counts_[rank]; }
  void clear(int rank) { counts_[rank] = 0; }

 private:
  friend class Updates;

  const size_t room_;
  const size_t stride_;
  Array<uint64_t> all_;
  uint64_t* const data_;
  std::vector<uint32_t> counts_;
};

class Updates final : public ProblemWith<Variant> {
 public:
  static constexpr const char* kName = "updates";
  static constexpr size_t kDrawnAtOnce = 1024;
  static constexpr int kNoneFull = -1;
  Updates(const Case& request, Job& job);

  // One by one: replaces `drawn` by the step's next few places. False once none is left.
  bool draw();
  // Into boxes, until one is full, whose rank it returns, or none is left.
  int fill(Boxes& boxes);
  void apply(const uint64_t* words, size_t count);

  // In rounds: empties the boxes, fills them and writes their headers. After the exchange, applies what
  // came and what stays here, and tells whether any rank needs another round.
  void start_round(Boxes& outboxes);
  bool finish_round(const Boxes& outboxes, const uint64_t* inboxes);
  int round_parity() const { return static_cast<int>(round_ % 2); }

  const std::vector<Peer> peers;  // all other ranks, from the next one on
  const size_t buffer;
  Array<uint64_t> table;
  std::vector<Place> drawn;

 private:
  void set_up() override;
  void prepare() override { left_ = per_step_; }
  void run_step() override { variant->update(); }
  void verify() override;
  uint64_t digest() override;
  bool prepares_off_the_clock() const override { return false; }

  // The ranks take turns in the numbering.
  uint64_t next_number() const { return (job.step * per_step_ - left_) * job.ranks + job.rank; }

  const uint64_t per_step_;
  const Places places_;
  uint64_t left_ = 0;
  uint32_t round_ = 0;
};

}  // namespace pgasbench::updates
