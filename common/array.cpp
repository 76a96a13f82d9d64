#include "common/array.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <stdexcept>
#include <utility>

#include "common/environment.hpp"
#include "common/fatal.hpp"
#include "common/text.hpp"

namespace pgasbench {
namespace {

// The first whole huge page of a shared array, since the last mark was taken.
thread_local const void* shared_page = nullptr;

// Returns the first whole huge page, if there is one.
const void* touch(void* memory, size_t bytes, [[maybe_unused]] bool huge) {
  void* start = memory;
  size_t room = bytes;
  const void* page = std::align(kHugePage, kHugePage, start, room);
#ifdef MADV_HUGEPAGE
  if (page != nullptr) madvise(start, room / kHugePage * kHugePage, huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
#endif
  std::memset(memory, 0, bytes);
  return page;
}

// Whether the mapping that holds this address has any.
bool has_huge_pages(const void* address) {
  std::ifstream mappings("/proc/self/smaps");
  bool holds = false;
  for (std::string name, rest; mappings >> name && std::getline(mappings, rest);) {
    if (name.back() != ':') {
      if (holds) break;
      const auto at = reinterpret_cast<uintptr_t>(address);
      holds = std::stoull(name, nullptr, 16) <= at && at < std::stoull(split(name, '-').back(), nullptr, 16);
    } else if (holds && (name == "AnonHugePages:" || name.find("PmdMapped") != std::string::npos ||
                         name.find("_Hugetlb") != std::string::npos)) {
      if (std::stoull(rest) > 0) return true;
    }
  }
  return false;
}

}  // namespace

const Segment* registered_segment = nullptr;

void first_touch(void* memory, size_t bytes) {
  if (const void* page = touch(memory, bytes, wants_huge_pages())) shared_page = page;
}

void forget_pages() { shared_page = nullptr; }

std::string take_page_mark() {
  const void* page = std::exchange(shared_page, nullptr);
  if (page == nullptr) return "";
  static const bool private_ones_do = has_huge_pages(Array<char>(kHugePage).data());
  if (private_ones_do == has_huge_pages(page)) return "";
  return private_ones_do ? "shared arrays on small pages" : "shared arrays on huge pages";
}

void* allocate_private(size_t bytes) { return allocate_private(bytes, wants_huge_pages()); }

void* allocate_private(size_t bytes, bool on_huge_pages) {
  void* memory = nullptr;
  if (posix_memalign(&memory, bytes >= kHugePage ? kHugePage : kPage, bytes == 0 ? 1 : bytes) != 0) {
    // Said here, since SimGrid catches the exception before the driver can.
    if (fatal_errors_as_json)
      write_to_stderr(R"({"record":"error","kind":"no-memory"})"
                      "\n");
    throw std::runtime_error(text("no memory for an array of ", bytes, " bytes: use a smaller size"));
  }
  touch(memory, bytes, on_huge_pages);
  return memory;
}

void poison(void* memory, size_t bytes) { std::fill_n(static_cast<unsigned char*>(memory), bytes, 0xff); }

}  // namespace pgasbench
