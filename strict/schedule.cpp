#include "strict/schedule.hpp"

#include <algorithm>
#include <map>

#include "strict/loops.hpp"
#include "strict/memory.hpp"
#include "strict/races.hpp"
#include "strict/records.hpp"
#include "strict/report.hpp"
#include "strict/shared_state.hpp"
#include "strict/transfers.hpp"

namespace strict {
namespace {

constexpr uint64_t kLeastPatience = 4;
constexpr uint64_t kMostPatience = 4096;
constexpr uint64_t kMostLessonPatience = 1 << 15;
constexpr uint64_t kMostRestlessPatience = 1 << 19;
constexpr uint64_t kLongestWait = 4096;  // turns, so that a busy loop cannot starve the rank that it needs
constexpr uint64_t kLongestInStep =
    20000;  // turns, so that ranks that retry alike get out of step in the end
constexpr int kNobody = -1;

Message waits_for;
std::map<uint64_t, uint64_t> poll_counts;
uint64_t polled_ranks = 0;
uint64_t changes_at_poll = 0;

uint64_t mix(uint64_t word) {
  for (int round = 0; round < 3; ++round) word = (word ^ word >> 29) * 0x9e3779b97f4a7c15 + 1;
  return word ^ word >> 32;
}

uint64_t changes_at(uint64_t mask) {
  uint64_t sum = 0;
  for (int rank = 0; rank < ranks; ++rank) sum += (mask >> rank & 1) * shared_state->per_rank[rank].changes;
  return sum;
}

bool can_run(const RankState& rank_state) {
  return rank_state.state == State::ready ||
         (rank_state.state != State::held && changes_at(rank_state.watched) != rank_state.seen);
}

void draw_priorities(int laggard) {
  for (int rank = 0; rank < ranks; ++rank)
    shared_state->per_rank[rank].priority = rank == laggard ? 0 : 1 + draw(1 << 20);
}

template <class Eligible>
int first_in_line(Eligible eligible) {
  const auto claim = [](const RankState& rank_state) {
    const uint64_t waited = shared_state->turns - rank_state.last_turn;
    const bool by_age = shared_state->schedule.turns == Turns::in_step || waited > kLongestWait;
    return by_age ? (uint64_t{1} << 32) + waited : rank_state.priority;
  };
  int first = kNobody;
  for (int rank = 0; rank < ranks; ++rank)
    if (eligible(shared_state->per_rank[rank]) &&
        (first == kNobody || claim(shared_state->per_rank[rank]) > claim(shared_state->per_rank[first])))
      first = rank;
  return first;
}

// When nobody can go on, memory becomes visible by itself, and loops that seemed to poll get longer to end.
void try_harder() {
  const uint64_t patience = shared_state->patience;
  const uint64_t before = changes_at(~uint64_t{0});
  settle_memory();
  if (changes_at(~uint64_t{0}) == before) {
    const bool restless =
        std::any_of(shared_state->per_rank, shared_state->per_rank + ranks, [](const RankState& rank_state) {
          return rank_state.state == State::polling && rank_state.restless;
        });
    if (patience >= kMostPatience && !restless) report_deadlock();
    if (patience >= (proves_deadlocks ? kMostRestlessPatience : kMostLessonPatience))
      report_deadlock(!proves_deadlocks);
    shared_state->patience = 2 * patience;
  }
  for (int rank = 0; rank < ranks; ++rank) shared_state->per_rank[rank].state = State::ready;
}

std::pair<int, Order> choose() {
  if (shared_state->schedule.turns == Turns::in_step && shared_state->turns > kLongestInStep)
    shared_state->schedule.turns = Turns::random;
  if (shared_state->schedule.turns == Turns::random && draw(16) == 0)
    draw_priorities(static_cast<int>(draw(ranks)));
  for (;; try_harder()) {
    const int runner = first_in_line(can_run);
    const int lander = first_in_line([](const RankState& rank_state) { return rank_state.has_due; });
    if (lander != kNobody && shared_state->turns - shared_state->per_rank[lander].last_turn > kLongestWait)
      return {lander, Order::land};
    // What the others have sent is part of how far they can go.
    const bool lags = runner != kNobody && shared_state->per_rank[runner].priority == 0;
    if (runner != kNobody && !(lags && lander != kNobody && lander != runner)) return {runner, Order::run};
    if (lander != kNobody) return {lander, Order::land};
    const int held =
        first_in_line([](const RankState& rank_state) { return rank_state.state == State::held; });
    if (held != kNobody) return {held, Order::run};
  }
}

void rest(State state, uint64_t watched) {
  const Inside layer(false);
  RankState& rank_state = shared_state->per_rank[me];
  rank_state.state = state;
  rank_state.watched = watched;
  rank_state.seen = changes_at(watched);
  for (;;) {
    const auto [rank, order] = choose();
    shared_state->per_rank[rank].last_turn = ++shared_state->turns;
    if (hand_over(rank, order) != Order::land) break;
    land_one_that_is_due();
  }
  rank_state.state = State::ready;
}

void record_schedule(const Schedule& schedule) {
  constexpr const char* kTurns[] = {"in-step", "laggard", "random"};
  constexpr const char* kLandings[] = {"late", "flags-first", "early", "random"};
  write_record(record("schedule")
                   .text("turns", kTurns[static_cast<int>(schedule.turns)])
                   .number("laggard", schedule.laggard)
                   .text("landing", kLandings[static_cast<int>(schedule.landing)])
                   .flag("apart", apart)
                   .number("sweep", schedules_in_sweep())
                   .number("ranks", ranks));
}

}  // namespace

int schedules_in_sweep() { return 2 * ranks + 8; }

Schedule schedule_of(uint64_t seed, int number) {
  Schedule made;
  made.seed = mix(mix(seed) + number);
  number %= schedules_in_sweep();
  if (number < 2 * ranks) {
    made.turns = Turns::laggard;
    made.laggard = number % ranks;
    made.landing = number < ranks ? Landing::late : Landing::early;
  } else {
    made.turns = number < 2 * ranks + 3 ? Turns::in_step : Turns::random;
    made.landing = number < 2 * ranks + 5 ? static_cast<Landing>((number - 2 * ranks) % 3) : Landing::random;
  }
  return made;
}

void begin(const Schedule& schedule) {
  record_schedule(schedule);
  shared_state->schedule = schedule;
  shared_state->random = schedule.seed;
  shared_state->patience = kLeastPatience;
  shared_state->turns = 0;
  for (RankState& rank_state : shared_state->per_rank) rank_state.last_turn = 0;
  draw_priorities(schedule.turns == Turns::laggard ? schedule.laggard : kNobody);
}

const Schedule& schedule() { return shared_state->schedule; }

uint64_t draw(uint64_t limit) { return mix(++shared_state->random) % limit; }

void point() {
  if (!is_scheduling()) return;
  age_transfers();
  if (schedule().landing == Landing::random && draw(6) == 0) land_one_at_random();
  keep_views_coherent();
  rest(State::ready, 0);
  keep_views_coherent();
}

bool is_stuck() { return shared_state->patience > kLeastPatience; }

void hold() { rest(State::held, 0); }

void give_way() {
  if (is_stuck()) hold();
  point();
}

void changed(int rank) {
  ++shared_state->per_rank[rank].changes;
  shared_state->patience = kLeastPatience;
}

void wake(int rank) {
  for (int each = 0; each < ranks; ++each) {
    RankState& rank_state = shared_state->per_rank[each];
    if (rank_state.state == State::blocked && (rank_state.watched >> rank & 1) != 0)
      rank_state.state = State::ready;
  }
}

void note_poll(int rank, uint64_t what) {
  const bool is_stale = changes_at(polled_ranks) != changes_at_poll;
  if (is_stale) poll_counts.clear(), polled_ranks = 0;
  polled_ranks |= uint64_t{1} << rank;
  changes_at_poll = changes_at(polled_ranks);
  const uint64_t count = ++poll_counts[mix(what) + rank];
  // Only the last tries before a deadlock need say where the loop is going.
  constexpr uint64_t kSampled = 256;
  const bool is_sampled =
      finds_races && shared_state->patience >= kMostPatience && count + kSampled > shared_state->patience;
  const bool is_new = is_sampled && is_in_new_state();
  shared_state->per_rank[me].restless = is_new;
  if (count < shared_state->patience) return;
  waits_for = polled_ranks == uint64_t{1} << me ? "another rank to write or send to it"
                                                : "a change at " + name_ranks(polled_ranks, "or");
  rest(State::polling, polled_ranks);
  waits_for = {};
  poll_counts.clear();
}

void await(const std::function<Message()>& whom, const std::function<bool()>& holds, int rank) {
  while (!holds()) {
    waits_for = whom();
    rest(State::blocked, uint64_t{1} << (rank < 0 ? me : rank));
    waits_for = {};
  }
}

const Message& awaited() { return waits_for; }

}  // namespace strict
