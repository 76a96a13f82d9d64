// gather RANKS LETTERS
//
// Gathers a long text of each rank. Prints whether rank 0 got them all, and the most bytes that another held.

#include <iostream>

#include "common/text.hpp"
#include "tests/cpp/threads.hpp"

int main(int argc, char** argv) {
  using namespace pgasbench;
  if (argc != 3) return 2;
  test::World world(std::stoi(argv[1]));
  const auto text_of = [&](int rank) { return std::string(std::stoi(argv[2]) - rank, 'a' + rank % 26); };
  std::vector<std::vector<std::string>> got(world.ranks);
  std::vector<std::thread> threads;
  for (int rank = 0; rank < world.ranks; ++rank)
    threads.emplace_back([&, rank] { got[rank] = test::Threads(world, rank).gather(text_of(rank)); });
  for (std::thread& thread : threads) thread.join();
  bool whole = got[0].size() == got.size();
  size_t held = 0;
  for (int rank = 0; whole && rank < world.ranks; ++rank) {
    whole = got[0][rank] == text_of(rank);
    if (rank > 0) held = std::max(held, 8 * world.operands[rank].capacity() + join(got[rank], "").size());
  }
  std::cout << Json().add("whole", whole).add("held", held).str() << '\n';
}
