// The library's own collectives among evenly spaced PEs: on a team from OpenSHMEM 1.5, and before that on
// an active set, whose stride must be a power of two.
#pragma once

#include <shmem.h>

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <utility>

#include "common/problem.hpp"
#include "shmem/group.hpp"
#include "shmem/symmetric.hpp"

namespace pgasbench {

#if SHMEM_MAJOR_VERSION * 100 + SHMEM_MINOR_VERSION >= 105

class Collectives {
 public:
  static bool exist_for(int /*stride*/) { return true; }

  // The groups are the rows or the columns of the PEs. Libraries have few teams, so cases share them.
  Collectives(int /*first*/, int stride, int members) {
    static std::map<std::pair<int, int>, std::weak_ptr<shmem_team_t>> made;
    std::weak_ptr<shmem_team_t>& known = made[{stride, members}];
    if ((team_ = known.lock())) return;
    shmem_team_t row = SHMEM_TEAM_INVALID;
    shmem_team_t column = SHMEM_TEAM_INVALID;
    if (shmem_team_split_2d(SHMEM_TEAM_WORLD, stride == 1 ? members : stride, nullptr, 0, &row, nullptr, 0,
                            &column) != 0)
      throw Unsupported("the library has no more teams: raise SHMEM_TEAMS_MAX");
    shmem_team_destroy(stride == 1 ? column : row);
    team_.reset(new shmem_team_t(stride == 1 ? row : column), [](shmem_team_t* team) {
      shmem_team_destroy(*team);
      delete team;
    });
    known = team_;
  }

  void barrier() {
    shmem_quiet();
    shmem_team_sync(*team_);
  }

  void all_to_all(void* to, const void* from, size_t bytes) { shmem_alltoallmem(*team_, to, from, bytes); }

 private:
  std::shared_ptr<shmem_team_t> team_;
};

#else

class Collectives {
 public:
  static bool exist_for(int stride) { return (stride & (stride - 1)) == 0; }

  Collectives(int first, int stride, int members)
      : first_(first), log_stride_(__builtin_ctz(stride)), members_(members), words_(2 * kWords) {
    std::fill_n(words_.data(), 2 * kWords, SHMEM_SYNC_VALUE);
    shmem_barrier_all();
  }

  void barrier() { shmem_barrier(first_, log_stride_, members_, words_.data()); }

  void all_to_all(void* to, const void* from, size_t bytes) {
    shmem_alltoall64(to, from, bytes / 8, first_, log_stride_, members_, words_ + kWords);
  }

 private:
  static constexpr size_t kWords = std::max<size_t>(SHMEM_BARRIER_SYNC_SIZE, SHMEM_ALLTOALL_SYNC_SIZE);

  int first_, log_stride_, members_;
  Symmetric<long> words_;
};

#endif

// Making it is collective over all PEs, whose groups have one size and stride.
class Team {
 public:
  template <class Members>  // with `members`, `me`, `first_rank`, `rank_stride` and `rank_of(member)`
  explicit Team(const Members& group) {
    if (group.members > 1 && Collectives::exist_for(group.rank_stride)) {
      collectives.emplace(group.first_rank, group.rank_stride, group.members);
    } else {
      by_flags_.emplace(group);
    }
  }

  // Like shmem_barrier_all, it first completes what this PE has started.
  void barrier() { collectives ? collectives->barrier() : by_flags_->barrier(); }

  std::optional<Collectives> collectives;

 private:
  std::optional<Group> by_flags_;
};

}  // namespace pgasbench
