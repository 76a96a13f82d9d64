// GTS's particle shift: Preissl et al., "Advanced Communication Techniques for Gyrokinetic Fusion
// Applications on Ultra-Scale Platforms", section 3. A step moves each particle to its angle's domain.
#pragma once

#include <array>
#include <functional>
#include <map>
#include <memory>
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
  Particle* spare = nullptr;  // a second buffer, to fill while the first is being sent
};

// A box for each peer, and the memory behind them.
class Boxes {
 public:
  Boxes(const std::vector<Peer>& peers, size_t room, size_t buffers = 1);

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

// Each runtime names one variant that can hop along any line, to do the radial shift for all of them.
using MakeRadial = std::unique_ptr<Variant> (*)(Shift&);
MakeRadial& radial_factory();

size_t room_for(const Case& request, const char* parameter);
// Into how many sections an array must be cut for the rows of a section's leavers to stay in the cache.
size_t sections_for(const Case& request);

class Shift final : public ProblemWith<Variant> {
 public:
  static constexpr const char* kName = "shift";
  Shift(const Case& request, Job& job);

  // Finds the leavers and packs each into the outbox of its destination, one per peer.
  void scan(Boxes& outboxes, const OnChunk& on_chunk = {});
  // The same along a line, into the outbox of whichever of its next-door ranks is on the way.
  void scan_next_door(const Line& line, Boxes& outboxes);

  // A scan in two parts, for a variant that must know how many go to a peer before it packs them.
  // One that goes through the sections in order may accept arrivals after packing each.
  void detect(size_t section = 0, size_t sections = 1);
  size_t leavers_for(const Peer& peer) const { return by_slot_[peer.slot].size(); }
  void pack_for(const Peer& peer, Particle* packed);

  // Puts arrivals into the leavers' holes, and behind the array once those are used up.
  void accept(Particle* arrivals, size_t count);
  // Accepts those that belong here and packs the others for their next hop.
  void accept_or_pass_on(const Line& line, Particle* arrivals, size_t count, Boxes& outboxes);

  // Whether `count` particles fit behind the first `used` of a queue. If not, the case fails.
  bool fits_queue(size_t used, size_t count);
  // Accepts the particles of a queue up to its tail, unless a sender found that they did not fit.
  void accept_queue(Particle* queue, size_t tail);

  // For variants that write into the target's array itself. Arrivals go behind its count() particles.
  size_t count() const { return count_; }
  // What to put where, so that an outbox lands at `tail` of its rank's array. Nothing if it would not fit.
  const std::vector<Piece>& pieces_for(const Box& outbox, size_t tail);
  void accept_in_place(size_t tail);

  // For variants that send from the array itself. Sorts the particles from `first` on into those that
  // stay, go up and go down, and drops the leavers from the count. They stay intact until append().
  struct Sorted {
    size_t first;
    size_t count;
  };
  std::array<Sorted, 2> sort_out_leavers(size_t first);
  void append(Particles& arrivals, size_t first, size_t count);

  size_t chunk() const { return chunk_; }

  const Case& request;
  const Ring ring;
  const std::vector<Peer> peers;
  const Line toroidal;
  const Line radial;
  const size_t queue_room;
  Particles particles;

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
    std::map<int, Census> sent_to;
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
  void report_particle(size_t i, const Particle& expected, const Particle& found);
  void compare(uint64_t step, const std::string& where, const Census& expected, const Census& found);

  // The outbox of a leaver, by its place on a line.
  using Route = std::vector<int>;

  bool fits_array(size_t count);
  void move(Variant& mover);
  void scan(const Line& line, const Route& route, Boxes& outboxes, const OnChunk& on_chunk);
  void pack(const Index* leavers, size_t count, Box& outbox, const OnChunk& on_chunk);
  size_t detect_block(const Line& line, const Route& route, size_t begin, size_t limit);
  void close_holes();

  const size_t first_count_;
  const size_t chunk_;
  size_t count_ = 0;
  size_t count_before_ = 0;   // before this move's first arrival
  std::vector<Index> holes_;  // ascending; the first `filled_` have taken an arrival
  size_t hole_count_ = 0;
  size_t filled_ = 0;
  Route to_peer_;
  std::array<Route, 2> to_next_door_;  // by coordinate
  std::vector<std::vector<Index>> by_slot_;
  Particles staging_;  // an outbox in the array's layout
  std::vector<Piece> pieces_;
  std::unique_ptr<Variant> radial_shift_;
  uint64_t key_ = 0;               // of this step's fates
  std::vector<bool> on_my_torus_;  // per rank
  Census first_census_;
  Census last_census_;
  std::vector<Ledger> ledgers_;
};

template <class Hops>
struct RegisterRadial {
  RegisterRadial() {
    radial_factory() = [](Shift& shift) -> std::unique_ptr<Variant> {
      return std::make_unique<Hops>(shift, shift.radial);
    };
  }
};

}  // namespace pgasbench::shift
