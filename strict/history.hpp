// Who has touched each byte of this rank's memory, and whether the next access is ordered after them.
#pragma once

#include <cstdint>

#include "strict/clocks.hpp"
#include "strict/memory.hpp"
#include "strict/report.hpp"

namespace strict {

// A rank's loads and stores at one line between two changes of its clock, or one transfer.
struct Access {
  int rank = me;
  uint64_t transfer = 0;  // its origin's number for it; 0 for loads and stores
  bool reads = false, writes = false, atomic = false;
  bool is_plain = true;  // made by the program itself, and by no call
  bool spins = false;    // a load in a loop that makes no call
  // Atomics may meet where they agree in both, and 0 agrees with any.
  uint64_t type = 0, operation = 0;
  Call call;
  Clock begun;       // all that comes before it
  Time started = 0;  // by its rank's own clock
  Time over = 0;     // when its rank knew it to be over; 0 until then
};

constexpr size_t kMostWatchedBytes = size_t{32} << 20;

struct Overlap {
  bool races = false, was_written = false;
  bool is_too_much = false;  // the history has outgrown kMostWatchedBytes
  Access rival;              // with `races`: an earlier access that nothing orders before the new one
  Access writer;             // with `was_written`: the last write of another rank that the new access reads
  Clock learned;             // what the writers of the bytes had released
};

// Adds an access to these addresses.
Overlap add_access(const Access& access, const Runs& runs);
// Whether this rank's load or store only repeats its last one, and can show nothing new.
bool repeats_last_access(uintptr_t address, size_t bytes, bool writes);
// `rank` reads these addresses as flags at its time `now`: the writes that it finds there are over.
Clock observe(int rank, Time now, const Runs& runs);
void end_transfer(int origin, uint64_t number, Time over);
// For memory that has just been allocated.
void forget_accesses(const Runs& runs);

}  // namespace strict
