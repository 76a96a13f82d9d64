// The part of UPC++'s layer that is no template. The rest is in interface.hpp.

#include <sched.h>

#include <list>
#include <map>
#include <utility>

#include "strict/races.hpp"
#include "strict/upcxx/progress.hpp"

namespace strict::upcxx_layer {
namespace {

constexpr int kMostRounds = 8;  // in one progress, or a stream of calls would never let it return

struct Watch {
  std::function<bool()> is_ready;
  Notice notice;
};

std::list<Watch> watches;
std::map<uint64_t, Notice> kept_calls;
std::map<const Transfer*, std::vector<Notice>> source_listeners;
// In the late schedules, a rank hears that an operation is complete only when it asks or nobody can go on.
std::map<uint64_t, std::pair<Held, Notice>> untold;
const std::function<void(uint64_t)>* sender = nullptr;
bool in_callback = false;

template <class Callback>
void as_program(const Callback& callback) {
  const Inside program(true);
  callback();
}

bool tell_of_source(const Transfer& transfer) {
  const auto found = source_listeners.extract(&transfer);
  if (!found) return false;
  for (const Notice& notice : found.mapped()) notify(notice);
  return true;
}

void tell(uint64_t number) { notify(std::move(untold.extract(number).mapped().second)); }

// Before the call that began the transfer returns.
void tell_eagerly(const Transfer& transfer) {
  if (const auto found = source_listeners.extract(&transfer))
    for (const Notice& notice : found.mapped()) as_program(notice);
  as_program(untold.extract(transfer.number).mapped().second);
}

void tell_all() {
  while (!untold.empty()) tell(untold.begin()->first);
}

}  // namespace

void launch(Transfer transfer, Listeners listeners) {
  if (listeners.buffered) transfer.source.release();
  transfer.on_landing = [listeners](Transfer& landed) {
    landed.source.release();  // a remote completion may be all that the program hears of
    if (!listeners.remote.empty()) note_remote_completion(landed);
    for (const uint64_t number : listeners.remote) {
      run_on_rank(landed.target.rank, [number, sent = landed.begun] {
        notify([sent, run = std::move(kept_calls.extract(number).mapped())] { acquire(sent), run(); });
      });
      changed(landed.target.rank);
    }
    tell_of_source(landed);
    const Held held = landed.shared_from_this();
    const Notice of_completion = [told = listeners.operation, held] {
      {
        const Inside layer(false);
        complete_locally(held);
        if (!told.empty()) note_completion(*held);
      }
      for (const auto& listener : told) listener(held->fetched);
    };
    untold[landed.number] = {held, of_completion};
    if (!awaited().empty()) changed(me);
  };
  const Held started = start(std::move(transfer));
  if (!listeners.source.empty()) source_listeners[started.get()] = std::move(listeners.source);
  if (!started->landed) return;
  if (!listeners.defers && schedule().landing == Landing::early && untold.count(started->number) != 0) {
    tell_eagerly(*started);
  } else {
    tell_of_source(*started);
  }
}

void notify(Notice notice) {
  notify_when([] { return true; }, std::move(notice));
}

void notify_when(std::function<bool()> is_ready, Notice notice) {
  watches.push_back({std::move(is_ready), std::move(notice)});
}

bool run_notices() {
  if (in_callback) return false;
  const Inside layer(false);
  in_callback = true;
  bool any = false;
  for (int round = 0; round < kMostRounds; ++round, any = true) {
    as_program(real_progress);
    if (!untold.empty() && is_overdue(*untold.begin()->second.first)) tell(untold.begin()->first);
    if (schedule().landing != Landing::late || is_stuck()) tell_all();
    std::list<Watch> due;
    for (auto each = watches.begin(); each != watches.end();) {
      const auto watch = each++;
      if (watch->is_ready())
        due.splice(schedule().landing == Landing::early ? due.end() : due.begin(), watches, watch);
    }
    if (due.empty()) break;
    for (const Watch& watch : due) as_program(watch.notice);
  }
  in_callback = false;
  return any;
}

bool is_in_callback() { return in_callback; }

void progress(bool runs_callbacks) {
  const Entry entry("upcxx::progress");
  if (runs_callbacks) tell_all();
  if (!runs_callbacks || !run_notices()) note_poll(me, current_call().site());
}

void wait_a_turn() {
  if (!is_scheduling()) return real_progress();
  const Entry entry("upcxx::future::wait");
  if (in_callback)
    report_and_end(Kind::misuse, capital_rank(me) + " called " + name_access(current_call()) +
                                     " inside a callback, where it never ends.");
  if (run_notices()) return;
  const std::vector<Held> open = held([](const Transfer& each) { return !each.landed; });
  if (open.empty() && untold.empty()) return note_poll(me, current_call().site());
  if (open.empty() || (!untold.empty() && untold.rbegin()->first > open.front()->number)) {
    tell(untold.rbegin()->first);
  } else {
    const Held next = open[schedule().landing == Landing::random ? draw(open.size()) : 0];
    tell_of_source(*next) ? complete_locally(next) : land(next);
  }
  run_notices();
}

uint64_t send_call(int rank, const std::function<void(uint64_t)>& real_send) {
  static uint64_t sent = 0;
  if (rank < 0 || rank >= ranks)
    report_and_end(Kind::misuse, capital_rank(me) + "'s " + name_access(current_call()) + " names " +
                                     name_rank(rank) + ".");
  const uint64_t number = ++sent * kMostRanks + me;
  sender = &real_send;
  run_on_ranks(rank == me ? Ranks{me} : Ranks{me, rank}, [number, rank, from = me] {
    if (me == from) (*sender)(number);
    while (me == rank && kept_calls.count(number) == 0) real_progress(), sched_yield();
  });
  return number;
}

void keep_call(uint64_t number, Notice run) { kept_calls[number] = std::move(run); }

void require_complete(const Filter& scope) {
  std::vector<Held> open = held([&](const Transfer& each) { return !each.landed && scope(each); });
  for (const auto& [number, each] : untold)
    if (scope(*each.first)) open.push_back(each.first);
  if (open.empty()) return;
  report(Kind::misuse, capital_rank(me) + " called " + name_access(current_call()) +
                           " before it had waited for its " + name_access(open.back()->call) + ".");
  for (const Held& each : open) land(each);
}

}  // namespace strict::upcxx_layer
