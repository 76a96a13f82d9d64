#pragma once

#include <mpi.h>

#include <stdexcept>
#include <string>

// A PMPI_ call returns its error, where the MPI_ call would end the job.
inline int require(int status) {
  if (status == MPI_SUCCESS) return status;
  char words[MPI_MAX_ERROR_STRING];
  int length = 0;
  MPI_Error_string(status, words, &length);
  throw std::runtime_error("SMPI refused a call: " + std::string(words, length));
}
