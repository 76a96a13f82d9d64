// A window that the ranks of a node also reach by loads and stores.
#pragma once

#include <mpi.h>

#include <optional>
#include <vector>

#include "mpi/window.hpp"

namespace pgasbench {

// Collective. Open MPI's components rdma and pt2pt, and ucx before version 5, make no shared windows. The
// trial is small, so that a lack of memory is not taken for a lack of these.
inline bool makes_shared_windows() {
  MPI_Comm node = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  MPI_Comm_set_errhandler(node, MPI_ERRORS_RETURN);
  void* data = nullptr;
  MPI_Win window = MPI_WIN_NULL;
  int made = MPI_Win_allocate_shared(kPage, 1, MPI_INFO_NULL, node, &data, &window) == MPI_SUCCESS;
  if (made != 0) MPI_Win_free(&window);
  MPI_Comm_free(&node);
  MPI_Allreduce(MPI_IN_PLACE, &made, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
  return made != 0;
}

inline bool did_without_shared_window = false;

// Zeroed. Making and freeing it is collective. Without shared windows it is an ordinary one, in which a
// rank is near to itself alone.
template <class T>
class SharedWindow {
 public:
  explicit SharedWindow(size_t count) : on_node_(allocate(count), Epochs::passive) {
    if (!spans_nodes_) return;
    MPI_Win window = MPI_WIN_NULL;
    MPI_Win_create(data_, window_bytes<T>(count), sizeof(T), MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    everywhere_.emplace(window, Epochs::passive);
  }

  T* data() const { return data_; }
  // Null for a rank that loads and stores do not reach.
  T* near(int rank) const { return near_[rank]; }
  // For puts and gets, by rank in the whole job.
  operator MPI_Win() const { return everywhere_ ? *everywhere_ : on_node_; }

  // Orders this rank's own loads and stores against the other ranks' accesses.
  void sync() const {
    MPI_Win_sync(on_node_);
    if (everywhere_) MPI_Win_sync(*everywhere_);
  }

 private:
  MPI_Win allocate(size_t count) {
    int rank = 0;
    int ranks = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    near_.resize(ranks);

    MPI_Win window = MPI_WIN_NULL;
    if (!makes_shared_windows()) {
      window = allocate_window(count, data_);
      near_[rank] = data_;
      did_without_shared_window = true;
      return window;
    }

    int neighbours = 0;
    MPI_Comm node = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &node);
    MPI_Comm_size(node, &neighbours);
    spans_nodes_ = neighbours < ranks;
    MPI_Win_allocate_shared(window_bytes<T>(count), sizeof(T), MPI_INFO_NULL, node, &data_, &window);
    first_touch(data_, window_bytes<T>(count));

    std::vector<int> members(neighbours);
    MPI_Allgather(&rank, 1, MPI_INT, members.data(), 1, MPI_INT, node);
    for (int member = 0; member < neighbours; ++member) {
      MPI_Aint bytes = 0;
      int unit = 0;
      MPI_Win_shared_query(window, member, &bytes, &unit, &near_[members[member]]);
    }
    MPI_Comm_free(&node);
    return window;
  }

  T* data_ = nullptr;
  std::vector<T*> near_;
  bool spans_nodes_ = false;
  WindowHandle on_node_;
  std::optional<WindowHandle> everywhere_;
};

}  // namespace pgasbench
