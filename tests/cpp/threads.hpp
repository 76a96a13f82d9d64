// A runtime whose ranks are threads, so that common/ runs under the sanitizers with no library beside it.
#pragma once

#include <algorithm>
#include <condition_variable>
#include <cstring>
#include <functional>
#include <map>
#include <mutex>
#include <thread>
#include <tuple>
#include <vector>

#include "common/runtime.hpp"

namespace pgasbench::test {

using Bytes = std::vector<char>;

struct World {
  explicit World(int ranks) : ranks(ranks), operands(ranks) {}

  const int ranks;
  std::mutex mutex;
  std::condition_variable changed;
  int waiting = 0;
  uint64_t generation = 0;
  std::vector<std::vector<uint64_t>> operands;
  std::map<std::tuple<int, int, int>, std::vector<Bytes>> mail;  // by sender, receiver and tag
};

class Threads final : public Runtime {
 public:
  Threads(World& world, int rank) : world_(world), rank_(rank) {}

  int rank() const override { return rank_; }
  int ranks() const override { return world_.ranks; }
  std::string implementation() const override { return "threads"; }
  std::string version() const override { return ""; }
  void progress() override { on_progress(); }

  std::unique_ptr<GlobalSum> global_sum(size_t count) override;

  // What a fault does to the result of a global sum.
  std::function<void(std::vector<double>&)> on_sum = [](std::vector<double>& /*sums*/) {};
  std::function<void()> on_progress = [] {};

  void barrier() override {
    std::unique_lock lock(world_.mutex);
    const uint64_t generation = world_.generation;
    if (++world_.waiting == world_.ranks) {
      world_.waiting = 0;
      ++world_.generation;
      world_.changed.notify_all();
    }
    world_.changed.wait(lock, [&] { return world_.generation != generation; });
  }

  void all_reduce(uint64_t* words, size_t count, Reduce how) override {
    world_.operands[rank_].assign(words, words + count);
    barrier();
    std::fill_n(words, count, 0);
    for (const std::vector<uint64_t>& operand : world_.operands)
      for (size_t i = 0; i < count; ++i)
        words[i] = how == Reduce::sum ? words[i] + operand[i] : std::max(words[i], operand[i]);
    barrier();
  }

  void send(int to, int tag, const void* data, size_t bytes) {
    const std::lock_guard lock(world_.mutex);
    const char* start = static_cast<const char*>(data);
    world_.mail[{rank_, to, tag}].emplace_back(start, start + bytes);
    world_.changed.notify_all();
  }

  Bytes receive(int from, int tag) {
    std::unique_lock lock(world_.mutex);
    std::vector<Bytes>& box = world_.mail[{from, rank_, tag}];
    world_.changed.wait(lock, [&] { return !box.empty(); });
    Bytes message = std::move(box.front());
    box.erase(box.begin());
    return message;
  }

 private:
  World& world_;
  int rank_;
};

// The terms are whole numbers.
class ThreadSum final : public GlobalSum {
 public:
  ThreadSum(Threads& threads, size_t count) : threads_(threads), terms_(count), sums_(count), words_(count) {}

  double* terms() override { return terms_.data(); }

  const double* add_up() override {
    std::copy(terms_.begin(), terms_.end(), words_.begin());
    threads_.all_reduce(words_.data(), words_.size(), Reduce::sum);
    std::copy(words_.begin(), words_.end(), sums_.begin());
    threads_.on_sum(sums_);
    return sums_.data();
  }

 private:
  Threads& threads_;
  std::vector<double> terms_, sums_;
  std::vector<uint64_t> words_;
};

inline std::unique_ptr<GlobalSum> Threads::global_sum(size_t count) {
  return std::make_unique<ThreadSum>(*this, count);
}

inline void run_ranks(int ranks, const std::function<void(Threads&)>& body) {
  World world(ranks);
  std::vector<std::thread> threads;
  for (int rank = 0; rank < ranks; ++rank)
    threads.emplace_back([&, rank] {
      Threads runtime(world, rank);
      body(runtime);
    });
  for (std::thread& thread : threads) thread.join();
}

}  // namespace pgasbench::test
