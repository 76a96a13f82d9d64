// What the ranks find out about the MPI that they have loaded, and about their nodes.
#pragma once

#include <mpi.h>

#include <string>

namespace pgasbench {

inline std::string library_banner() {
  char banner[MPI_MAX_LIBRARY_VERSION_STRING];
  int length = 0;
  MPI_Get_library_version(banner, &length);
  return banner;
}

// MPICH or a descendant, built on UCX.
inline bool is_mpich_on_ucx() {
  static const bool is = library_banner().find("ch4:ucx") != std::string::npos;
  return is;
}

// Collective.
inline bool job_spans_nodes() {
  int ranks = 0;
  int neighbours = 0;
  MPI_Comm node = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  MPI_Comm_size(node, &neighbours);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  MPI_Comm_free(&node);
  return neighbours < ranks;
}

}  // namespace pgasbench
