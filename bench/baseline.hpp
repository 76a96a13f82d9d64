// What the baselines of `pgasbench bench` share. Each is a whole MPI program for two ranks that takes
// one size, checks its result and prints its time as a JSON record. None uses common/, which they judge.

#pragma once

#include <mpi.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>

namespace baseline {

inline void require(bool holds, const char* otherwise) {
  if (holds) return;
  std::fprintf(stderr, "pgasbench: %s\n", otherwise);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

// The median over eleven steps of the slower rank's time. `prepare` is off the clock.
template <class Prepare, class Step>
double time_steps(Prepare prepare, Step step) {
  std::array<double, 11> seconds = {};
  for (double& taken : seconds) {
    prepare();
    MPI_Barrier(MPI_COMM_WORLD);
    const double began = MPI_Wtime();
    step();
    const double mine = MPI_Wtime() - began;
    MPI_Allreduce(&mine, &taken, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  }
  const auto middle = seconds.begin() + seconds.size() / 2;
  std::nth_element(seconds.begin(), middle, seconds.end());
  return *middle;
}

inline int run(int argc, char** argv, double (*measure)(size_t size, int rank)) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const long long size = argc == 2 ? std::atoll(argv[1]) : 0;
  require(ranks == 2 && size > 0, "start a baseline on 2 ranks, with a positive size as its argument");
  const double seconds = measure(static_cast<size_t>(size), rank);
  if (rank == 0) std::printf("{\"record\":\"baseline\",\"seconds\":%.9g}\n", seconds);
  MPI_Finalize();
  return 0;
}

}  // namespace baseline
