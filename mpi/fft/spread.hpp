// FFTW's MPI transform of interleaved planes whose rows are spread over a communicator.
#pragma once

#include <mpi.h>

#include "common/fft/fft.hpp"
#include "common/with_fftw.hpp"

#ifdef PGASBENCH_FFTW_MPI
#include <fftw3-mpi.h>
#endif

namespace pgasbench::fft {

// Each member holds block_of(height, members, me) rows.
class Spread {
 public:
#ifdef PGASBENCH_FFTW_MPI
  Spread(const Fft& fft, size_t planes, MPI_Comm over)
      : extents_{static_cast<ptrdiff_t>(fft.height), static_cast<ptrdiff_t>(fft.width)},
        planes_(static_cast<ptrdiff_t>(planes)),
        over_(over) {
    fftw_mpi_init();
  }

  // The elements that a member needs: FFTW may want more than its rows.
  size_t room() const {
    ptrdiff_t rows = 0;
    ptrdiff_t first_row = 0;
    return planes_ == 0 ? 0
                        : fftw_mpi_local_size_many(2, extents_, planes_, FFTW_MPI_DEFAULT_BLOCK, over_, &rows,
                                                   &first_row);
  }

  void plan(Number* data, Transforms& into) const {
    auto* values = reinterpret_cast<fftw_complex*>(data);
    into.add([&](Direction direction) -> Transform {
      if (planes_ == 0) return [] {};
      return owning(fftw_mpi_plan_many_dft(2, extents_, planes_, FFTW_MPI_DEFAULT_BLOCK,
                                           FFTW_MPI_DEFAULT_BLOCK, values, values, over_,
                                           static_cast<int>(direction), kPlanning));
    });
  }

 private:
  ptrdiff_t extents_[2];
  ptrdiff_t planes_;
  MPI_Comm over_;
#else
  Spread(const Fft& /*fft*/, size_t /*planes*/, MPI_Comm /*over*/) {
    throw Unsupported(
        "this stack was built without FFTW's MPI library: install the one that matches this MPI");
  }

  size_t room() const { return 0; }
  void plan(Number* /*data*/, Transforms& /*into*/) const {}
#endif
};

}  // namespace pgasbench::fft
