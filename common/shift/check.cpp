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

}  // namespace

void Shift::Census::add(double identity) {
  ++count;
  checksum += mix(bits_of(identity));
}

uint64_t Shift::fate(double identity) const { return mix(hash(job.seed, job.step) ^ bits_of(identity)); }

Particle Shift::make_particle(uint64_t identity) const {
  Particle particle = {static_cast<double>(domain_), static_cast<double>(identity), {}};
  auto value = static_cast<double>(hash(job.seed, identity) >> 12);
  for (double& part : particle.payload) part = value++;
  return particle;
}

void Shift::seed_particles() {
  count_ = first_count_;
  first_census_ = {};
  for (size_t i = 0; i < count_; ++i) {
    const Particle particle = make_particle(job.rank * first_count_ + i);
    particles_.set(i, particle);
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
  constexpr size_t kStay = std::size(kMoves);
  std::array<double, kStay> threshold = {};
  std::array<double, kStay + 1> destination = {};
  double cumulative = 0;
  for (size_t m = 0; m < kStay; ++m) {
    threshold[m] = cumulative += ring.chance(domain_, kMoves[m]);
    destination[m] = ring.domain_at(domain_, kMoves[m]);
  }
  destination[kStay] = domain_;

  std::array<Census, kStay + 1> sent = {};
  for (size_t i = 0; i < count_; ++i) {
    const double identity = particles_.identity(i);
    const uint64_t drawn = fate(identity);
    size_t move = 0;
    for (const double limit : threshold) move += unit_interval(drawn) >= limit ? 1 : 0;
    particles_.angle(i) = destination[move] + within_domain(drawn);
    if (job.checked) sent[move].add(identity);
  }
  if (job.checked) ledgers_.push_back({job.step, {sent.begin(), sent.end()}, {}});
}

void Shift::verify_particle(size_t i, const Particle& found) {
  const double identities = static_cast<double>(first_count_) * job.ranks;
  const bool exists =
      found.identity >= 0 && found.identity < identities && found.identity == std::floor(found.identity);
  const auto identity = exists ? static_cast<uint64_t>(found.identity) : 0;
  if (!exists || ring.ring_of(static_cast<int>(identity / first_count_)) != ring.ring_of(job.rank)) {
    job.mismatch(text("identity in slot ", i), "a particle of this ring", found.identity);
    return;
  }
  Particle expected = make_particle(identity);
  expected.angle += within_domain(fate(found.identity));
  if (found.angle != expected.angle)
    job.mismatch(text("angle of particle ", identity, " in slot ", i), expected.angle, found.angle);
  for (size_t k = 0; k < std::size(found.payload); ++k)
    if (found.payload[k] != expected.payload[k])
      job.mismatch(text("payload ", k, " of particle ", identity, " in slot ", i),
                   static_cast<uint64_t>(expected.payload[k]), text(std::fixed, found.payload[k]));
}

void Shift::verify() {
  last_census_ = {};
  for (size_t i = 0; i < count_; ++i) {
    const Particle found = particles_.get(i);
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
    for (size_t m = 0; m < ledger.sent_to.size(); ++m) {
      const int rank = m < std::size(kMoves) ? ring.rank_at(job.rank, kMoves[m]) : job.rank;
      due[2 * rank] += ledger.sent_to[m].count;
      due[2 * rank + 1] += ledger.sent_to[m].checksum;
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
  for (size_t i = 0; i < count_; ++i) total += hash_value(job.rank, particles_.get(i));
  return total;
}

}  // namespace pgasbench::shift
