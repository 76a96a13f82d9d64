// FFTW's own MPI transform of one plane wave. It exits 1 unless the spectrum is the single spike.

#include <fftw3-mpi.h>

#include <cmath>
#include <complex>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  fftw_mpi_init();
  bool right = true;
  // FFTW calls MPI_Alltoall for rows that divide evenly, and MPI_Alltoallv for those that do not.
  for (const ptrdiff_t n : {64, 63}) {
    ptrdiff_t rows = 0, first = 0;
    const ptrdiff_t room = fftw_mpi_local_size_2d(n, n, MPI_COMM_WORLD, &rows, &first);
    fftw_complex *in = fftw_alloc_complex(room), *out = fftw_alloc_complex(room);
    fftw_plan plan =
        fftw_mpi_plan_dft_2d(n, n, in, out, MPI_COMM_WORLD, FFTW_FORWARD, FFTW_MEASURE | FFTW_DESTROY_INPUT);
    for (ptrdiff_t i = 0; i < rows * n; ++i)
      reinterpret_cast<std::complex<double>*>(in)[i] =
          std::polar(1.0, 2 * M_PI * (40 * (first + i / n) + 5 * (i % n)) / n);
    fftw_execute(plan);
    for (ptrdiff_t i = 0; i < rows * n; ++i) {
      const double expected = first * n + i == 40 * n + 5 ? n * n : 0;
      right = right && std::hypot(out[i][0] - expected, out[i][1]) < 1e-6;
    }
    fftw_destroy_plan(plan);
    fftw_free(in);
    fftw_free(out);
  }
  MPI_Finalize();
  return right ? 0 : 1;
}
