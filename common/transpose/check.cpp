// The transpose's data and its checker. An element follows from its global index, the step and the seed.

#include "common/hash.hpp"
#include "common/transpose/transpose.hpp"

namespace pgasbench::transpose {
namespace {

// Whole numbers that doubles hold exactly, and whose two halves both change with every step.
class Values {
 public:
  explicit Values(const Job& job) : salt_(static_cast<double>(hash(job.seed, job.data_step()) >> 24)) {}
  Complex operator()(double index) const { return {salt_ + index, salt_ - index}; }

 private:
  double salt_;
};

// Element k is `first` plus k times (slope, -slope). Four sums at a time, since each waits for its last.
void write_ramp(Complex* line, int length, Complex first, double slope) {
  using Pair [[gnu::vector_size(sizeof(Complex))]] = double;
  const Pair step = {slope, -slope};
  const Pair start = {first.real, first.imaginary};
  Pair next[] = {start, start + step, start + 2 * step, start + 3 * step};
  int k = 0;
  for (; k + 4 <= length; k += 4)
    for (int i = 0; i < 4; ++i) {
      line[k + i] = {next[i][0], next[i][1]};
      next[i] += 4 * step;
    }
  for (Pair rest = next[0]; k < length; ++k, rest += step) line[k] = {rest[0], rest[1]};
}

std::string spell(const Complex& value) { return text("(", value.real, ", ", value.imaginary, ")"); }

}  // namespace

// Calls visit(elements, count, first global index, spacing) for each line, in the order of memory.
template <class Visit>
void Transpose::for_each_line(Axis along, Visit visit) {
  const Pencil& pencil = mine_[along];
  const auto& grid = pencils_.grid;
  const int64_t weight[] = {1, grid[kX], grid[kX] * grid[kY]};
  const auto [slow, middle, fast] = pencil.order;
  const auto length = static_cast<int>(pencil.extent[fast]);
  const auto spacing = static_cast<double>(weight[fast]);
  Complex* line = array_along(along);
  for (int64_t f = 0; f < pencils_.fields; ++f)
    for (int64_t i = pencil.start[slow]; i < pencil.start[slow] + pencil.extent[slow]; ++i)
      for (int64_t j = pencil.start[middle]; j < pencil.start[middle] + pencil.extent[middle];
           ++j, line += length) {
        const auto first =
            static_cast<double>(f * weight[kZ] * grid[kZ] + i * weight[slow] + j * weight[middle]);
        visit(line, length, first, spacing);
      }
}

// Calls visit(element, global index).
template <class Visit>
void Transpose::for_each_element(Axis along, Visit visit) {
  for_each_line(along, [&](Complex* line, int length, double first, double spacing) {
    for (int k = 0; k < length; ++k) visit(line[k], first + k * spacing);
  });
}

void Transpose::set_up() {
  for (Array<Complex>& array : arrays_) array.data();
  if (with_fft_) plan_transforms();
}

bool Transpose::prepares_off_the_clock() const { return arrays_[0].bytes() > kLargestTimedRewrite; }

void Transpose::prepare() {
  if (with_fft_) return write_waves();
  const Values value(job);
  for_each_line(pencils_.first, [value](Complex* line, int length, double first, double spacing) {
    write_ramp(line, length, value(first), spacing);
  });
}

void Transpose::verify() {
  if (with_fft_) return verify_spectrum();
  const Values value(job);
  const auto& grid = pencils_.grid;
  for (const Exchange& stage : stages_)
    for_each_element(stage.sliced, [&](const Complex& found, double index) {
      const Complex expected = value(index);
      if ((found.real == expected.real && found.imaginary == expected.imaginary) || job.has_failed()) return;
      const auto at = static_cast<int64_t>(index);
      job.mismatch(text("element (", at % grid[kX], ", ", at / grid[kX] % grid[kY], ", ",
                        at / grid[kX] / grid[kY] % grid[kZ], ") of field ",
                        at / grid[kX] / grid[kY] / grid[kZ], " in the ", "xyz"[stage.sliced], "-pencil"),
                   spell(expected), spell(found));
    });
}

uint64_t Transpose::digest() {
  if (with_fft_) return digest_spectrum();
  uint64_t total = 0;
  for_each_element(pencils_.last, [&](const Complex& found, double index) {
    total += hash_value(static_cast<uint64_t>(index), found);
  });
  return total;
}

}  // namespace pgasbench::transpose
