// OpenSHMEM for the lessons: start-up, memory, and put-with-signal where the library lacks it.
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
  if (kOnLayer) return;
  static const auto poll_open_mpi = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "opal_progress"));
  static long zero = 0;
  shmem_long_test(&zero, SHMEM_CMP_NE, 0);
  if (poll_open_mpi != nullptr) poll_open_mpi();
}

#ifndef SHMEM_SIGNAL_SET
#define SHMEM_SIGNAL_SET 0
#define SHMEM_SIGNAL_ADD 1
#ifdef LESSON_STRICT
extern "C" void shmem_putmem_signal(void*, const void*, std::size_t, std::uint64_t*, std::uint64_t, int, int);
#else
#define LESSON_LACKS_PUT_SIGNAL
#endif
#endif

// A header may declare put-with-signal where the library has a stub, so it is used only on request.
inline void put_signal(void* to, const void* from, std::size_t bytes, std::uint64_t* flag,
                       std::uint64_t signal, int operation, int target) {
#ifndef LESSON_LACKS_PUT_SIGNAL
  static const char* const setting = std::getenv("PGASBENCH_PUT_SIGNAL");
  static const bool works = setting != nullptr && std::string(setting) == "1";
  if (works || kOnLayer) return shmem_putmem_signal(to, from, bytes, flag, signal, operation, target);
#endif
  static bool announced = false;
  if (me == 0 && !std::exchange(announced, true)) {
    tell("shim", "put-with-signal is not known to work in this library, so put, fence and flag are timed");
  }
  shmem_putmem(to, from, bytes, target);
  shmem_fence();
  auto* word = reinterpret_cast<unsigned long*>(flag);
  if (operation == SHMEM_SIGNAL_SET) return shmem_ulong_atomic_set(word, signal, target);
  shmem_ulong_atomic_add(word, signal, target);
}

}  // namespace lesson

#define shmem_putmem_signal(...) lesson::put_signal(__VA_ARGS__)
