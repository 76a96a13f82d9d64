// Puts, gets and atomics, in every type and size, with and without a context; fence and quiet.
#pragma once

#include <functional>

#include "strict/shmem/library.hpp"
#include "strict/shmem/types.hpp"

#ifndef SHMEM_SIGNAL_ADD
#define STRICT_SIGNAL_ADD 1
#else
#define STRICT_SIGNAL_ADD SHMEM_SIGNAL_ADD
#endif

namespace strict::shmem {

struct Aim {
  const char* name;
  Handle context;
  int pe;
};

// `count` elements of `size` bytes, `stride` elements apart.
struct Elements {
  const void* start;
  size_t count, size;
  ptrdiff_t stride = 1;

  Runs from(intptr_t first) const {
    if (stride == 1) return {first, count * size};
    Runs runs;
    for (size_t i = 0; i < count; ++i) runs.add(first + static_cast<intptr_t>(i * size) * stride, size);
    return runs;
  }
  Runs here() const { return from(reinterpret_cast<intptr_t>(start)); }
};

inline int rank_of(const Aim& aim) {
  const Ranks& members = contexts[aim.context].members;
  const bool in_team = aim.pe >= 0 && static_cast<size_t>(aim.pe) < members.size();
  return members.empty() ? aim.pe : in_team ? members[aim.pe] : -1;
}

// A fence orders updates and fetching atomics to one PE, and no get. A signal also follows its `payload`.
inline Held launch(Transfer transfer, const Aim& aim, const Elements& there, uint64_t payload = 0) {
  const Context& context = contexts[aim.context];
  const int rank = rank_of(aim);
  transfer.target = place_of(there.start, rank, there.count > 0 ? 1 : 0);
  if (there.count > 0) transfer.target.runs = there.from(transfer.target.runs.front().start);
  transfer.scope = scope_of(aim.context);
  if (transfer.writes || transfer.atomic)
    transfer.follows = [=, fence = context.fence, scope = transfer.scope](const Transfer& earlier) {
      const bool fenced = earlier.number <= fence && earlier.scope == scope && earlier.target.rank == rank;
      return (fenced && earlier.writes) || earlier.number == payload;
    };
  return start(std::move(transfer));
}

inline Held send(const Aim& aim, const Elements& to, const Elements& from, bool blocks) {
  Transfer transfer;
  transfer.source = blocks ? Source(load(from.here())) : Source(from.here());
  transfer.writes = true;
  return launch(std::move(transfer), aim, to);
}

inline void put(const Aim& aim, const Elements& to, const Elements& from, bool blocks) {
  const Entry entry(aim.name);
  send(aim, to, from, blocks);
}

inline void get(const Aim& aim, const Elements& into, const Elements& from, bool blocks) {
  const Entry entry(aim.name);
  if (into.start == from.start && into.stride == from.stride && rank_of(aim) == me) return;
  Transfer transfer;
  transfer.destination = Destination(into.here());
  const Held started = launch(std::move(transfer), aim, from);
  if (!blocks) return;
  complete(started);
  // What a call has delivered needs no fence to be seen, as a store would.
  for (const Run& run : into.here())
    if (const auto place = place_at(run.start, run.bytes); place && place->rank == me)
      write(*place, Runs(run.start, run.bytes).gather(), current_call());
}

template <class T, class Op>
Update update_by(Op op) {
  return [op](const Bytes& old, const Bytes& operand) {
    return bytes_of<T>(op(value_of<T>(old), value_of<T>(operand)));
  };
}

template <class T>
Transfer atomic_transfer(T operand, Update update) {
  Transfer transfer;
  transfer.type = 2 * sizeof(T) + std::is_floating_point_v<T>;
  transfer.source = Source(bytes_of(operand));
  transfer.atomic = true;
  transfer.writes = static_cast<bool>(update);
  transfer.update = std::move(update);
  return transfer;
}

// With no `into` it fetches nothing, and with no `update` it only fetches.
template <class T>
void atomic(const Aim& aim, const T* word, T operand, Update update, void* into, bool blocks) {
  const Entry entry(aim.name);
  Transfer transfer = atomic_transfer(operand, std::move(update));
  if (into != nullptr) transfer.destination = Destination({into, sizeof(T)});
  const Held started = launch(std::move(transfer), aim, {word, 1, sizeof(T)});
  if (blocks) complete(started);
}

template <class T>
T fetching(const Aim& aim, const T* word, T operand, Update update) {
  T old;
  atomic(aim, word, operand, std::move(update), &old, true);
  return old;
}

inline Update replace() {
  return [](const Bytes&, const Bytes& operand) { return operand; };
}

inline Update replace_if(Bytes expected) {
  return [=](const Bytes& old, const Bytes& operand) { return old == expected ? operand : old; };
}

inline void put_signal(const Aim& aim, const Elements& to, const Elements& from, uint64_t* word,
                       uint64_t signal, int op, bool blocks) {
  const Entry entry(aim.name);
  const Held payload = send(aim, to, from, blocks);
  const Update update = op == STRICT_SIGNAL_ADD ? update_by<uint64_t>(std::plus<>()) : replace();
  launch(atomic_transfer(signal, update), aim, {word, 1, sizeof signal}, payload->number);
}

inline void fence(const char* name, Handle context) {
  const Entry entry(name);
  contexts[context].fence = transfers_started();
  sync_all_regions();
}

inline void enter_quiet(const char* name, Handle context) {
  const Entry entry(name);
  quiet(context);
}

// Libraries call some of these themselves.
STRICT_DEFINE(void, shmem_fence) {
  is_scheduling() ? fence(STRICT_NAME, SHMEM_CTX_DEFAULT) : STRICT_REAL(shmem_fence)();
}
STRICT_DEFINE(void, shmem_quiet) {
  is_scheduling() ? enter_quiet(STRICT_NAME, SHMEM_CTX_DEFAULT) : STRICT_REAL(shmem_quiet)();
}
STRICT_DEFINE(void, shmem_ctx_fence, Handle context) {
  is_scheduling() ? fence(STRICT_NAME, context)
                  : STRICT_REAL(shmem_ctx_fence)(static_cast<shmem_ctx_t>(context));
}
STRICT_DEFINE(void, shmem_ctx_quiet, Handle context) {
  is_scheduling() ? enter_quiet(STRICT_NAME, context)
                  : STRICT_REAL(shmem_ctx_quiet)(static_cast<shmem_ctx_t>(context));
}

// Defines shmem_NAME and shmem_ctx_NAME. The body sees `aim`.
#define STRICT_BOTH(Result, name, body, ...)                                     \
  STRICT_DEFINE(Result, shmem_##name, __VA_ARGS__, int pe) {                     \
    const Aim aim = {STRICT_NAME, SHMEM_CTX_DEFAULT, pe};                        \
    return body;                                                                 \
  }                                                                              \
  STRICT_DEFINE(Result, shmem_ctx_##name, Handle context, __VA_ARGS__, int pe) { \
    const Aim aim = {STRICT_NAME, context, pe};                                  \
    return body;                                                                 \
  }

#define STRICT_CONTIGUOUS(PUT, GET, size, blocks, suffix)                                          \
  STRICT_BOTH(void, PUT##suffix, put(aim, {to, n, size}, {from, n, size}, blocks), void* to,       \
              const void* from, size_t n)                                                          \
  STRICT_BOTH(void, GET##suffix, get(aim, {to, n, size}, {from, n, size}, blocks), void* to,       \
              const void* from, size_t n)                                                          \
  STRICT_BOTH(void, PUT##_signal##suffix,                                                          \
              put_signal(aim, {to, n, size}, {from, n, size}, word, signal, op, blocks), void* to, \
              const void* from, size_t n, uint64_t* word, uint64_t signal, int op)
#define STRICT_STRIDED(name, move, size)                                                                     \
  STRICT_BOTH(void, name, move(aim, {to, n, size, to_stride}, {from, n, size, from_stride}, true), void* to, \
              const void* from, ptrdiff_t to_stride, ptrdiff_t from_stride, size_t n)
#define STRICT_BULK(PUT, GET, size) \
  STRICT_CONTIGUOUS(PUT, GET, size, true, ) STRICT_CONTIGUOUS(PUT, GET, size, false, _nbi)
#define STRICT_SIZED(bits)                    \
  STRICT_BULK(put##bits, get##bits, bits / 8) \
  STRICT_STRIDED(iput##bits, put, bits / 8) STRICT_STRIDED(iget##bits, get, bits / 8)

template <class T>
T get_one(const Aim& aim, const T* from) {
  T value;
  get(aim, {&value, 1, sizeof(T)}, {from, 1, sizeof(T)}, true);
  return value;
}

#define STRICT_TYPED(NAME, T)                                                                             \
  STRICT_BULK(NAME##_put, NAME##_get, sizeof(T))                                                          \
  STRICT_STRIDED(NAME##_iput, put, sizeof(T))                                                             \
  STRICT_STRIDED(NAME##_iget, get, sizeof(T))                                                             \
  STRICT_BOTH(void, NAME##_p, put(aim, {to, 1, sizeof(T)}, {&value, 1, sizeof(T)}, true), T* to, T value) \
  STRICT_BOTH(T, NAME##_g, get_one(aim, from), const T* from)

STRICT_BULK(putmem, getmem, 1)
STRICT_SIZED(8)
STRICT_SIZED(16)
STRICT_SIZED(32)
STRICT_SIZED(64)
STRICT_SIZED(128)
STRICT_ALL_TYPES(STRICT_TYPED)

// The trailing arguments are the parameters, of which one is `word`.
#define STRICT_FETCHING(name, T, operand, update, ...)                       \
  STRICT_BOTH(T, name, fetching<T>(aim, word, operand, update), __VA_ARGS__) \
  STRICT_BOTH(void, name##_nbi, atomic<T>(aim, word, operand, update, into, false), T* into, __VA_ARGS__)
#define STRICT_POSTED(name, T, operand, update, ...) \
  STRICT_BOTH(void, name, atomic<T>(aim, word, operand, update, nullptr, false), __VA_ARGS__)
#define STRICT_OPERATOR(NAME, T, suffix, Op)                                                   \
  STRICT_FETCHING(NAME##_atomic_fetch##suffix, T, value, update_by<T>(Op()), T* word, T value) \
  STRICT_POSTED(NAME##_atomic##suffix, T, value, update_by<T>(Op()), T* word, T value)

#define STRICT_EXTENDED_ATOMICS(NAME, T)                                     \
  STRICT_FETCHING(NAME##_atomic_fetch, T, 0, {}, const T* word)              \
  STRICT_FETCHING(NAME##_atomic_swap, T, value, replace(), T* word, T value) \
  STRICT_POSTED(NAME##_atomic_set, T, value, replace(), T* word, T value)
#define STRICT_ATOMICS(NAME, T)                                                                              \
  STRICT_EXTENDED_ATOMICS(NAME, T)                                                                           \
  STRICT_OPERATOR(NAME, T, _add, std::plus<>)                                                                \
  STRICT_FETCHING(NAME##_atomic_compare_swap, T, value, replace_if(bytes_of(expected)), T* word, T expected, \
                  T value)                                                                                   \
  STRICT_FETCHING(NAME##_atomic_fetch_inc, T, 1, update_by<T>(std::plus<>()), T* word)                       \
  STRICT_POSTED(NAME##_atomic_inc, T, 1, update_by<T>(std::plus<>()), T* word)
#define STRICT_BITWISE_ATOMICS(NAME, T)          \
  STRICT_OPERATOR(NAME, T, _and, std::bit_and<>) \
  STRICT_OPERATOR(NAME, T, _or, std::bit_or<>)   \
  STRICT_OPERATOR(NAME, T, _xor, std::bit_xor<>)
// The names before OpenSHMEM 1.4.
#define STRICT_OLD_ATOMICS(NAME, T)                                                                         \
  STRICT_BOTH(T, NAME##_fetch, fetching<T>(aim, word, 0, {}), const T* word)                                \
  STRICT_BOTH(T, NAME##_swap, fetching<T>(aim, word, value, replace()), T* word, T value)                   \
  STRICT_BOTH(T, NAME##_cswap, fetching<T>(aim, word, value, replace_if(bytes_of(expected))), T* word,      \
              T expected, T value)                                                                          \
  STRICT_BOTH(T, NAME##_fadd, fetching<T>(aim, word, value, update_by<T>(std::plus<>())), T* word, T value) \
  STRICT_BOTH(T, NAME##_finc, fetching<T>(aim, word, 1, update_by<T>(std::plus<>())), T* word)              \
  STRICT_POSTED(NAME##_set, T, value, replace(), T* word, T value)                                          \
  STRICT_POSTED(NAME##_add, T, value, update_by<T>(std::plus<>()), T* word, T value)                        \
  STRICT_POSTED(NAME##_inc, T, 1, update_by<T>(std::plus<>()), T* word)

STRICT_ATOMIC_TYPES(STRICT_ATOMICS)
STRICT_BITWISE_ATOMIC_TYPES(STRICT_BITWISE_ATOMICS)
STRICT_EXTENDED_ATOMICS(float, float)
STRICT_EXTENDED_ATOMICS(double, double)
STRICT_OLD_ATOMICS(int, int)
STRICT_OLD_ATOMICS(long, long)
STRICT_OLD_ATOMICS(longlong, long long)

}  // namespace strict::shmem
