// The shared segments, in which a watched program's loads and stores can race.
#pragma once

#include <utility>

#include "strict/races.hpp"
#include "strict/reach.hpp"
#include "strict/upcxx/real.hpp"

namespace strict_upcxx {

// How many bytes from `inside` on, in `direction`, are in its segment. No call of the standard tells.
inline ptrdiff_t room_from(::upcxx::global_ptr<char> inside, ptrdiff_t direction) {
  ptrdiff_t room = 0;
  for (ptrdiff_t stride = ptrdiff_t{1} << 40; stride > 0; stride /= 2) {
    const auto there = ::upcxx::try_global_ptr(inside.local() + direction * (room + stride));
    if (!there.is_null() && there.where() == inside.where()) room += stride;
  }
  return room;
}

// Collective.
inline void open_segments() {
  const ::upcxx::global_ptr<char> mine = ::upcxx::allocate<char>(1);
  for (int rank = 0; rank < ::upcxx::rank_n(); ++rank) {
    const ::upcxx::global_ptr<char> its = ::upcxx::broadcast(mine, rank).wait();
    const intptr_t address = ::upcxx::broadcast(reinterpret_cast<intptr_t>(mine.local()), rank).wait();
    if (!its.is_local()) continue;
    const ptrdiff_t before = room_from(its, -1);
    strict::open_reach(
        its.local() - before,
        {rank, strict::kAddresses, {address - before, static_cast<size_t>(before + room_from(its, 1) + 1)}});
  }
  ::upcxx::deallocate(mine);
}

// The library uses the segment too, so what was done to fresh memory before says nothing.
template <class T>
::upcxx::global_ptr<T> fresh(::upcxx::global_ptr<T> made, size_t count) {
  const strict::Inside layer(false);
  if (!made.is_null()) strict::forget_accesses({made.local(), count * sizeof(T)});
  return made;
}

inline void* allocate(size_t bytes, size_t alignment = alignof(std::max_align_t)) {
  return fresh(::upcxx::try_global_ptr(static_cast<char*>(::upcxx::allocate(bytes, alignment))), bytes)
      .local();
}

template <class T>
::upcxx::global_ptr<T> allocate(size_t count = 1, size_t alignment = alignof(T)) {
  return ::upcxx::try_global_ptr(static_cast<T*>(allocate(count * sizeof(T), alignment)));
}

template <class T, class... Arguments>
::upcxx::global_ptr<T> new_(Arguments&&... arguments) {
  const strict::Inside layer(false);
  return fresh(::upcxx::new_<T>(std::forward<Arguments>(arguments)...), 1);
}

template <class T, class... Options>
::upcxx::global_ptr<T> new_array(size_t count, const Options&... options) {
  const strict::Inside layer(false);
  return fresh(::upcxx::new_array<T>(count, options...), count);
}

}  // namespace strict_upcxx
