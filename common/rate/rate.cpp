#include "common/rate/rate.hpp"

#include <algorithm>
#include <cstring>

#include "common/hash.hpp"
#include "common/pairs.hpp"

namespace pgasbench::rate {
namespace {

constexpr size_t kWord = sizeof(uint64_t);

// No byte is all ones, so even a one-byte message differs from poison.
uint64_t payload_word(uint64_t key, size_t offset) { return mix(key + offset) & 0xfefefefefefefefeU; }

}  // namespace

Rate::Rate(const Case& request, Job& job)
    : ProblemWith(job),
      window(static_cast<int>(request.count("window"))),
      size(static_cast<int>(request.count("size"))),
      partner(partner_in(job)),
      outgoing(job, window, size),
      incoming(job, window, size) {}

void Rate::set_up() {
  for (int i = 0; i < window; ++i) {
    poison(outgoing[i], size);
    poison(incoming[i], size);
  }
}

uint64_t Rate::payload_key(int sender, int message) const {
  return hash(job.seed, sender, message, written_in_[outgoing.set()]);
}

void Rate::prepare() {
  if (!job.checked) return;
  written_in_[outgoing.set()] = job.step;
  for (int i = 0; i < window; ++i) {
    const uint64_t key = payload_key(job.rank, i);
    std::byte* slot = outgoing[i];
    for (size_t at = 0; at < static_cast<size_t>(size); at += kWord) {
      const uint64_t word = payload_word(key, at);
      std::memcpy(slot + at, &word, std::min(kWord, size - at));
    }
  }
}

void Rate::verify() {
  digest_ = 0;
  for (int i = 0; i < window; ++i) {
    const uint64_t key = payload_key(partner.rank, i);
    const uint64_t position = hash(job.rank, i);
    std::byte* slot = incoming[i];
    for (size_t at = 0; at < static_cast<size_t>(size); at += kWord) {
      const uint64_t word = payload_word(key, at);
      uint64_t expected = 0;
      uint64_t found = 0;
      std::memcpy(&expected, &word, std::min(kWord, size - at));
      std::memcpy(&found, slot + at, std::min(kWord, size - at));
      digest_ += hash_value(position + at, found);
      if (found == expected) continue;
      job.mismatch(text("message ", i, " from rank ", partner.rank, ", byte ", at),
                   text("0x", std::hex, expected), text("0x", std::hex, found));
      break;
    }
    poison(slot, size);
  }
}

}  // namespace pgasbench::rate
