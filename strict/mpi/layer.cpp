// MPI's communication calls. They win over the library's at link time, and reach it by its PMPI names.

#include "strict/mpi/collectives.hpp"
#include "strict/mpi/messages.hpp"
#include "strict/mpi/one_sided.hpp"
