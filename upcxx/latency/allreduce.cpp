// Latency of a global sum of doubles, by upcxx::reduce_all. The call is in upcxx/sum.hpp.
//
// Arrival:  every rank leaves with the whole sum.
// Reuse:    both arrays are free once its future is ready.
// Progress: all ranks wait inside the library.

#include "common/latency/latency.hpp"
#include "upcxx/sum.hpp"

namespace pgasbench::latency {

const Register<Summing<AllReduce>> allreduce_variant("allreduce");

}  // namespace pgasbench::latency
