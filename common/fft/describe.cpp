// The FFT pattern's entry in the catalog. A plan takes each node for one memory domain.

#include <climits>
#include <numeric>

#include "common/fft/fft.hpp"

namespace pgasbench::fft {
namespace {

constexpr const char* kAnton = "Anton et al.";

// A sub-array's shape and size, and how many there are.
struct Sizes {
  explicit Sizes(const Case& request)
      : arrays(request.count("arrays")),
        planes(request.shape("shape")[0]),
        height(request.shape("shape")[2]),
        bytes(static_cast<double>(volume_of(request.shape("shape")) * sizeof(Number))) {}

  size_t arrays;
  size_t planes;
  size_t height;
  double bytes;
};

double most_of(size_t total, size_t takers) { return static_cast<double>(deal(total, takers, 0).count); }
double unevenness(size_t total, size_t takers) {
  return most_of(total, takers) * static_cast<double>(takers) / static_cast<double>(total);
}
int group_size(const Case& request) { return request.word("share") == "rank" ? 1 : request.per_node(); }
int group_count(const Case& request) { return (request.ranks() - 1) / group_size(request) + 1; }

void resolve(Case& request, Plan& plan) {
  const Sizes sizes(request);
  volume_of({volume_of(request.shape("shape")), request.count("arrays")});
  plan.problem = text("arrays=", sizes.arrays, " shape=", request.word("shape"));
  plan.local_shape = request.word("shape");
  plan.items = static_cast<double>(sizes.arrays * sizes.planes);
  plan.floor_bytes = sizes.bytes * static_cast<double>(sizes.arrays) / request.ranks();
  plan.floor_copies = 2;
}

void plan_local(const Case& request, Plan& plan) {
  const Sizes sizes(request);
  plan.imbalance = unevenness(sizes.arrays, request.ranks());
  plan.add_memory(most_of(sizes.arrays, request.ranks()) * sizes.bytes);
}

void plan_shared(const Case& request, Plan& plan) {
  const Sizes sizes(request);
  plan.imbalance =
      unevenness(sizes.arrays, group_count(request)) * unevenness(sizes.planes, group_size(request));
  plan.add_memory(most_of(sizes.arrays, request.ranks()) * sizes.bytes, true);
}

// FFTW transposes twice in each of the two transforms. `lines` such sets of `members` ranks work at once.
void add_transposes(const Sizes& sizes, double members, double lines, Plan& plan) {
  plan.add_messages(4 * static_cast<double>(sizes.arrays) * lines * members * (members - 1),
                    sizes.bytes / lines / members / members);
}

void plan_distributed(const Case& request, Plan& plan) {
  const Sizes sizes(request);
  const size_t teams = std::gcd<size_t>(sizes.arrays, request.ranks());
  const size_t members = request.ranks() / teams;
  plan.imbalance = unevenness(sizes.height, members);
  add_transposes(sizes, static_cast<double>(members), 1, plan);
  // One share more, for FFTW's own buffer.
  plan.add_memory((most_of(sizes.arrays, teams) + (members > 1 ? 1 : 0)) * sizes.bytes * plan.imbalance /
                  static_cast<double>(members));
}

void plan_grouped(const Case& request, Plan& plan) {
  const Sizes sizes(request);
  const int groups = group_count(request);
  plan.imbalance = unevenness(sizes.height, groups) * unevenness(sizes.planes, group_size(request));
  add_transposes(sizes, groups, group_size(request), plan);
  plan.add_memory(
      most_of(sizes.arrays, group_size(request)) * sizes.bytes * unevenness(sizes.height, groups) / groups,
      true);
  plan.add_memory((groups > 1 ? 2 : 1) * sizes.bytes * plan.imbalance / request.ranks());
}

// All pairs of a team exchange alike. `grouped` spans the nodes by design, and the others send nothing.
double off_node_bytes(const Case& request, const NodeOf& node_of) {
  const bool distributed = request.algorithm().kind() == "distributed";
  if (request.plan().bytes == 0 || (!distributed && group_size(request) > 1)) return request.plan().bytes;
  const int members =
      request.ranks() /
      (distributed ? static_cast<int>(std::gcd<int64_t>(request.count("arrays"), request.ranks())) : 1);
  std::map<std::pair<int, int>, double> together;  // by team and node
  for (int rank = 0; rank < request.ranks(); ++rank) ++together[{rank / members, node_of(rank)}];
  double pairs_apart = 0;
  for (const auto& [where, count] : together) pairs_apart += count * (members - count);
  return request.plan().bytes * pairs_apart / request.ranks() / (members - 1);
}

const Parameter kShare = Parameter::choice("share", {"node", "numa", "rank"}, "The ranks that share memory")
                             .verified_at({"node", "rank"});

Pattern described() {
  Pattern pattern;
  pattern.name = Fft::kName;
  pattern.summary = "GS2's 2D FFTs, local, distributed or in shared memory";
  pattern.unit = "planes/s";
  pattern.baselines = {"local"};
  pattern.parameters = {
      Parameter::count("arrays", "3", 1, 1 << 24, "Sub-arrays; the paper has 384").as_size(),
      Parameter::shape("shape", "106x128x128", 3, "A sub-array: its planes, and the two extents of each")
          .as_size()
          .verified_at({"5x6x4"})};
  pattern.resolve = resolve;
  pattern.off_node_bytes = off_node_bytes;
  pattern.algorithms = {
      {"local", "Whole sub-arrays per rank; ranks beyond their number idle", kAnton, plan_local},
      {"distributed", "Sub-arrays split over ranks, FFTW's MPI transform", kAnton, plan_distributed},
      {"shared",
       "Sub-arrays dealt to sharing groups, whose ranks split the planes",
       kAnton,
       plan_shared,
       {kShare}},
      {"grouped",
       "Each sub-array spans all sharing groups; copy, then FFTW's MPI transform",
       kAnton,
       plan_grouped,
       {kShare}}};
  return pattern;
}

const AddPattern kFft(described());

}  // namespace
}  // namespace pgasbench::fft
