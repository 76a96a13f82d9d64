// Tells a loop that can never end from one that is only long. Without optimization a program keeps its state
// in memory, so a loop whose stack and stores come back to what they were is waiting for another rank.
#pragma once

#include <cstddef>
#include <cstdint>

namespace strict {

// Call before the store.
void note_store(const void* address, size_t bytes);
// The program has read a clock, a file or a random number.
void note_outside_state();
// True now and then, for a load that keeps meeting one address with no call of the runtime in between.
bool may_be_spinning(uintptr_t address);
// Whether the program is in a state that it has not been in at an earlier call.
bool is_in_new_state();

}  // namespace strict
