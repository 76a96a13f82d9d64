// The calls that -fsanitize=thread puts before each load and store. ThreadSanitizer's library is not linked.

#include <malloc.h>
#include <printf.h>

#include <algorithm>
#include <array>
#include <cstdarg>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "strict/accesses.hpp"
#include "strict/frames.hpp"

using strict::Use;

namespace {

void read_texts(const char* format, va_list arguments, const void* next) {
  std::array<int, 32> types = {};
  const size_t count = std::min(parse_printf_format(format, types.size(), types.data()), types.size());
  for (size_t i = 0; i < count; ++i) {
    if (types[i] == (PA_DOUBLE | PA_FLAG_LONG_DOUBLE)) {
      va_arg(arguments, long double);
    } else if (types[i] == PA_DOUBLE) {
      va_arg(arguments, double);
    } else if (const char* word = va_arg(arguments, const char*); types[i] == PA_STRING) {
      strict::access(word, 1, Use::load, next);
    }
  }
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier): the compilers' names
#define STRICT_ACCESS(address, bytes, use)                                                        \
  strict::access(const_cast<const void*>(static_cast<const volatile void*>(address)), bytes, use, \
                 __builtin_return_address(0))

#define STRICT_PLAIN(kind, bytes)                                                              \
  void __tsan_##kind##read##bytes(void* address) { STRICT_ACCESS(address, bytes, Use::load); } \
  void __tsan_##kind##write##bytes(void* address) { STRICT_ACCESS(address, bytes, Use::store); }
#define STRICT_SIZE(bytes) STRICT_PLAIN(, bytes) STRICT_PLAIN(unaligned_, bytes)

#define STRICT_UPDATE(bits, name, builtin)                                                                \
  uint##bits##_t __tsan_atomic##bits##_##name(volatile uint##bits##_t* word, uint##bits##_t value, int) { \
    return STRICT_ACCESS(word, bits / 8, Use::atomic_update), builtin(word, value, __ATOMIC_SEQ_CST);     \
  }
#define STRICT_COMPARE(bits, name)                                                                        \
  int __tsan_atomic##bits##_##name(volatile uint##bits##_t* word, uint##bits##_t* expected,               \
                                   uint##bits##_t value, int, int) {                                      \
    STRICT_ACCESS(word, bits / 8, Use::atomic_update);                                                    \
    return __atomic_compare_exchange_n(word, expected, value, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST); \
  }
#define STRICT_ATOMICS(bits)                                                                         \
  uint##bits##_t __tsan_atomic##bits##_load(const volatile uint##bits##_t* word, int) {              \
    return STRICT_ACCESS(word, bits / 8, Use::atomic_load), __atomic_load_n(word, __ATOMIC_SEQ_CST); \
  }                                                                                                  \
  uint##bits##_t __tsan_atomic##bits##_compare_exchange_val(                                         \
      volatile uint##bits##_t* word, uint##bits##_t expected, uint##bits##_t value, int, int) {      \
    return STRICT_ACCESS(word, bits / 8, Use::atomic_update),                                        \
           __sync_val_compare_and_swap(word, expected, value);                                       \
  }                                                                                                  \
  STRICT_COMPARE(bits, compare_exchange_strong)                                                      \
  STRICT_COMPARE(bits, compare_exchange_weak)                                                        \
  STRICT_UPDATE(bits, store, __atomic_exchange_n)                                                    \
  STRICT_UPDATE(bits, exchange, __atomic_exchange_n)                                                 \
  STRICT_UPDATE(bits, fetch_add, __atomic_fetch_add)                                                 \
  STRICT_UPDATE(bits, fetch_sub, __atomic_fetch_sub)                                                 \
  STRICT_UPDATE(bits, fetch_and, __atomic_fetch_and)                                                 \
  STRICT_UPDATE(bits, fetch_or, __atomic_fetch_or)                                                   \
  STRICT_UPDATE(bits, fetch_xor, __atomic_fetch_xor)                                                 \
  STRICT_UPDATE(bits, fetch_nand, __atomic_fetch_nand)

