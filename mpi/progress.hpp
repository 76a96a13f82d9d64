#pragma once

#include <mpi.h>

namespace pgasbench {

// No message is ever sent on it: a probe that finds one returns without making progress.
inline MPI_Comm silent_communicator = MPI_COMM_SELF;

// Many libraries serve one-sided calls and long messages only while their target is inside MPI.
inline void enter_library() {
  int pending = 0;
  MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, silent_communicator, &pending, MPI_STATUS_IGNORE);
}

}  // namespace pgasbench
