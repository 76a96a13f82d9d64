#include "strict/report.hpp"

#include <execinfo.h>
#include <link.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <set>

#include "strict/frames.hpp"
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
  if (records_events && is_scheduling()) write_record(current.added_to(record("call").number("rank", me)));
}

// A rank that has not got the turn cannot report, and leaves that to the launcher.
void on_crash(int number) {
  std::signal(number, SIG_DFL);
  if (is_scheduling() && shared_state->running == me)
    report_and_end(Kind::crash,
                   capital_rank(me) + " ended with " + name_access(call_here(strsignal(number))) + ".");
  std::raise(number);
}

bool is_in_call() { return current.name[0] != '\0'; }

Message own_wait() {
  if (awaited().empty()) return "";
  const Message rest = " for " + awaited() + ".";
  if (!is_in_call()) return " " + capital_rank(me) + " waits at the end of its steps" + rest;
  const bool polls = shared_state->per_rank[me].state == State::polling;
  return " " + capital_rank(me) + (polls ? " polls in " : " waits in ") + name_access(current) + rest;
}

Message own_call() {
  return is_in_call() ? " " + capital_rank(me) + " was in " + name_call(current) + "." : "";
}

Message calls_of_others() {
  Message message;
  for (int rank = 0; rank < ranks; ++rank)
    if (rank != me) message += message_from(rank, [] { return own_call(); });
  return message;
}

// What may explain a wrong value: the name of the cause, and sentences on it.
std::pair<const char*, Message> explain_wrong_value() {
  if (Message data = data_in_flight_to_me(); !data.empty()) return {"in-flight", data};
  if (Message memory = unseen_memory(); !memory.empty()) return {"unsynchronized", memory};
  if (Message others = in_flight_but_my_flags(); !others.empty()) return {"in-flight", others};
  return {"unordered", " No data were in flight." + last_arrival() + calls_of_others()};
}

}  // namespace

JsonObject Call::added_to(JsonObject object) const {
  std::vector<std::string> addresses;
  for (size_t i = 0; i < frames.size() && frames[i] != 0; ++i) addresses.push_back(std::to_string(frames[i]));
  return object.text("call", name.data()).raw("frames", json_array(addresses));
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
  if (records_events && is_scheduling() && outer_.name[0] == '\0')
    write_record(record("return").number("rank", me));
  current = outer_;
}

const Call& current_call() { return current; }

const char* name_of(Kind kind) {
  constexpr const char* kNames[] = {"misuse",   "buffer",    "race", "incomplete", "stale",    "spin",
                                    "deadlock", "assertion", "exit", "crash",      "mismatch", "unmodelled"};
  return kNames[static_cast<int>(kind)];
}

bool is_first_time(const std::string& key) {
  static std::set<uint64_t> said;
  static uint64_t seed = 0;
  if (std::exchange(seed, schedule().seed) != schedule().seed) said.clear();
  return said.insert(topic_of(key)).second;
}

void report(Kind kind, const Message& message) {
  if (!goes_on) report_and_end(kind, message);
  if (is_first_time(message.bytes())) write_record(finding_record(name_of(kind), message));
}

void report_and_end(Kind kind, const Message& message) {
  in_program = false;
  end_job(kind == Kind::unmodelled ? 2 : 1, finding_record(name_of(kind), message));
}

void report_mismatch(const std::string& text) {
  in_program = false;
  const auto [cause, explanation] = explain_wrong_value();
  const JsonObject finding = finding_record(name_of(Kind::mismatch), text + explanation).text("cause", cause);
  end_job(1, noticed_by(me, "wrong value", finding));
}

void report_crashes() {
  for (const int number : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) std::signal(number, on_crash);
}

void report_deadlock(bool is_certain) {
  Message waits;
  bool spins = false;
  for (int rank = 0; rank < ranks; ++rank) {
    waits += message_from(rank, [] { return own_wait(); });
    spins |= shared_state->per_rank[rank].spins;
  }
  waits += in_flight(kAnyRank);
  if (is_certain) report_and_end(spins ? Kind::spin : Kind::deadlock, "No rank can go on." + waits);
  report_and_end(Kind::unmodelled,
                 "A loop has gone on for a million tries in which nothing came, and may be "
                 "waiting for ever or counting." +
                     waits);
}

void refuse(const Message& what) {
  const Message where = is_in_call() ? ", in " + name_access(current) : "";
  report_and_end(Kind::unmodelled, "The strict layer does not model " + what + where + ".");
}

void refuse_call(const char* name) {
  current = {};
  refuse(name_access(call_here(name)));
}

Message waits_of_others() {
  Message message;
  for (int rank = 0; rank < ranks; ++rank)
    if (rank != me) message += message_from(rank, [] { return own_wait(); });
  return message;
}

Message name_access(const Call& call, int rank) {
  return Message(call.added_to(JsonObject().number("rank", rank)));
}

Message name_call(const Call& call) { return Message(call.added_to(JsonObject())); }

Message name_ranks(uint64_t mask, const std::string& joint) {
  Message names;
  for (int rank = 0; rank < ranks; ++rank)
    if ((mask >> rank & 1) != 0) names += (names.empty() ? "" : " " + joint + " ") + name_rank(rank);
  return names;
}

}  // namespace strict
