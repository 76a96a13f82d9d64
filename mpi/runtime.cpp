// Starts and stops MPI, and gives the driver its untimed collectives.

#include "common/runtime.hpp"

#include <mpi.h>

#include <utility>

#include "common/clock.hpp"
#include "common/text.hpp"
#include "mpi/library.hpp"
#include "mpi/progress.hpp"
#include "mpi/shared_window.hpp"
#include "mpi/sum.hpp"

namespace pgasbench {
namespace {

class Mpi final : public Runtime {
 public:
  Mpi(int& argc, char**& argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks_);
    if (simulator == nullptr) MPI_Comm_dup(MPI_COMM_WORLD, &silent_communicator);
    must_settle_ = is_mpich_on_ucx() && job_spans_nodes();
  }
  // MPICH over UCX's TCP can hang in MPI_Finalize while the last barrier's messages are in flight.
  ~Mpi() override {
    constexpr int64_t kSettleNanoseconds = 50'000'000;
    for (const int64_t end = nanoseconds() + kSettleNanoseconds; must_settle_ && nanoseconds() < end;) nap();
    if (simulator == nullptr) MPI_Comm_free(&silent_communicator);
    MPI_Finalize();
  }

  int rank() const override { return rank_; }
  int ranks() const override { return ranks_; }

  // Libraries open with "MPICH Version: 4.3.2" or "Open MPI v5.0.8, package: ...".
  std::string implementation() const override {
    const std::string line = banner();
    if (line.find("Intel(R) MPI") == 0) return "Intel MPI";
    const std::string name = line.substr(0, line.find_first_of("0123456789"));
    return name.substr(0, std::min(name.find(" Version"), name.find(" v")));
  }

  std::string version() const override {
    const std::string line = banner();
    const size_t start = line.find_first_of("0123456789");
    return start == std::string::npos ? "" : line.substr(start, line.find_first_of(", ", start) - start);
  }

  void barrier() override { MPI_Barrier(MPI_COMM_WORLD); }

  void all_reduce(uint64_t* words, size_t count, Reduce how) override {
    MPI_Allreduce(MPI_IN_PLACE, words, static_cast<int>(count), MPI_UINT64_T,
                  how == Reduce::sum ? MPI_SUM : MPI_MAX, MPI_COMM_WORLD);
  }

  std::unique_ptr<GlobalSum> global_sum(size_t count) override { return std::make_unique<AllReduce>(count); }

  void progress() override { enter_library(); }

  std::string take_mark() override {
    return std::exchange(did_without_shared_window, false) ? "no shared windows" : "";
  }

 private:
  static std::string banner() { return split(library_banner(), '\n').front(); }

  int rank_ = 0;
  int ranks_ = 0;
  bool must_settle_ = false;
};

}  // namespace
}  // namespace pgasbench

int main(int argc, char** argv) {
  return pgasbench::drive(argc, argv, "mpi", [&] { return std::make_unique<pgasbench::Mpi>(argc, argv); });
}
