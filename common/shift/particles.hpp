// A rank's particle array, in one of the layouts, with the loops that run over it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "common/array.hpp"
#include "common/shift/ring.hpp"
#include "common/vectors.hpp"

namespace pgasbench::shift {

// As a particle travels, whatever the layout of the array.
struct Particle {
  double angle;  // in domains: domain d holds the angles from d up to d + 1
  double identity;
  double radius;  // in shells, likewise
  double payload[9];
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

// One coordinate of all particles.
struct Column {
  double operator[](size_t i) const { return first[i * stride]; }

  const double* first;
  size_t stride;
};

// Consecutive doubles of one array that belong at `offset` in another of the same layout.
struct Piece {
  int bytes() const { return static_cast<int>(doubles * sizeof(double)); }

  const double* from;
  size_t offset;
  size_t doubles;
};

class Particles {
 public:
  Particles(const std::string& layout, size_t capacity, Vectors vectors = best_vectors())
      : capacity(capacity), layout(layout, capacity), memory(this->layout.doubles), vectors_(vectors) {}

  double& angle(size_t i) { return memory.data()[i * layout.angle_stride]; }
  double& identity(size_t i) { return memory.data()[layout.rest + i * layout.stride]; }
  double& radius(size_t i) { return (&identity(i))[layout.spacing]; }
  Column column(Coordinate which);
  Particle get(size_t i);
  void set(size_t i, const Particle& particle);

  // Writes to `found` each index in [begin, end) whose coordinate is outside `domain`, and returns their
  // number. It may write past them: `found` needs room for the whole range.
  size_t find_leavers(const Column& column, size_t begin, size_t end, int domain, Index* found);
  void gather(const Index* indices, size_t count, Particle* packed);
  void scatter(const Particle* packed, size_t count, const Index* indices);

  // The pieces that copy `count` particles from `first` here to `at` in an array laid out as `there`.
  void list_pieces(size_t first, size_t count, const Layout& there, size_t at, std::vector<Piece>& pieces);

  const size_t capacity;
  const Layout layout;
  Array<double> memory;

 private:
  void prefetch(const Index* indices, size_t count);

  Vectors vectors_;
};

}  // namespace pgasbench::shift
