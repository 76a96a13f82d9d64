#pragma once

#include <mpi.h>

namespace pgasbench {

// Many libraries serve one-sided calls and long messages only while their target is inside MPI.
inline void enter_library() {
  int pending = 0;
  MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &pending, MPI_STATUS_IGNORE);
}

}  // namespace pgasbench
