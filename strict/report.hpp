// Where a call was made, and what the layer says when a program breaks a rule.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>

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

// Lasts for one call of the runtime, which is a point of communication.
class Entry {
 public:
  explicit Entry(const char* name);
  ~Entry();
  Entry(const Entry&) = delete;
  Entry& operator=(const Entry&) = delete;

 private:
  Call outer_;
};

// The call that this rank is in; one with no name if there is none.
const Call& current_call();

enum class Kind { wrong, deadlock, crash, unmodelled };

// The program that the layer is built into may set these: the line for a finding that ends the job, and
// what `report` does in place of ending it.
inline std::function<std::string(Kind, const std::string&)> word_finding;
inline std::function<void(const std::string&)> on_wrong;

void report(const std::string& text);
[[noreturn]] void report_and_end(Kind kind, const std::string& text);
[[noreturn]] void report_deadlock();
// `what` completes "the strict layer does not model ...".
[[noreturn]] void refuse(const std::string& what);
[[noreturn]] void refuse_call(const char* name);

// Sentences on what may explain a wrong value that this rank has just found.
std::string circumstances();
// A sentence for each other rank that waits.
std::string waits_of_others();

std::string name_rank(int rank);
std::string name_ranks(uint64_t mask, const std::string& joint);

}  // namespace strict
