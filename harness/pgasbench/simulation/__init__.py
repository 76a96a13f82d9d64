"""Running the MPI kernels on a modelled machine, with SimGrid's SMPI."""
