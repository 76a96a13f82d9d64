// A single primitive carries no synchronization of its own, so unlike the other checkers this one uses
// barriers to tell when a word may be looked at.

#include "common/latency/latency.hpp"

#include <algorithm>

#include "common/clock.hpp"
#include "common/hash.hpp"
#include "common/pairs.hpp"

namespace pgasbench::latency {

size_t doubles_in(const Case& request) {
  return request.has("size") ? (request.count("size") + sizeof(double) - 1) / sizeof(double) : 0;
}

Latency::Latency(const Case& request, Job& job)
    : ProblemWith(job),
      doubles(doubles_in(request)),
      is_origin(job.rank < job.ranks / 2),
      partner(partner_in(job)),
      target(std::max(job.rank, partner.rank)),
      primitive_(request.algorithm().kind()),
      salt_(hash(job.seed, target) >> 2),
      busy_(1000 * request.count("busy")) {}

void Latency::prepare() {
  if (sum_) return sum_->renew_terms();
  if (!job.checked) return;
  ++checked_steps_;
  if (primitive_ == "get" || primitive_ == "barrier") {
    written_ = token();
    variant->write(job.rank, written_);
  }
  if (primitive_ == "get" || primitive_ == "lock") job.runtime.barrier();
}

void Latency::run_step() {
  if (busy_ > 0 && !is_origin) {
    job.phase(Phase::compute);
    for (const int64_t end = nanoseconds() + busy_; nanoseconds() < end;) idle();
  }
  job.phase(Phase::transfer);
  if (sum_) return sum_->add_up();
  seen_ = variant->operate();
}

void Latency::inside_lock() {
  if (!job.checked) return;
  const uint64_t count = variant->read(target);
  job.phase(Phase::sync);  // a chance for the driver to stall this rank
  variant->write(target, count + 1);
}

void Latency::expect(const char* place, uint64_t expected, uint64_t found) {
  found_ = found;
  if (found != expected) job.mismatch(place, expected, found);
}

void Latency::verify() {
  if (sum_) return sum_->verify();
  if (primitive_ == "put" && is_origin)  // before a barrier can complete it
    expect("the target's word once the put has returned", token(), variant->read(target));
  if (primitive_ == "barrier") {
    expect("the word that the partner wrote before the barrier", written_, variant->read(partner.rank));
  } else if (primitive_ == "put" || primitive_ == "lock") {
    job.runtime.barrier();
    expect("the target's word", primitive_ == "put" ? token() : 2 * checked_steps_, variant->read(target));
  } else if (primitive_ == "flag" || primitive_ == "two-sided") {
    expect("the word received", token(), seen_);
  } else if (is_origin) {
    expect("the word fetched", primitive_ == "get" ? written_ : job.step - 1, seen_);
  }
  job.runtime.barrier();
}

uint64_t Latency::digest() { return sum_ ? sum_->digest() : hash_value(job.rank, found_); }

}  // namespace pgasbench::latency
