// The patterns' large arrays.
#pragma once

#include <cstddef>
#include <cstdlib>
#include <memory>

namespace pgasbench {

constexpr size_t kCacheLine = 64;
constexpr size_t kPage = 4096;

constexpr size_t round_up(size_t size, size_t multiple) {
  return (size + multiple - 1) / multiple * multiple;
}

// Zeroes fresh memory, so that no page fault lands on the clock, and asks for huge pages. Private
// arrays, windows and shared heaps all go through here, so that they are treated alike.
void first_touch(void* memory, size_t bytes);

void* allocate_private(size_t bytes);

// The first cache-line boundary in memory that was allocated with kCacheLine bytes to spare.
template <class T>
T* align_to_cache_line(void* memory) {
  size_t room = kCacheLine;
  return static_cast<T*>(std::align(kCacheLine, 0, memory, room));
}

// Lives in private memory, unless a variant moves it where other ranks can reach it before its first use.
template <class T>
class Array {
 public:
  explicit Array(size_t size = 0) : size_(size) {}

  void keep_in(T* reachable) { data_ = reachable; }

  T* data() {
    if (data_ == nullptr) {
      owned_.reset(static_cast<T*>(allocate_private(bytes())));
      data_ = owned_.get();
    }
    return data_;
  }

  size_t size() const { return size_; }
  size_t bytes() const { return size_ * sizeof(T); }

 private:
  struct Free {
    void operator()(T* memory) const { std::free(memory); }
  };

  size_t size_;
  T* data_ = nullptr;
  std::unique_ptr<T, Free> owned_;
};

// Overwrites consumed data with bits that are NaN in every floating-point type.
void poison(void* memory, size_t bytes);

}  // namespace pgasbench
