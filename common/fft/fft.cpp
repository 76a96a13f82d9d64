// How sub-arrays are dealt out, and the local work on them.

#include "common/fft/fft.hpp"

#include <algorithm>
#include <map>

#include "common/hash.hpp"
#include "common/placement.hpp"

namespace pgasbench::fft {

Range deal(size_t total, size_t takers, size_t taker) {
  return {taker * (total / takers) + std::min(taker, total % takers),
          total / takers + (taker < total % takers ? 1 : 0)};
}

Range block_of(size_t total, size_t takers, size_t taker) {
  const size_t block = (total + takers - 1) / takers;
  const size_t first = std::min(total, taker * block);
  return {first, std::min(block, total - first)};
}

std::vector<Peer> Sharing::peers() const {
  std::vector<Peer> all;
  for (int member = 0; member < members; ++member)
    if (member != me) all.push_back({ranks[member], member, me});
  return all;
}

Fft::Fft(const Case& request, Job& job)
    : ProblemWith(job),
      arrays(request.count("arrays")),
      planes(request.shape("shape")[0]),
      width(request.shape("shape")[1]),
      height(request.shape("shape")[2]),
      share_(request.has("share") ? request.word("share") : "rank"),
      along_x_(static_cast<int64_t>(width), hash(job.seed, 1)),
      along_y_(static_cast<int64_t>(height), hash(job.seed, 2)),
      amplitudes_(planes) {
  require_fourier_library();
}

void Fft::plan(Number* array, Range of_planes, Transforms& into) const {
  const FourierShape shape = {
      {static_cast<int>(height), static_cast<int>(width)}, of_planes.count, planes, 1};
  into.add([&](Direction direction) { return plan_transform(array + of_planes.first, shape, direction); });
}

void Fft::run(const Transforms& transforms, Direction direction) {
  job.phase(Phase::fft);
  for (const Transform& transform : transforms[direction]) transform();
}

void Fft::run_step() {
  variant->transform(Direction::forward);
  if (job.checked) compare(true, 1);
  variant->transform(Direction::backward);
}

Sharing Fft::find_sharing() const {
  const std::vector<std::string> domains =
      job.runtime.all_gather(share_ == "rank" ? text(job.rank) : memory_domain(share_ == "numa"));
  std::map<std::string, int> groups;
  Sharing sharing = {};
  for (int rank = 0; rank < job.ranks; ++rank) {
    groups.emplace(domains[rank], static_cast<int>(groups.size()));
    if (rank == job.rank) sharing.me = static_cast<int>(sharing.ranks.size());
    if (domains[rank] == domains[job.rank]) sharing.ranks.push_back(rank);
  }
  sharing.members = static_cast<int>(sharing.ranks.size());
  sharing.group = groups[domains[job.rank]];
  sharing.groups = static_cast<int>(groups.size());
  return sharing;
}

size_t Fft::room_for_shared(const Sharing& sharing) const {
  return array_size() *
         job.runtime.max(deal(deal(arrays, sharing.groups, sharing.group).count, sharing.members, 0).count);
}

void Fft::require_reach(const Sharing& sharing, const std::function<Number*(int rank)>& near) {
  const bool out_of_reach = std::any_of(sharing.ranks.begin(), sharing.ranks.end(),
                                        [&](int rank) { return near(rank) == nullptr; });
  if (job.runtime.max(out_of_reach ? 1 : 0) != 0)
    throw Unsupported(
        "this stack gives no pointer to the memory of a node's other ranks: use share=rank, or another "
        "stack");
}

Transforms Fft::share_out(const Sharing& sharing, const std::function<Number*(int rank)>& near) {
  require_reach(sharing, near);
  const Range ours = deal(arrays, sharing.groups, sharing.group);
  const Range rows = deal(height, sharing.members, sharing.me);
  Transforms transforms;
  for (size_t i = 0; i < ours.count; ++i) {
    Number* array = near(sharing.ranks[i % sharing.members]) + i / sharing.members * array_size();
    own(ours.first + i, rows, array + rows.first * row_size());
    plan(array, deal(planes, sharing.members, sharing.me), transforms);
  }
  return transforms;
}

void Fft::extract(const Number* data, size_t rows, Range of_planes, Number* buffer) {
  job.phase(Phase::copy);
  for (size_t i = 0; i < rows * width; ++i)
    std::copy_n(data + i * planes + of_planes.first, of_planes.count, buffer + i * of_planes.count);
}

void Fft::restore(const Number* buffer, size_t rows, Range of_planes, Number* data) {
  job.phase(Phase::copy);
  for (size_t i = 0; i < rows * width; ++i)
    std::copy_n(buffer + i * of_planes.count, of_planes.count, data + i * planes + of_planes.first);
}

}  // namespace pgasbench::fft
