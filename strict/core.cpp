// The part of the layer that knows no runtime, as one unit. docs/strict.md argues its rules.

#include "strict/buffers.cpp"
#include "strict/letters.cpp"
#include "strict/memory.cpp"
#include "strict/report.cpp"
#include "strict/schedule.cpp"
#include "strict/stage.cpp"
#include "strict/transfers.cpp"
#include "strict/watchdog.cpp"
