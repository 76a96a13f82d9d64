// The single-stage shift as Preissl et al. print it in Listing 2, with no tuning: SIZE particles of
// twelve doubles on each rank, in an array of structures, of which a tenth leave in each step.

#include <cstdint>
#include <random>
#include <vector>

#include "baseline.hpp"

namespace {

struct Particle {
  double angle;  // its whole part is the rank that should hold the particle
  std::array<double, 11> payload;
};

constexpr int kWords = sizeof(Particle) / sizeof(double);

class Domain {
 public:
  Domain(size_t count, int rank)
      : rank_(rank),
        held_(count),
        particles_(2 * count + kSlack),
        sent_(count / 4 + kSlack),
        received_(sent_.size()),
        holes_(sent_.size()),
        chance_(rank + 1) {
    for (size_t i = 0; i < count; ++i) particles_[i].payload.fill(static_cast<double>(2 * i + rank));
  }

  void push() {
    for (size_t i = 0; i < held_; ++i) particles_[i].angle = 0.5 + (chance_() % 10 == 0 ? 1 - rank_ : rank_);
  }

  void shift() {
    MPI_Request request;
    MPI_Irecv(received_.data(), words(received_.size()), MPI_DOUBLE, 1 - rank_, 0, MPI_COMM_WORLD, &request);
    const size_t leavers = pack();
    MPI_Send(sent_.data(), words(leavers), MPI_DOUBLE, 1 - rank_, 0, MPI_COMM_WORLD);
    MPI_Status status;
    MPI_Wait(&request, &status);
    int length = 0;
    MPI_Get_count(&status, MPI_DOUBLE, &length);
    unpack(leavers, length / kWords);
  }

  // The particles are numbered from 0, so their count and the sum of their numbers are known.
  void check(uint64_t total) const {
    std::array<uint64_t, 2> sums = {held_, 0};
    for (size_t i = 0; i < held_; ++i) {
      baseline::require(is_home(particles_[i]), "a particle is on the wrong rank");
      sums[1] += static_cast<uint64_t>(particles_[i].payload.back());
    }
    MPI_Allreduce(MPI_IN_PLACE, sums.data(), 2, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
    baseline::require(sums[0] == total && sums[1] == total * (total - 1) / 2,
                      "particles were lost or doubled");
  }

 private:
  static constexpr size_t kSlack = 64;

  static int words(size_t particles) { return static_cast<int>(particles * kWords); }
  bool is_home(const Particle& particle) const { return static_cast<int>(particle.angle) == rank_; }

  size_t pack() {
    size_t leavers = 0;
    for (size_t i = 0, end = held_; i < end; ++i)
      if (!is_home(particles_[i])) {
        sent_[leavers] = particles_[i];
        holes_[leavers++] = i;
      }
    return leavers;
  }

  // Arrivals fill the holes and then extend the array. Holes that remain are filled from its end.
  void unpack(size_t holes, size_t arrivals) {
    const size_t filled = std::min(holes, arrivals);
    for (size_t i = 0; i < filled; ++i) particles_[holes_[i]] = received_[i];
    for (size_t i = filled; i < arrivals; ++i) particles_[held_++] = received_[i];
    while (holes > filled) particles_[holes_[--holes]] = particles_[--held_];
  }

  int rank_;
  size_t held_;
  std::vector<Particle> particles_, sent_, received_;
  std::vector<size_t> holes_;
  std::mt19937 chance_;
};

double measure(size_t count, int rank) {
  Domain domain(count, rank);
  const double seconds = baseline::time_steps([&] { domain.push(); }, [&] { domain.shift(); });
  domain.check(2 * count);
  return seconds;
}

}  // namespace

int main(int argc, char** argv) { return baseline::run(argc, argv, measure); }
