#include "strict/holds.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "strict/history.hpp"

namespace strict {
namespace {

struct HeldRun {
  size_t bytes;
  Hold* hold;
};

// Never destroyed, since a hold may last as long as the program.
auto& held_runs = *new std::multimap<uintptr_t, HeldRun>;
size_t longest_held = 0;

Hold* hold_against(uintptr_t address, size_t bytes, bool writes) {
  for (auto each = held_runs.lower_bound(address + bytes); bytes > 0 && each != held_runs.begin();) {
    const auto& [start, run] = *--each;
    if (start + longest_held <= address) break;
    if (address < start + run.bytes && (writes || !run.hold->is_source) &&
        !(writes ? run.hold->overwritten : run.hold->breached))
      return run.hold;
  }
  return nullptr;
}

}  // namespace

Hold::Hold(Runs runs, bool is_source) : is_source(is_source), runs_(std::move(runs)) {
  for (const Run& run : runs_) {
    held_runs.emplace(run.start, HeldRun{run.bytes, this});
    longest_held = std::max(longest_held, run.bytes);
  }
}

void Hold::end() {
  for (const Run& run : std::exchange(runs_, {})) {
    const auto [first, last] = held_runs.equal_range(run.start);
    held_runs.erase(std::find_if(first, last, [this](const auto& each) { return each.second.hold == this; }));
  }
  if (held_runs.empty()) longest_held = 0;
}

bool has_holds() { return !held_runs.empty(); }

bool is_held(uintptr_t address, size_t bytes, bool writes) {
  return hold_against(address, bytes, writes) != nullptr;
}

Message breach_by(const Access& access, const Runs& runs) {
  for (const Run& run : runs) {
    Hold* hold = hold_against(run.start, run.bytes, access.writes);
    if (hold == nullptr) continue;
    hold->overwritten = access.writes;
    hold->breached = true;
    return capital_rank(access.rank) + "'s " + name_access(access.call, access.rank) +
           (access.writes ? " writes" : " reads") +
           (hold->is_source ? " the source of " : " the destination of ") +
           (access.rank == me ? "its " : name_rank(me) + "'s ") + name_access(hold->call) +
           ", which is still in flight.";
  }
  return "";
}

}  // namespace strict
