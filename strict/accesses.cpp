#include "strict/accesses.hpp"

#include <malloc.h>

#include <map>

#include "strict/frames.hpp"
#include "strict/holds.hpp"
#include "strict/loops.hpp"
#include "strict/races.hpp"
#include "strict/reach.hpp"

namespace strict {
namespace {

constexpr size_t kMostPolls = 4096;

bool is_write(Use use) { return use == Use::store || use == Use::atomic_update; }
bool is_atomic(Use use) { return use == Use::atomic_load || use == Use::atomic_update; }

Access access_by(const Call& call, Use use) {
  Access made;
  made.reads = use != Use::store;
  made.writes = is_write(use);
  made.atomic = is_atomic(use) && !loads_may_poll;  // MPI's atomics are atomic only among themselves
  made.call = call;
  made.begun = clock_now();
  made.started = made.over = made.begun[me];
  return made;
}

// Whether one load has met one address again and again, with calls in between that sent and received nothing.
bool is_polling(uintptr_t address, const void* next) {
  static std::map<std::pair<const void*, uintptr_t>, std::pair<uint64_t, int>>
      polls;  // the last call, the count
  static uint64_t traffic_then = 0, calls_then = 0;
  if (std::exchange(traffic_then, traffic) != traffic) polls.clear(), calls_then = calls_made;
  if (calls_then == calls_made || (polls.size() >= kMostPolls && polls.count({next, address}) == 0))
    return false;
  auto& [last_call, count] = polls[{next, address}];
  return std::exchange(last_call, calls_made) != calls_made && ++count > 2;
}

// A loop of the program's own is a point of communication too.
void poll_in_loop(uintptr_t address, bool spins, const void* next) {
  const Entry entry(call_at(spins ? "a loop that never enters the runtime" : "a loop", next));
  RankState& own = shared_state->per_rank[me];
  own.spins = spins;
  note_poll(is_reachable(address) ? place_at(address, 1)->rank : me, address);
  own.spins = false;
}

}  // namespace

void access(const void* address, size_t bytes, Use use, const void* next) {
  if (!in_program || !finds_races || !is_scheduling()) return;
  const Inside layer(false);
  const auto at = reinterpret_cast<uintptr_t>(address);
  const bool writes = is_write(use);
  const auto call = [&] { return call_at(writes ? "store" : "load", next); };
  if (writes) note_store(address, bytes);
  if (has_holds() && is_held(at, bytes, writes))
    if (const Message breach = breach_by(access_by(call(), use), {address, bytes}); !breach.empty())
      report(Kind::buffer, breach);
  const bool spins = use != Use::store && may_be_spinning(at);
  bool polls = false;
  if (is_reachable(at) && bytes > 0) {
    polls = loads_may_poll && !writes && is_polling(at, next);
    if (spins || polls || is_atomic(use) || !repeats_last_access(at, bytes, writes)) {
      const Place place = *place_at(at, bytes);
      if (is_atomic(use) && is_shared_window(place.region))
        refuse(name_access(call_at("an atomic of C or C++ in a shared window", next)));
      Access made = access_by(call(), use);
      made.spins = spins && !made.atomic;
      if (polls) note_polling(made.call, place);
      note_access(made, place);
    }
  }
  if (spins || polls) {
    poll_in_loop(at, spins, next);
    // The load comes after all that has landed meanwhile.
    if (const auto place = place_at(at, bytes)) note_access(access_by(call(), use), *place);
  }
}

void access(const Runs& runs, Use use, const Call& call) {
  if (!finds_races || runs.empty()) return;
  Access made = access_by(call, use);
  made.is_plain = false;
  if (const Message breach = breach_by(made, runs); !breach.empty()) report(Kind::buffer, breach);
  for (const Run& run : runs)
    if (const auto place = place_at(run.start, run.bytes)) note_access(made, *place);
}

bool may_free(void* block, const void* next) {
  if (!in_program || !is_scheduling()) return true;
  const Inside layer(false);
  if (const auto place = place_at(reinterpret_cast<uintptr_t>(block), 1); place && place->region > kProgram)
    report_and_end(Kind::misuse, capital_rank(me) + " called " + name_access(call_at("free", next)) +
                                     " on memory that other ranks can still reach.");
  if (!has_holds()) return true;
  const size_t bytes = malloc_usable_size(block);
  const Message breach = breach_by(access_by(call_at("free", next), Use::store), {block, bytes});
  if (!breach.empty()) report(Kind::buffer, breach);
  static bool any_breach = false;  // a block may have several holds, so none is freed from then on
  return !(any_breach |= !breach.empty());
}

Bytes load(const Runs& runs) { return access(runs, Use::load), runs.gather(); }

}  // namespace strict
