// The patterns' large arrays.
#pragma once

#include <cstddef>
#include <cstdlib>
#include <memory>
#include <string>

namespace pgasbench {

constexpr size_t kCacheLine = 64;
constexpr size_t kPage = 4096;
constexpr size_t kHugePage = size_t{2} << 20;

constexpr size_t round_up(size_t size, size_t multiple) {
  return (size + multiple - 1) / multiple * multiple;
}

// Zeroes fresh memory that other ranks reach, so that no page fault lands on the clock, and asks for the
// kind of page that private arrays have.
void first_touch(void* memory, size_t bytes);

void* allocate_private(size_t bytes);
void* allocate_private(size_t bytes, bool on_huge_pages);

// A mark, if since the last call shared arrays have got another kind of page than private ones.
std::string take_page_mark();
// Leaves the arrays made so far out of it.
void forget_pages();

// Memory that the network knows already, for the local ends of transfers. Set by a runtime whose authors
// advise that.
struct Segment {
  void* (*allocate)(size_t bytes);
  void (*release)(void* memory);
};
extern const Segment* registered_segment;

enum class Use { computing, transfers };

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
  explicit Array(size_t size = 0, Use use = Use::computing)
      : size_(size), owned_(nullptr, Free{use == Use::transfers ? registered_segment : nullptr}) {}

  void keep_in(T* reachable) { data_ = reachable; }

  T* data() {
    if (data_ == nullptr) {
      const Segment* segment = owned_.get_deleter().segment;
      owned_.reset(
          static_cast<T*>(segment != nullptr ? segment->allocate(bytes()) : allocate_private(bytes())));
      data_ = owned_.get();
    }
    return data_;
  }

  size_t size() const { return size_; }
  size_t bytes() const { return size_ * sizeof(T); }

 private:
  struct Free {
    void operator()(T* memory) const { segment != nullptr ? segment->release(memory) : std::free(memory); }

    const Segment* segment;
  };

  size_t size_;
  T* data_ = nullptr;
  std::unique_ptr<T, Free> owned_;
};

// Overwrites consumed data with bits that are NaN in every floating-point type.
void poison(void* memory, size_t bytes);

}  // namespace pgasbench
