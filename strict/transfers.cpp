#include "strict/transfers.hpp"

#include <algorithm>

#include "strict/events.hpp"
#include "strict/mailbox.hpp"
#include "strict/races.hpp"

namespace strict {
namespace {

std::vector<Held> transfers;  // the oldest first
uint64_t started = 0;
uint64_t points = 0;
constexpr uint64_t kLongestHold = 512;  // points

Held first_followed(const Transfer& later) {
  if (!later.follows) return nullptr;
  for (auto each = transfers.rbegin(); each != transfers.rend(); ++each)
    if ((*each)->number < later.number && !(*each)->landed && later.follows(**each)) return *each;
  return nullptr;
}

bool can_land(const Transfer& transfer) {
  return !transfer.landed && transfer.may_start && first_followed(transfer) == nullptr;
}

void tidy() {
  const auto is_done = [](const Held& each) {
    return each->landed && !each->source.is_held() && !each->destination.is_held();
  };
  transfers.erase(std::remove_if(transfers.begin(), transfers.end(), is_done), transfers.end());
  const auto is_due = [](const Held& each) { return each->due && !each->landed; };
  shared_state->per_rank[me].has_due = std::any_of(transfers.begin(), transfers.end(), is_due);
}

// For a timeline.
const char* kind_of(const Transfer& transfer) {
  if (transfer.atomic) return transfer.target.runs.empty() ? "call" : "flag";
  return transfer.writes ? "put" : "get";
}

void apply(Transfer& transfer) {
  transfer.landed = true;
  const Place& target = transfer.target;
  record_landing(kind_of(transfer), transfer.number, me);
  note_landing(transfer);
  if (target.rank != me && transfer.writes) ++shared_state->per_rank[target.rank].deliveries;
  if (target.rank != me && (!transfer.writes || transfer.fetches)) ++shared_state->per_rank[me].deliveries;
  if (!transfer.writes || transfer.update) transfer.fetched = read(target);
  if (transfer.writes) {
    const Bytes& operand = transfer.source.data();
    write(target, transfer.update ? transfer.update(transfer.fetched, operand) : operand, transfer.call);
  }
  tidy();
  if (transfer.on_landing) transfer.on_landing(transfer);
}

bool lands_at_once(const Transfer& transfer) {
  switch (schedule().landing) {
    case Landing::late:
      return false;
    case Landing::flags_first:
      return transfer.atomic;
    case Landing::early:
      return true;
    default:
      return draw(3) == 0;
  }
}

bool is_yet_to_write(const Transfer& transfer, int rank) {
  return transfer.target.rank == rank && transfer.writes && !transfer.landed;
}

Message own_in_flight(const Filter& filter) {
  const std::vector<Held> all = held(filter);
  if (all.empty()) return "";
  // Data explain more than a flag does.
  const auto data = std::find_if(all.rbegin(), all.rend(), [](const Held& each) { return !each->atomic; });
  const Transfer& first = data == all.rend() ? *all.back() : **data;
  const std::string more = all.size() > 1 ? ", and " + std::to_string(all.size() - 1) + " more" : "";
  const size_t bytes = first.target.runs.bytes();
  return " In flight: " + name_rank(me) + "'s " + name_access(first.call) +
         (bytes > 0 ? ", " + std::to_string(bytes) + " bytes" : "") + (first.writes ? " to " : " from ") +
         name_rank(first.target.rank) + more + ".";
}

// The filter runs on each origin, so it must be a plain lambda that captures by value.
template <class PlainFilter>
Message in_flight_anywhere(PlainFilter filter) {
  Message message;
  for (int origin = 0; origin < ranks; ++origin)
    message += message_from(origin, [filter] { return own_in_flight(filter); });
  return message;
}

}  // namespace

Held start(Transfer transfer) {
  transfer.fetches |= transfer.destination.is_held();
  Held made = std::make_shared<Transfer>(std::move(transfer));
  const Place& target = made->target;
  if (target.rank < 0 || target.rank >= ranks || !is_inside(target)) {
    report_and_end(Kind::misuse, capital_rank(me) + "'s " + name_access(made->call) +
                                     " reaches outside the memory of " + name_rank(target.rank) + ".");
  }
  if (!made->writes || made->update)
    note_poll(target.rank,
              made->call.site() + topic_of(Bytes(reinterpret_cast<const char*>(target.runs.data()),
                                                 target.runs.size() * sizeof(Run))));
  if (on_start != nullptr) on_start(*made);
  made->number = ++started;
  made->born = points;
  traffic += made->writes;
  note_start(made);
  record_sending(kind_of(*made), made->number, target.rank);
  transfers.push_back(made);
  tidy();
  if (can_land(*made) && lands_at_once(*made)) land(made);
  return made;
}

uint64_t transfers_started() { return started; }

std::vector<Held> held(const Filter& filter) {
  std::vector<Held> found;
  std::copy_if(transfers.rbegin(), transfers.rend(), std::back_inserter(found),
               [&](const Held& each) { return filter(*each); });
  return found;
}

void land(const Held& transfer) {
  while (const Held earlier = first_followed(*transfer)) land(earlier);
  if (transfer->landed) return;
  apply(*transfer);
  point();
}

void complete_locally(const Held& transfer) {
  transfer->source.release();
  transfer->due = true;
  if (transfer->destination.is_held()) {
    land(transfer);
    note_completion(*transfer);
    transfer->destination.deliver(transfer->fetched);
  }
  tidy();
}

void complete(const Held& transfer) {
  land(transfer);
  complete_locally(transfer);
  note_completion(*transfer);
}

void complete(const Filter& filter) {
  std::vector<Held> all = held(filter);
  if (schedule().landing == Landing::random)
    for (size_t i = all.size(); i > 1; --i) std::swap(all[i - 1], all[draw(i)]);
  for (const Held& transfer : all) complete(transfer);
  note_completion(filter);  // also of those that had landed by themselves
}

bool is_overdue(const Transfer& transfer) { return points - transfer.born > kLongestHold; }

void age_transfers() {
  ++points;
  const auto oldest = std::find_if(transfers.begin(), transfers.end(),
                                   [](const Held& each) { return each->due && can_land(*each); });
  if (oldest != transfers.end() && is_overdue(**oldest)) apply(*Held(*oldest));
}

// Flags go first, and so overtake whatever nothing orders before them.
void land_one_that_is_due() {
  const std::vector<Held> due = held([](const Transfer& each) { return each.due && !each.landed; });
  const auto flag = std::find_if(due.begin(), due.end(), [](const Held& each) { return each->atomic; });
  Held next = flag != due.end() ? *flag : due.front();
  while (const Held earlier = first_followed(*next)) next = earlier;
  apply(*next);
}

void land_one_at_random() {
  const std::vector<Held> free = held(can_land);
  if (!free.empty()) apply(*free[draw(free.size())]);
}

Message in_flight(int rank) {
  const auto concerns_rank = [rank](const Transfer& transfer) {
    return rank == kAnyRank || rank == me || is_yet_to_write(transfer, rank);
  };
  const Message message = in_flight_anywhere(concerns_rank);
  return rank != kAnyRank && receives_in_flight != nullptr ? message + receives_in_flight() : message;
}

Message data_in_flight_to_me() {
  const Message message = in_flight_anywhere([reader = me](const Transfer& transfer) {
    if (me == reader && (!transfer.writes || transfer.fetches)) return true;
    return is_yet_to_write(transfer, reader) && !transfer.atomic;
  });
  return receives_in_flight != nullptr ? message + receives_in_flight() : message;
}

Message in_flight_but_my_flags() {
  return in_flight_anywhere([reader = me](const Transfer& transfer) {
    return (me == reader && !transfer.atomic) || is_yet_to_write(transfer, reader);
  });
}

}  // namespace strict
