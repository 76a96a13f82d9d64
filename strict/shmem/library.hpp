// Start-up, symmetric memory, contexts and teams: the calls that the real library carries out.
#pragma once

#include <dlfcn.h>
#include <shmem.h>

#include <map>

#include "strict/accesses.hpp"
#include "strict/mailbox.hpp"
#include "strict/races.hpp"
#include "strict/reach.hpp"
#include "strict/transfers.hpp"

// Headers differ in the qualifiers of their prototypes, so each call is defined under its linker name alone.
#define STRICT_DEFINE(Result, name, ...)            \
  Result strict_##name(__VA_ARGS__) __asm__(#name); \
  Result strict_##name(__VA_ARGS__)
#define STRICT_NAME (__func__ + sizeof "strict_" - 1)
#define STRICT_REAL(name) reinterpret_cast<decltype(&::name)>(dlsym(RTLD_NEXT, #name))

#if SHMEM_MAJOR_VERSION * 100 + SHMEM_MINOR_VERSION >= 105
#define STRICT_HAS_TEAMS
#endif

extern char __data_start, _end;  // of the static data, by the linker

namespace strict::shmem {

using Handle = void*;  // a context; Open MPI's own type for one has no linkage

struct Allocation {
  RegionId id;
  size_t bytes;
};

struct Context {
  Ranks members;       // by their numbers in its team; empty for all
  uint64_t fence = 0;  // the transfers up to this number come before any later one
};

inline std::map<const char*, Allocation> heap;
inline std::map<Handle, Context> contexts;

inline uint64_t scope_of(Handle context) { return reinterpret_cast<uint64_t>(context); }

// Where a symmetric address is on another PE.
inline Place place_of(const void* address, int rank, size_t bytes) {
  const auto* start = static_cast<const char*>(address);
  if (auto after = heap.upper_bound(start); after != heap.begin()) {
    const auto& [base, allocation] = *--after;
    if (start <= base + allocation.bytes) return {rank, allocation.id, {start - base, bytes}};
  }
  Dl_info given = {};
  Dl_info program = {};
  dladdr(&shared_state, &program);
  if (bytes > 0 && (dladdr(address, &given) == 0 || given.dli_fbase != program.dli_fbase))
    report_and_end(Kind::misuse, capital_rank(me) + " gave " + name_access(current_call()) +
                                     " an address that is not symmetric.");
  return {rank, kProgram, {start - reinterpret_cast<const char*>(&shared_state), bytes}};
}

inline void quiet(Handle context = SHMEM_CTX_DEFAULT) {
  complete([=](const Transfer& each) { return each.scope == scope_of(context); });
  sync_all_regions();
}

inline uint64_t topic_among(const Ranks& members) {
  return topic_of(Bytes(members.begin(), members.end()) + current_call().name.data());
}

// Makes this PE's stores visible, and completes nothing.
inline std::vector<Bytes> sync(const Ranks& members, const Bytes& mine = {}) {
  sync_all_regions();
  std::vector<Bytes> all = meet(members, topic_among(members), mine);
  point();
  return all;
}

inline void in_library(const Ranks& members, const std::function<void()>& call) {
  sync_all_regions();
  together(members, topic_among(members), call);
}

// The library's barrier at the end of an allocation is part of `together`.
inline void* allocate(const char* name, size_t bytes, const std::function<void*()>& real,
                      int fill = kUninitialized) {
  static RegionId last = kProgram;
  if (!is_scheduling()) return real();
  const Entry entry(name);
  if (bytes == 0) return nullptr;
  quiet();
  char* memory = nullptr;
  in_library(all_ranks(), [&] {
    memory = static_cast<char*>(real());
    ++last;
    if (memory == nullptr) return;
    std::memset(memory, fill, bytes);
    heap[memory] = {last, bytes};
    open_region(last, memory, bytes, Visibility::at_once);
  });
  return memory;
}

inline void forget(const void* memory) {
  if (const auto found = heap.extract(static_cast<const char*>(memory))) close_region(found.mapped().id);
}

inline void started() {
  if (shared_state != nullptr) return;
  const auto from_rank_0 = [](long value) {
    static long word = 0;
    word = value;
    STRICT_REAL(shmem_barrier_all)();
    value = STRICT_REAL(shmem_long_g)(&word, 0);
    STRICT_REAL(shmem_barrier_all)();
    return value;
  };
  // Most libraries poll in a test that fails. Open MPI's needs its own function.
  const auto drive = [test = STRICT_REAL(shmem_long_test),
                      open_mpi = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "opal_progress"))] {
    static long zero = 0;
    test(&zero, SHMEM_CMP_NE, 0);
    if (open_mpi != nullptr) open_mpi();
  };
  const intptr_t offset = &__data_start - reinterpret_cast<const char*>(&shared_state);
  open_reach(&__data_start, {shmem_my_pe(), kProgram, {offset, static_cast<size_t>(&_end - &__data_start)}});
  finalize_at_exit = shmem_finalize;
  open_shared_state(shmem_my_pe(), shmem_n_pes(), {from_rank_0, drive});
}

