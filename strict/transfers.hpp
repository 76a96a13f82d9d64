// Puts, gets and atomics, from the call that starts them to the call that must complete them.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "strict/buffers.hpp"
#include "strict/clocks.hpp"

namespace strict {

struct Transfer;
using Filter = std::function<bool(const Transfer&)>;
// The target's new bytes, from its old ones and the source's.
using Update = std::function<Bytes(const Bytes& old, const Bytes& operand)>;

struct Transfer : std::enable_shared_from_this<Transfer> {
  Place target;
  uint64_t scope = 0;  // its window or context
  Source source;
  Destination destination;  // for the target's old bytes
  bool writes = false;
  Update update;  // none for a plain put
  bool atomic = false;
  bool fetches = false;              // of an atomic
  uint64_t type = 0, operation = 0;  // of an atomic; see Access
  bool may_start = true;             // false while its epoch has not reached the target
  bool due = true;                   // whether it lands in the end, even if no call completes it
  Filter follows;                    // the earlier transfers that must land before it
  std::function<void(Transfer&)> on_landing;

  Call call = current_call();
  uint64_t number = 0;
  uint64_t born = 0;  // in its origin's points
  bool landed = false;
  Bytes fetched;

  Clock begun, learned;  // what comes before it, and what its origin knows once it has the fetched bytes
  Time started = 0;
  std::vector<uint64_t> after;  // the numbers of those that it follows
};

using Held = std::shared_ptr<Transfer>;

// The name of the call that carries a remote call's result back, which the program does not make itself.
constexpr const char* kRpcReply = "reply to upcxx::rpc";

inline void (*on_start)(const Transfer&) = nullptr;

// Holds it, or lands it at once if the schedule says so. One outside its region is reported and dropped.
Held start(Transfer transfer);
uint64_t transfers_started();
// Those that are not yet complete, the newest first.
std::vector<Held> held(const Filter& filter);

// Lands it after all that it follows. Other ranks may run after each.
void land(const Held& transfer);
// Gives back its source and fills its destination. Only one that fetches has to land for that.
void complete_locally(const Held& transfer);
void complete(const Held& transfer);
void complete(const Filter& filter);

// Whether it has been held for so long that ranks which never rest may be waiting for it.
bool is_overdue(const Transfer& transfer);

// For the schedule.
void age_transfers();
void land_one_that_is_due();
void land_one_at_random();

constexpr int kAnyRank = -1;
// For a report: sentences on the transfers from or to `rank` that are not complete.
Message in_flight(int rank);
// The likeliest causes of a wrong value here: puts to this rank, and its own gets and receives.
Message data_in_flight_to_me();
// Less likely ones too: others' atomics and remote calls, and its own puts, which its gets may overtake.
Message in_flight_but_my_flags();
// This rank's other operations that hold a destination, for the same report.
inline Message (*receives_in_flight)() = nullptr;

}  // namespace strict
