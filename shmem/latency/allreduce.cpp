// Latency of a global sum of doubles, by OpenSHMEM's sum reduction. The call is in shmem/sum.hpp.
//
// Arrival:  every rank leaves with the whole sum.
// Reuse:    two sets of results and work arrays alternate.
// Progress: all ranks wait inside the library.

#include "common/latency/latency.hpp"
#include "shmem/sum.hpp"

namespace pgasbench::latency {

const Register<Summing<AllReduce>> allreduce_variant("allreduce");

}  // namespace pgasbench::latency
