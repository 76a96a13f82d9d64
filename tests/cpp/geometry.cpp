// geometry SEED
//
// Seeded properties of the three geometries, on small jobs and on single ranks of a 131,072-rank one.

#include <cstdlib>
#include <iostream>
#include <random>
#include <set>

#include "common/factors.hpp"
#include "common/halo/halo.hpp"
#include "common/shift/shift.hpp"
#include "common/transpose/transpose.hpp"

#define REQUIRE(condition) require(condition, #condition, __LINE__)

namespace pgasbench {
namespace {

constexpr int kHugeJob = 131072;

std::mt19937_64 generator;
std::string subject;
uint64_t checks = 0;

int between(int least, int most) { return least + static_cast<int>(generator() % (most - least + 1)); }

void require(bool holds, const char* condition, int line) {
  ++checks;
  if (holds) return;
  std::cerr << "line " << line << ": " << condition << " fails for " << subject << '\n';
  std::exit(1);
}

Case make_case(const std::string& spelling, int ranks) {
  subject = text(spelling, " on ", ranks, " ranks");
  return {spelling, ranks};
}

// Each neighbour of each site is on the rank itself or in exactly one slab, and slabs hold nothing else.
void check_halo(const halo::Lattice& lattice, int rank) {
  const halo::Box mine = lattice.box_of(rank);
  for (int g = 0; g < halo::kGathers; ++g) {
    const halo::Gather gather = halo::gather(g);
    std::vector<halo::Box> slabs;
    int64_t unused = 0;
    for (const halo::Slab& slab : lattice.slabs) {
      if (slab.gather != g) continue;
      const int owner = lattice.rank_at(rank, gather.axis, slab.hops);
      REQUIRE(owner != rank && lattice.rank_at(owner, gather.axis, -slab.hops) == rank);
      slabs.push_back(lattice.place(slab, owner));
      unused += slabs.back().volume();
    }
    for (const int parity : {0, 1}) {
      int64_t visited = 0;
      mine.for_each_site(parity, [&](halo::Point site) {
        REQUIRE(mine.half_index_of(site) == visited++);
        const bool in_shell = lattice.in_shell(site);
        site[gather.axis] = wrap(site[gather.axis] + gather.reach, lattice.global()[gather.axis]);
        const auto holders =
            std::count_if(slabs.begin(), slabs.end(), [&](auto& box) { return box.contains(site); });
        REQUIRE(holders == (mine.contains(site) ? 0 : 1));
        REQUIRE(holders == 0 || (in_shell && lattice.in_shell(site)));
        unused -= holders;
      });
      REQUIRE(visited == mine.count_sites(parity));
    }
    REQUIRE(unused == 0);
  }
}

void check_ring(const shift::Ring& ring, int rank) {
  std::set<int> within_reach;
  for (int move = -ring.reach; move <= ring.reach; ++move) within_reach.insert(ring.rank_at(rank, move));
  within_reach.erase(rank);
  const std::vector<Peer> peers = ring.peers_of(rank);
  REQUIRE(peers.size() == within_reach.size());
  for (const Peer& peer : peers) {
    REQUIRE(within_reach.erase(peer.rank) == 1);
    const Peer back = ring.peers_of(peer.rank).at(peer.my_slot);
    REQUIRE(back.rank == rank && back.my_slot == peer.slot);
  }
}

// A rank's messages tile its buffers, and with what it keeps they add up to its pencils.
void check_pencils(const transpose::Pencils& pencils, int rank) {
  for (const transpose::Stage& stage : pencils.stages(rank)) {
    const transpose::Pencil from = pencils.pencil(stage.whole, rank);
    const transpose::Pencil to = pencils.pencil(stage.sliced, rank);
    const transpose::Exchange exchange = {stage, 0, static_cast<size_t>(from.extent[stage.untouched])};
    REQUIRE(stage.rank_of(stage.me) == rank);
    REQUIRE(from.volume() <= pencils.largest_volume(stage.whole) &&
            to.volume() <= pencils.largest_volume(stage.sliced));
    size_t sent = 0;
    size_t received = 0;
    for (int member = 0; member < stage.members; ++member) {
      const transpose::Pencil theirs = pencils.pencil(stage.sliced, stage.rank_of(member));
      REQUIRE(theirs.start[stage.untouched] == from.start[stage.untouched]);
      REQUIRE(theirs.start[stage.whole] == stage.after.start(member) && stage.after.width(member) >= 0);
      REQUIRE(exchange.send_offset(stage.me, member) == sent &&
              exchange.receive_offset(member, stage.me) == received);
      sent += exchange.count(stage.me, member);
      received += exchange.count(member, stage.me);
    }
    const size_t kept = exchange.planes * from.extent[stage.sliced] * to.extent[stage.whole];
    REQUIRE(sent + kept == static_cast<size_t>(from.volume()) &&
            received + kept == static_cast<size_t>(to.volume()));
    REQUIRE(std::max(sent, received) <= transpose::buffer_size(pencils));
  }
}

void check_small_jobs() {
  halo::Point local;
  halo::Point grid;
  for (int axis = 0; axis < halo::kAxes; ++axis) {
    local[axis] = between(1, 7);
    grid[axis] = between(1, 4) * (local[axis] % 2 == 0 ? 1 : 2);
  }
  subject = text("local=", join(local, "x"), " on a grid of ", join(grid, "x"));
  check_halo({local, grid}, between(0, static_cast<int>(grid[0] * grid[1] * grid[2] * grid[3]) - 1));

  const int rows = between(1, 7);
  const int ranks = rows * between(1, 7);
  check_ring(shift::Ring(make_case(text("shift/atomic:domains=", rows, ":reach=", between(2, 5)), ranks)),
             between(0, ranks - 1));
  check_pencils(transpose::Pencils(make_case(
                    text("transpose/get:grid=", between(1, 20), "x", between(1, 20), "x", between(1, 20),
                         ":procs=", rows, "x", ranks / rows, ":skew=", between(0, 4) / 4.0),
                    ranks)),
                between(0, ranks - 1));
}

void check_huge_job(int rank) {
  check_halo(halo::lattice_of(make_case("halo/flags:lattice=64x64x64x144", kHugeJob)), rank);
  check_ring(shift::Ring(make_case("shift/atomic", kHugeJob)), rank);
  check_pencils(transpose::Pencils(make_case("transpose/get:grid=6143x12288x12289:skew=0.5", kHugeJob)),
                rank);
}

}  // namespace
}  // namespace pgasbench

int main(int argc, char** argv) {
  using namespace pgasbench;
  if (argc != 2) return 2;
  generator.seed(std::stoull(argv[1]));
  for (int i = 0; i < 100; ++i) check_small_jobs();
  for (const int rank : {0, kHugeJob - 1, between(0, kHugeJob - 1), between(0, kHugeJob - 1)})
    check_huge_job(rank);
  std::cout << checks << '\n';
}
