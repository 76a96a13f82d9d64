// GTS's particle shift: Preissl et al., "Advanced Communication Techniques for Gyrokinetic Fusion
// Applications on Ultra-Scale Platforms", section 3. A step moves each particle to its angle's domain.
#pragma once

#include <functional>
#include <vector>

#include "common/problem.hpp"
#include "common/shift/particles.hpp"
#include "common/shift/ring.hpp"

namespace pgasbench::shift {

// Particles on their way to or from one rank.
struct Box {
  int bytes() const { return static_cast<int>(count * sizeof(Particle)); }
  int room_bytes() const { return static_cast<int>(room * sizeof(Particle)); }

  int rank;
  Particle* particles;
  size_t room;
  size_t count = 0;
};

// A box for each peer, and the memory behind them.
class Boxes {
 public:
  Boxes(const std::vector<Peer>& peers, size_t room);

  auto begin() { return boxes_.begin(); }
  auto end() { return boxes_.end(); }
  Box& operator[](size_t slot) { return boxes_[slot]; }
  void clear();

 private:
  Array<Particle> memory_;
  std::vector<Box> boxes_;
};

// Called each time an outbox has gained another chunk. It may send the particles and zero the count.
using OnChunk = std::function<void(Box&)>;

class Shift;

class Variant : public VariantOf<Shift> {
 public:
  using VariantOf::VariantOf;
  // Sends the leavers away and hands every arrival to Shift::accept.
  virtual void shift() = 0;
};

size_t room_for(const Case& request, const char* parameter);

class Shift final : public ProblemWith<Variant> {
 public:
  static constexpr const char* kName = "shift";
  Shift(const Case& request, Job& job);

  // Finds the leavers and packs each into the outbox of its destination, one per peer.
  void scan(Boxes& outboxes, const OnChunk& on_chunk = {});
  // The same, but into the outbox of whichever of next_door is on the shorter way.
  void scan_next_door(Boxes& outboxes);

  // A scan in two parts, for a variant that must know how many go to a peer before it packs them.
  void detect();
  size_t leavers_for(const Peer& peer) const { return by_slot_[peer.slot].size(); }
  void pack_for(const Peer& peer, Particle* packed);

  // Puts arrivals into the leavers' holes, and behind the array once those are used up.
  void accept(Particle* arrivals, size_t count);
  // Accepts those that belong here and packs the others for their next hop.
  void accept_or_pass_on(Particle* arrivals, size_t count, Boxes& outboxes);

  // Whether `count` particles fit behind the first `used` of a queue. If not, the case fails.
  bool fits_queue(size_t used, size_t count);
  // Accepts the particles of a queue up to its tail, unless a sender found that they did not fit.
  void accept_queue(Particle* queue, size_t tail);

  size_t chunk() const { return chunk_; }

  const Case& request;
  const Ring ring;
  const std::vector<Peer> peers;
  const std::vector<Peer> next_door;  // up the ring, then down
  const size_t queue_room;

 private:
  // A count and an order-free sum of identities: together they show a lost or doubled particle.
  struct Census {
    void add(double identity);

    uint64_t count = 0;
    uint64_t checksum = 0;
  };

  // What one checked step should have delivered to each rank, and what this rank then held.
  struct Ledger {
    uint64_t step;
    std::vector<Census> sent_to;
    Census held;
  };

  void set_up() override;
  void prepare() override;
  void run_step() override;
  void verify() override;
  void verify_totals() override;
  uint64_t digest() override;
  bool prepares_off_the_clock() const override { return true; }
  uint64_t longest_batch() const override { return ring.drift == 0 ? UINT64_MAX : kDriftingSteps; }
  void start_batch() override;

  void seed_particles();
  Particle make_particle(uint64_t identity) const;
  uint64_t fate(double identity) const;
  void verify_particle(size_t i, const Particle& found);
  void compare(uint64_t step, const std::string& where, const Census& expected, const Census& found);

  void scan(Boxes& outboxes, const std::vector<int>& slot_of_domain, const OnChunk& on_chunk);
  void pack(const Index* leavers, size_t count, Box& outbox, const OnChunk& on_chunk);
  size_t detect_block(size_t begin, const std::vector<int>& slot_of_domain);
  void close_holes();

  const int domain_;
  const size_t first_count_;
  const size_t chunk_;
  Particles particles_;
  size_t count_ = 0;
  std::vector<Index> holes_;  // ascending; the first `filled_` have taken an arrival
  size_t hole_count_ = 0;
  size_t filled_ = 0;
  std::vector<int> peer_slot_;       // by destination domain
  std::vector<int> next_door_slot_;  // by destination domain
  std::vector<std::vector<Index>> by_slot_;
  Census first_census_;
  Census last_census_;
  std::vector<Ledger> ledgers_;
};

}  // namespace pgasbench::shift
