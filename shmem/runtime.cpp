// Starts and stops OpenSHMEM, and gives the driver its untimed collectives.

#include "common/runtime.hpp"

#include <shmem.h>

#include <algorithm>
#include <cstring>

#include "common/text.hpp"
#include "shmem/progress.hpp"
#include "shmem/sum.hpp"

// OpenSHMEM 1.5 deprecates the only reductions that 1.4 has.
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

namespace pgasbench {
namespace {

constexpr size_t kWordsAtOnce = 1024;

// Static storage is symmetric, and leaves the whole heap to the cases.
long long source[kWordsAtOnce];
long long reduced[kWordsAtOnce];
long long work[kWordsAtOnce / 2 + 1 + SHMEM_REDUCE_MIN_WRKDATA_SIZE];
long sync_words[SHMEM_REDUCE_SYNC_SIZE];

class Shmem final : public Runtime {
 public:
  Shmem() {
    shmem_init();
    std::fill(std::begin(sync_words), std::end(sync_words), SHMEM_SYNC_VALUE);
    shmem_barrier_all();
  }
  ~Shmem() override { shmem_finalize(); }

  int rank() const override { return shmem_my_pe(); }
  int ranks() const override { return shmem_n_pes(); }

  std::string implementation() const override {
    char name[SHMEM_MAX_NAME_LEN];
    shmem_info_get_name(name);
    return std::strstr(name, "open-mpi") != nullptr ? "Open MPI OSHMEM"
                                                    : name;  // which gives its web address
  }

  // The standard has no call for the library's own version.
  std::string version() const override {
    int major = 0;
    int minor = 0;
    shmem_info_get_version(&major, &minor);
    return text("API ", major, ".", minor);
  }

  void barrier() override { shmem_barrier_all(); }

  // OpenSHMEM 1.4 reduces signed types only, whose sums must not overflow: words go as two halves.
  void all_reduce(uint64_t* words, size_t count, Reduce how) override {
    for (size_t done = 0; done < count; done += kWordsAtOnce / 2) {
      const size_t now = std::min(kWordsAtOnce / 2, count - done);
      uint64_t* part = words + done;
      if (how == Reduce::max) {
        std::copy_n(part, now, source);
        reduce(shmem_longlong_max_to_all, now);
        std::copy_n(reduced, now, part);
        continue;
      }
      for (size_t i = 0; i < now; ++i) {
        source[2 * i] = static_cast<uint32_t>(part[i]);
        source[2 * i + 1] = static_cast<uint32_t>(part[i] >> 32);
      }
      reduce(shmem_longlong_sum_to_all, 2 * now);
      for (size_t i = 0; i < now; ++i)
        part[i] = reduced[2 * i] + (static_cast<uint64_t>(reduced[2 * i + 1]) << 32);
    }
  }

  std::unique_ptr<GlobalSum> global_sum(size_t count) override { return std::make_unique<AllReduce>(count); }

  void progress() override { enter_library(); }

 private:
  template <class ToAll>
  void reduce(ToAll to_all, size_t count) {
    shmem_barrier_all();  // every rank is done with the arrays of the reduction before
    to_all(reduced, source, static_cast<int>(count), 0, 0, ranks(), work, sync_words);
  }
};

}  // namespace
}  // namespace pgasbench

int main(int argc, char** argv) {
  return pgasbench::drive(argc, argv, "shmem", [] { return std::make_unique<pgasbench::Shmem>(); });
}
