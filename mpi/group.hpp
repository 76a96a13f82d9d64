#pragma once

#include <mpi.h>

namespace pgasbench {

// A communicator of the ranks that give the same colour, numbered by their keys.
class Group {
 public:
  Group(int colour, int key) { MPI_Comm_split(MPI_COMM_WORLD, colour, key, &communicator_); }
  ~Group() { MPI_Comm_free(&communicator_); }
  Group(const Group&) = delete;
  Group& operator=(const Group&) = delete;

  operator MPI_Comm() const { return communicator_; }

 private:
  MPI_Comm communicator_ = MPI_COMM_NULL;
};

}  // namespace pgasbench