STRICT_DEFINE(void, shmem_init) {
  STRICT_REAL(shmem_init)();
  started();
}

STRICT_DEFINE(int, shmem_init_thread, int wanted, int* provided) {
  const int status = STRICT_REAL(shmem_init_thread)(wanted, provided);
  return started(), status;
}

STRICT_DEFINE(void, shmem_finalize) {
  if (is_scheduling()) {
    const Entry entry(STRICT_NAME);
    complete([](const Transfer&) { return true; });
    close_shared_state();
  }
  STRICT_REAL(shmem_finalize)();
}

STRICT_DEFINE(void*, shmem_malloc, size_t bytes) {
  return allocate(STRICT_NAME, bytes, [=] { return STRICT_REAL(shmem_malloc)(bytes); });
}

STRICT_DEFINE(void*, shmem_malloc_with_hints, size_t bytes, long /*hints*/) {
  return allocate(STRICT_NAME, bytes, [=] { return STRICT_REAL(shmem_malloc)(bytes); });
}

STRICT_DEFINE(void*, shmem_calloc, size_t count, size_t size) {
  return allocate(
      STRICT_NAME, count * size, [=] { return STRICT_REAL(shmem_calloc)(count, size); }, 0);
}

STRICT_DEFINE(void*, shmem_align, size_t alignment, size_t bytes) {
  return allocate(STRICT_NAME, bytes, [=] { return STRICT_REAL(shmem_align)(alignment, bytes); });
}

STRICT_DEFINE(void, shmem_free, void* memory) {
  if (!is_scheduling()) return STRICT_REAL(shmem_free)(memory);
  if (memory == nullptr) return;
  const Entry entry(STRICT_NAME);
  quiet();
  in_library(all_ranks(), [=] {
    forget(memory);
    STRICT_REAL(shmem_free)(memory);
  });
}

// Loads and stores through the pointer bypass the layer, so the memory behind it keeps one copy.
STRICT_DEFINE(void*, shmem_ptr, const void* address, int rank) {
  if (rank == me) return const_cast<void*>(address);
  void* pointer = apart ? nullptr : STRICT_REAL(shmem_ptr)(address, rank);
  if (pointer == nullptr || !is_scheduling()) return pointer;
  const Inside layer(false);
  gave_pointer = true;
  mirror_reach(address, pointer, rank);
  run_on_rank(rank, [id = place_of(address, rank, 1).region] { merge_copies(id); });
  return pointer;
}

// The real library never sees a context.
inline int make_context(Ranks members, Handle* made) {
  static uintptr_t last = 0;
  *made = reinterpret_cast<Handle>(++last << 8);
  contexts[*made].members = std::move(members);
  return 0;
}

STRICT_DEFINE(int, shmem_ctx_create, long /*options*/, Handle* made) { return make_context({}, made); }

STRICT_DEFINE(void, shmem_ctx_destroy, Handle context) {
  if (!is_scheduling()) return STRICT_REAL(shmem_ctx_destroy)(static_cast<shmem_ctx_t>(context));
  const Entry entry(STRICT_NAME);
  quiet(context);
  contexts.erase(context);
}

#ifdef STRICT_HAS_TEAMS
inline Ranks members_of(shmem_team_t team) {
  Ranks members(std::max(shmem_team_n_pes(team), 0));
  for (size_t i = 0; i < members.size(); ++i) members[i] = shmem_team_translate_pe(team, i, SHMEM_TEAM_WORLD);
  return members;
}

STRICT_DEFINE(int, shmem_team_create_ctx, shmem_team_t team, long /*options*/, Handle* made) {
  if (team != SHMEM_TEAM_INVALID) return make_context(members_of(team), made);
  return *made = SHMEM_CTX_INVALID, 1;
}

#define STRICT_ON_TEAM(name, arguments, ...)                                  \
  STRICT_DEFINE(int, name, shmem_team_t team, __VA_ARGS__) {                  \
    const Entry entry(#name);                                                 \
    int status = 0;                                                           \
    const auto real = [&] { status = STRICT_REAL(name) arguments; };          \
    team == SHMEM_TEAM_INVALID ? real() : in_library(members_of(team), real); \
    return status;                                                            \
  }

STRICT_ON_TEAM(shmem_team_split_strided, (team, first, stride, size, config, mask, made), int first,
               int stride, int size, const shmem_team_config_t* config, long mask, shmem_team_t* made)
STRICT_ON_TEAM(shmem_team_split_2d, (team, width, x_config, x_mask, x, y_config, y_mask, y), int width,
               const shmem_team_config_t* x_config, long x_mask, shmem_team_t* x,
               const shmem_team_config_t* y_config, long y_mask, shmem_team_t* y)

STRICT_DEFINE(void, shmem_team_destroy, shmem_team_t team) {
  if (team == SHMEM_TEAM_INVALID) return;
  const Entry entry(STRICT_NAME);
  in_library(members_of(team), [=] { STRICT_REAL(shmem_team_destroy)(team); });
}
#endif

}  // namespace strict::shmem
