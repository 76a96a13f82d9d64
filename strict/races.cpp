#include "strict/races.hpp"

#include <algorithm>
#include <deque>

#include "strict/holds.hpp"
#include "strict/records.hpp"

namespace strict {
namespace {

constexpr size_t kMostUnfinished = 1024;  // to take older ones for complete can only hide a race

std::deque<Held> unfinished;  // this rank's transfers that it does not know to be over, the oldest first

void end_at_target(const Transfer& transfer, Time over) {
  run_on_rank(transfer.target.rank,
              [origin = me, number = transfer.number, over] { end_transfer(origin, number, over); });
}

void take_off_unfinished(const Filter& filter) {
  const auto passes = [&](const Held& each) { return filter(*each); };
  unfinished.erase(std::remove_if(unfinished.begin(), unfinished.end(), passes), unfinished.end());
}

Message named(const Access& access) {
  return name_rank(access.rank) + "'s " + name_access(access.call, access.rank);
}

Message capital_named(const Access& access) {
  return capital_rank(access.rank) + "'s " + name_access(access.call, access.rank);
}

bool is_plain_load(const Access& access) { return access.is_plain && !access.writes; }

std::string line_key(const Call& call) { return "line " + std::to_string(call.frames[0]); }

std::string place_key(const Place& place) {
  return "place " + std::to_string(place.region) + " " + std::to_string(place.runs.front().start / 8);
}

// A plain load may turn out to poll. The harness then drops the finding.
void report_unless_polling(Kind kind, const Message& message, const Access& access, const Place& place) {
  if (!loads_may_poll || !is_plain_load(access)) return report(kind, message);
  if (!is_first_time(line_key(access.call) + message.bytes())) return;
  const std::string keys = json_array({json_string(line_key(access.call)), json_string(place_key(place))});
  write_record(finding_record(name_of(kind), message).raw("unless_polled", keys));
}

void report_race(const Access& earlier, const Access& later, const Place& place) {
  const Access& write = earlier.writes ? earlier : later;
  const Access& other = earlier.writes ? later : earlier;
  if (other.spins) note_polling(other.call, place);
  if (other.spins && write.transfer != 0)
    report_and_end(Kind::spin, capital_rank(other.rank) + " waits with a plain " +
                                   name_access(other.call, other.rank) + " for " + named(write) +
                                   ", in a loop that never enters the runtime.");
  if (other.spins && loads_may_poll) return;
  Message message =
      capital_named(write) + " and " + named(other) + " touch the same bytes on " + name_rank(place.rank);
  Kind kind = Kind::race;
  const auto only_began_before = [](const Access& one, const Access& next) {
    return one.transfer != 0 && one.started <= next.begun[one.rank] &&
           (one.rank != next.rank || one.started < next.started);
  };
  if (write.atomic && other.atomic) {
    message += " at once, and atomics that meet must have the same type and operation.";
  } else if (only_began_before(write, other) || only_began_before(other, write)) {
    kind = Kind::incomplete;
    message += ". The " + std::string((only_began_before(write, other) ? write : other).call.name.data()) +
               " was issued first, but nothing completed it or kept it ahead.";
  } else {
    message += ", and nothing orders them.";
  }
  report_unless_polling(kind, message, other, place);
}

// The write comes first, but one side's private copy keeps it from the reader.
void check_visibility(const Access& read, const Access& write, const Place& place) {
  const bool is_private = write.transfer == 0 && has_private_stores(write.rank, place);
  if (!is_private && (read.transfer != 0 || !is_behind(place))) return;
  const Message message =
      capital_named(read) + " may miss " + named(write) + ": " +
      (is_private ? name_rank(write.rank) + " has not made its stores visible to other ranks since."
                  : name_rank(read.rank) + " has not synchronized its window since.");
  report_unless_polling(Kind::stale, message, read, place);
}

Overlap add_at_owner(const Access& access, const Place& place) {
  const auto task = [access, id = place.region](Bytes encoded) {
    const Runs runs = addresses_of(id, decode(encoded));
    return bytes_of(add_access(access, runs)) + (access.transfer != 0 ? breach_by(access, runs).bytes() : "");
  };
  const bool is_own = access.transfer == 0 && place.rank == me;
  const Bytes answer = is_own ? Bytes() : run_on_rank(place.rank, task, encode(place.runs));
  const Overlap overlap =
      is_own ? add_access(access, addresses_of(place.region, place.runs)) : value_of<Overlap>(answer);
  if (overlap.is_too_much)
    refuse("a program that touches more than " + std::to_string(kMostWatchedBytes >> 20) +
           " MiB of one rank's remotely accessible memory");
  if (answer.size() > sizeof overlap)
    report(Kind::buffer, Message::from_bytes(answer.substr(sizeof overlap)));
  if (overlap.races) {
    report_race(overlap.rival, access, place);
  } else if (overlap.was_written && access.reads && !coherent) {
    check_visibility(access, overlap.writer, place);
  }
  return overlap;
}

Clock observe_at_owner(const Place& place) {
  const auto task = [rank = me, now = clock_now()[me], id = place.region](Bytes encoded) {
    return bytes_of(observe(rank, now, addresses_of(id, decode(encoded))));
  };
  return value_of<Clock>(run_on_rank(place.rank, task, encode(place.runs)));
}

}  // namespace

void note_start(const Held& transfer) {
  transfer->begun = release();
  transfer->started = transfer->begun[me];
  if (!finds_races || transfer->target.runs.empty()) return;
  for (const Held& earlier : unfinished)
    if (transfer->follows && transfer->follows(*earlier)) transfer->after.push_back(earlier->number);
  unfinished.push_back(transfer);
  if (unfinished.size() <= kMostUnfinished || !unfinished.front()->landed) return;
  end_at_target(*unfinished.front(), unfinished.front()->started);
  unfinished.pop_front();
}

// What a transfer follows is over for all who learn of its landing.
void note_landing(Transfer& transfer) {
  if (!finds_races || transfer.target.runs.empty()) return;
  const std::vector<uint64_t> after = std::move(transfer.after);
  const auto end_all = [origin = me, over = transfer.started](const Bytes& numbers) {
    for (size_t i = 0; i < numbers.size(); i += sizeof(uint64_t))
      end_transfer(origin, value_of<uint64_t>(numbers, i), over);
    return Bytes();
  };
  if (!after.empty()) {
    run_on_rank(transfer.target.rank, end_all,
                {reinterpret_cast<const char*>(after.data()), after.size() * sizeof(uint64_t)});
    take_off_unfinished(
        [&](const Transfer& each) { return std::binary_search(after.begin(), after.end(), each.number); });
  }
  Access access;
  access.transfer = transfer.number;
  access.is_plain = false;
  access.reads = !transfer.writes || transfer.fetches;
  access.writes = transfer.writes;
  access.atomic = transfer.atomic;
  access.type = transfer.type;
  access.operation = transfer.operation;
  access.call = transfer.call;
  access.begun = transfer.begun;
  access.started = transfer.started;
  if (transfer.atomic && transfer.fetches) transfer.learned = observe_at_owner(transfer.target);
  add_at_owner(access, transfer.target);
}

void note_completion(const Transfer& transfer) {
  if (!finds_races || !transfer.landed) return;
  acquire(transfer.learned);
  note_completion([&](const Transfer& each) { return &each == &transfer; });
}

void note_completion(const Filter& filter) {
  take_off_unfinished([&](const Transfer& each) {
    if (!each.landed || !filter(each)) return false;
    return end_at_target(each, clock_now()[me]), true;
  });
}

void note_remote_completion(const Transfer& transfer) {
  if (!finds_races) return;
  end_at_target(transfer, transfer.started);
  take_off_unfinished([&](const Transfer& each) { return &each == &transfer; });
}

void note_access(const Access& access, const Place& place) {
  if (access.atomic && access.reads) acquire(observe_at_owner(place));
  const Overlap overlap = add_at_owner(access, place);
  if (overlap.races && loads_may_poll && is_plain_load(access)) acquire(observe_at_owner(place));
  if (records_events && access.is_plain && is_first_time(bytes_of(access.call) + bytes_of(access.over))) {
    const bool reads_remote = overlap.was_written && access.reads;
    write_record(
        access.call.added_to(record("access").number("rank", me).flag("reads_remote", reads_remote)));
  }
  if (access.atomic && access.writes) release();
}

void note_wait(const Runs& flags) {
  if (finds_races) acquire(observe(me, clock_now()[me], flags));
}

void note_polling(const Call& call, const Place& place) {
  for (const std::string& key : {line_key(call), place_key(place)})
    if (is_first_time(key)) write_record(record("polled").text("key", key));
}

}  // namespace strict
