// What a shift step does besides communicating: finding leavers, packing them, and filling their holes.

#include <algorithm>

#include "common/shift/shift.hpp"

namespace pgasbench::shift {

Boxes::Boxes(const std::vector<Peer>& peers, size_t room) : memory_(peers.size() * room) {
  for (const Peer& peer : peers) boxes_.push_back({peer.rank, memory_.data() + boxes_.size() * room, room});
}

void Boxes::clear() {
  for (Box& box : boxes_) box.count = 0;
}

Shift::Shift(const Case& request, Job& job)
    : ProblemWith(job),
      request(request),
      ring(request),
      peers(ring.peers_of(job.rank)),
      next_door{{ring.rank_at(job.rank, 1), 0, 1}, {ring.rank_at(job.rank, -1), 1, 0}},
      queue_room(room_for(request, "queue")),
      domain_(ring.domain_of(job.rank)),
      first_count_(request.count("particles")),
      chunk_(request.has("chunk") ? request.count("chunk") : 0),
      particles_(request.word("layout"), room_for(request, "capacity")),
      holes_(particles_.capacity + Job::kProgressInterval),
      peer_slot_(ring.domains),
      next_door_slot_(ring.domains),
      by_slot_(std::max(peers.size(), next_door.size())) {
  for (const Peer& peer : peers) peer_slot_[ring.domain_of(peer.rank)] = peer.slot;
  for (int up = 0; up < ring.domains; ++up)
    next_door_slot_[ring.domain_at(domain_, up)] = 2 * up <= ring.domains ? 0 : 1;
  for (std::vector<Index>& leavers : by_slot_) leavers.reserve(std::max(queue_room, Job::kProgressInterval));
}

void Shift::run_step() {
  hole_count_ = filled_ = 0;
  variant->shift();
  close_holes();
}

void Shift::scan(Boxes& outboxes, const OnChunk& on_chunk) { scan(outboxes, peer_slot_, on_chunk); }

void Shift::scan_next_door(Boxes& outboxes) { scan(outboxes, next_door_slot_, {}); }

// Notes a block's leavers as holes and sorts them by destination. Returns the size of the block.
size_t Shift::detect_block(size_t begin, const std::vector<int>& slot_of_domain) {
  job.phase(Phase::detect);
  const size_t end = std::min(begin + Job::kProgressInterval, count_);
  Index* leavers = &holes_[hole_count_];
  const size_t found = particles_.find_leavers(begin, end, domain_, leavers);
  hole_count_ += found;
  const double* angles = &particles_.angle(0);
  const size_t stride = particles_.layout.angle_stride;
  const int* slots = slot_of_domain.data();
  for (size_t i = 0; i < found; ++i)
    by_slot_[slots[static_cast<int>(angles[leavers[i] * stride])]].push_back(leavers[i]);
  return end - begin;
}

// Block by block, so that a leaver is packed while it is still in the cache.
void Shift::scan(Boxes& outboxes, const std::vector<int>& slot_of_domain, const OnChunk& on_chunk) {
  outboxes.clear();
  for (size_t begin = 0; begin < count_; begin += Job::kProgressInterval) {
    const size_t scanned = detect_block(begin, slot_of_domain);
    for (size_t slot = 0; slot < by_slot_.size(); ++slot) {
      if (by_slot_[slot].empty()) continue;
      pack(by_slot_[slot].data(), by_slot_[slot].size(), outboxes[slot], on_chunk);
      by_slot_[slot].clear();
    }
    job.worked_on(scanned);
  }
}

void Shift::detect() {
  for (std::vector<Index>& leavers : by_slot_) leavers.clear();
  for (size_t begin = 0; begin < count_; begin += Job::kProgressInterval)
    job.worked_on(detect_block(begin, peer_slot_));
}

void Shift::pack_for(const Peer& peer, Particle* packed) {
  job.phase(Phase::pack);
  const std::vector<Index>& leavers = by_slot_[peer.slot];
  for (size_t done = 0; done < leavers.size(); done += Job::kProgressInterval) {
    const size_t now = std::min(Job::kProgressInterval, leavers.size() - done);
    particles_.gather(&leavers[done], now, packed + done);
    job.worked_on(now);
  }
}

void Shift::pack(const Index* leavers, size_t count, Box& outbox, const OnChunk& on_chunk) {
  if (!on_chunk && !fits_queue(outbox.count, count)) return;
  while (count > 0) {
    job.phase(Phase::pack);
    const size_t now = on_chunk ? std::min(count, chunk_ - outbox.count % chunk_) : count;
    particles_.gather(leavers, now, outbox.particles + outbox.count);
    outbox.count += now;
    leavers += now;
    count -= now;
    if (on_chunk && outbox.count % chunk_ == 0) on_chunk(outbox);
  }
}

bool Shift::fits_queue(size_t used, size_t count) {
  if (used + count <= queue_room) return true;
  job.error(text("a queue with room for ", queue_room, " particles would overflow: raise queue above ",
                 request.word("queue")));
  return false;
}

void Shift::accept_queue(Particle* queue, size_t tail) {
  if (fits_queue(0, tail)) accept(queue, tail);
}

void Shift::accept(Particle* arrivals, size_t count) {
  job.phase(Phase::fill);
  const size_t into_holes = std::min(count, hole_count_ - filled_);
  if (count_ + count - into_holes > particles_.capacity) {
    job.error(text("the array with room for ", particles_.capacity,
                   " particles would overflow: raise capacity above ", request.word("capacity")));
    return;
  }
  for (size_t done = 0; done < into_holes; done += Job::kProgressInterval) {
    const size_t now = std::min(Job::kProgressInterval, into_holes - done);
    particles_.scatter(arrivals + done, now, &holes_[filled_ + done]);
    job.worked_on(now);
  }
  filled_ += into_holes;
  for (size_t i = into_holes; i < count; ++i) particles_.set(count_++, arrivals[i]);
  if (job.checked) poison(arrivals, count * sizeof(Particle));
}

void Shift::accept_or_pass_on(Particle* arrivals, size_t count, Boxes& outboxes) {
  job.phase(Phase::fill);
  size_t accepted = 0;
  for (size_t i = 0; i < count; ++i) {
    const double angle = arrivals[i].angle;
    // A damaged angle stays here, for the checker to find.
    if (!(angle >= 0 && angle < ring.domains) || static_cast<int>(angle) == domain_) continue;
    accept(arrivals + accepted, i - accepted);
    accepted = i + 1;
    Box& outbox = outboxes[next_door_slot_[static_cast<int>(angle)]];
    if (fits_queue(outbox.count, 1)) outbox.particles[outbox.count++] = arrivals[i];
    if (job.checked) poison(&arrivals[i], sizeof(Particle));
  }
  accept(arrivals + accepted, count - accepted);
}

// The highest hole first: the last particle is then either that hole itself, or one that stays.
void Shift::close_holes() {
  job.phase(Phase::fill);
  for (size_t h = hole_count_; h > filled_; --h) particles_.set(holes_[h - 1], particles_.get(--count_));
}

}  // namespace pgasbench::shift
