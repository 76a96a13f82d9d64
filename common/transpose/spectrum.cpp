// The transforms of fft=on, and their checker. The input is a product of one wave per axis, so after
// each stage the right answer is a product of spectra and waves.

#include "common/hash.hpp"
#include "common/transpose/transpose.hpp"

namespace pgasbench::transpose {

void Transpose::plan_transforms() {
  for (const Axis axis : {kX, kY, kZ}) {
    const int64_t length = pencils_.grid[axis];
    waves_.emplace_back(length, hash(job.seed, axis));
    if (axis < pencils_.first || axis > pencils_.last) continue;
    const auto lines = static_cast<size_t>(pencils_.fields * mine_[axis].volume() / length);
    transforms_[axis] = plan_transform(reinterpret_cast<Number*>(array_along(axis)),
                                       {{static_cast<int>(length)}, lines, 1, static_cast<size_t>(length)},
                                       Direction::forward);
  }
}

void Transpose::transform(Axis along) {
  if (!with_fft_) return;
  job.phase(Phase::fft);
  transforms_[along]();
}

// Calls visit(element, its right value, field, place) in the order of memory.
template <class Visit>
void Transpose::for_each_wave_value(Axis along, bool transformed, Visit visit) {
  const Pencil& pencil = mine_[along];
  const auto factors = [&](Axis axis) {
    const bool done = transformed && axis >= pencils_.first && axis <= along;
    return (done ? waves_[axis].spectrum : waves_[axis].samples).data();
  };
  const auto [slow, middle, fast] = pencil.order;
  auto* element = reinterpret_cast<Number*>(array_along(along));
  std::array<int64_t, 3> at = {};
  for (int64_t f = 0; f < pencils_.fields; ++f) {
    const Number amplitude = unit_phase(hash(job.seed, job.data_step(), f));
    for (at[slow] = pencil.start[slow]; at[slow] < pencil.start[slow] + pencil.extent[slow]; ++at[slow])
      for (at[middle] = pencil.start[middle]; at[middle] < pencil.start[middle] + pencil.extent[middle];
           ++at[middle]) {
        const Number of_line = times(amplitude, times(factors(slow)[at[slow]], factors(middle)[at[middle]]));
        const Number* along_line = factors(fast);
        for (at[fast] = 0; at[fast] < pencil.extent[fast]; ++at[fast])
          visit(*element++, times(of_line, along_line[at[fast]]), f, at);
      }
  }
}

void Transpose::write_waves() {
  for_each_wave_value(pencils_.first, false,
                      [](Number& element, const Number& value, int64_t, const auto&) { element = value; });
}

void Transpose::verify_spectrum() {
  double peak = waves_[pencils_.first].peak;
  for (const Exchange& stage : stages_) {
    peak *= waves_[stage.sliced].peak;
    for_each_wave_value(stage.sliced, true,
                        [&](const Number& found, const Number& expected, int64_t f, const auto& at) {
                          if (is_close(found, expected, peak) || job.has_failed()) return;
                          job.mismatch(text("element (", join(at, ", "), ") of field ", f,
                                            " after the FFT along ", "xyz"[stage.sliced]),
                                       expected, found);
                        });
  }
}

uint64_t Transpose::digest_spectrum() {
  uint64_t total = 0;
  for_each_wave_value(pencils_.last, true,
                      [&](const Number& found, const Number& expected, int64_t f, const auto& at) {
                        total += hash_ratio(hash(f, at[kX], at[kY], at[kZ]), found, expected);
                      });
  return total;
}

}  // namespace pgasbench::transpose
