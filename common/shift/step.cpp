// What a shift step does besides communicating: finding leavers, packing them, and filling their holes.

#include <algorithm>

#include "common/shift/shift.hpp"

namespace pgasbench::shift {

Boxes::Boxes(const std::vector<Peer>& peers, size_t room, size_t buffers)
    : memory_(peers.size() * room * buffers, Use::transfers) {
  for (const Peer& peer : peers) {
    Particle* first = memory_.data() + boxes_.size() * room * buffers;
    boxes_.push_back({peer.rank, first, room, 0, buffers > 1 ? first + room : nullptr});
  }
}

void Boxes::clear() {
  for (Box& box : boxes_) box.count = 0;
}

MakeRadial& radial_factory() {
  static MakeRadial factory = nullptr;
  return factory;
}

Shift::Shift(const Case& request, Job& job)
    : ProblemWith(job),
      request(request),
      ring(request),
      peers(ring.peers_of(job.rank)),
      toroidal(ring.line(Coordinate::angle, job.rank)),
      radial(ring.line(Coordinate::radius, job.rank)),
      queue_room(room_for(request, "queue")),
      particles(request.word("layout"), room_for(request, "capacity")),
      first_count_(request.count("particles")),
      chunk_(request.has("chunk") ? request.count("chunk") : 0),
      holes_(particles.capacity + Job::kProgressInterval),
      to_peer_(ring.domains),
      by_slot_(std::max(peers.size(), toroidal.next_door.size())),
      staging_(request.word("layout"), chunk_) {
  for (const Peer& peer : peers) to_peer_[ring.domain_of(peer.rank)] = peer.slot;
  for (const Line* line : {&toroidal, &radial})
    for (int there = 0; there < line->members; ++there)
      to_next_door_[static_cast<int>(line->coordinate)].push_back(line->side_towards(there));
  for (std::vector<Index>& leavers : by_slot_) leavers.reserve(std::max(queue_room, Job::kProgressInterval));
  pieces_.reserve(kDoubles);
  if (ring.shells == 1) return;
  if (radial_factory() == nullptr) throw Unsupported("this runtime has no radial shift");
  radial_shift_ = radial_factory()(*this);
}

void Shift::run_step() {
  move(*variant);
  if (radial_shift_) move(*radial_shift_);
}

void Shift::move(Variant& mover) {
  hole_count_ = filled_ = 0;
  count_before_ = count_;
  for (std::vector<Index>& leavers : by_slot_) leavers.clear();
  mover.shift();
  close_holes();
}

void Shift::scan(Boxes& outboxes, const OnChunk& on_chunk) { scan(toroidal, to_peer_, outboxes, on_chunk); }

void Shift::scan_next_door(const Line& line, Boxes& outboxes) {
  scan(line, to_next_door_[static_cast<int>(line.coordinate)], outboxes, {});
}

// Notes a block's leavers as holes and sorts them by destination. Returns the size of the block.
size_t Shift::detect_block(const Line& line, const Route& route, size_t begin, size_t limit) {
  job.phase(Phase::detect);
  const size_t end = std::min(begin + Job::kProgressInterval, limit);
  const Column places = particles.column(line.coordinate);
  Index* leavers = &holes_[hole_count_];
  const size_t found = particles.find_leavers(places, begin, end, line.me, leavers);
  hole_count_ += found;
  job.touched((end - begin) * sizeof(Particle));
  const int* slots = route.data();
  const auto last =
      static_cast<unsigned>(line.members - 1);  // a damaged particle must not lead out of bounds
  for (size_t i = 0; i < found; ++i)
    by_slot_[slots[std::min<unsigned>(static_cast<int>(places[leavers[i]]), last)]].push_back(leavers[i]);
  return end - begin;
}

// Block by block, so that a leaver is packed while it is still in the cache.
void Shift::scan(const Line& line, const Route& route, Boxes& outboxes, const OnChunk& on_chunk) {
  outboxes.clear();
  for (size_t begin = 0; begin < count_; begin += Job::kProgressInterval) {
    const size_t scanned = detect_block(line, route, begin, count_);
    for (size_t slot = 0; slot < by_slot_.size(); ++slot) {
      if (by_slot_[slot].empty()) continue;
      pack(by_slot_[slot].data(), by_slot_[slot].size(), outboxes[slot], on_chunk);
      by_slot_[slot].clear();
    }
    job.worked_on(scanned, 0);
  }
}

void Shift::detect(size_t section, size_t sections) {
  for (std::vector<Index>& leavers : by_slot_) leavers.clear();
  const size_t end = count_before_ * (section + 1) / sections;
  for (size_t begin = count_before_ * section / sections; begin < end; begin += Job::kProgressInterval)
    job.worked_on(detect_block(toroidal, to_peer_, begin, end), 0);
}

void Shift::pack_for(const Peer& peer, Particle* packed) {
  job.phase(Phase::pack);
  const std::vector<Index>& leavers = by_slot_[peer.slot];
  for (size_t done = 0; done < leavers.size(); done += Job::kProgressInterval) {
    const size_t now = std::min(Job::kProgressInterval, leavers.size() - done);
    particles.gather(&leavers[done], now, packed + done);
    job.worked_on(now, sizeof(Particle));
  }
}

void Shift::pack(const Index* leavers, size_t count, Box& outbox, const OnChunk& on_chunk) {
  if (!on_chunk && !fits_queue(outbox.count, count)) return;
  while (count > 0) {
    job.phase(Phase::pack);
    const size_t now = on_chunk ? std::min(count, chunk_ - outbox.count % chunk_) : count;
    particles.gather(leavers, now, outbox.particles + outbox.count);
    job.touched(now * sizeof(Particle));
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

bool Shift::fits_array(size_t count) {
  if (count <= particles.capacity) return true;
  job.error(text("an array with room for ", particles.capacity,
                 " particles would overflow: raise capacity above ", request.word("capacity")));
  return false;
}

void Shift::accept_queue(Particle* queue, size_t tail) {
  if (fits_queue(0, tail)) accept(queue, tail);
}

void Shift::accept(Particle* arrivals, size_t count) {
  job.phase(Phase::fill);
  const size_t into_holes = std::min(count, hole_count_ - filled_);
  if (!fits_array(count_ + count - into_holes)) return;
  for (size_t done = 0; done < into_holes; done += Job::kProgressInterval) {
    const size_t now = std::min(Job::kProgressInterval, into_holes - done);
    particles.scatter(arrivals + done, now, &holes_[filled_ + done]);
    job.worked_on(now, sizeof(Particle));
  }
  filled_ += into_holes;
  for (size_t i = into_holes; i < count; ++i) particles.set(count_++, arrivals[i]);
  job.touched((count - into_holes) * sizeof(Particle));
  if (job.checked) poison(arrivals, count * sizeof(Particle));
}

void Shift::accept_or_pass_on(const Line& line, Particle* arrivals, size_t count, Boxes& outboxes) {
  job.phase(Phase::fill);
  size_t accepted = 0;
  for (size_t i = 0; i < count; ++i) {
    const double place = line.coordinate == Coordinate::angle ? arrivals[i].angle : arrivals[i].radius;
    // A damaged particle stays here, for the checker to find.
    if (!(place >= 0 && place < line.members) || static_cast<int>(place) == line.me) continue;
    accept(arrivals + accepted, i - accepted);
    accepted = i + 1;
    Box& outbox = outboxes[line.side_towards(static_cast<int>(place))];
    if (fits_queue(outbox.count, 1)) outbox.particles[outbox.count++] = arrivals[i];
    job.touched(sizeof(Particle));
    if (job.checked) poison(&arrivals[i], sizeof(Particle));
  }
  accept(arrivals + accepted, count - accepted);
}

// The highest hole first: the last particle is then either that hole itself, or one that stays.
void Shift::close_holes() {
  job.phase(Phase::fill);
  for (size_t h = hole_count_; h > filled_; --h) particles.set(holes_[h - 1], particles.get(--count_));
  job.touched((hole_count_ - filled_) * sizeof(Particle));
}

}  // namespace pgasbench::shift
