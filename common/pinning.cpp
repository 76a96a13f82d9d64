#include "common/pinning.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string>
#include <vector>

#include "common/placement.hpp"

namespace pgasbench {
namespace {

// A launcher's variables. `ranks` are those of this node, or of all `nodes` if it has such a variable.
struct Announcement {
  const char* index;
  const char* ranks;
  const char* nodes;
};

// The schedulers come last: a launcher that they started passes their variables on to all its ranks.
constexpr std::array<Announcement, 5> kAnnouncements = {{
    {"OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE", nullptr},
    {"MPI_LOCALRANKID", "MPI_LOCALNRANKS", nullptr},
    {"PALS_LOCAL_RANKID", "PALS_LOCAL_SIZE", nullptr},
    {"FLUX_TASK_LOCAL_ID", "FLUX_JOB_SIZE", "FLUX_JOB_NNODES"},
    {"SLURM_LOCALID", "SLURM_STEP_NUM_TASKS", "SLURM_STEP_NUM_NODES"},
}};

long number_in(const char* variable) {
  const char* given = std::getenv(variable);
  return given == nullptr ? -1 : std::strtol(given, nullptr, 10);
}

}  // namespace

void Pinning::before_start(int ranks) const {
  for (const Announcement& names : kAnnouncements) {
    const long index = number_in(names.index);
    long here = number_in(names.ranks);
    if (names.nodes != nullptr) {
      if (ranks == 0 ? here < 2 : here != ranks) continue;  // they describe an enclosing step
      here /= std::max(1L, number_in(names.nodes));
    }
    if (index < 0 || index >= here) continue;
    take(index, here);
    return;
  }
}

void Pinning::after_start(Runtime& runtime) const {
  const std::string mine = kernel_identity() + " " + as_ranges(given_);
  const std::vector<std::string> all = runtime.all_gather(mine);
  take(std::count(all.begin(), all.begin() + runtime.rank(), mine), std::count(all.begin(), all.end(), mine));
}

void Pinning::take(size_t index, size_t sharers) const {
  const std::vector<int> chosen = choose_cpus(given_, sharers, spread_);
  run_on(chosen.empty() ? given_ : Cpus{chosen[index]});
  Cpus spare = given_;
  for (const int cpu : chosen) spare.erase(cpu);
  if (spare.size() < sharers) return;  // threads that spin would hold each other up
  for (const int thread : helper_threads()) run_on(spare, thread);
}

bool is_crowded_by_hydra(int ranks) {
  return number_in("MPI_LOCALNRANKS") == ranks && allowed_cpus().size() < static_cast<size_t>(ranks);
}

}  // namespace pgasbench
