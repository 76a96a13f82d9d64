#include "common/halo/exchange.hpp"

#include <algorithm>
#include <type_traits>

namespace pgasbench::halo {
namespace {

size_t bytes_of(const std::vector<Face>& faces) {
  size_t bytes = 0;
  for (const Face& face : faces) bytes += face.bytes;
  return bytes;
}

}  // namespace

std::vector<Run> Neighbour::runs_of(const Face& face) const {
  std::vector<Run> runs;
  for (const Run& run : incoming_runs) {
    const auto first = static_cast<uint32_t>(std::max<size_t>(run.in_buffer, face.offset));
    const auto end =
        static_cast<uint32_t>(std::min<size_t>(run.in_buffer + run.sites, face.offset + face.sites()));
    if (first < end) runs.push_back({run.in_field + first - run.in_buffer, first, end - first});
  }
  return runs;
}

template <class Site>
Exchange<Site>::Exchange(const Case& request, Job& job)
    : ProblemWith(job), reductions_(request.count("reductions")) {
  if (reductions_ == 0) return;
  global_sum_ = job.runtime.global_sum(1);
  dot_product_.emplace(job, *global_sum_, 1);
}

template <class Site>
void Exchange<Site>::pack(Site* faces) {
  for (const Neighbour& neighbour : neighbours()) pack_for(neighbour, faces);
}

template <class Site>
void Exchange<Site>::pack_for(const Neighbour& neighbour, Site* faces) {
  job.phase(Phase::pack);
  if constexpr (std::is_same_v<Site, std::byte>) {
    copy_strided(neighbour.outgoing_strided, field.data(), faces);
  } else {
    copy_runs(neighbour.outgoing_runs, field.data(), faces);
  }
  if (simulator != nullptr) job.touched(bytes_of(neighbour.outgoing));
}

template <class Site>
void Exchange<Site>::copy_ghosts(const Neighbour& neighbour, const Site* its_field) {
  job.phase(Phase::transfer);
  if constexpr (std::is_same_v<Site, std::byte>) {
    copy_strided(neighbour.incoming_strided, its_field, ghosts.data());
  } else {
    copy_runs(neighbour.incoming_runs, its_field, ghosts.data());
  }
  if (simulator != nullptr) job.touched(bytes_of(neighbour.incoming));
}

template <class Site>
void Exchange<Site>::run_step() {
  variant->start();
  compute_interior();
  variant->wait();
  use_ghosts();
  if (!dot_product_) return;
  job.phase(Phase::reduce);
  for (int64_t i = 0; i < reductions_; ++i) {
    dot_product_->renew_terms();
    dot_product_->add_up();
    dot_product_->verify();
  }
}

template class Exchange<Site>;
template class Exchange<std::byte>;

}  // namespace pgasbench::halo
