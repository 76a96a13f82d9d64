// FFTW's out-of-place MPI transpose of a SIZE x SIZE complex matrix, planned with FFTW_MEASURE.
// The plan is kept in the working folder, so that later launches need not search again.

#include <fftw3-mpi.h>

#include <memory>

#include "baseline.hpp"

namespace {

constexpr const char* kWisdom = "fftw.wisdom";
constexpr ptrdiff_t kParts = 2;  // real and imaginary

using Matrix = std::unique_ptr<double[], decltype(&fftw_free)>;

fftw_plan plan_transpose(ptrdiff_t order, double* input, double* output, int rank) {
  if (rank == 0) fftw_import_wisdom_from_filename(kWisdom);
  fftw_mpi_broadcast_wisdom(MPI_COMM_WORLD);
  fftw_plan plan =
      fftw_mpi_plan_many_transpose(order, order, kParts, FFTW_MPI_DEFAULT_BLOCK, FFTW_MPI_DEFAULT_BLOCK,
                                   input, output, MPI_COMM_WORLD, FFTW_MEASURE);
  baseline::require(plan != nullptr, "FFTW found no plan");
  fftw_mpi_gather_wisdom(MPI_COMM_WORLD);
  if (rank == 0) fftw_export_wisdom_to_filename(kWisdom);
  return plan;
}

double measure(size_t size, int rank) {
  fftw_mpi_init();
  const auto order = static_cast<ptrdiff_t>(size);
  ptrdiff_t rows = 0;  // the matrix is square, so a rank has the same rows of input and output
  ptrdiff_t first = 0;
  const ptrdiff_t elements =
      fftw_mpi_local_size_2d_transposed(order, order, MPI_COMM_WORLD, &rows, &first, &rows, &first);
  const Matrix input(fftw_alloc_real(kParts * elements), fftw_free);
  const Matrix output(fftw_alloc_real(kParts * elements), fftw_free);
  baseline::require(input && output, "out of memory");
  fftw_plan plan = plan_transpose(order, input.get(), output.get(), rank);

  // An element is its own row and column. FFTW may overwrite its input, so the check fills it anew.
  const auto fill = [&] {
    for (ptrdiff_t i = 0; i < rows * order; ++i) {
      input[kParts * i] = static_cast<double>(first + i / order);
      input[kParts * i + 1] = static_cast<double>(i % order);
    }
  };
  fill();
  const double seconds = baseline::time_steps([] {}, [&] { fftw_execute(plan); });
  fill();
  fftw_execute(plan);
  for (ptrdiff_t i = 0; i < rows * order; ++i)
    baseline::require(output[kParts * i] == static_cast<double>(i % order) &&
                          output[kParts * i + 1] == static_cast<double>(first + i / order),
                      "FFTW's result is not the transpose");
  fftw_destroy_plan(plan);
  return seconds;
}

}  // namespace

int main(int argc, char** argv) { return baseline::run(argc, argv, measure); }
