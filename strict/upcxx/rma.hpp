// Puts, gets and atomics.
#pragma once

#include <array>
#include <atomic>
#include <utility>

#include "strict/upcxx/teams.hpp"

namespace strict_upcxx {

// Asks each rank once where its segment lies.
template <class T>
strict::Place place_of(::upcxx::global_ptr<T> pointer, size_t count) {
  static std::map<int, std::pair<::upcxx::global_ptr<const char>, intptr_t>> anchors;
  if (count == 0 && pointer.is_null()) return {strict::me, strict::kAddresses, {}};
  if (pointer.is_null())
    strict::report_and_end(strict::Kind::misuse, strict::capital_rank(strict::me) + " gave " +
                                                     strict::name_access(strict::current_call()) +
                                                     " a null pointer.");
  const auto start = ::upcxx::reinterpret_pointer_cast<const char>(pointer);
  const int rank = start.where();
  if (anchors.count(rank) == 0)
    anchors[rank] = {
        start, strict::value_of<intptr_t>(strict::run_on_rank(rank, [start] { return start.local(); }))};
  return {
      rank, strict::kAddresses, {anchors[rank].second + (start - anchors[rank].first), count * sizeof(T)}};
}

template <class T>
strict::Source source_of(const T* from, size_t count) {
  return strict::Source(strict::Runs(from, count * sizeof(T)));
}

template <class T>
strict::Source copy_of(const T& value) {
  return strict::Source(strict::load({&value, sizeof value}));
}

template <class Value = void, class Chosen>
auto put(strict::Source source, strict::Place target, const Chosen& chosen) {
  strict::Transfer transfer;
  transfer.target = std::move(target);
  transfer.source = std::move(source);
  transfer.writes = true;
  return unpack_and_run<Value>(std::move(transfer), chosen);
}

template <class Value, class Chosen>
auto get(strict::Place target, strict::Runs into, const Chosen& chosen) {
  strict::Transfer transfer;
  transfer.target = std::move(target);
  transfer.destination = strict::Destination(std::move(into));
  return unpack_and_run<Value>(std::move(transfer), chosen);
}

#define STRICT_CHOSEN const Chosen& chosen = operation_cx::as_future()

template <class T, class Chosen = OneFuture, class = IfCompletions<Chosen>>
auto held_rput(const std::common_type_t<T>& value, ::upcxx::global_ptr<T> to, STRICT_CHOSEN) {
  const strict::Entry entry("upcxx::rput");
  return put(copy_of<T>(value), place_of(to, 1), chosen);
}

template <class T, class Chosen = OneFuture>
auto held_rput(const T* from, ::upcxx::global_ptr<T> to, size_t count, STRICT_CHOSEN) {
  const strict::Entry entry("upcxx::rput");
  return put(source_of(from, count), place_of(to, count), chosen);
}

template <class T, class Chosen = OneFuture, class = IfCompletions<Chosen>>
auto held_rget(::upcxx::global_ptr<T> from, STRICT_CHOSEN) {
  const strict::Entry entry("upcxx::rget");
  return get<std::remove_const_t<T>>(place_of(from, 1), {}, chosen);
}

template <class T, class Chosen = OneFuture>
auto held_rget(::upcxx::global_ptr<T> from, std::remove_const_t<T>* into, size_t count, STRICT_CHOSEN) {
  const strict::Entry entry("upcxx::rget");
  return get<void>(place_of(from, count), {into, count * sizeof(T)}, chosen);
}

// Strides count bytes, and the first axis varies fastest.
inline void add_strided(strict::Runs& runs, intptr_t start, size_t size, size_t axes,
                        const ptrdiff_t* strides, const size_t* extents) {
  if (axes == 0) return runs.add(start, size);
  for (size_t i = 0; i < extents[axes - 1]; ++i)
    add_strided(runs, start + static_cast<ptrdiff_t>(i) * strides[axes - 1], size, axes - 1, strides,
                extents);
}

inline strict::Runs strided(const strict::Runs& first, size_t axes, const ptrdiff_t* strides,
                            const size_t* extents) {
  strict::Runs runs;
  add_strided(runs, first[0].start, first[0].bytes, axes, strides, extents);
  return runs;
}

template <size_t axes, class T, class Chosen = OneFuture>
auto held_rput_strided(const T* from, const ptrdiff_t* from_strides, ::upcxx::global_ptr<T> to,
                       const ptrdiff_t* to_strides, const size_t* extents, STRICT_CHOSEN) {
  const strict::Entry entry("upcxx::rput_strided");
  strict::Place target = place_of(to, 1);
  target.runs = strided(target.runs, axes, to_strides, extents);
  return put(strict::Source(strided({from, sizeof(T)}, axes, from_strides, extents)), target, chosen);
}

template <size_t axes, class T, class Chosen = OneFuture>
auto held_rget_strided(::upcxx::global_ptr<T> from, const ptrdiff_t* from_strides, std::remove_const_t<T>* to,
                       const ptrdiff_t* to_strides, const size_t* extents, STRICT_CHOSEN) {
  const strict::Entry entry("upcxx::rget_strided");
  strict::Place target = place_of(from, 1);
  target.runs = strided(target.runs, axes, from_strides, extents);
  return get<void>(target, strided({to, sizeof(T)}, axes, to_strides, extents), chosen);
}

#define STRICT_WITH_ARRAYS(name)                                                                      \
  template <size_t axes, class From, class To, class Chosen = OneFuture>                              \
  auto name(From from, const std::array<ptrdiff_t, axes>& from_strides, To to,                        \
            const std::array<ptrdiff_t, axes>& to_strides, const std::array<size_t, axes>& extents,   \
            STRICT_CHOSEN) {                                                                          \
    return strict_upcxx::name<axes>(from, from_strides.data(), to, to_strides.data(), extents.data(), \
                                    chosen);                                                          \
  }

STRICT_WITH_ARRAYS(held_rput_strided)
STRICT_WITH_ARRAYS(held_rget_strided)

// Each piece is a pointer and a count. The global ones are all on one rank.
template <class Piece>
strict::Place place_of_pieces(Piece piece, Piece end) {
  strict::Place place = {strict::me, strict::kAddresses, {}};
  for (; piece != end; ++piece) {
    const strict::Place one = place_of(std::get<0>(*piece), std::get<1>(*piece));
    if (std::get<1>(*piece) != 0) place.rank = one.rank;
    for (const strict::Run& run : one.runs) place.runs.add(run.start, run.bytes);
  }
  return place;
}

template <class Piece>
strict::Runs runs_of_pieces(Piece piece, Piece end) {
  strict::Runs runs;
  for (; piece != end; ++piece)
    runs.add(reinterpret_cast<intptr_t>(std::get<0>(*piece)),
             std::get<1>(*piece) * sizeof *std::get<0>(*piece));
  return runs;
}

template <class From, class To, class Chosen = OneFuture>
auto held_rput_irregular(From from, From from_end, To to, To to_end, STRICT_CHOSEN) {
  const strict::Entry entry("upcxx::rput_irregular");
  return put(strict::Source(runs_of_pieces(from, from_end)), place_of_pieces(to, to_end), chosen);
}

template <class From, class To, class Chosen = OneFuture>
auto held_rget_irregular(From from, From from_end, To to, To to_end, STRICT_CHOSEN) {
  const strict::Entry entry("upcxx::rget_irregular");
  return get<void>(place_of_pieces(from, from_end), runs_of_pieces(to, to_end), chosen);
}

// The real library never sees one.
template <class T>
class atomic_domain {
  using Op = ::upcxx::atomic_op;
  using Word = ::upcxx::global_ptr<const T>;

