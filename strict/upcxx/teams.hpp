// Start-up, teams and collectives.
#pragma once

#include <algorithm>
#include <map>
#include <optional>

#include "strict/accesses.hpp"
#include "strict/upcxx/completions.hpp"
#include "strict/upcxx/segments.hpp"

namespace strict_upcxx {

inline strict::Ranks members_of(const ::upcxx::team& group) {
  strict::Ranks members(group.rank_n());
  for (int i = 0; i < group.rank_n(); ++i) members[i] = group[i];
  return members;
}

// Members whose collectives differ, or come in another order, never meet.
inline uint64_t next_topic(const ::upcxx::team& group) {
  static std::map<::upcxx::team_id, uint64_t> calls;
  if (strict::upcxx_layer::is_in_callback())
    strict::report_and_end(strict::Kind::misuse, strict::capital_rank(strict::me) + " called " +
                                                     strict::name_access(strict::current_call()) +
                                                     " inside a callback, where UPC++ allows no collective.");
  const uint64_t id = std::hash<::upcxx::team_id>()(group.id());
  return strict::topic_of(strict::bytes_of(id) + strict::bytes_of(++calls[group.id()]) +
                          strict::current_call().name.data());
}

inline void run_callbacks() { strict::upcxx_layer::run_notices(); }

class team;

struct team_id : ::upcxx::team_id {
  team& here() const;
  ::upcxx::future<team&> when_here() const { return ::upcxx::make_future<team&>(here()); }
};

// The library's class is final. This one has no other data, so the library's teams pass for these.
class team {
 public:
  static constexpr ::upcxx::intrank_t color_none = ::upcxx::team::color_none;

  explicit team(::upcxx::team&& real) : real_(std::move(real)) {}
  static team& of(const ::upcxx::team& real) {
    return reinterpret_cast<team&>(const_cast<::upcxx::team&>(real));
  }
  operator ::upcxx::team&() const { return const_cast<::upcxx::team&>(real_); }

#if UPCXX_VERSION >= 20220300
  team() = default;
  bool is_active() const { return real_.is_active(); }
#endif

  int rank_n() const { return real_.rank_n(); }
  int rank_me() const { return real_.rank_me(); }
  int operator[](int member) const { return real_[member]; }
  int from_world(int rank) const { return real_.from_world(rank); }
  int from_world(int rank, int otherwise) const { return real_.from_world(rank, otherwise); }
  team_id id() const { return {real_.id()}; }

  team split(int colour, int key) const {
    const strict::Entry entry("upcxx::team::split");
    std::optional<::upcxx::team> made;
    strict::together(
        members_of(real_), next_topic(real_), [&] { made.emplace(real_.split(colour, key)); }, run_callbacks);
    return team(std::move(*made));
  }

  void destroy(::upcxx::entry_barrier barrier = ::upcxx::entry_barrier::user) {
    const strict::Entry entry("upcxx::team::destroy");
    strict::together(
        members_of(real_), next_topic(real_), [&] { real_.destroy(barrier); }, run_callbacks);
  }

  template <class... Arguments>
  team create(Arguments&&... /*arguments*/) const {
    strict::refuse_call("upcxx::team::create");
  }

