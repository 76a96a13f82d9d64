// What a timeline shows, recorded where the harness asks for one. One rank runs at a time, so the order of
// the records is the order of the events.
#pragma once

#include <cstdint>

#include "strict/records.hpp"
#include "strict/shared_state.hpp"

namespace strict {

// An arrow is known by its kind, its origin and the origin's number for it.
inline JsonObject arrow_record(const char* type, int origin, const char* kind, uint64_t number) {
  return record(type)
      .number("rank", origin)
      .text("arrow", kind)
      .number("number", static_cast<int64_t>(number));
}

inline void record_sending(const char* kind, uint64_t number, int to) {
  if (records_events && to != me) write_record(arrow_record("sent", me, kind, number).number("target", to));
}

inline void record_landing(const char* kind, uint64_t number, int from) {
  if (records_events) write_record(arrow_record("landed", from, kind, number));
}

}  // namespace strict
