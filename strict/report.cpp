#include "strict/report.hpp"

#include <execinfo.h>
#include <link.h>

#include <algorithm>
#include <cctype>
#include <csignal>
#include <cstring>
#include <set>
#include <sstream>

#include "strict/frames.hpp"
#include "strict/loops.hpp"
#include "strict/mailbox.hpp"
#include "strict/memory.hpp"
#include "strict/records.hpp"
#include "strict/transfers.hpp"

extern char __executable_start, _etext;  // NOLINT(bugprone-reserved-identifier): the linker's names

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

using Returns = std::array<const void*, Call().frames.size() + 1>;

Call call_of(const char* name, const Returns& returns) {
  static const uintptr_t base = load_address();
  Call call;
  std::strncpy(call.name.data(), name, call.name.size() - 1);
  size_t kept = 0;
  for (const void* each : returns)
    if (each >= &__executable_start && each < &_etext)
      call.frames[kept++] = reinterpret_cast<uintptr_t>(each) - 1 - base;
  return call;
}

void enter(const Call& call) {
  current = call;
  point();
  if (records_events && is_scheduling()) record({"call", std::to_string(me), current.text()});
}

std::string line_of(Kind kind, const std::string& text) {
  return word_finding ? word_finding(kind, text) : record_of({"finding", name_of(kind), text});
}

// A rank that has not got the turn cannot report, and leaves that to the launcher.
void on_crash(int number) {
  std::signal(number, SIG_DFL);
  if (is_scheduling() && shared_state->running == me)
    report_and_end(Kind::crash,
                   "Rank " + std::to_string(me) + " ended with " + call_here(strsignal(number)).text() + ".");
  std::raise(number);
}

std::string own_wait() {
  if (awaited().empty()) return "";
  const bool polls = shared_state->per_rank[me].state == State::polling;
  const std::string call = current.name[0] == '\0' ? "the end of its steps" : current.text();
  return " Rank " + std::to_string(me) +
         (polls                     ? " polls in "
          : current.name[0] == '\0' ? " waits at "
                                    : " waits in ") +
         call + " for " + awaited() + ".";
}

}  // namespace

std::string Call::text() const {
  std::ostringstream out;
  out << name.data() << " at <" << std::hex << frames[0];
  for (size_t i = 1; i < frames.size() && frames[i] != 0; ++i) out << ' ' << frames[i];
  return out.str() + ">";
}

uint64_t Call::site() const {
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(frames.data()), sizeof frames});
}

Call call_here(const char* name) {
  Returns returns = {};
  backtrace(const_cast<void**>(returns.data()), returns.size());
  returns[0] = nullptr;
  return call_of(name, returns);
}

Call call_at(const char* name, const void* next) {
  Returns returns = {nullptr, next};
  for (size_t i = 0; i < frames.depth && i + 2 < returns.size(); ++i)
    returns[i + 2] = frames.outward(i).caller;
  return call_of(name, returns);
}

Entry::Entry(const char* name) : outer_(current) {
  if (is_scheduling() && !is_main_thread()) refuse_call((name + std::string(" in a second thread")).c_str());
  ++calls_made;
  enter(call_here(name));
}

Entry::Entry(const Call& loop) : outer_(current) { enter(loop); }

Entry::~Entry() {
  if (records_events && is_scheduling() && outer_.name[0] == '\0') record({"return", std::to_string(me)});
  current = outer_;
}

const Call& current_call() { return current; }

const char* name_of(Kind kind) {
  constexpr const char* kNames[] = {"misuse",   "buffer",    "race", "incomplete", "stale",     "spin",
                                    "deadlock", "assertion", "exit", "crash",      "unmodelled"};
  return kNames[static_cast<int>(kind)];
}

bool is_first_time(const std::string& text) {
  static std::set<uint64_t> said;
  static uint64_t seed = 0;
  if (std::exchange(seed, schedule().seed) != schedule().seed) said.clear();
  return said.insert(topic_of(text)).second;
}

void report(const std::string& text, Kind kind) {
  if (!goes_on) report_and_end(kind, text);
  if (is_first_time(text)) record_line(line_of(kind, text));
}

void report_and_end(Kind kind, const std::string& text) {
  in_program = false;
  end_job(kind == Kind::unmodelled ? 2 : 1, line_of(kind, text));
}

void report_crashes() {
  for (const int number : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) std::signal(number, on_crash);
}

void report_deadlock(bool is_certain) {
  std::string text = is_certain ? "No rank can go on."
                                : "A loop has gone on for a million tries in which nothing came, and may be "
                                  "waiting for ever or counting.";
  for (int rank = 0; rank < ranks; ++rank) text += run_on_rank(rank, [] { return own_wait(); });
  const bool spins = text.find(kSpinning) != std::string::npos;
  report_and_end(!is_certain ? Kind::unmodelled
                 : spins     ? Kind::spin
                             : Kind::deadlock,
                 text + in_flight(kAnyRank));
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
      if (rank != me) text += run_on_rank(rank, place);
    }
  }
  return text;
}

std::string waits_of_others() {
  std::string text;
  for (int rank = 0; rank < ranks; ++rank)
    if (rank != me) text += run_on_rank(rank, [] { return own_wait(); });
  return text;
}

std::string capitalized(std::string text) {
  text[0] = static_cast<char>(std::toupper(text[0]));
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
