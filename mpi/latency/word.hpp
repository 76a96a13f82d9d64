// The base of the latency variants: a word on every rank, and the checker's way to it.
#pragma once

#include <mpi.h>

#include "common/latency/latency.hpp"
#include "mpi/words.hpp"

namespace pgasbench::latency {

class OnWord : public Variant {
 public:
  explicit OnWord(Latency& latency) : Variant(latency), latency_(latency), word_(1) {}

  uint64_t read(int rank) final {
    uint64_t value = 0;
    MPI_Get(&value, 1, MPI_UINT64_T, rank, 0, 1, MPI_UINT64_T, word_);
    MPI_Win_flush(rank, word_);
    return value;
  }

  void write(int rank, uint64_t value) final {
    MPI_Put(&value, 1, MPI_UINT64_T, rank, 0, 1, MPI_UINT64_T, word_);
    MPI_Win_flush(rank, word_);
  }

 protected:
  Latency& latency_;
  Words word_;
};

}  // namespace pgasbench::latency
