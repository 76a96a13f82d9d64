#pragma once

#include <dlfcn.h>
#include <shmem.h>

namespace pgasbench {

// OpenSHMEM promises progress without the target's help, and so has no call for it. On software
// transports libraries need that help all the same. Most poll in a test that fails; Open MPI's does
// not, so its own progress function is called where it exists.
inline void enter_library() {
  static const auto open_mpi_progress = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "opal_progress"));
  static long never_set = 0;
  if (open_mpi_progress != nullptr) open_mpi_progress();
  shmem_long_test(&never_set, SHMEM_CMP_NE, 0);
}

}  // namespace pgasbench
