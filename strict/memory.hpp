// The memory that transfers reach, and the private copies through which a rank loads and stores it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "strict/report.hpp"
#include "strict/shared_state.hpp"

namespace strict {

struct Run {
  intptr_t start;
  size_t bytes;
};

// Bytes in the order in which they travel. Here `start` is an address; in a Place it is an offset.
struct Runs : std::vector<Run> {
  Runs() = default;
  Runs(intptr_t start, size_t bytes) { add(start, bytes); }
  Runs(const void* start, size_t bytes) : Runs(reinterpret_cast<intptr_t>(start), bytes) {}

  void add(intptr_t start, size_t bytes);
  size_t bytes() const;
  bool overlap(const Runs& other) const;
  Bytes gather(intptr_t base = 0) const;
  void scatter(const Bytes& data, intptr_t base = 0) const;  // as far as the data go
};

// For run_on_rank. The second takes the runs off the front of `bytes`.
Bytes encode(const Runs& runs);
Runs decode(Bytes& bytes);

using RegionId = uint64_t;
constexpr RegionId kAddresses = 0;  // a rank's memory as it is, by its own addresses
constexpr RegionId kProgram = 1;    // its static data, by their distance from `shared_state`

struct Place {
  int rank = 0;
  RegionId region = kAddresses;
  Runs runs;
};

// This rank's addresses for runs of its part of a region.
Runs addresses_of(RegionId id, Runs runs);

// What fresh memory is filled with, since no standard says that it is zero.
constexpr int kUninitialized = 0x5a;

enum class Visibility {
  on_sync,  // a transfer that lands is seen by its target's loads after the target's next sync
  at_once,
};

// Transfers reach a public copy of this memory. The owner's stores get there only when it syncs.
void open_region(RegionId id, char* memory, size_t bytes, Visibility visibility);
// `memory` is this rank's private copy of another rank's region.
void open_view(RegionId id, int owner, char* memory, size_t bytes);
// From now on the region has one copy, as when other ranks hold real pointers to it.
void merge_copies(RegionId id);
void close_region(RegionId id);
bool is_shared_window(RegionId id);
// Whether `rank` has stored to the place since its last sync.
bool has_private_stores(int rank, const Place& place);
// Whether this rank's private copy of the place lacks what has been written to the public one.
bool is_behind(const Place& place);
// Exchanges what is new between this rank's private copies and the public ones.
void sync_region(RegionId id);
void sync_all_regions();
// The same in one direction: this rank's stores stay private.
void refresh_region(RegionId id);
// Syncs shared windows, in the schedules in which all is visible at once.
void keep_views_coherent();
// Stands for "eventually": syncs one copy that is behind, the smallest, so that flags come before data.
void settle_memory();

// Whether the place lies within its region.
bool is_inside(const Place& place);
Bytes read(const Place& place);
void write(const Place& place, const Bytes& data, const Call& call);

// For a report: sentences on stores and transfers that a private copy hides, and on the last transfer here.
Message unseen_memory();
Message last_arrival();
void forget_arrival();

// With `coherent`, the private and the public copies are one in every schedule.
inline bool coherent = false;

// With `apart`, no rank gets a pointer into another's memory, as if each had a node to itself.
inline bool apart = false;
inline bool gave_pointer = false;

}  // namespace strict
