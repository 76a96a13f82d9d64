#include "strict/history.hpp"

#include <algorithm>
#include <map>
#include <memory>
#include <tuple>
#include <unordered_map>

namespace strict {
namespace {

constexpr size_t kCellBytes = 8;
constexpr size_t kMostVisits = 32;  // of one cell. To forget the oldest can only hide a race.

struct Visit {
  std::shared_ptr<Access> access;
  uint8_t bytes;                           // a bit for each byte of the cell
  std::vector<std::pair<int, Time>> seen;  // by whom as a flag, and when

  bool comes_before(const Clock& clock) const {
    return (access->over != 0 && access->over <= clock[access->rank]) ||
           std::any_of(seen.begin(), seen.end(), [&](auto each) { return each.second <= clock[each.first]; });
  }
};

using Cell = std::vector<Visit>;  // the oldest first

std::map<std::pair<int, uint64_t>, Access*> known_transfers;  // those that a cell has
std::unordered_map<uintptr_t, Cell> cells;
std::map<std::tuple<int, uint64_t, bool>, std::shared_ptr<Access>> latest_at_site;

uint8_t bits(size_t first, size_t count) { return static_cast<uint8_t>(((1U << count) - 1) << first); }

template <class Action>
void for_each_cell(const Runs& runs, Action action) {
  for (const Run& run : runs)
    for (uintptr_t at = run.start, end = at + run.bytes; at < end;) {
      const size_t count = std::min<size_t>(end - at, kCellBytes - at % kCellBytes);
      action(at / kCellBytes, bits(at % kCellBytes, count));
      at += count;
    }
}

bool may_meet(const Access& one, const Access& other) {
  const auto agree = [](uint64_t left, uint64_t right) { return left == right || left == 0 || right == 0; };
  if (!one.writes && !other.writes) return true;
  return one.atomic && other.atomic && agree(one.type, other.type) && agree(one.operation, other.operation);
}

bool is_alike(const Access& one, const Access& other) {
  return one.rank == other.rank && one.writes == other.writes && one.atomic == other.atomic;
}

std::shared_ptr<Access> kept(const Access& access) {
  if (access.transfer != 0) {
    const std::pair<int, uint64_t> name = {access.rank, access.transfer};
    const auto drop = [name](const Access* gone) { known_transfers.erase(name), delete gone; };
    return {known_transfers[name] = new Access(access), drop};
  }
  auto& latest = latest_at_site[{access.rank, access.call.site(), access.writes}];
  if (!latest || latest->begun != access.begun || latest->spins != access.spins)
    latest = std::make_shared<Access>(access);
  return latest;
}

}  // namespace

Overlap add_access(const Access& access, const Runs& runs) {
  Overlap overlap;
  const std::shared_ptr<Access> added = kept(access);
  std::shared_ptr<Access> writer;
  for_each_cell(runs, [&](uintptr_t key, uint8_t bytes) {
    Cell& cell = cells[key];
    std::shared_ptr<Access> last_write;
    for (const Visit& visit : cell) {
      const Access& earlier = *visit.access;
      if ((visit.bytes & bytes) == 0 || visit.access == added) continue;
      if (!overlap.races && !may_meet(earlier, access) && !visit.comes_before(access.begun))
        overlap.races = true, overlap.rival = earlier;
      if (earlier.writes) last_write = visit.access;
      if (earlier.writes && access.atomic) overlap.learned.join(earlier.begun);
    }
    if (last_write && (last_write->rank != access.rank)) writer = last_write;
    const auto is_outdone = [&](const Visit& visit) {
      const bool replaces = (access.writes && !access.atomic) || is_alike(*visit.access, access);
      return (visit.bytes & ~bytes) == 0 && replaces && visit.comes_before(access.begun);
    };
    cell.erase(std::remove_if(cell.begin(), cell.end(), is_outdone), cell.end());
    if (cell.size() == kMostVisits) {
      const auto read =
          std::find_if(cell.begin(), cell.end(), [](auto& each) { return !each.access->writes; });
      cell.erase(read != cell.end() ? read : cell.begin());
    }
    cell.push_back({added, bytes, {}});
  });
  if (writer) overlap.was_written = true, overlap.writer = *writer;
  // Whoever reads the result of an atomic has learned of the atomics before it.
  if (access.atomic && access.writes) added->begun.join(overlap.learned);
  overlap.is_too_much = cells.size() > kMostWatchedBytes / kCellBytes;
  return overlap;
}

bool repeats_last_access(uintptr_t address, size_t bytes, bool writes) {
  if (address % kCellBytes + bytes > kCellBytes) return false;
  const auto found = cells.find(address / kCellBytes);
  if (found == cells.end()) return false;
  const uint8_t wanted = bits(address % kCellBytes, bytes);
  for (auto visit = found->second.rbegin(); visit != found->second.rend(); ++visit) {
    const Access& last = *visit->access;
    if (last.rank != me || last.transfer != 0 || last.atomic || last.over != clock_now()[me]) return false;
    if ((wanted & ~visit->bytes) == 0 && (last.writes || !writes)) return true;
  }
  return false;
}

Clock observe(int rank, Time now, const Runs& runs) {
  Clock learned;
  for_each_cell(runs, [&](uintptr_t key, uint8_t bytes) {
    const auto found = cells.find(key);
    if (found == cells.end()) return;
    for (Visit& visit : found->second) {
      if ((visit.bytes & bytes) == 0 || !visit.access->writes) continue;
      learned.join(visit.access->begun);
      if (std::none_of(visit.seen.begin(), visit.seen.end(), [&](auto each) { return each.first == rank; }))
        visit.seen.emplace_back(rank, now);
    }
  });
  return learned;
}

void end_transfer(int origin, uint64_t number, Time over) {
  const auto found = known_transfers.find({origin, number});
  if (found != known_transfers.end() && (found->second->over == 0 || over < found->second->over))
    found->second->over = over;
}

void forget_accesses(const Runs& runs) {
  if (cells.empty()) return;
  for_each_cell(runs, [](uintptr_t key, uint8_t) { cells.erase(key); });
}

}  // namespace strict
