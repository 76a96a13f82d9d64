#include "common/array.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <stdexcept>

#include "common/text.hpp"

namespace pgasbench {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;

}  // namespace

void first_touch(void* memory, size_t bytes) {
#ifdef MADV_HUGEPAGE
  void* start = memory;
  size_t room = bytes;
  if (std::align(kHugePage, kHugePage, start, room) != nullptr)
    madvise(start, room / kHugePage * kHugePage, MADV_HUGEPAGE);
#endif
  std::memset(memory, 0, bytes);
}

void* allocate_private(size_t bytes) {
  void* memory = nullptr;
  if (posix_memalign(&memory, bytes >= kHugePage ? kHugePage : kPage, bytes == 0 ? 1 : bytes) != 0)
    throw std::runtime_error(text("no memory for an array of ", bytes, " bytes: use a smaller size"));
  first_touch(memory, bytes);
  return memory;
}

void poison(void* memory, size_t bytes) { std::fill_n(static_cast<unsigned char*>(memory), bytes, 0xff); }

}  // namespace pgasbench
