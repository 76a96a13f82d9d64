// An array in every rank's shared segment, with a global pointer to each.
#pragma once

#include <stdexcept>
#include <upcxx/upcxx.hpp>
#include <vector>

#include "common/array.hpp"
#include "common/text.hpp"

namespace pgasbench {

inline void* allocate_shared(size_t least) {
  const size_t bytes = round_up(least + 1, kCacheLine);
  void* memory = upcxx::allocate(bytes, kCacheLine);
  if (memory == nullptr)
    throw std::runtime_error(
        text("the shared heap has no room for ", bytes, " bytes: raise UPCXX_SHARED_HEAP_SIZE"));
  first_touch(memory, bytes);
  return memory;
}

// Zeroed. Making it is collective. Allocation is each rank's own, so addresses have to be fetched; this
// is done here, off the clock, for the ranks that will be reached.
template <class T>
class Shared {
 public:
  template <class Peers>
  Shared(size_t count, const Peers& peers) : at_(upcxx::rank_n()) {
    data_ = static_cast<T*>(allocate_shared(count * sizeof(T)));
    const upcxx::dist_object<upcxx::global_ptr<T>> directory(upcxx::to_global_ptr(data_));
    at_[upcxx::rank_me()] = *directory;
    for (const auto& peer : peers) at_[peer.rank] = directory.fetch(peer.rank).wait();
    upcxx::barrier();  // the directory must outlive every fetch
  }

  ~Shared() { upcxx::deallocate(data_); }
  Shared(const Shared&) = delete;
  Shared& operator=(const Shared&) = delete;

  T* data() const { return data_; }
  upcxx::global_ptr<T> at(int rank) const { return at_[rank]; }
  // Null where loads and stores do not reach that rank.
  T* near(int rank) const { return at_[rank].is_local() ? at_[rank].local() : nullptr; }

 private:
  T* data_;
  std::vector<upcxx::global_ptr<T>> at_;
};

}  // namespace pgasbench
