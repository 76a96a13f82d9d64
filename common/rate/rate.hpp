// Bidirectional message rate: Shan et al., "Accelerating Applications at Scale Using One-Sided
// Communication", section IV. Partners send each other a window of messages, each in a slot of its own.
#pragma once

#include <array>
#include <cstddef>

#include "common/array.hpp"
#include "common/peer.hpp"
#include "common/problem.hpp"

namespace pgasbench::rate {

class Rate;

class Variant : public VariantOf<Rate> {
 public:
  using VariantOf::VariantOf;
  // Returns once all the partner's messages are here.
  virtual void exchange() = 0;
};

// Slots start on cache lines and never touch, so that no library can merge two messages.
constexpr size_t slot_stride(size_t size) { return round_up(size + 1, kCacheLine); }

// One set of slots, or two that alternate by step.
class Slots {
 public:
  Slots(const Job& job, size_t window, size_t size)
      : job_(job),
        stride_(slot_stride(size)),
        set_bytes_(window * stride_),
        memory_(set_bytes_, Use::transfers) {}

  // `reachable` holds two_sets() bytes.
  void alternate_in(std::byte* reachable) {
    memory_.keep_in(reachable);
    alternates_ = true;
  }
  size_t two_sets() const { return 2 * set_bytes_; }

  size_t set() const { return alternates_ ? job_.step % 2 : 0; }
  // Where message `i` of this step lies: the same on both partners.
  size_t offset(int i) const { return set() * set_bytes_ + i * stride_; }
  std::byte* operator[](int i) { return memory_.data() + offset(i); }

 private:
  const Job& job_;
  size_t stride_;
  size_t set_bytes_;
  Array<std::byte> memory_;
  bool alternates_ = false;
};

class Rate final : public ProblemWith<Variant> {
 public:
  static constexpr const char* kName = "rate";
  Rate(const Case& request, Job& job);

  const int window;
  const int size;
  const Peer partner;
  Slots outgoing;
  Slots incoming;

 private:
  void set_up() override;
  void prepare() override;
  void run_step() override { variant->exchange(); }
  void verify() override;
  uint64_t digest() override { return digest_; }
  bool prepares_off_the_clock() const override { return false; }

  uint64_t payload_key(int sender, int message) const;

  // The step that last wrote each outgoing set, here and at the partner. Timed steps keep the payloads.
  std::array<uint64_t, 2> written_in_ = {};
  uint64_t digest_ = 0;
};

}  // namespace pgasbench::rate
