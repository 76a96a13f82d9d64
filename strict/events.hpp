// What a timeline shows, recorded where the harness asks for one. One rank runs at a time, so the order of
// the records is the order of the events.
#pragma once

#include <cstdint>
#include <string>

#include "strict/records.hpp"
#include "strict/shared_state.hpp"

namespace strict {

// An arrow is known by its kind, its origin and the origin's number for it.
inline void record_sending(const char* kind, uint64_t number, int to) {
  if (records_events && to != me)
    record({"sent", std::to_string(me), kind, std::to_string(number), std::to_string(to)});
}

inline void record_landing(const char* kind, uint64_t number, int from) {
  if (records_events) record({"landed", std::to_string(from), kind, std::to_string(number)});
}

}  // namespace strict
