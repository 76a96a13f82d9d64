// An array on the symmetric heap: its address here names the same array on every PE.
#pragma once

#include <shmem.h>

#include <stdexcept>

#include "common/array.hpp"
#include "common/text.hpp"

namespace pgasbench {

// Zeroed. Making and freeing it is collective, and `count` must be the same on every PE.
template <class T>
class Symmetric {
 public:
  explicit Symmetric(size_t count) {
    const size_t bytes = round_up(count * sizeof(T) + 1, kCacheLine);  // a size of 0 may yield null
    data_ = static_cast<T*>(shmem_align(kCacheLine, bytes));
    if (data_ == nullptr)
      throw std::runtime_error(text("the symmetric heap has no room for ", bytes,
                                    " bytes: raise SHMEM_SYMMETRIC_SIZE and SHMEM_SYMMETRIC_HEAP_SIZE"));
    first_touch(data_, bytes);
    shmem_barrier_all();
  }

  ~Symmetric() { shmem_free(data_); }
  Symmetric(const Symmetric&) = delete;
  Symmetric& operator=(const Symmetric&) = delete;

  T* data() const { return data_; }
  // Null where loads and stores do not reach that PE.
  T* near(int rank) const { return rank == shmem_my_pe() ? data_ : static_cast<T*>(shmem_ptr(data_, rank)); }
  T* operator+(size_t offset) const { return data_ + offset; }

 private:
  T* data_;
};

}  // namespace pgasbench
