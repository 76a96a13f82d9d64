// Where a call was made, and what the layer says when a program breaks a rule.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "strict/records.hpp"
#include "strict/shared_state.hpp"

namespace strict {

// A call of the runtime. It is the same on every rank, and may be copied between them.
struct Call {
  std::array<char, 48> name = {};
  std::array<uint32_t, 14> frames = {};  // addresses in the program's file, the innermost first

  // Adds the name and the frames, which the harness turns into files and lines.
  JsonObject added_to(JsonObject object) const;
  uint64_t site() const;
};

Call call_here(const char* name);

inline uint64_t calls_made = 0;
// How often this rank has sent, written or received. A loop that polls does none of that.
inline uint64_t traffic = 0;

// Lasts for one call of the runtime, which is a point of communication.
class Entry {
 public:
  explicit Entry(const char* name);
  // For a loop of the program's own, where the layer steps in.
  explicit Entry(const Call& loop);
  ~Entry();
  Entry(const Entry&) = delete;
  Entry& operator=(const Entry&) = delete;

 private:
  Inside layer_{false};
  Call outer_;
};

// The call that this rank is in; one with no name if there is none.
const Call& current_call();

// docs/verify.md and docs/strict.md describe each.
enum class Kind {
  misuse,
  buffer,
  race,
  incomplete,
  stale,
  spin,
  deadlock,
  assertion,
  exit,
  crash,
  mismatch,
  unmodelled
};

const char* name_of(Kind kind);

// Whether the job goes on after `report`. A watched program's does, and a variant's does not.
inline bool goes_on = false;

// Whether this rank has not yet met this key in this schedule.
bool is_first_time(const std::string& key);
void report(Kind kind, const Message& message);
[[noreturn]] void report_and_end(Kind kind, const Message& message);
// For a wrong value that this rank's check has just found. It adds what may explain the value.
[[noreturn]] void report_mismatch(const std::string& text);
// Unless it `is_certain`, the job ends without a verdict.
[[noreturn]] void report_deadlock(bool is_certain = true);
// From now on a signal that ends a rank is a finding.
void report_crashes();
// `what` completes "the strict layer does not model ...".
[[noreturn]] void refuse(const Message& what);
[[noreturn]] void refuse_call(const char* name);

// A sentence for each other rank that waits.
Message waits_of_others();

// Such as "MPI_Put at ring.c:9", for one of the accesses that a finding blames.
Message name_access(const Call& call, int rank = me);
// The same words, for a call that is only context.
Message name_call(const Call& call);
Message name_ranks(uint64_t mask, const std::string& joint);

// What a lambda returns on `rank`.
template <class Task>
Message message_from(int rank, const Task& task) {
  return Message::from_bytes(run_on_rank(rank, [task] { return Message(task()).bytes(); }));
}

}  // namespace strict
