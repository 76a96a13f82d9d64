// UPC++ for the lessons: start-up, memory, and the wrappers through which a schedule sees the calls.
#pragma once

#include <memory>
#include <optional>
#include <type_traits>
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

namespace shim {

// A held put advances only in the program's own progress, such as a wait on its future: first its
// buffer is set free, and in a later call it is sent.
inline bool armed = false, paused = false;
inline std::optional<Delay> delay;
inline int in_flight = 0;
inline int calls_to_skip = 0;  // More than one call of progress runs, so that a wait can return between.
inline std::vector<upcxx::promise<>> buffers_in_use;

inline void free_buffers() {
  complete_locally();
  for (auto& buffer : std::exchange(buffers_in_use, {})) buffer.fulfill_anonymous(1);
}

// A callback that waited would serve nobody, so this looks once and returns.
inline void send_when_missed() {
  if (held.empty()) return;
  complete_locally();
  if (!delay) delay.emplace(self().step);
  if (!delay->over()) {
    static long looks = 0;  // One call of progress looks hundreds of times.
    if (++looks % 256 == 0) poll();
    return;
  }
  delay.reset();
  const Put put = std::move(held.back());
  held.pop_back();
  put.send(put.copy.data());
}

inline void arm() {
  if (armed || paused || held.empty()) return;
  armed = true;
  upcxx::current_persona().lpc_ff([] {
    armed = false;
    if (paused) return;
    if (!buffers_in_use.empty()) {
      free_buffers();
      calls_to_skip = 1000;
    }
    if (calls_to_skip > 0) {
      --calls_to_skip;
    } else {
      send_when_missed();
    }
    arm();
  });
}

template <class Call>
void without_delivery(Call call) {
  const bool was_paused = std::exchange(paused, true);
  call();
  paused = was_paused;
  arm();
}

template <class T>
upcxx::future<> hold(const T* from, upcxx::global_ptr<T> to, std::size_t count) {
  upcxx::promise<> landed;
  const auto send = [=](const char* data) {
    ++in_flight;
    upcxx::rput(reinterpret_cast<const T*>(data), to, count,
                upcxx::source_cx::as_buffered() | upcxx::operation_cx::as_future())
        .then([landed]() mutable {
          --in_flight;
          landed.fulfill_anonymous(1);
        });
  };
  held.push_back({to.where(), reinterpret_cast<const char*>(from), count * sizeof(T), send});
  arm();
  return landed.get_future();
}

}  // namespace shim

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

inline void runtime::serve() {
  shim::without_delivery([] { upcxx::progress(); });
}

inline void runtime::deliver() {
  shim::free_buffers();
  shim::release();
  shim::delay.reset();
  await([] { return shim::in_flight == 0; });
}

}  // namespace lesson

// What a lesson's program knows as upcxx: the real namespace, with four functions wrapped.
namespace lesson_upcxx {

using namespace upcxx;

inline void progress(progress_level level = progress_level::user) {
  lesson::poll();
  upcxx::progress(level);
}

inline void barrier(team& ranks = world()) {
  lesson::shim::before_barrier();
  lesson::shim::without_delivery([&] { upcxx::barrier(ranks); });
}

template <class T, class... Rest>
auto rget(global_ptr<T> from, Rest&&... rest) {
  lesson::shim::before_get(from.where());
  return upcxx::rget(from, std::forward<Rest>(rest)...);
}

template <class T>
future<> rput(const T* from, global_ptr<T> to, std::size_t count) {
  if (!lesson::shim::holds_puts) return upcxx::rput(from, to, count);
  return lesson::shim::hold(from, to, count);
}

template <class T>
future<> rput(std::common_type_t<T> value, global_ptr<T> to) {
  if (!lesson::shim::holds_puts) return upcxx::rput(value, to);
  const future<> landed = lesson::shim::hold(&value, to, 1);
  lesson::shim::held.back().complete_locally();
  return landed;
}

template <class T, class Completions>
auto rput(std::common_type_t<T> value, global_ptr<T> to, Completions&& completions) {
  return upcxx::rput(value, to, std::forward<Completions>(completions));
}

template <class T, class Completions>
auto rput(const T* from, global_ptr<T> to, std::size_t count, Completions&& completions) {
  using Both = decltype(source_cx::as_future() | operation_cx::as_future());
  if constexpr (std::is_same_v<std::decay_t<Completions>, Both>) {
    using Futures = std::tuple<future<>, future<>>;
    if (!lesson::shim::holds_puts) return Futures(upcxx::rput(from, to, count, std::move(completions)));
    const future<> buffer_free = lesson::shim::buffers_in_use.emplace_back().get_future();
    return Futures(buffer_free, lesson::shim::hold(from, to, count));
  } else {
    return upcxx::rput(from, to, count, std::forward<Completions>(completions));
  }
}

}  // namespace lesson_upcxx

#define upcxx lesson_upcxx
