// The base of the latency variants: a word on every rank, and the checker's way to it.
#pragma once

#include <shmem.h>

#include "common/latency/latency.hpp"
#include "shmem/symmetric.hpp"

namespace pgasbench::latency {

class OnWord : public Variant {
 public:
  explicit OnWord(Latency& latency) : Variant(latency), latency_(latency), word_(1) {}

  uint64_t read(int rank) final { return shmem_ulong_g(word_.data(), rank); }

  void write(int rank, uint64_t value) final {
    shmem_ulong_p(word_.data(), value, rank);
    shmem_quiet();
  }

 protected:
  Latency& latency_;
  Symmetric<uint64_t> word_;
};

}  // namespace pgasbench::latency
