// Memory that other ranks reach through MPI's one-sided calls. Making and freeing it is collective.
#pragma once

#include <mpi.h>

#include "common/array.hpp"
#include "common/problem.hpp"

namespace pgasbench {

enum class Epochs {
  passive,  // one shared lock on every rank, held for the window's whole life
  fences,   // the variant calls MPI_Win_fence
};

// Zeroed. Offsets into it count elements of T.
template <class T>
class Window {
 public:
  explicit Window(size_t count, Epochs epochs = Epochs::passive) : epochs_(epochs) {
    // Whole pages: libraries lay a node's windows end to end, and some mishandle other sizes.
    const size_t bytes = round_up(count * sizeof(T) + 1, kPage);
    MPI_Win_allocate(static_cast<MPI_Aint>(bytes), sizeof(T), MPI_INFO_NULL, MPI_COMM_WORLD, &data_,
                     &window_);
    int* model = nullptr;
    int known = 0;
    MPI_Win_get_attr(window_, MPI_WIN_MODEL, &model, &known);
    if (known == 0 || *model != MPI_WIN_UNIFIED) {
      MPI_Win_free(&window_);
      throw Unsupported("this library's windows lack the unified memory model");
    }
    first_touch(data_, bytes);
    if (epochs_ == Epochs::passive) {
      MPI_Win_lock_all(MPI_MODE_NOCHECK, window_);
      MPI_Win_sync(window_);
    }
    MPI_Barrier(MPI_COMM_WORLD);
  }

  ~Window() {
    if (epochs_ == Epochs::passive) MPI_Win_unlock_all(window_);
    MPI_Win_free(&window_);
  }

  Window(const Window&) = delete;
  Window& operator=(const Window&) = delete;

  T* data() const { return data_; }
  operator MPI_Win() const { return window_; }

 private:
  Epochs epochs_;
  T* data_ = nullptr;
  MPI_Win window_ = MPI_WIN_NULL;
};

}  // namespace pgasbench
