#include "common/shift/particles.hpp"

#include <cstring>

namespace pgasbench::shift {

Particles::Particles(const std::string& layout, size_t capacity)
    : capacity(capacity), memory(doubles_for(layout, capacity)), stride_(kDoubles) {}

size_t Particles::doubles_for(const std::string& /*layout*/, size_t capacity) { return kDoubles * capacity; }

Particle Particles::get(size_t i) {
  Particle particle;
  std::memcpy(&particle, &angle(i), sizeof particle);
  return particle;
}

void Particles::set(size_t i, const Particle& particle) {
  std::memcpy(&angle(i), &particle, sizeof particle);
}

size_t Particles::find_leavers(size_t begin, size_t end, int domain, Index* found) {
  size_t count = 0;
  for (size_t i = begin; i < end; ++i)
    if (static_cast<int>(angle(i)) != domain) found[count++] = static_cast<Index>(i);
  return count;
}

void Particles::gather(const Index* indices, size_t count, Particle* packed) {
  for (size_t i = 0; i < count; ++i) packed[i] = get(indices[i]);
}

void Particles::scatter(const Particle* packed, size_t count, const Index* indices) {
  for (size_t i = 0; i < count; ++i) set(indices[i], packed[i]);
}

}  // namespace pgasbench::shift
