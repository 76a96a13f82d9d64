// A program's own loads and stores. The compiler reports each through strict/hooks.cpp.
#pragma once

#include <cstdint>

#include "strict/memory.hpp"

namespace strict {

enum class Use { load, store, atomic_load, atomic_update };

// Made by the instruction before `next`.
void access(const void* address, size_t bytes, Use use, const void* next);
// Made for the program by a call of the runtime.
void access(const Runs& runs, Use use, const Call& call = current_call());

// Whether the program may free this block of the heap. It may not while an operation holds a part of it.
bool may_free(void* block, const void* next);

// A load by a call, carried out.
Bytes load(const Runs& runs);

}  // namespace strict
