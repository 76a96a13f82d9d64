// The base of the latency variants: a word on every rank, and the checker's way to it.
#pragma once

#include <array>
#include <upcxx/upcxx.hpp>

#include "common/latency/latency.hpp"
#include "upcxx/shared.hpp"

namespace pgasbench::latency {

class OnWord : public Variant {
 public:
  explicit OnWord(Latency& latency)
      : Variant(latency), latency_(latency), word_(1, std::array{latency.partner}) {}

  uint64_t read(int rank) final { return upcxx::rget(word_.at(rank)).wait(); }

  void write(int rank, uint64_t value) final { upcxx::rput(value, word_.at(rank)).wait(); }

 protected:
  Latency& latency_;
  Shared<uint64_t> word_;
};

}  // namespace pgasbench::latency
