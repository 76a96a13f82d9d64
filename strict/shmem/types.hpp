// The standard's tables of types. Each calls X(NAME, Type).
#pragma once

#include <cstddef>
#include <cstdint>

// clang-format off
#define STRICT_BITWISE_ATOMIC_TYPES(X) \
  X(uint, unsigned) X(ulong, unsigned long) X(ulonglong, unsigned long long) \
  X(int32, int32_t) X(int64, int64_t) X(uint32, uint32_t) X(uint64, uint64_t)
#define STRICT_ATOMIC_TYPES(X) STRICT_BITWISE_ATOMIC_TYPES(X) \
  X(int, int) X(long, long) X(longlong, long long) X(size, size_t) X(ptrdiff, ptrdiff_t)
#define STRICT_WAIT_TYPES(X) STRICT_ATOMIC_TYPES(X) X(short, short) X(ushort, unsigned short)
#define STRICT_INTEGER_TYPES(X) STRICT_WAIT_TYPES(X) \
  X(char, char) X(schar, signed char) X(uchar, unsigned char) \
  X(int8, int8_t) X(int16, int16_t) X(uint8, uint8_t) X(uint16, uint16_t)
#define STRICT_ALL_TYPES(X) STRICT_INTEGER_TYPES(X) X(float, float) X(double, double) X(longdouble, long double)
// clang-format on
