// Shared words and the atomic domain that every access to them goes through, the owner's too.
#pragma once

#include <cstdint>
#include <upcxx/upcxx.hpp>
#include <vector>

#include "upcxx/shared.hpp"

namespace pgasbench {

// Making and destroying it is collective. Each word has a cache line to itself.
class Atomics {
 public:
  template <class Peers>
  Atomics(size_t count, const Peers& peers, const std::vector<upcxx::atomic_op>& operations)
      : domain_(operations), words_(count * kSpacing, peers) {}
  ~Atomics() { domain_.destroy(); }

  upcxx::atomic_domain<uint64_t>* operator->() { return &domain_; }
  upcxx::global_ptr<uint64_t> at(int rank, size_t word) const { return words_.at(rank) + word * kSpacing; }

 private:
  static constexpr size_t kSpacing = kCacheLine / sizeof(uint64_t);

  upcxx::atomic_domain<uint64_t> domain_;
  Shared<uint64_t> words_;
};

}  // namespace pgasbench