extern "C" {

void __tsan_init() {}

void __tsan_func_entry(const void* caller) {
  strict::Frames& frames = strict::frames;
  frames.ring[frames.depth++ % frames.ring.size()] = {caller,
                                                      static_cast<const char*>(__builtin_dwarf_cfa())};
}
void __tsan_func_exit() { --strict::frames.depth; }

STRICT_SIZE(1)
STRICT_SIZE(2)
STRICT_SIZE(4)
STRICT_SIZE(8)
STRICT_SIZE(16)
void __tsan_read_range(void* address, size_t bytes) { STRICT_ACCESS(address, bytes, Use::load); }
void __tsan_write_range(void* address, size_t bytes) { STRICT_ACCESS(address, bytes, Use::store); }
void __tsan_vptr_read(void** /*table*/) {}
void __tsan_vptr_update(void** /*table*/, void* /*value*/) {}
void __tsan_ignore_thread_begin() {}
void __tsan_ignore_thread_end() {}

STRICT_ATOMICS(8)
STRICT_ATOMICS(16)
STRICT_ATOMICS(32)
STRICT_ATOMICS(64)
void __tsan_atomic_signal_fence(int /*order*/) {}

// The standards let the processor's own fence stand for a synchronization of the memory.
void __tsan_atomic_thread_fence(int /*order*/) {
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
  if (!strict::in_program || !strict::is_scheduling()) return;
  const strict::Inside layer(false);
  strict::sync_all_regions();
}

// The C library is not compiled so. A program's calls of `name` are renamed to `strict_in_place_of_name`.
#define STRICT_COPY(name, real)                          \
  void* name(void* to, const void* from, size_t bytes) { \
    STRICT_ACCESS(from, bytes, Use::load);               \
    STRICT_ACCESS(to, bytes, Use::store);                \
    return real(to, from, bytes);                        \
  }
#define STRICT_FILL(name)                                                      \
  void* name(void* to, int byte, size_t bytes) {                               \
    return STRICT_ACCESS(to, bytes, Use::store), std::memset(to, byte, bytes); \
  }

STRICT_COPY(strict_in_place_of_memcpy, std::memcpy)
STRICT_COPY(strict_in_place_of_memmove, std::memmove)
STRICT_FILL(strict_in_place_of_memset)
STRICT_COPY(__tsan_memcpy, std::memcpy)
STRICT_COPY(__tsan_memmove, std::memmove)
STRICT_FILL(__tsan_memset)

#define STRICT_FREE(name, real)                                            \
  void strict_in_place_of_##name(void* block) {                            \
    if (strict::may_free(block, __builtin_return_address(0))) real(block); \
  }

STRICT_FREE(free, std::free)
STRICT_FREE(_ZdlPv, ::operator delete)
STRICT_FREE(_ZdlPvm, ::operator delete)
STRICT_FREE(_ZdaPv, ::operator delete[])

void* strict_in_place_of_realloc(void* block, size_t bytes) {
  if (strict::may_free(block, __builtin_return_address(0))) return std::realloc(block, bytes);
  return std::memcpy(std::malloc(bytes), block, std::min(bytes, malloc_usable_size(block)));
}

size_t strict_in_place_of_fwrite(const void* from, size_t size, size_t count, FILE* file) {
  return STRICT_ACCESS(from, size * count, Use::load), std::fwrite(from, size, count, file);
}

// Of a text, only the first letter counts as read: a precision or a difference may end the reading there.
#define STRICT_TEXT(text) STRICT_ACCESS(text, 1, Use::load)

int strict_in_place_of_puts(const char* text) { return STRICT_TEXT(text), std::puts(text); }
int strict_in_place_of_fputs(const char* text, FILE* file) {
  return STRICT_TEXT(text), std::fputs(text, file);
}
size_t strict_in_place_of_strlen(const char* text) { return STRICT_TEXT(text), std::strlen(text); }
int strict_in_place_of_strcmp(const char* left, const char* right) {
  return STRICT_TEXT(left), STRICT_TEXT(right), std::strcmp(left, right);
}

#define STRICT_PRINT(name, file, ...)                           \
  int strict_in_place_of_##name(__VA_ARGS__, ...) {             \
    va_list arguments, again;                                   \
    va_start(arguments, format);                                \
    va_copy(again, arguments);                                  \
    read_texts(format, again, __builtin_return_address(0));     \
    const int written = std::vfprintf(file, format, arguments); \
    va_end(again);                                              \
    va_end(arguments);                                          \
    return written;                                             \
  }

STRICT_PRINT(printf, stdout, const char* format)
STRICT_PRINT(fprintf, file, FILE* file, const char* format)

int strict_in_place_of_memcmp(const void* left, const void* right, size_t bytes) {
  STRICT_ACCESS(left, bytes, Use::load);
  STRICT_ACCESS(right, bytes, Use::load);
  return std::memcmp(left, right, bytes);
}

char* strict_in_place_of_strcpy(char* to, const char* from) {
  const size_t bytes = std::strlen(from) + 1;
  STRICT_ACCESS(from, bytes, Use::load);
  STRICT_ACCESS(to, bytes, Use::store);
  return static_cast<char*>(std::memcpy(to, from, bytes));
}
}
// NOLINTEND(bugprone-reserved-identifier)
