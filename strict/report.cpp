#include "strict/report.hpp"

#include <execinfo.h>
#include <link.h>

#include <algorithm>
#include <cstdio>
#include <sstream>

#include "strict/letters.hpp"
#include "strict/memory.hpp"
#include "strict/transfers.hpp"

extern char __executable_start, etext;  // NOLINT(bugprone-reserved-identifier): the linker's names

namespace strict {
namespace {

Call current;

uintptr_t load_address() {
  uintptr_t address = 0;
  dl_iterate_phdr([](dl_phdr_info* program, size_t,
                     void* into) { return *static_cast<uintptr_t*>(into) = program->dlpi_addr, 1; },
                  &address);
  return address;
}

std::string own_wait() {
  if (awaited().empty()) return "";
  const bool polls = stage->seats[me].state == State::polling;
  const std::string call = current.name[0] == '\0' ? "the check" : current.text();
  return " Rank " + std::to_string(me) + (polls ? " polls in " : " waits in ") + call + " for " + awaited() +
         ".";
}

}  // namespace

std::string Call::text() const {
  std::ostringstream out;
  out << name.data() << " at <" << std::hex << frames[0];
  for (size_t i = 1; i < frames.size() && frames[i] != 0; ++i) out << ' ' << frames[i];
  return out.str() + ">";
}

uint64_t Call::site() const { return topic_of(bytes_of(frames)); }

Call call_here(const char* name) {
  static const uintptr_t base = load_address();
  Call call;
  std::snprintf(call.name.data(), call.name.size(), "%s", name);
  std::array<void*, call.frames.size() + 1> returns = {};
  const int depth = backtrace(returns.data(), returns.size());
  size_t kept = 0;
  for (int i = 1; i < depth; ++i)
    if (returns[i] >= &__executable_start && returns[i] < &etext)
      call.frames[kept++] = reinterpret_cast<uintptr_t>(returns[i]) - 1 - base;
  return call;
}

Entry::Entry(const char* name) : outer_(current) {
  current = call_here(name);
  point();
}

Entry::~Entry() { current = outer_; }

const Call& current_call() { return current; }

void report(const std::string& text) { on_wrong ? on_wrong(text) : report_and_end(Kind::wrong, text); }

void report_and_end(Kind kind, const std::string& text) {
  end_job(kind == Kind::unmodelled ? 2 : 1, word_finding ? word_finding(kind, text) : "error: " + text);
}

void report_deadlock() {
  std::string text = "No rank can go on.";
  for (int rank = 0; rank < ranks; ++rank) text += at(rank, [] { return own_wait(); });
  report_and_end(Kind::deadlock, text + in_flight(kAnyRank));
}

void refuse(const std::string& what) {
  const std::string where = current.name[0] == '\0' ? "" : ", in " + current.text();
  report_and_end(Kind::unmodelled, "The strict layer does not model " + what + where + ".");
}

void refuse_call(const char* name) {
  current = {};
  refuse(call_here(name).text());
}

std::string circumstances() {
  std::string text = in_flight(me);
  if (text.empty()) text = unseen_memory();
  if (text.empty()) {
    text = " Nothing was in flight." + last_arrival();
    for (int rank = 0; rank < ranks; ++rank) {
      const auto place = [] {
        return current.name[0] == '\0' ? ""
                                       : " Rank " + std::to_string(me) + " was in " + current.text() + ".";
      };
      if (rank != me) text += at(rank, place);
    }
  }
  return text;
}

std::string waits_of_others() {
  std::string text;
  for (int rank = 0; rank < ranks; ++rank)
    if (rank != me) text += at(rank, [] { return own_wait(); });
  return text;
}

std::string name_rank(int rank) { return "rank " + std::to_string(rank); }

std::string name_ranks(uint64_t mask, const std::string& joint) {
  std::string names;
  for (int rank = 0; rank < ranks; ++rank)
    if ((mask >> rank & 1) != 0) names += (names.empty() ? "" : " " + joint + " ") + name_rank(rank);
  return names;
}

}  // namespace strict
