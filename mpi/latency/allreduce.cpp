// Latency of a global sum of doubles, by MPI_Allreduce. The call is in mpi/sum.hpp.
//
// Arrival:  every rank leaves with the whole sum.
// Reuse:    the call returns with both arrays free.
// Progress: all ranks wait inside the library.

#include "common/latency/latency.hpp"
#include "mpi/sum.hpp"

namespace pgasbench::latency {

const Register<Summing<AllReduce>> allreduce_variant("allreduce");

}  // namespace pgasbench::latency
