// Finds the accesses to one place that nothing orders, in a program whose loads and stores are watched.
// docs/verify.md says what orders them.
#pragma once

#include <cstdint>
#include <string>

#include "strict/history.hpp"
#include "strict/transfers.hpp"

namespace strict {

// Set for a program that was compiled to show its loads and stores.
inline bool finds_races = false;
// MPI lets a rank poll its window with plain loads. A load that races is then only a doubt, which the harness
// drops if that line or that place is seen to poll in any schedule.
inline bool loads_may_poll = false;

// A transfer's life, as its origin sees it.
void note_start(const Held& transfer);
void note_landing(Transfer& transfer);
// Its origin knows that it is over.
void note_completion(const Transfer& transfer);
void note_completion(const Filter& filter);
// Its target is told that it has landed.
void note_remote_completion(const Transfer& transfer);

// This rank's own load or store, of one run.
void note_access(const Access& access, const Place& place);
// This rank has read flags of its own, in a wait or a test.
void note_wait(const Runs& flags);
void note_polling(const Call& call, const Place& place);

}  // namespace strict
