// Barriers, broadcasts, collects, all-to-alls and reductions, on active sets and on teams.
#pragma once

#include <algorithm>
#include <complex>

#include "strict/shmem/transfers.hpp"

namespace strict::shmem {

struct Set {
  const char* name;
  Ranks members;

  size_t mine() const { return std::find(members.begin(), members.end(), me) - members.begin(); }

  void synchronize() const {
    const Entry entry(name);
    sync(members);
  }
};

inline Set active_set(const char* name, int first, int log_stride, int size, const long* work) {
  const Entry entry(name);
  place_of(work, me, sizeof *work);
  Set set = {name, {}};
  for (int i = 0; i < size; ++i) set.members.push_back(first + (i << log_stride));
  return set;
}

inline void barrier(const Set& set) {
  const Entry entry(set.name);
  quiet();
  sync(set.members);
}

// A result is as visible to other PEs as if it had been put there.
inline int store(const Elements& to, const Bytes& data) {
  access(to.here(), Use::store);
  ++shared_state->per_rank[me].deliveries;
  to.here().scatter(data);
  sync_all_regions();
  return 0;
}

inline int broadcast(const Set& set, void* to, const void* from, size_t bytes, int root, bool to_root_too) {
  const Entry entry(set.name);
  const bool is_root = set.mine() == static_cast<size_t>(root);
  const Bytes data = sync(set.members, is_root ? load({from, bytes}) : Bytes()).at(root);
  return is_root && !to_root_too ? 0 : store({to, bytes, 1}, data);
}

inline int collect(const Set& set, void* to, const void* from, size_t bytes) {
  const Entry entry(set.name);
  Bytes all;
  for (const Bytes& part : sync(set.members, load({from, bytes}))) all += part;
  return store({to, all.size(), 1}, all);
}

// Each member puts its blocks as it enters, whether or not their targets have entered too.
inline int all_to_all(const Set& set, const Elements& to, const Elements& from) {
  const Entry entry(set.name);
  const auto block = [](Elements first, size_t index) {
    first.start = static_cast<const char*>(first.start) + index * first.count * first.size * first.stride;
    return first;
  };
  for (size_t member = 0; member < set.members.size(); ++member) {
    const Aim aim = {set.name, SHMEM_CTX_DEFAULT, set.members[member]};
    complete(send(aim, block(to, set.mine()), block(from, member), true));
  }
  sync(set.members);
  return 0;
}

inline int reduce(const Set& set, void* to, const void* from, size_t count, size_t size,
                  const Update& combine) {
  const Entry entry(set.name);
  const std::vector<Bytes> all = sync(set.members, load({from, count * size}));
  Bytes result = all.front();
  for (size_t member = 1; member < all.size(); ++member)
    for (size_t at = 0; at < result.size(); at += size)
      result.replace(at, size, combine(result.substr(at, size), all[member].substr(at, size)));
  return store({to, count, size}, result);
}

struct Least {
  template <class T>
  T operator()(T left, T right) const {
    return std::min(left, right);
  }
};

struct Most {
  template <class T>
  T operator()(T left, T right) const {
    return std::max(left, right);
  }
};

#define STRICT_SET_PARAMETERS int first, int log_stride, int size
#define STRICT_SET active_set(STRICT_NAME, first, log_stride, size, work)

STRICT_DEFINE(void, shmem_barrier_all) {
  is_scheduling() ? barrier({STRICT_NAME, all_ranks()}) : STRICT_REAL(shmem_barrier_all)();
}
STRICT_DEFINE(void, shmem_sync_all) { Set{STRICT_NAME, all_ranks()}.synchronize(); }
STRICT_DEFINE(void, shmem_barrier, STRICT_SET_PARAMETERS, long* work) { barrier(STRICT_SET); }
STRICT_DEFINE(void, shmem_sync, STRICT_SET_PARAMETERS, long* work) { STRICT_SET.synchronize(); }

#define STRICT_ON_SET(name, body, ...)                                                                    \
  STRICT_DEFINE(void, name, void* to, const void* from, __VA_ARGS__, STRICT_SET_PARAMETERS, long* work) { \
    body;                                                                                                 \
  }
#define STRICT_SET_COLLECTIVES(bits)                                                                        \
  STRICT_ON_SET(shmem_broadcast##bits, broadcast(STRICT_SET, to, from, n* bits / 8, root, false), size_t n, \
                int root)                                                                                   \
  STRICT_ON_SET(shmem_collect##bits, collect(STRICT_SET, to, from, n* bits / 8), size_t n)                  \
  STRICT_ON_SET(shmem_fcollect##bits, collect(STRICT_SET, to, from, n* bits / 8), size_t n)                 \
  STRICT_ON_SET(shmem_alltoall##bits, all_to_all(STRICT_SET, {to, n, bits / 8}, {from, n, bits / 8}),       \
                size_t n)                                                                                   \
  STRICT_ON_SET(shmem_alltoalls##bits,                                                                      \
                all_to_all(STRICT_SET, {to, n, bits / 8, to_stride}, {from, n, bits / 8, from_stride}),     \
                ptrdiff_t to_stride, ptrdiff_t from_stride, size_t n)

STRICT_SET_COLLECTIVES(32)
STRICT_SET_COLLECTIVES(64)

#ifdef STRICT_HAS_TEAMS
#define STRICT_TEAM (Set{STRICT_NAME, members_of(team)})
#define STRICT_IN_TEAM(name, body, ...) \
  STRICT_DEFINE(int, name, shmem_team_t team, void* to, const void* from, __VA_ARGS__) { return body; }
#define STRICT_TEAM_COLLECTIVES(prefix, suffix, size)                                                        \
  STRICT_IN_TEAM(prefix##broadcast##suffix, broadcast(STRICT_TEAM, to, from, n* size, root, true), size_t n, \
                 int root)                                                                                   \
  STRICT_IN_TEAM(prefix##collect##suffix, collect(STRICT_TEAM, to, from, n* size), size_t n)                 \
  STRICT_IN_TEAM(prefix##fcollect##suffix, collect(STRICT_TEAM, to, from, n* size), size_t n)                \
  STRICT_IN_TEAM(prefix##alltoall##suffix, all_to_all(STRICT_TEAM, {to, n, size}, {from, n, size}),          \
                 size_t n)                                                                                   \
  STRICT_IN_TEAM(prefix##alltoalls##suffix,                                                                  \
                 all_to_all(STRICT_TEAM, {to, n, size, to_stride}, {from, n, size, from_stride}),            \
                 ptrdiff_t to_stride, ptrdiff_t from_stride, size_t n)
#define STRICT_TYPED_COLLECTIVES(NAME, T) STRICT_TEAM_COLLECTIVES(shmem_##NAME##_, , sizeof(T))

STRICT_DEFINE(int, shmem_team_sync, shmem_team_t team) { return STRICT_TEAM.synchronize(), 0; }
STRICT_TEAM_COLLECTIVES(shmem_, mem, 1)
STRICT_ALL_TYPES(STRICT_TYPED_COLLECTIVES)
#else
#define STRICT_IN_TEAM(...)
#endif

#define STRICT_REDUCTION(NAME, T, suffix, Op)                                           \
  STRICT_DEFINE(void, shmem_##NAME##suffix##_to_all, void* to, const void* from, int n, \
                STRICT_SET_PARAMETERS, void*, long* work) {                             \
    reduce(STRICT_SET, to, from, n, sizeof(T), update_by<T>(Op()));                     \
  }                                                                                     \
  STRICT_IN_TEAM(shmem_##NAME##suffix##_reduce,                                         \
                 reduce(STRICT_TEAM, to, from, n, sizeof(T), update_by<T>(Op())), size_t n)
#define STRICT_SUMS(NAME, T) \
  STRICT_REDUCTION(NAME, T, _sum, std::plus<>) STRICT_REDUCTION(NAME, T, _prod, std::multiplies<>)
#define STRICT_ORDERED_REDUCTIONS(NAME, T) \
  STRICT_SUMS(NAME, T) STRICT_REDUCTION(NAME, T, _min, Least) STRICT_REDUCTION(NAME, T, _max, Most)
#define STRICT_BITWISE_REDUCTIONS(NAME, T)        \
  STRICT_REDUCTION(NAME, T, _and, std::bit_and<>) \
  STRICT_REDUCTION(NAME, T, _or, std::bit_or<>) STRICT_REDUCTION(NAME, T, _xor, std::bit_xor<>)

STRICT_ALL_TYPES(STRICT_ORDERED_REDUCTIONS)
STRICT_INTEGER_TYPES(STRICT_BITWISE_REDUCTIONS)
STRICT_SUMS(complexf, std::complex<float>)
STRICT_SUMS(complexd, std::complex<double>)

}  // namespace strict::shmem
