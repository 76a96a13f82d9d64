// A rank's particle array, in one of the layouts, with the loops that run over it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "common/array.hpp"
#include "common/vectors.hpp"

namespace pgasbench::shift {

// As a particle travels, whatever the layout of the array.
struct Particle {
  double angle;  // in domains: domain d holds the angles from d up to d + 1
  double identity;
  double payload[10];
};

constexpr size_t kDoubles = sizeof(Particle) / sizeof(double);

using Index = uint32_t;

// Where a layout keeps the doubles of particle i: its angle at i * angle_stride, and the k-th of the
// others at rest + i * stride + k * spacing.
struct Layout {
  Layout(const std::string& name, size_t capacity);

  size_t angle_stride;
  size_t rest;
  size_t stride;
  size_t spacing;
  size_t doubles;  // in the whole array
};

class Particles {
 public:
  Particles(const std::string& layout, size_t capacity, Vectors vectors = best_vectors())
      : capacity(capacity), layout(layout, capacity), memory(this->layout.doubles), vectors_(vectors) {}

  double& angle(size_t i) { return memory.data()[i * layout.angle_stride]; }
  double& identity(size_t i) { return memory.data()[layout.rest + i * layout.stride]; }
  Particle get(size_t i);
  void set(size_t i, const Particle& particle);

  // Writes to `found` each index in [begin, end) whose angle is outside `domain`, and returns their
  // number. It may write past them: `found` needs room for the whole range.
  size_t find_leavers(size_t begin, size_t end, int domain, Index* found);
  void gather(const Index* indices, size_t count, Particle* packed);
  void scatter(const Particle* packed, size_t count, const Index* indices);

  const size_t capacity;
  const Layout layout;
  Array<double> memory;

 private:
  void prefetch(const Index* indices, size_t count);

  Vectors vectors_;
};

}  // namespace pgasbench::shift
