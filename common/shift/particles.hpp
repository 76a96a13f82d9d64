// A rank's particle array, in one of the layouts, with the loops that run over it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "common/array.hpp"

namespace pgasbench::shift {

// As a particle travels, whatever the layout of the array.
struct Particle {
  double angle;  // in domains: domain d holds the angles from d up to d + 1
  double identity;
  double payload[10];
};

constexpr size_t kDoubles = sizeof(Particle) / sizeof(double);

using Index = uint32_t;

class Particles {
 public:
  Particles(const std::string& layout, size_t capacity);

  static size_t doubles_for(const std::string& layout, size_t capacity);

  double& angle(size_t i) { return memory.data()[i * stride_]; }
  double identity(size_t i) { return memory.data()[i * stride_ + 1]; }
  Particle get(size_t i);
  void set(size_t i, const Particle& particle);

  // Appends to `found` each index in [begin, end) whose angle is outside `domain`; returns their number.
  size_t find_leavers(size_t begin, size_t end, int domain, Index* found);
  void gather(const Index* indices, size_t count, Particle* packed);
  void scatter(const Particle* packed, size_t count, const Index* indices);

  const size_t capacity;
  Array<double> memory;

 private:
  size_t stride_;
};

}  // namespace pgasbench::shift
