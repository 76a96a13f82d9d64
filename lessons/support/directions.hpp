// What a lesson asks of the strict layer, and what stands in for that in a build that is timed.
#pragma once

#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include "support/stage.hpp"

#ifdef LESSON_STRICT
#include "strict/letters.hpp"
#include "strict/transfers.hpp"
#include "strict/watchdog.hpp"
#endif

namespace lesson {

inline std::vector<int> sources;  // The ranks that this step's gets have read, in order.

#ifdef LESSON_STRICT
constexpr bool directed = true;

// Call before the runtime starts.
inline void prepare_layer() {
  strict::longest_spin_seconds = 0.25;
  strict::on_start = [](const strict::Transfer& transfer) {
    if (!transfer.writes && !transfer.atomic) sources.push_back(transfer.target.rank);
  };
  strict::on_wrong = [](const std::string& text) {
    stage == nullptr ? say("error: " + text) : fail(me, self().step, text);
  };
  strict::word_finding = [](strict::Kind kind, const std::string& text) {
    const bool judged = stage != nullptr && kind != strict::Kind::unmodelled;
    return judged ? evidence_line(me, self().step, text) : "error: " + text;
  };
}

// On rank 0, while the others wait. Transfers land as late as they may.
inline void direct(uint64_t seed, bool in_step) {
  const auto turns = in_step ? strict::Turns::in_step : strict::Turns::laggard;
  strict::begin({seed, turns, static_cast<int>(seed % ranks), strict::Landing::late});
}

// Lasts until the others can go no further. What they have put meanwhile is then visible.
inline void give_way() {
  strict::hold();
  strict::sync_all_regions();
}

// A barrier that completes nothing.
inline void meet() { strict::meet(strict::all_ranks(), strict::kLayer, {}, runtime::serve); }
#else
constexpr bool directed = false;

inline void prepare_layer() {}
inline void direct(uint64_t /*seed*/, bool /*in_step*/) {}
inline void give_way() {}

inline void meet() {
  const long meeting = ++self().meetings;
  for (int rank = 0; rank < ranks; ++rank)
    for (; stage->actors[rank].meetings < meeting; std::this_thread::yield()) runtime::serve();
}
#endif

}  // namespace lesson