  static bool allows(Op op, std::memory_order order) {
    const bool reads = op != Op::store, writes = op != Op::load;
    return order == std::memory_order_relaxed || (order == std::memory_order_acquire && reads) ||
           (order == std::memory_order_release && writes) ||
           (order == std::memory_order_acq_rel && reads && writes);
  }

  template <class Value, class Change, class Chosen>
  auto operate(const char* name, Op op, std::memory_order order, Word word, T operand, Change change, T* into,
               const Chosen& chosen) const {
    const strict::Entry entry(name);
    if (std::find(operations_.begin(), operations_.end(), op) == operations_.end())
      strict::report(strict::Kind::misuse, strict::capital_rank(strict::me) + "'s " +
                                               strict::name_access(strict::current_call()) +
                                               " is not among its domain's operations.");
    if (!allows(op, order))
      strict::report(
          strict::Kind::misuse,
          strict::capital_rank(strict::me) + "'s " + strict::name_access(strict::current_call()) +
              " has a memory order that UPC++ does not allow. Use relaxed, acquire on all but a store, "
              "release on all but a load, or acq_rel on an update.");
    strict::Transfer transfer;
    transfer.target = place_of(word, 1);
    transfer.scope = scope_;
    transfer.source = copy_of(operand);
    transfer.destination = strict::Destination({into, into != nullptr ? sizeof(T) : 0});
    transfer.atomic = true;
    transfer.fetches = !std::is_void_v<Value>;
    transfer.type = scope_;
    transfer.writes = op != Op::load;
    transfer.update = folding<T>(change);
    return unpack_and_run<Value>(std::move(transfer), chosen);
  }

