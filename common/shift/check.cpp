// The shift's data and its checker. All of a particle follows from its identity, the step and the seed.

#include <array>
#include <cmath>
#include <cstring>

#include "common/hash.hpp"
#include "common/shift/shift.hpp"

namespace pgasbench::shift {
namespace {

// The low bits of a fate place a particle within its domain, so an angle shows which step made it.
double within_domain(uint64_t fate) { return static_cast<uint32_t>(fate) * 0x1p-32; }

uint64_t bits_of(double value) {
  uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof bits);
  return bits;
}

constexpr size_t kStay = std::size(kMoves);

constexpr int move_at(size_t index) { return index == kStay ? 0 : kMoves[index]; }

// Turns a fate into an index of kMoves, or kStay.
class Dice {
 public:
  template <class Chance>
  explicit Dice(Chance chance) {
    double cumulative = 0;
    for (size_t m = 0; m < kStay; ++m) limits_[m] = cumulative += chance(kMoves[m]);
  }

  size_t operator()(uint64_t fate) const {
    size_t index = 0;
    for (const double limit : limits_) index += unit_interval(fate) >= limit ? 1 : 0;
    return index;
  }

 private:
  std::array<double, kStay> limits_ = {};
};

}  // namespace

void Shift::Census::add(double identity) {
  ++count;
  checksum += mix(bits_of(identity));
}

uint64_t Shift::fate(double identity) const { return mix(hash(job.seed, job.step) ^ bits_of(identity)); }

Particle Shift::make_particle(uint64_t identity) const {
  Particle particle = {
      static_cast<double>(toroidal.me), static_cast<double>(identity), static_cast<double>(radial.me), {}};
  auto value = static_cast<double>(hash(job.seed, identity) >> 12);
  for (double& part : particle.payload) part = value++;
  return particle;
}

void Shift::seed_particles() {
  count_ = first_count_;
  first_census_ = {};
  for (size_t i = 0; i < count_; ++i) {
    const Particle particle = make_particle(job.rank * first_count_ + i);
    particles.set(i, particle);
    first_census_.add(particle.identity);
  }
}

void Shift::set_up() { seed_particles(); }

void Shift::start_batch() {
  if (ring.drift == 0) return;
  // The batch before must not escape its check.
  verify();
  verify_totals();
  seed_particles();
}

void Shift::prepare() {
  const Dice around([&](int move) { return ring.chance(toroidal.me, move); });
  const Dice outward([&](int move) { return ring.radial_chance(radial.me, move); });
  std::array<double, kStay + 1> domains = {};
  for (size_t m = 0; m <= kStay; ++m) domains[m] = ring.domain_at(toroidal.me, move_at(m));

  if (job.checked) ledgers_.push_back({job.step, {}, {}});
  for (size_t i = 0; i < count_; ++i) {
    const double identity = particles.identity(i);
    const uint64_t drawn = fate(identity);
    const size_t move = around(drawn);
    particles.angle(i) = domains[move] + within_domain(drawn);
    int shells = 0;
    if (ring.shells > 1) {
      shells = move_at(outward(mix(drawn)));
      particles.radius(i) = radial.me + shells + within_domain(mix(drawn));
    }
    if (job.checked) ledgers_.back().sent_to[ring.rank_at(job.rank, move_at(move), shells)].add(identity);
  }
}

void Shift::verify_particle(size_t i, const Particle& found) {
  const double identities = static_cast<double>(first_count_) * job.ranks;
  const bool exists =
      found.identity >= 0 && found.identity < identities && found.identity == std::floor(found.identity);
  const auto identity = exists ? static_cast<uint64_t>(found.identity) : 0;
  if (!exists || ring.torus_of(static_cast<int>(identity / first_count_)) != ring.torus_of(job.rank)) {
    job.mismatch(text("identity in slot ", i), "a particle of this torus", found.identity);
    return;
  }
  Particle expected = make_particle(identity);
  expected.angle += within_domain(fate(found.identity));
  if (found.angle != expected.angle)
    job.mismatch(text("angle of particle ", identity, " in slot ", i), expected.angle, found.angle);
  if (ring.shells > 1) expected.radius += within_domain(mix(fate(found.identity)));
  if (found.radius != expected.radius)
    job.mismatch(text("radius of particle ", identity, " in slot ", i), expected.radius, found.radius);
  for (size_t k = 0; k < std::size(found.payload); ++k)
    if (found.payload[k] != expected.payload[k])
      job.mismatch(text("payload ", k, " of particle ", identity, " in slot ", i),
                   static_cast<uint64_t>(expected.payload[k]), text(std::fixed, found.payload[k]));
}

void Shift::verify() {
  last_census_ = {};
  for (size_t i = 0; i < count_; ++i) {
    const Particle found = particles.get(i);
    if (!job.has_failed()) verify_particle(i, found);
    last_census_.add(found.identity);
  }
  if (job.checked) ledgers_.back().held = last_census_;
}

void Shift::compare(uint64_t step, const std::string& where, const Census& expected, const Census& found) {
  if (found.count != expected.count) {
    job.mismatch_in(step, "number of particles " + where, text(expected.count), text(found.count));
  } else if (found.checksum != expected.checksum) {
    job.mismatch_in(step, "checksum of the identities " + where, text(expected.checksum),
                    text(found.checksum));
  }
}

void Shift::verify_totals() {
  for (const Ledger& ledger : ledgers_) {
    std::vector<uint64_t> due(2 * job.ranks);
    for (const auto& [rank, sent] : ledger.sent_to) {
      due[2 * rank] = sent.count;
      due[2 * rank + 1] = sent.checksum;
    }
    job.runtime.all_reduce(due.data(), due.size(), Reduce::sum);
    compare(ledger.step, "on this rank", {due[2 * job.rank], due[2 * job.rank + 1]}, ledger.held);
  }
  ledgers_.clear();

  uint64_t totals[] = {first_census_.count, first_census_.checksum, last_census_.count,
                       last_census_.checksum};
  job.runtime.all_reduce(totals, std::size(totals), Reduce::sum);
  // A rank that has its own finding says more, so this one yields to it.
  if (job.first_failure().empty())
    compare(job.step, "on all ranks", {totals[0], totals[1]}, {totals[2], totals[3]});
}

uint64_t Shift::digest() {
  uint64_t total = 0;
  for (size_t i = 0; i < count_; ++i) total += hash_value(job.rank, particles.get(i));
  return total;
}

}  // namespace pgasbench::shift
