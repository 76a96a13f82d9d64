// UPC++ for the lessons: start-up and memory.
#pragma once

#ifdef LESSON_STRICT
#include "strict/upcxx/interface.hpp"
#endif

#include <memory>
#include <upcxx/upcxx.hpp>

#include "support/lesson.hpp"

namespace lesson {

// Zeroed words on every rank: element R points to rank R's.
inline std::vector<upcxx::global_ptr<long>> shared(long count) {
  const auto mine = upcxx::new_array<long>(count);
  std::fill_n(mine.local(), count, 0);
  std::vector<upcxx::global_ptr<long>> all;
  for (int rank = 0; rank < ranks; ++rank) all.push_back(upcxx::broadcast(mine, rank).wait());
  return all;
}

inline std::unique_ptr<upcxx::atomic_domain<long>> domain;

// An atomic domain that lasts until the run ends.
inline upcxx::atomic_domain<long>& atomics() {
  using op = upcxx::atomic_op;
  const std::vector<op> operations{op::load, op::store, op::add, op::fetch_add, op::compare_exchange};
  if (!domain) domain = std::make_unique<upcxx::atomic_domain<long>>(operations);
  return *domain;
}

inline void runtime::start(int&, char**&) {
  upcxx::init();
  me = upcxx::rank_me();
  ranks = upcxx::rank_n();
}

inline void runtime::stop() {
  if (domain) domain->destroy();
  upcxx::finalize();
}

inline long runtime::from_rank_0(long value) { return upcxx::broadcast(value, 0).wait(); }

inline void runtime::barrier() { upcxx::barrier(); }

#ifdef LESSON_STRICT
inline void runtime::serve() { upcxx::run_callbacks(); }
#else
inline void runtime::serve() { upcxx::progress(); }
#endif

}  // namespace lesson
