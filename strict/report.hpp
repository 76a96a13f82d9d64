// Where a call was made, and what the layer says when a program breaks a rule.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>

#include "strict/shared_state.hpp"

namespace strict {

// A call of the runtime. It is the same on every rank, and may be copied between them.
struct Call {
  std::array<char, 48> name = {};
  std::array<uint32_t, 14> frames = {};  // addresses in the program's file, the innermost first

  // Such as "MPI_Put at <1f3a 20c4>". The harness turns the addresses into files and lines.
  std::string text() const;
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

// docs/verify.md describes each.
enum class Kind {
  wrong,
  buffer,
  race,
  incomplete,
  stale,
  spin,
  deadlock,
  assertion,
  exit,
  crash,
  unmodelled
};

const char* name_of(Kind kind);

// The program that the layer is built into may set these: the line for a finding, and whether the job goes
// on after one that `report` tells of.
inline std::function<std::string(Kind, const std::string&)> word_finding;
inline bool goes_on = false;

// Whether this rank has not yet had this to say in this schedule.
bool is_first_time(const std::string& text);
void report(const std::string& text, Kind kind = Kind::wrong);
[[noreturn]] void report_and_end(Kind kind, const std::string& text);
// Unless it `is_certain`, the job ends without a verdict.
[[noreturn]] void report_deadlock(bool is_certain = true);
// From now on a signal that ends a rank is a finding.
void report_crashes();
// `what` completes "the strict layer does not model ...".
[[noreturn]] void refuse(const std::string& what);
[[noreturn]] void refuse_call(const char* name);

// Sentences on what may explain a wrong value that this rank has just found.
std::string circumstances();
// A sentence for each other rank that waits.
std::string waits_of_others();

std::string capitalized(std::string text);
std::string name_rank(int rank);
std::string name_ranks(uint64_t mask, const std::string& joint);

}  // namespace strict
