// A window of words for atomics on one uint64_t at a time, with the hints that let a NIC carry them out.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <string>

#include "common/environment.hpp"
#include "mpi/library.hpp"
#include "mpi/window.hpp"

namespace pgasbench {

// Collective at its first call. MPICH uses the NIC's atomics only if those within a node go through it too,
// which on a single node could only hurt.
inline MPI_Info hints_for_words() {
  if (simulator != nullptr) return MPI_INFO_NULL;  // its ranks would share the variable below
  static const MPI_Info hints = [] {
    const std::string setting = atomics_setting();
    MPI_Info info = MPI_INFO_NULL;
    if (setting == "plain") return info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "same_disp_unit", "true");
    MPI_Info_set(info, "accumulate_ordering", "waw");    // whatever reads is flushed at once
    MPI_Info_set(info, "acc_single_intrinsic", "true");  // Open MPI's
    MPI_Info_set(info, "which_accumulate_ops", "sum,replace,no_op,cswap");  // MPICH's, as are the rest
    MPI_Info_set(info, "accumulate_noncontig_dtype", "false");
    MPI_Info_set(info, "accumulate_max_bytes", "8");
    if (setting == "network" || (setting == "auto" && job_spans_nodes()))
      MPI_Info_set(info, "disable_shm_accumulate", "true");
    return info;
  }();
  return hints;
}

class Words : public Window<uint64_t> {
 public:
  explicit Words(size_t count) : Window(count, Epochs::passive, hints_for_words()) {}
};

}  // namespace pgasbench
