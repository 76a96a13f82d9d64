#include "common/updates/updates.hpp"

#include <algorithm>
#include <utility>

#include "common/hash.hpp"

namespace pgasbench::updates {
namespace {

std::vector<Peer> others_in(const Job& job) {
  std::vector<Peer> others;
  for (int away = 1; away < job.ranks; ++away)
    others.push_back({(job.rank + away) % job.ranks, away - 1, job.ranks - 1 - away});
  return others;
}

struct Header {
  static Header from(uint64_t word) {
    return {static_cast<uint32_t>(word >> 32), static_cast<uint32_t>(word) >> 1, word % 2 != 0};
  }
  uint64_t word() const { return uint64_t{round} << 32 | count << 1 | (has_more ? 1 : 0); }

  uint32_t round;
  uint32_t count;
  bool has_more;
};

}  // namespace

Updates::Updates(const Case& request, Job& job)
    : ProblemWith(job),
      peers(others_in(job)),
      buffer(request.has("buffer") ? request.count("buffer") : kDrawnAtOnce),
      table(request.count("table")),
      per_step_(request.count("updates")),
      places_(job.seed, job.ranks, table.size(), per_step_) {
  drawn.reserve(kDrawnAtOnce);
}

void Updates::set_up() { table.data(); }

bool Updates::draw() {
  job.phase(Phase::rewrite);
  drawn.resize(std::min<uint64_t>(left_, kDrawnAtOnce));
  uint64_t number = next_number();
  for (Place& place : drawn) {
    place = places_.place_of(places_.point_of(number));
    number += job.ranks;
  }
  left_ -= drawn.size();
  job.worked_on(drawn.size(), sizeof(uint64_t));
  return !drawn.empty();
}

int Updates::fill(Boxes& boxes) {
  job.phase(Phase::pack);
  // Copies, which the stores below cannot be taken to change.
  const Places places = places_;
  const size_t room = boxes.room_;
  const size_t stride = boxes.stride_;
  const uint64_t ranks = job.ranks;
  uint64_t* const words = boxes.data_;
  uint32_t* const counts = boxes.counts_.data();

  int full = kNoneFull;
  uint64_t left = left_;
  for (uint64_t number = next_number(); left > 0 && full == kNoneFull; --left, number += ranks) {
    const Place place = places.place_of(places.point_of(number));
    const size_t count = ++counts[place.rank];
    words[place.rank * stride + count] = place.word;
    if (count == room) full = place.rank;
  }
  job.worked_on(std::exchange(left_, left) - left, sizeof(uint64_t));
  return full;
}

void Updates::apply(const uint64_t* words, size_t count) {
  uint64_t* const counts = table.data();
  const size_t size = table.size();
  for (const uint64_t* word = words; word < words + count; ++word) {
    if (*word >= size) return job.mismatch("the place of an update", text("less than ", size), *word);
    ++counts[*word];
  }
  job.touched(count * sizeof(uint64_t));
}

void Updates::start_round(Boxes& outboxes) {
  ++round_;
  std::fill(outboxes.counts_.begin(), outboxes.counts_.end(), 0);
  fill(outboxes);
  for (int rank = 0; rank < job.ranks; ++rank)
    outboxes.data_[outboxes.offset_of(rank)] = Header{round_, outboxes.counts_[rank], left_ > 0}.word();
}

bool Updates::finish_round(const Boxes& outboxes, const uint64_t* inboxes) {
  job.phase(Phase::unpack);
  apply(outboxes.begin(job.rank), outboxes.counts_[job.rank]);
  bool any_has_more = left_ > 0;
  for (const Peer& peer : peers) {
    const uint64_t* message = inboxes + outboxes.offset_of(peer.rank);
    const Header header = Header::from(*message);
    if (header.round == round_ && header.count <= buffer) {
      apply(message + 1, header.count);
      any_has_more = any_has_more || header.has_more;
    } else {
      job.mismatch(text("the buffer from rank ", peer.rank), text("round ", round_, " with at most ", buffer),
                   text("round ", header.round, " with ", header.count, " updates"));
    }
  }
  return any_has_more;
}

void Updates::verify() {
  const uint64_t made = job.step * per_step_ * job.ranks;
  const uint64_t end = places_.first_point_of(job.rank + 1);
  uint64_t point = places_.first_point_of(job.rank);
  for (size_t word = 0; word < table.size(); ++word) {
    uint64_t expected = 0;
    for (; point < end && places_.place_of(point).word == word; ++point)
      expected += places_.hits(point, made);
    const uint64_t found = variant->read(table.data(), word);
    if (found != expected) return job.mismatch(text("word ", word, " of the table"), expected, found);
  }
}

uint64_t Updates::digest() {
  uint64_t total = 0;
  for (size_t word = 0; word < table.size(); ++word)
    total += hash_value(job.rank * table.size() + word, variant->read(table.data(), word));
  return total;
}

}  // namespace pgasbench::updates
