#include "strict/loops.hpp"

#include <algorithm>
#include <cstring>
#include <set>
#include <string_view>
#include <utility>

#include "strict/frames.hpp"

extern "C" void* __libc_stack_end;  // NOLINT(bugprone-reserved-identifier): glibc's name

namespace strict {
namespace {

constexpr size_t kLoadsBetweenSamples = 1021;  // a prime, so that each load of a short loop gets its turn
constexpr size_t kMostRemembered = 4096;

uint64_t digest_of_stores = 0;

std::string_view program_stack() {
  const char* locals = frames.outward(0).locals;
  return {locals, frames.depth == 0 ? 0 : static_cast<size_t>(static_cast<char*>(__libc_stack_end) - locals)};
}

bool is_new(std::set<uint64_t>& seen, uint64_t value) {
  if (seen.size() == kMostRemembered) seen.clear();
  return seen.insert(value).second;
}

}  // namespace

void note_store(const void* address, size_t bytes) {
  uint64_t old = 0;
  std::memcpy(&old, address, std::min(bytes, sizeof old));
  digest_of_stores = (digest_of_stores + old) * 0x9e3779b97f4a7c15 + reinterpret_cast<uintptr_t>(address);
}

void note_outside_state() {
  static uint64_t reads = 0;
  if (in_program) digest_of_stores += ++reads << 32;
}

bool may_be_spinning(uintptr_t address) {
  static std::set<uint64_t> sampled;
  static uint64_t calls_then = 0;
  static size_t countdown = kLoadsBetweenSamples;
  if (std::exchange(calls_then, calls_made) != calls_made)
    sampled.clear(), countdown = 16 * kLoadsBetweenSamples;
  if (--countdown > 0) return false;
  countdown = kLoadsBetweenSamples * (1 + program_stack().size() / 16384);  // a sample reads the stack
  return !is_new(sampled, address);
}

bool is_in_new_state() {
  static std::set<uint64_t> states;
  return is_new(states, std::hash<std::string_view>()(program_stack()) + std::exchange(digest_of_stores, 0));
}

}  // namespace strict