 private:
  ::upcxx::team real_;
};

inline team& team_id::here() const { return team::of(::upcxx::team_id::here()); }

inline team& world() { return team::of(::upcxx::world()); }
inline team& local_team() { return team::of(::upcxx::local_team()); }

inline void init() {
  const bool first = !::upcxx::initialized();
  strict::upcxx_layer::real_progress = [] { ::upcxx::progress(); };
  ::upcxx::init();
  const auto from_rank_0 = [](long value) { return ::upcxx::broadcast(value, 0).wait(); };
  const auto drive = [] { ::upcxx::progress(::upcxx::progress_level::internal); };
  if (!first) return;
  if (strict::finds_races) open_segments();
  strict::open_shared_state(::upcxx::rank_me(), ::upcxx::rank_n(), {from_rank_0, drive});
}

inline void finalize() {
  if (strict::is_scheduling()) {
    const strict::Entry entry("upcxx::finalize");
    strict::meet(strict::all_ranks(), next_topic(world()), {}, run_callbacks);
    strict::close_shared_state();
  }
  ::upcxx::finalize();
}

inline void progress(::upcxx::progress_level level = ::upcxx::progress_level::user) {
  strict::upcxx_layer::progress(level == ::upcxx::progress_level::user);
}

inline bool in_progress() { return strict::upcxx_layer::is_in_callback(); }
inline void discharge(::upcxx::persona_scope& /*scope*/ = ::upcxx::top_persona_scope()) {}
inline bool progress_required(::upcxx::persona_scope& /*scope*/ = ::upcxx::top_persona_scope()) {
  return false;
}

inline void barrier(const team& group = world()) {
  const strict::Entry entry("upcxx::barrier");
  strict::meet(members_of(group), next_topic(group), {}, run_callbacks);
  strict::point();
}

constexpr int kEveryMember = -1;

// A value is copied by the call, and a buffer is held.
struct Given {
  const void* start = nullptr;
  size_t bytes = 0;
  bool is_value = false;
};

// The members `from` send their bytes to the members `to`, who get them folded in the members' order.
template <class Value, class Chosen>
auto collective(const char* name, const ::upcxx::team& group, int from, int to, Given given, void* into,
                strict::Update fold, const Chosen& chosen) {
  const strict::Entry entry(name);
  const strict::Runs runs(given.start, given.bytes);
  strict::Source source = given.is_value ? strict::Source(strict::load(runs)) : strict::Source(runs);
  const uint64_t topic = next_topic(group);
  const auto among = [&](int one) {
    return one == kEveryMember ? members_of(group) : strict::Ranks{group[one]};
  };
  const bool sends = from == kEveryMember || from == group.rank_me();
  const bool receives = to == kEveryMember || to == group.rank_me();
  for (const int rank : sends ? among(to) : strict::Ranks{})
    strict::post(rank, {topic, strict::me}, source.data());
  Listeners listeners;
  auto futures = chosen.template attach<Value>(listeners, strict::me);
  // The root of a broadcast keeps what it has, and may read it meanwhile.
  const bool fills = receives && into != nullptr && from != group.rank_me();
  if (fills && given.start == into) source.release();
  strict::Destination destination({into, fills ? source.data().size() : 0});
  const strict::Ranks senders = receives ? among(from) : strict::Ranks{};
  const auto all_came = [=] {
    return std::all_of(senders.begin(), senders.end(), [=](int rank) {
      return strict::has_mail({topic, rank});
    });
  };
  strict::upcxx_layer::notify_when(all_came, [=]() mutable {
    strict::Bytes result;
    {
      const strict::Inside layer(false);
      source.release();
      result = receives ? strict::take({topic, senders.front()}) : source.data();
      for (size_t i = 1; i < senders.size(); ++i) result = fold(result, strict::take({topic, senders[i]}));
      if (receives && !result.empty()) ++strict::shared_state->per_rank[strict::me].deliveries;
      destination.deliver(result);
    }
    for (const auto& listener : listeners.operation) listener(result);
  });
  return returned(std::move(futures));
}

template <class T, class Op>
strict::Update folding(Op op) {
  return [op](const strict::Bytes& left, const strict::Bytes& right) {
    strict::Bytes result;
    for (size_t at = 0; at < left.size(); at += sizeof(T))
      result += strict::bytes_of<T>(op(strict::value_of<T>(left, at), strict::value_of<T>(right, at)));
    return result;
  };
}

#define STRICT_ON_TEAM const team &group = world(), const Chosen &chosen = operation_cx::as_future()

template <class Chosen = OneFuture>
auto barrier_async(STRICT_ON_TEAM) {
  return collective<void>("upcxx::barrier_async", group, kEveryMember, kEveryMember, {}, nullptr,
                          folding<char>(std::plus<>()), chosen);
}

template <class T, class Chosen = OneFuture>
auto held_broadcast(const T& value, int root, STRICT_ON_TEAM) {
  return collective<T>("upcxx::broadcast", group, root, kEveryMember, {&value, sizeof value, true}, nullptr,
                       {}, chosen);
}

template <class T, class Chosen = OneFuture>
auto held_broadcast(T* buffer, size_t count, int root, STRICT_ON_TEAM) {
  return collective<void>("upcxx::broadcast", group, root, kEveryMember, {buffer, count * sizeof(T)}, buffer,
                          {}, chosen);
}

template <class T, class Op, class Chosen = OneFuture>
auto held_reduce_all(const T& value, Op op, STRICT_ON_TEAM) {
  return collective<T>("upcxx::reduce_all", group, kEveryMember, kEveryMember, {&value, sizeof value, true},
                       nullptr, folding<T>(op), chosen);
}

template <class T, class Op, class Chosen = OneFuture>
auto held_reduce_one(const T& value, Op op, int root, STRICT_ON_TEAM) {
  return collective<T>("upcxx::reduce_one", group, kEveryMember, root, {&value, sizeof value, true}, nullptr,
                       folding<T>(op), chosen);
}

template <class T, class Op, class Chosen = OneFuture>
auto held_reduce_all(const T* from, T* into, size_t count, Op op, STRICT_ON_TEAM) {
  return collective<void>("upcxx::reduce_all", group, kEveryMember, kEveryMember, {from, count * sizeof(T)},
                          into, folding<T>(op), chosen);
}

template <class T, class Op, class Chosen = OneFuture>
auto held_reduce_one(const T* from, T* into, size_t count, Op op, int root, STRICT_ON_TEAM) {
  return collective<void>("upcxx::reduce_one", group, kEveryMember, root, {from, count * sizeof(T)}, into,
                          folding<T>(op), chosen);
}

}  // namespace strict_upcxx

template <>
struct std::hash<strict_upcxx::team_id> : std::hash<::upcxx::team_id> {};
