// The shift's data and its checker. All of a particle follows from its identity, the step and the seed.

#include <algorithm>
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

constexpr size_t kPrefetched = 32;  // particles
constexpr size_t kStay = std::size(kMoves);

constexpr int move_at(size_t index) { return index == kStay ? 0 : kMoves[index]; }

// Turns a fate into an index of kMoves, or kStay.
class Dice {
 public:
  template <class Chance>
  explicit Dice(Chance chance) {
    double cumulative = 0;
    for (size_t m = 0; m < kStay; ++m)
      limits_[m] = static_cast<uint64_t>(std::ceil((cumulative += chance(kMoves[m])) * 0x1p32));
  }

  size_t operator()(uint64_t fate) const {
    size_t index = 0;
    for (const uint64_t limit : limits_) index += fate >> 32 >= limit ? 1 : 0;
    return index;
  }

 private:
  std::array<uint64_t, kStay> limits_ = {};
};

}  // namespace

void Shift::Census::add(double identity) {
  ++count;
  checksum += mix(bits_of(identity));
}

uint64_t Shift::fate(double identity) const { return mix(key_ ^ bits_of(identity)); }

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

void Shift::set_up() {
  for (int rank = 0; rank < job.ranks; ++rank)
    on_my_torus_.push_back(ring.torus_of(rank) == ring.torus_of(job.rank));
  seed_particles();
}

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

  key_ = hash(job.seed, job.step);
  std::array<std::array<Census, kStay + 1>, kStay + 1> sent = {};  // by toroidal and by radial move
  const Column identities = {&particles.identity(0), particles.layout.stride};
  double* angles = &particles.angle(0);
  const size_t angle_stride = particles.layout.angle_stride;
  for (size_t i = 0; i < count_; ++i) {
    __builtin_prefetch(identities.first + (i + kPrefetched) * identities.stride);
    const uint64_t drawn = fate(identities[i]);
    const size_t move = around(drawn);
    angles[i * angle_stride] = domains[move] + within_domain(drawn);
    size_t shells = kStay;
    if (ring.shells > 1) {
      shells = outward(mix(drawn));
      particles.radius(i) = radial.me + move_at(shells) + within_domain(mix(drawn));
    }
    if (job.checked) sent[move][shells].add(identities[i]);
  }
  if (!job.checked) return;
  ledgers_.push_back({job.step, {}, {}});
  for (size_t move = 0; move <= kStay; ++move)
    for (size_t shells = 0; shells <= kStay; ++shells) {
      if (sent[move][shells].count == 0) continue;
      Census& due = ledgers_.back().sent_to[ring.rank_at(job.rank, move_at(move), move_at(shells))];
      due.count += sent[move][shells].count;
      due.checksum += sent[move][shells].checksum;
    }
}

void Shift::verify_particle(size_t i, const Particle& found) {
  const double identities = static_cast<double>(first_count_) * job.ranks;
  const bool exists =
      found.identity >= 0 && found.identity < identities && found.identity == std::floor(found.identity);
  const auto identity = exists ? static_cast<uint64_t>(found.identity) : 0;
  if (!exists || !on_my_torus_[identity / first_count_]) {
    job.mismatch(text("identity in slot ", i), "a particle of this torus", found.identity);
    return;
  }
  Particle expected = make_particle(identity);
  expected.angle += within_domain(fate(found.identity));
  if (ring.shells > 1) expected.radius += within_domain(mix(fate(found.identity)));
  if (found.angle != expected.angle || found.radius != expected.radius ||
      !std::equal(std::begin(found.payload), std::end(found.payload), expected.payload))
    report_particle(i, expected, found);
}

void Shift::report_particle(size_t i, const Particle& expected, const Particle& found) {
  const auto identity = static_cast<uint64_t>(expected.identity);
  if (found.angle != expected.angle)
    job.mismatch(text("angle of particle ", identity, " in slot ", i), expected.angle, found.angle);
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
