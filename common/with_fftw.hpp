// Gives common/ its serial FFTs. Compiled with each stack's variants, so that only a binary that is built
// with -DPGASBENCH_FFTW needs the library.
#pragma once

#ifdef PGASBENCH_FFTW

#include <fftw3.h>

#include <memory>
#include <stdexcept>

#include "common/fourier.hpp"

namespace pgasbench {

// Plans are estimated, not measured: every rank, variant and launch then runs the same algorithm.
constexpr unsigned kPlanning = FFTW_ESTIMATE;

inline Transform owning(fftw_plan plan) {
  if (plan == nullptr) throw std::runtime_error("FFTW has no plan for this shape: try another one");
  return [owned = std::shared_ptr<fftw_plan_s>(plan, fftw_destroy_plan)] { fftw_execute(owned.get()); };
}

inline Transform plan_with_fftw(Number* data, const FourierShape& shape, Direction direction) {
  std::vector<fftw_iodim64> axes(shape.extents.size());
  auto stride = static_cast<ptrdiff_t>(shape.stride);
  for (size_t axis = axes.size(); axis-- > 0; stride *= shape.extents[axis])
    axes[axis] = {shape.extents[axis], stride, stride};
  const auto distance = static_cast<ptrdiff_t>(shape.distance);
  const fftw_iodim64 batch = {static_cast<ptrdiff_t>(shape.count), distance, distance};
  auto* values = reinterpret_cast<fftw_complex*>(data);
  return owning(fftw_plan_guru64_dft(static_cast<int>(axes.size()), axes.data(), 1, &batch, values, values,
                                     static_cast<int>(direction), kPlanning));
}

// Not inline: simulated ranks would share it, and only one of them would get the library.
const PlanTransform kFftw = fourier_library() = plan_with_fftw;

}  // namespace pgasbench

#endif
