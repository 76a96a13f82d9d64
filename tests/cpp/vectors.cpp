// vectors PATH
//
// Runs each tuned loop on that vector path and on the portable one, over seeded sizes and alignments.
// Prints the number of comparisons, or 0 if this CPU lacks the path.

#include <cstring>
#include <iostream>
#include <random>
#include <vector>

#include "common/halo/sites.hpp"
#include "common/shift/particles.hpp"
#include "common/transpose/tiles.hpp"

namespace pgasbench {
namespace {

std::mt19937 generator(1);
size_t below(size_t limit) { return generator() % limit; }

using Numbers = std::vector<double>;

template <class T>
Numbers numbers_in(const T* data, size_t count) {
  return {data, data + count};
}

Numbers transposed(Vectors vectors) {
  using transpose::Complex;
  const size_t rows = below(20), columns = below(20), skip = below(2) * below(4);
  const size_t from_stride = columns + below(3),
               to_stride = below(2) == 0 ? round_up(rows, 4) : rows + below(3);
  Array<Complex> from(rows * from_stride + 1), to(skip + columns * to_stride + from.size());
  for (size_t i = 0; i < from.size(); ++i) from.data()[i] = {1.0 + i, -1.0 * i};
  const transpose::Transposer transposer(below(2) == 0, vectors);
  transposer.tile(from.data(), from_stride, to.data() + skip, to_stride, rows, columns);
  transposer.copy(from.data(), to.data() + to.size() - from.size(), from.size());
  finish_streaming();
  return numbers_in(&to.data()->real, 2 * to.size());
}

Numbers leavers(Vectors vectors) {
  const size_t count = 1 + below(100), begin = below(count);
  shift::Particles particles(below(2) == 0 ? "soa" : "split", count, vectors);
  for (size_t i = 0; i < count; ++i) particles.angle(i) = 0.25 * below(12);  // with the domain's two edges
  std::vector<shift::Index> found(count - begin);
  return numbers_in(found.data(), particles.find_leavers(particles.column(shift::Coordinate::angle), begin,
                                                         count, 1, found.data()));
}

Numbers summed(Vectors vectors) {
  std::vector<halo::Site> field(1 + below(60)), ghosts(1 + below(9)), sums(1 + below(9));
  for (auto* sites : {&field, &ghosts})
    for (halo::Site& site : *sites)
      for (float& value : site) value = below(1000);
  const uint32_t first = below(field.size());
  halo::add_to_runs({{first, 0, static_cast<uint32_t>(field.size() - first)}}, 3, field.data(), vectors);
  std::vector<halo::Stencil> stencils(sums.size());
  for (uint32_t site = 0; site < sums.size(); ++site) {
    stencils[site].site = site;
    for (int32_t& from : stencils[site].from)
      from = below(20) == 0 ? ~below(ghosts.size()) : below(field.size());
  }
  halo::sum_sites(stencils.data(), stencils.size(), field.data(), ghosts.data(), sums.data(), vectors);
  return numbers_in(sums.data()->data(), 6 * sums.size());
}

}  // namespace
}  // namespace pgasbench

int main(int argc, char** argv) {
  using namespace pgasbench;
  if (argc != 2) return 2;
  const Vectors path = std::strcmp(argv[1], "avx2") == 0 ? Vectors::avx2 : Vectors::avx512;
  int compared = 0;
  for (unsigned seed = 0; seed < 500 && path <= best_vectors(); ++seed)
    for (const auto loop : {transposed, leavers, summed}) {
      generator.seed(seed);
      const Numbers portable = loop(Vectors::portable);
      generator.seed(seed);
      if (loop(path) != portable) {
        std::cerr << "comparison " << compared << " differs\n";
        return 1;
      }
      ++compared;
    }
  std::cout << compared << '\n';
}
