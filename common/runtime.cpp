#include "common/runtime.hpp"

#include <cstring>

namespace pgasbench {
namespace {

// Enough words for the text and a terminating zero.
size_t words_for(size_t letters) { return letters / sizeof(uint64_t) + 1; }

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

std::vector<std::string> Runtime::all_gather(const std::string& mine) {
  const size_t stride = words_for(max(mine.size()));
  std::vector<uint64_t> words(stride * ranks());
  std::memcpy(&words[stride * rank()], mine.data(), mine.size());
  all_reduce(words.data(), words.size(), Reduce::sum);
  std::vector<std::string> all;
  for (size_t at = 0; at < words.size(); at += stride)
    all.emplace_back(reinterpret_cast<const char*>(&words[at]));
  return all;
}

}  // namespace pgasbench
