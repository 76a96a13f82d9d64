#include "common/runtime.hpp"

#include <algorithm>
#include <cstring>

namespace pgasbench {
namespace {

// Enough words for the text and a terminating zero.
size_t words_for(size_t letters) { return letters / sizeof(uint64_t) + 1; }

// The texts go round for a few ranks at a time.
std::vector<std::string> collect(Runtime& runtime, const std::string& mine, bool keeps) {
  constexpr size_t kWordsAtOnce = size_t{1} << 17;
  const size_t stride = words_for(runtime.max(mine.size()));
  const size_t at_once = std::max<size_t>(1, kWordsAtOnce / stride);
  const size_t ranks = runtime.ranks();
  const size_t me = runtime.rank();
  std::vector<std::string> all;
  for (size_t first = 0; first < ranks; first += at_once) {
    std::vector<uint64_t> words(stride * std::min(at_once, ranks - first));
    if (me / at_once == first / at_once) std::memcpy(&words[stride * (me - first)], mine.data(), mine.size());
    runtime.all_reduce(words.data(), words.size(), Reduce::sum);
    for (size_t at = 0; keeps && at < words.size(); at += stride)
      all.emplace_back(reinterpret_cast<const char*>(&words[at]));
  }
  return all;
}

}  // namespace

uint64_t Runtime::sum(uint64_t word) {
  all_reduce(&word, 1, Reduce::sum);
  return word;
}

uint64_t Runtime::max(uint64_t word) {
  all_reduce(&word, 1, Reduce::max);
  return word;
}

std::string Runtime::broadcast(const std::string& message, int root) {
  const size_t letters = max(rank() == root ? message.size() : 0);
  std::vector<uint64_t> words(words_for(letters));
  if (rank() == root) std::memcpy(words.data(), message.data(), letters);
  all_reduce(words.data(), words.size(), Reduce::sum);
  return {reinterpret_cast<const char*>(words.data()), letters};
}

std::vector<std::string> Runtime::all_gather(const std::string& mine) { return collect(*this, mine, true); }

std::vector<std::string> Runtime::gather(const std::string& mine) {
  return collect(*this, mine, rank() == 0);
}

}  // namespace pgasbench
