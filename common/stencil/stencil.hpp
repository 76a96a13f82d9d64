// The ghost exchange of a structured grid: the project's own pattern, for an application's own sizes.
// A step sends the outer layers of each field, and copies what arrives into its ghost layers. As in a
// Jacobi sweep, there are two copies of the fields, which alternate.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "common/halo/exchange.hpp"
#include "common/stencil/grid.hpp"

namespace pgasbench::stencil {

class Stencil final : public halo::Exchange<std::byte> {
 public:
  static constexpr const char* kName = "stencil";
  Stencil(const Case& request, Job& job);

 private:
  using Runs = std::vector<halo::Strided>;

  void set_up() override;
  void prepare() override;
  void compute_interior() override;
  void use_ghosts() override;
  void verify() override;
  uint64_t digest() override;
  bool prepares_off_the_clock() const override;

  size_t offset_of(const Point& cell, int f, int of_parity) const;
  void find_neighbours(int of_parity);
  void find_shell(int of_parity);
  // The closed form: the bytes of a cell, which may be given by coordinates beyond the grid's edge.
  void write_cell(std::byte* into, const Point& global, int f, std::byte stamp) const;
  template <class Visit>
  void for_each_ghost(Visit visit);

  const Grid grid_;
  const Box padded_;
  const int64_t work_;  // nanoseconds
  // All by parity.
  std::array<Runs, 2> shell_;
  std::array<Runs, 2> arrivals_;  // from `ghosts` to the ghost layers
  std::array<std::byte, 2> stamp_ = {};
};

}  // namespace pgasbench::stencil