 public:
  atomic_domain() = default;
  atomic_domain(std::vector<Op> operations, const ::upcxx::team& group = world())
      : operations_(std::move(operations)), group_(&group), scope_(next_topic(group)) {}
  atomic_domain(atomic_domain&& other) noexcept { *this = std::move(other); }
  atomic_domain& operator=(atomic_domain&& other) noexcept {
    operations_ = std::move(other.operations_);
    group_ = std::exchange(other.group_, nullptr);
    scope_ = other.scope_;
    return *this;
  }

  bool is_active() const { return group_ != nullptr; }

  void destroy(::upcxx::entry_barrier barrier = ::upcxx::entry_barrier::user) {
    const strict::Entry entry("upcxx::atomic_domain::destroy");
    if (!is_active()) return;
    strict::upcxx_layer::require_complete([&](const strict::Transfer& each) { return each.scope == scope_; });
    if (barrier != ::upcxx::entry_barrier::none)
      strict::meet(members_of(*group_), next_topic(*group_), {}, run_callbacks);
    group_ = nullptr;
  }

// The trailing arguments are the parameters before the memory order.
#define STRICT_ATOMIC(name, Value, operand, result, into, ...)                                          \
  template <class Chosen = OneFuture>                                                                   \
  auto name(__VA_ARGS__, std::memory_order order, STRICT_CHOSEN) const {                                \
    const auto change = [=]([[maybe_unused]] T old, [[maybe_unused]] T given) -> T { return result; };  \
    return operate<Value>("upcxx::atomic_domain::" #name, Op::name, order, word, operand, change, into, \
                          chosen);                                                                      \
  }
#define STRICT_FETCHING(name, operand, result, ...)             \
  STRICT_ATOMIC(name, T, operand, result, nullptr, __VA_ARGS__) \
  STRICT_ATOMIC(name, void, operand, result, into, __VA_ARGS__, T* into)
#define STRICT_UPDATES(name, operand, result, ...)                 \
  STRICT_ATOMIC(name, void, operand, result, nullptr, __VA_ARGS__) \
  STRICT_FETCHING(fetch_##name, operand, result, __VA_ARGS__)

  STRICT_FETCHING(load, T(), old, Word word)
  STRICT_ATOMIC(store, void, value, given, nullptr, Word word, T value)
  STRICT_FETCHING(compare_exchange, value, old == expected ? given : old, Word word, T expected, T value)
  STRICT_UPDATES(add, value, old + given, Word word, T value)
  STRICT_UPDATES(sub, value, old - given, Word word, T value)
  STRICT_UPDATES(mul, value, given* old, Word word, T value)
  STRICT_UPDATES(min, value, std::min(old, given), Word word, T value)
  STRICT_UPDATES(max, value, std::max(old, given), Word word, T value)
  STRICT_UPDATES(bit_and, value, std::bit_and<>()(old, given), Word word, T value)
  STRICT_UPDATES(bit_or, value, old | given, Word word, T value)
  STRICT_UPDATES(bit_xor, value, old ^ given, Word word, T value)
  STRICT_UPDATES(inc, T(1), old + given, Word word)
  STRICT_UPDATES(dec, T(1), old - given, Word word)

 private:
  std::vector<Op> operations_;
  const ::upcxx::team* group_ = nullptr;
  uint64_t scope_ = 0;
};

}  // namespace strict_upcxx
