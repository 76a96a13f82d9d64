// A rank that spins without entering its runtime would keep its turn for ever. This is the layer's one use
// of a clock. It counts the rank's own CPU time, so a loaded machine does not trip it.
#pragma once

namespace strict {

inline double longest_spin_seconds = 10;  // 0 for no watchdog

void start_watchdog();

}  // namespace strict
