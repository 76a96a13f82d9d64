// OpenSHMEM for the lessons: start-up, memory, and the wrappers through which a schedule sees the calls.
#pragma once

#include <dlfcn.h>
#include <shmem.h>

#include <cstdint>

#include "support/lesson.hpp"

namespace lesson {

// Zeroed words on every rank.
template <class Word = long>
Word* symmetric(long count) {
  auto* words = static_cast<Word*>(shmem_malloc(count * sizeof(Word)));
  if (words == nullptr) refuse("The symmetric heap is full. Raise SHMEM_SYMMETRIC_SIZE.");
  std::fill_n(words, count, 0);
  shmem_barrier_all();
  return words;
}

inline void runtime::start(int&, char**&) {
  shmem_init();
  me = shmem_my_pe();
  ranks = shmem_n_pes();
}

inline void runtime::stop() { shmem_finalize(); }

inline long runtime::from_rank_0(long value) {
  long* word = symmetric(1);
  *word = value;
  shmem_barrier_all();
  return shmem_long_g(word, 0);
}

inline void runtime::barrier() { shmem_barrier_all(); }

// Most libraries poll in a test that fails. Open MPI's needs its own function.
inline void runtime::serve() {
  static const auto poll_open_mpi = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "opal_progress"));
  static long zero = 0;
  shmem_long_test(&zero, SHMEM_CMP_NE, 0);
  if (poll_open_mpi != nullptr) poll_open_mpi();
}

// Flags go first, so that they overtake the held puts.
inline void runtime::deliver() {
  if (!directed) return;
  shmem_quiet();
  shim::release();
}

namespace shim {

inline bool fenced = false;

inline void fence() {
  fenced = fence_only_orders;
  if (!fenced) runtime::deliver();
}

inline void before_update(int target) {
  if (fenced && !held.empty()) runtime::deliver();
  fenced = false;
  before_flag(target);
}

inline void put_nbi(void* to, const void* from, std::size_t bytes, int target) {
  if (!holds_puts) return shmem_putmem_nbi(to, from, bytes, target);
  const auto send = [=](const char* data) {
    shmem_putmem(to, data, bytes, target);
    shmem_quiet();
  };
  held.push_back({target, static_cast<const char*>(from), bytes, send});
}

inline void put(void* to, const void* from, std::size_t bytes, int target) {
  before_update(target);
  if (!holds_puts) return shmem_putmem(to, from, bytes, target);
  put_nbi(to, from, bytes, target);
  held.back().complete_locally();
}

inline void put_word(long* to, long word, int target) {
  if (!directed) return shmem_long_p(to, word, target);
  put(to, &word, sizeof word, target);
}

inline void poll_library() {
  if (!directed) return;
  runtime::serve();
  poll();
}

template <class Condition>
void wait(Condition holds) {
  runtime::deliver();
  if (directed) await(holds);
}

inline void set_lock(long* lock) {
  if (!directed) return shmem_set_lock(lock);
  const Blocked blocked;
  shmem_set_lock(lock);
}

#ifndef SHMEM_SIGNAL_SET
#define SHMEM_SIGNAL_SET 0
#define LESSON_LACKS_PUT_SIGNAL
#endif

// A header may declare put-with-signal where the library has a stub, so it is used only on request.
inline void put_signal(void* to, const void* from, std::size_t bytes, std::uint64_t* flag,
                       std::uint64_t signal, int operation, int target) {
#ifndef LESSON_LACKS_PUT_SIGNAL
  static const char* const setting = std::getenv("PGASBENCH_PUT_SIGNAL");
  static const bool works = setting != nullptr && std::string(setting) == "1";
  if (works) return shmem_putmem_signal(to, from, bytes, flag, signal, operation, target);
#endif
  static bool announced = false;
  if (me == 0 && !std::exchange(announced, true)) {
    say("shim: put-with-signal is not known to work in this library, so put, fence and flag stand in");
  }
  shmem_putmem(to, from, bytes, target);
  shmem_fence();
  auto* word = reinterpret_cast<unsigned long*>(flag);
  if (operation == SHMEM_SIGNAL_SET) return shmem_ulong_atomic_set(word, signal, target);
  shmem_ulong_atomic_add(word, signal, target);
}

}  // namespace shim
}  // namespace lesson

#define shmem_putmem(...) lesson::shim::put(__VA_ARGS__)
#define shmem_putmem_nbi(...) lesson::shim::put_nbi(__VA_ARGS__)
#define shmem_putmem_signal(...) lesson::shim::put_signal(__VA_ARGS__)
#define shmem_long_p(...) lesson::shim::put_word(__VA_ARGS__)
#define shmem_long_put(to, from, count, target) lesson::shim::put(to, from, (count) * sizeof(long), target)
#define shmem_long_put_nbi(to, from, count, target) \
  lesson::shim::put_nbi(to, from, (count) * sizeof(long), target)
#define shmem_long_g(from, source) (lesson::shim::before_get(source), shmem_long_g(from, source))
#define shmem_long_get(to, from, count, source) \
  (lesson::shim::before_get(source), shmem_long_get(to, from, count, source))
#define shmem_getmem(to, from, bytes, source) \
  (lesson::shim::before_get(source), shmem_getmem(to, from, bytes, source))
#define shmem_long_atomic_set(flag, value, target) \
  (lesson::shim::before_update(target), shmem_long_atomic_set(flag, value, target))
#define shmem_ulong_atomic_set(flag, value, target) \
  (lesson::shim::before_update(target), shmem_ulong_atomic_set(flag, value, target))
#define shmem_long_atomic_add(flag, value, target) \
  (lesson::shim::before_update(target), shmem_long_atomic_add(flag, value, target))
#define shmem_long_atomic_inc(flag, target) \
  (lesson::shim::before_update(target), shmem_long_atomic_inc(flag, target))

#define shmem_fence() (lesson::shim::fence(), shmem_fence())
#define shmem_quiet() (lesson::runtime::deliver(), shmem_quiet())
#define shmem_barrier_all() (lesson::runtime::deliver(), lesson::shim::before_barrier(), shmem_barrier_all())
#define shmem_sync_all() (lesson::shim::before_barrier(), shmem_sync_all())
#define shmem_set_lock(lock) lesson::shim::set_lock(lock)
#define shmem_clear_lock(lock) (lesson::runtime::deliver(), shmem_clear_lock(lock))

#define shmem_test_lock(...) (lesson::shim::poll_library(), shmem_test_lock(__VA_ARGS__))
#define shmem_long_test(...) (lesson::shim::poll_library(), shmem_long_test(__VA_ARGS__))
#define shmem_long_atomic_fetch(...) (lesson::shim::poll_library(), shmem_long_atomic_fetch(__VA_ARGS__))
#define shmem_long_wait_until(...) \
  (lesson::shim::wait([&] { return (shmem_long_test)(__VA_ARGS__); }), shmem_long_wait_until(__VA_ARGS__))
#define shmem_ulong_wait_until(...) \
  (lesson::shim::wait([&] { return shmem_ulong_test(__VA_ARGS__); }), shmem_ulong_wait_until(__VA_ARGS__))
