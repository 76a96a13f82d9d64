// Which vector instructions the shared loops use. Chosen at run time: login and compute nodes differ.
#pragma once

#include <cstddef>

namespace pgasbench {

enum class Vectors { portable, avx2, avx512 };

// The widest that this CPU has, or a narrower one named in PGASBENCH_VECTORS.
Vectors best_vectors();
const char* name_of(Vectors vectors);

// Whether an array that is written once in a step has left the cache before it is read again. Such an
// array is best written with streaming stores, which do not read each line first.
bool outgrows_cache(size_t bytes);

// Like memcpy, with streaming stores for the whole cache lines. Needs finish_streaming() before another
// rank or the network reads the copy.
void stream_copy(void* to, const void* from, size_t bytes, Vectors vectors);
void finish_streaming();

}  // namespace pgasbench
