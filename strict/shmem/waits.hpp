// Waits and tests on a PE's own words, and locks.
#pragma once

#include <set>

#include "strict/shmem/library.hpp"
#include "strict/shmem/types.hpp"

namespace strict::shmem {

template <class T>
bool compares(T word, int how, T value) {
  if (how == SHMEM_CMP_EQ || how == SHMEM_CMP_NE) return (word == value) == (how == SHMEM_CMP_EQ);
  if (how == SHMEM_CMP_GT || how == SHMEM_CMP_LE) return (word > value) == (how == SHMEM_CMP_GT);
  return (word < value) == (how == SHMEM_CMP_LT);
}

struct Words {
  const char* name;
  const void* start;
  size_t count, size;
  const int* skipped;
  std::function<bool(size_t)> passes;
};

// `stride` is 0 where all words are compared with one value.
template <class T>
Words words_of(const char* name, const volatile T* words, size_t count, const int* skipped, int how,
               const T* values, size_t stride) {
  return {name,    const_cast<const T*>(words),
          count,   sizeof(T),
          skipped, [=](size_t i) { return compares<T>(words[i], how, values[i * stride]); }};
}

struct Found {
  std::vector<size_t> passing;
  size_t failing = 0;

  size_t any() const { return passing.empty() ? SIZE_MAX : passing[draw(passing.size())]; }
  size_t some(size_t* indices) const { return std::copy(passing.begin(), passing.end(), indices) - indices; }
};

enum class Need { nothing, one, all };

inline Found watch(const Words& words, Need need) {
  const Entry entry(words.name);
  if (need == Need::nothing) note_poll(me, current_call().site() + reinterpret_cast<uintptr_t>(words.start));
  Found found;
  const auto suffices = [&] {
    found = {};
    for (size_t i = 0; i < words.count; ++i) {
      if (words.skipped != nullptr && words.skipped[i] != 0) continue;
      words.passes(i) ? found.passing.push_back(i) : void(++found.failing);
    }
    return found.failing == 0 || (need == Need::one && !found.passing.empty());
  };
  need == Need::nothing ? void(suffices()) : await([] { return "another rank to set its word"; }, suffices);
  note_wait({words.start, words.count * words.size});
  if (need != Need::nothing) point();
  return found;
}

#define STRICT_WORDS(values, stride) words_of(STRICT_NAME, words, count, skipped, how, values, stride)
#define STRICT_SEVERAL(NAME, T, suffix, values, stride, last)                                              \
  STRICT_DEFINE(void, shmem_##NAME##_wait_until_all##suffix, T* words, size_t count, const int* skipped,   \
                int how, last) {                                                                           \
    watch(STRICT_WORDS(values, stride), Need::all);                                                        \
  }                                                                                                        \
  STRICT_DEFINE(size_t, shmem_##NAME##_wait_until_any##suffix, T* words, size_t count, const int* skipped, \
                int how, last) {                                                                           \
    return watch(STRICT_WORDS(values, stride), Need::one).any();                                           \
  }                                                                                                        \
  STRICT_DEFINE(size_t, shmem_##NAME##_wait_until_some##suffix, T* words, size_t count, size_t* indices,   \
                const int* skipped, int how, last) {                                                       \
    return watch(STRICT_WORDS(values, stride), Need::one).some(indices);                                   \
  }                                                                                                        \
  STRICT_DEFINE(int, shmem_##NAME##_test_all##suffix, T* words, size_t count, const int* skipped, int how, \
                last) {                                                                                    \
    return watch(STRICT_WORDS(values, stride), Need::nothing).failing == 0;                                \
  }                                                                                                        \
  STRICT_DEFINE(size_t, shmem_##NAME##_test_any##suffix, T* words, size_t count, const int* skipped,       \
                int how, last) {                                                                           \
    return watch(STRICT_WORDS(values, stride), Need::nothing).any();                                       \
  }                                                                                                        \
  STRICT_DEFINE(size_t, shmem_##NAME##_test_some##suffix, T* words, size_t count, size_t* indices,         \
                const int* skipped, int how, last) {                                                       \
    return watch(STRICT_WORDS(values, stride), Need::nothing).some(indices);                               \
  }
#define STRICT_WAITS(NAME, T)                                                                          \
  STRICT_DEFINE(void, shmem_##NAME##_wait_until, T* word, int how, T value) {                          \
    watch(words_of(STRICT_NAME, word, 1, nullptr, how, &value, 0), Need::all);                         \
  }                                                                                                    \
  STRICT_DEFINE(void, shmem_##NAME##_wait, T* word, T value) {                                         \
    watch(words_of(STRICT_NAME, word, 1, nullptr, SHMEM_CMP_NE, &value, 0), Need::all);                \
  }                                                                                                    \
  STRICT_DEFINE(int, shmem_##NAME##_test, T* word, int how, T value) {                                 \
    return watch(words_of(STRICT_NAME, word, 1, nullptr, how, &value, 0), Need::nothing).failing == 0; \
  }                                                                                                    \
  STRICT_SEVERAL(NAME, T, , &value, 0, T value)                                                        \
  STRICT_SEVERAL(NAME, T, _vector, values, 1, const T* values)

STRICT_WAIT_TYPES(STRICT_WAITS)

STRICT_DEFINE(uint64_t, shmem_signal_wait_until, uint64_t* word, int how, uint64_t value) {
  uint64_t seen = 0;
  watch({STRICT_NAME, word, 1, sizeof *word, nullptr,
         [&](size_t) { return compares(seen = *word, how, value); }},
        Need::all);
  return seen;
}

STRICT_DEFINE(uint64_t, shmem_signal_fetch, const uint64_t* word) {
  watch({STRICT_NAME, word, 1, sizeof *word, nullptr, [](size_t) { return true; }}, Need::nothing);
  return *word;
}

inline std::set<uint64_t> taken_locks;  // on PE 0

inline bool set_lock_to(bool taken, const void* lock) {
  const Place place = place_of(lock, 0, 1);
  const uint64_t key = topic_of(bytes_of(place.region) + bytes_of(place.runs.front().start));
  const bool changes = value_of<bool>(
      run_on_rank(0, [=] { return taken ? taken_locks.insert(key).second : taken_locks.erase(key) != 0; }));
  if (changes) taken ? acquire_from(0, key) : release_to(0, key);
  return changes;
}

STRICT_DEFINE(void, shmem_set_lock, long* lock) {
  const Entry entry(STRICT_NAME);
  await([] { return "the rank that holds the lock"; }, [=] { return set_lock_to(true, lock); }, 0);
  point();
}

STRICT_DEFINE(int, shmem_test_lock, long* lock) {
  const Entry entry(STRICT_NAME);
  note_poll(0, current_call().site() + reinterpret_cast<uintptr_t>(lock));
  return set_lock_to(true, lock) ? 0 : 1;
}

STRICT_DEFINE(void, shmem_clear_lock, long* lock) {
  const Entry entry(STRICT_NAME);
  quiet();
  set_lock_to(false, lock);
  wake(0);
  give_way();
}

}  // namespace strict::shmem
