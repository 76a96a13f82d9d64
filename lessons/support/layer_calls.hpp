// What a lesson asks of the strict layer, and what stands in for that in a build that is timed.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <functional>
#include <utility>
#include <vector>

#include "support/shared_notes.hpp"

#ifdef LESSON_STRICT
#include "strict/mailbox.hpp"
#include "strict/transfers.hpp"
#include "strict/watchdog.hpp"
#endif

namespace lesson {

inline std::vector<int>
    targets;  // The other ranks that this step's transfers have gone to, each once, in order.

#ifdef LESSON_STRICT
constexpr bool kOnLayer = true;

// Call before the runtime starts.
inline void prepare_layer() {
  strict::longest_spin_seconds = 5;
  strict::on_start = [](const strict::Transfer& transfer) {
    const int rank = transfer.target.rank;
    const bool is_reply = std::strcmp(transfer.call.name.data(), strict::kRpcReply) == 0;
    if (!is_reply && rank != me && std::count(targets.begin(), targets.end(), rank) == 0)
      targets.push_back(rank);
  };
}

// On rank 0, while the others wait.
inline void start_schedule(uint64_t seed, long number) {
  const strict::Inside layer(false);
  strict::hold();
  strict::begin(strict::schedule_of(seed, static_cast<int>(number)));
}

// Lasts until the others can go no further. What they have put meanwhile is then visible.
inline void give_way() {
  const strict::Inside layer(false);
  strict::hold();
  strict::sync_all_regions();
}

// How often the runtime has brought this rank data.
inline long deliveries() { return static_cast<long>(strict::shared_state->per_rank[me].deliveries); }

// A moment of this rank's, and whether this rank's calls put it after such a moment of another's.
inline long moment() { return strict::release()[me] + 1; }
inline bool is_after(int rank, long its_moment) { return strict::clock_now()[rank] >= its_moment; }

// A barrier that completes nothing.
inline void meet() { strict::meet(strict::all_ranks(), strict::kLayer, {}, runtime::serve); }
#else
constexpr bool kOnLayer = false;

inline void prepare_layer() {}
inline void start_schedule(uint64_t /*seed*/, long /*number*/) {}
inline void give_way() {}
inline long deliveries() { return 0; }
inline long moment() { return 0; }
inline bool is_after(int /*rank*/, long /*its_moment*/) { return true; }

inline void meet() {
  const long meeting = ++own_notes().meetings;
  for (int rank = 0; rank < ranks; ++rank)
    for (; shared_notes->per_rank[rank].meetings < meeting; std::this_thread::yield()) runtime::serve();
}
#endif

}  // namespace lesson
