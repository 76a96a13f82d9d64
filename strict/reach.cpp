#include "strict/reach.hpp"

#include <algorithm>
#include <map>

namespace strict {
namespace {

std::map<uintptr_t, Place> reachable;

const std::pair<const uintptr_t, Place>* opened_around(uintptr_t address) {
  auto found = reachable.upper_bound(address);
  if (found == reachable.begin()) return nullptr;
  return --found, address - found->first < found->second.runs.front().bytes ? &*found : nullptr;
}

}  // namespace

void open_reach(const void* start, const Place& place) {
  if (!place.runs.empty()) reachable[reinterpret_cast<uintptr_t>(start)] = place;
}

void close_reach(const void* start) { reachable.erase(reinterpret_cast<uintptr_t>(start)); }

void close_reach(RegionId id) {
  for (auto each = reachable.begin(); each != reachable.end();)
    each = each->second.region == id ? reachable.erase(each) : std::next(each);
}

void mirror_reach(const void* mine, const void* theirs, int rank) {
  const auto address = reinterpret_cast<uintptr_t>(mine);
  if (const auto* opened = opened_around(address))
    open_reach(static_cast<const char*>(theirs) - (address - opened->first),
               {rank, opened->second.region, opened->second.runs});
}

bool is_reachable(uintptr_t address) { return opened_around(address) != nullptr; }

std::optional<Place> place_at(uintptr_t address, size_t bytes) {
  const auto* opened = opened_around(address);
  if (opened == nullptr || bytes == 0) return std::nullopt;
  const auto& [start, whole] = *opened;
  const size_t offset = address - start;
  const Run& run = whole.runs.front();
  return Place{whole.rank,
               whole.region,
               {run.start + static_cast<intptr_t>(offset), std::min(bytes, run.bytes - offset)}};
}

}  // namespace strict
