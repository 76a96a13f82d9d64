// The FFT pattern's data and its checker. Each plane is a product of two waves with an amplitude of its own.

#include "common/fft/fft.hpp"
#include "common/hash.hpp"

namespace pgasbench::fft {

// Calls visit(element, its right value, global index) for the rows that this rank owns.
template <class Visit>
void Fft::for_each_element(bool of_spectrum, double scale, Visit visit) {
  const std::vector<Number>& of_x = of_spectrum ? along_x_.spectrum : along_x_.samples;
  const std::vector<Number>& of_y = of_spectrum ? along_y_.spectrum : along_y_.samples;
  for (const Part& part : parts_) {
    for (size_t t = 0; t < planes; ++t)
      amplitudes_[t] = scale * unit_phase(hash(job.seed, job.step, part.array, t));
    Number* element = part.data;
    uint64_t index = part.array * array_size() + part.rows.first * row_size();
    for (size_t y = part.rows.first; y < part.rows.end(); ++y)
      for (size_t x = 0; x < width; ++x) {
        const Number factor = times(of_x[x], of_y[y]);
        for (const Number& amplitude : amplitudes_) visit(*element++, times(factor, amplitude), index++);
      }
  }
}

bool Fft::prepares_off_the_clock() const {
  return arrays * array_size() * sizeof(Number) / job.ranks > kLargestTimedRewrite;
}

void Fft::prepare() {
  for_each_element(false, 1, [](Number& element, const Number& value, uint64_t) { element = value; });
}

void Fft::compare(bool of_spectrum, double scale) {
  const double peak = of_spectrum ? along_x_.peak * along_y_.peak : scale;
  if (of_spectrum) digest_ = 0;
  for_each_element(of_spectrum, scale, [&](const Number& found, const Number& expected, uint64_t index) {
    if (of_spectrum) digest_ += hash_ratio(index, found, expected);
    if (is_close(found, expected, peak) || job.has_failed()) return;
    job.mismatch(text("element (", index % planes, ", ", index / planes % width, ", ",
                      index / row_size() % height, ") of sub-array ", index / array_size(),
                      of_spectrum ? " after the forward FFT" : " after the backward FFT"),
                 expected, found);
  });
}

// Neither transform normalises.
void Fft::verify() { compare(false, static_cast<double>(width * height)); }

}  // namespace pgasbench::fft
