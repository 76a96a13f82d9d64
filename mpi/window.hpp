// Memory that other ranks reach through MPI's one-sided calls. Making and freeing it is collective.
#pragma once

#include <mpi.h>

#include "common/array.hpp"
#include "common/problem.hpp"
#include "mpi/library.hpp"

namespace pgasbench {

enum class Epochs {
  passive,  // one shared lock on every rank, held for the window's whole life
  fences,   // the variant calls MPI_Win_fence
  groups,   // the variant posts, starts, completes and waits
};

// MPICH 4.0 over UCX 1.13 returns from the flush of all ranks at once if transfers are still queued at the
// origin. SimGrid's waits for other ranks' transfers too.
inline bool must_flush_each() { return is_mpich_on_ucx() || simulator != nullptr; }

// Completes puts at the targets' ranks.
template <class Targets>
void flush_puts(const Targets& targets, MPI_Win window) {
  if (must_flush_each()) {
    int flushed = MPI_PROC_NULL;
    for (const auto& target : targets)
      if (target.rank != flushed) MPI_Win_flush(flushed = target.rank, window);
  } else {
    MPI_Win_flush_all(window);
  }
}

// Completes gets. Open MPI's pt2pt would hang in the flush of one target while gets from others are unsent.
template <class Targets>
void flush_gets(const Targets& targets, MPI_Win window) {
  if (must_flush_each()) {
    int flushed = MPI_PROC_NULL;
    for (const auto& target : targets)
      if (target.rank != flushed) MPI_Win_flush_local(flushed = target.rank, window);
  } else {
    MPI_Win_flush_local_all(window);
  }
}

// Whole pages: libraries lay a node's windows end to end, and some mishandle other sizes.
template <class T>
MPI_Aint window_bytes(size_t count) {
  return static_cast<MPI_Aint>(round_up(count * sizeof(T) + 1, kPage));
}

template <class T>
MPI_Win allocate_window(size_t count, T*& data, MPI_Info hints = MPI_INFO_NULL) {
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_allocate(window_bytes<T>(count), sizeof(T), hints, MPI_COMM_WORLD, &data, &window);
  first_touch(data, window_bytes<T>(count));
  return window;
}

// Owns a window that has been made, and its epoch.
class WindowHandle {
 public:
  WindowHandle(MPI_Win window, Epochs epochs) : window_(window), epochs_(epochs) {
    int* model = nullptr;
    int known = 0;
    MPI_Win_get_attr(window_, MPI_WIN_MODEL, &model, &known);
    if (known == 0 || *model != MPI_WIN_UNIFIED) {
      MPI_Win_free(&window_);
      throw Unsupported("this library's windows lack the unified memory model");
    }
    if (epochs_ == Epochs::passive) {
      MPI_Win_lock_all(MPI_MODE_NOCHECK, window_);
      MPI_Win_sync(window_);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (epochs_ == Epochs::passive) MPI_Win_sync(window_);  // my stores follow the others' zeroing
  }

  ~WindowHandle() {
    if (epochs_ == Epochs::passive) MPI_Win_unlock_all(window_);
    MPI_Win_free(&window_);
  }

  WindowHandle(const WindowHandle&) = delete;
  WindowHandle& operator=(const WindowHandle&) = delete;

  operator MPI_Win() const { return window_; }

 private:
  MPI_Win window_;
  Epochs epochs_;
};

// Zeroed. Offsets into it count elements of T.
template <class T>
class Window {
 public:
  explicit Window(size_t count, Epochs epochs = Epochs::passive, MPI_Info hints = MPI_INFO_NULL)
      : window_(allocate_window(count, data_, hints), epochs) {}

  T* data() const { return data_; }
  operator MPI_Win() const { return window_; }
  // Orders this rank's own loads and stores against the other ranks' accesses.
  void sync() const { MPI_Win_sync(window_); }

 private:
  T* data_ = nullptr;
  WindowHandle window_;
};

}  // namespace pgasbench
