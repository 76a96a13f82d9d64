// libpgasbench-alltoall: MPI_Alltoall and MPI_Alltoallv by the one-sided bucket algorithm of Fiedler et al.,
// "Improving the Performance of the PSDNS Pseudo-Spectral Turbulence Application on Blue Waters using
// Coarray Fortran and Task Placement", section III. Link it before MPI, or preload it.
//
//   PGASBENCH_ALLTOALL_CHUNK=BYTES   per rank and round (512)
//   PGASBENCH_ALLTOALL_VERIFY=1      also call the library, and abort if the results differ
//   PGASBENCH_ALLTOALL_REPORT=1      at the end, rank 0 says how many calls were served
//
// Arrival:  after a round's first barrier every bucket is filled; then a rank completes its own gets.
// Reuse:    after its second barrier every rank has read mine.
// Progress: all ranks wait inside MPI.

#include <mpi.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <numeric>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "common/hash.hpp"

namespace {

std::atomic<long> served = 0;
std::atomic<long> passed_on = 0;
std::atomic<long> cached = 0;

[[noreturn]] void fail(const std::string& message) {
  std::fprintf(stderr, "pgasbench-alltoall: %s\n", message.c_str());
  std::this_thread::sleep_for(std::chrono::milliseconds(500));  // or the launcher may drop the message
  PMPI_Abort(MPI_COMM_WORLD, 1);
  std::abort();
}

long setting(const char* name, long fallback, long least, long most) {
  const char* typed = std::getenv(name);
  if (typed == nullptr || *typed == '\0') return fallback;
  char* end = nullptr;
  const long value = std::strtol(typed, &end, 10);
  if (*end != '\0' || value < least || value > most)
    fail(std::string(name) + "=" + typed + " is not valid: give a whole number from " +
         std::to_string(least) + " to " + std::to_string(most));
  return value;
}

// How a type was made; MPI_UNDEFINED for one with large counts, which the plain calls refuse to describe.
int combiner_of(MPI_Datatype type) {
  int combiner = 0;
#if MPI_VERSION >= 4
  MPI_Count integers = 0, addresses = 0, large_counts = 0, types = 0;
  PMPI_Type_get_envelope_c(type, &integers, &addresses, &large_counts, &types, &combiner);
  if (large_counts != 0) return MPI_UNDEFINED;
#else
  int integers = 0, addresses = 0, types = 0;
  PMPI_Type_get_envelope(type, &integers, &addresses, &types, &combiner);
#endif
  return combiner;
}

// The bytes of a type that is a plain run of one basic type, or else 0. Equal size and extent would not
// be enough: a derived type may reorder its parts.
int64_t plain_size(MPI_Datatype type) {
  MPI_Count size = 0, lower_bound = 0, extent = 0;
  const int combiner = combiner_of(type);
  PMPI_Type_size_x(type, &size);
  PMPI_Type_get_extent_x(type, &lower_bound, &extent);
  if (size != extent || lower_bound != 0) return 0;
  if (combiner == MPI_COMBINER_NAMED) return size;
  if (combiner != MPI_COMBINER_CONTIGUOUS && combiner != MPI_COMBINER_DUP) return 0;

  int count = 0;
  MPI_Aint no_address = 0;
  MPI_Datatype inner = MPI_DATATYPE_NULL;
  PMPI_Type_get_contents(type, 1, 0, 1, &count, &no_address, &inner);
  const bool plain = plain_size(inner) != 0;
  const int made = combiner_of(inner);
  if (made != MPI_COMBINER_NAMED && made != MPI_COMBINER_F90_REAL && made != MPI_COMBINER_F90_COMPLEX &&
      made != MPI_COMBINER_F90_INTEGER)
    PMPI_Type_free(&inner);
  return plain ? size : 0;
}

// The sending or the receiving arguments of a call. Without `counts`, every message has `count` elements.
struct Side {
  int64_t bytes(int rank) const { return size * (counts != nullptr ? counts[rank] : count); }
  int64_t offset(int rank) const {
    return size * (counts != nullptr ? displacements[rank] : int64_t{count} * rank);
  }

  int64_t size;
  int count;
  const int* counts = nullptr;
  const int* displacements = nullptr;
};

// What is kept for a communicator. It hangs there as an attribute, and is freed with it.
struct Members {
  explicit Members(MPI_Comm user) {
    int ranks = 0;
    MPI_Group mine = MPI_GROUP_NULL, world = MPI_GROUP_NULL;
    PMPI_Comm_rank(user, &me);
    PMPI_Comm_size(user, &ranks);
    PMPI_Comm_group(user, &mine);
    PMPI_Comm_group(MPI_COMM_WORLD, &world);
    order.resize(ranks);
    in_world.resize(ranks);
    std::iota(order.begin(), order.end(), 0);
    PMPI_Group_translate_ranks(mine, ranks, order.data(), world, in_world.data());
    PMPI_Group_free(&mine);
    PMPI_Group_free(&world);
    all_in_world = std::count(in_world.begin(), in_world.end(), MPI_UNDEFINED) == 0;
    order.erase(order.begin() + me);
    pgasbench::shuffle(order, me);
    ++cached;
  }

  int me = 0;
  bool all_in_world = false;
  std::vector<int> in_world;
  std::vector<int> order;  // of this rank's pulls from the others
};

// One chunk for each rank of the job, in one window that all communicators use. A window for each would
// cost more, and Open MPI 4.1 mixes up those that disjoint communicators make at the same time.
class Bucket {
 public:
  Bucket() {
    long agreed[] = {setting("PGASBENCH_ALLTOALL_CHUNK", 512, 1, 1 << 30),
                     setting("PGASBENCH_ALLTOALL_VERIFY", 0, 0, 1)};
    PMPI_Allreduce(MPI_IN_PLACE, agreed, 2, MPI_LONG, MPI_MAX, MPI_COMM_WORLD);
    chunk_ = agreed[0];
    verifies = agreed[1] != 0;

    constexpr int64_t kPage = 4096;
    int ranks = 0;
    PMPI_Comm_size(MPI_COMM_WORLD, &ranks);
    PMPI_Win_allocate((chunk_ * ranks / kPage + 1) * kPage, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &slots_,
                      &window_);
    PMPI_Win_lock_all(MPI_MODE_NOCHECK, window_);
    PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, forget, &key_, nullptr);
  }

  void close() {
    PMPI_Win_unlock_all(window_);
    PMPI_Win_free(&window_);
  }

  // False, on all ranks alike and with nothing written, if any rank cannot serve the call.
  bool exchange(const char* from, const Side& send, char* to, const Side& receive, MPI_Comm user) {
    const Members& members = members_of(user);
    const std::unique_lock turn(in_use_, std::try_to_lock);  // another thread may be in a call
    const bool can = turn.owns_lock() && members.all_in_world && send.size != 0 && receive.size != 0;
    int64_t agreed[] = {can ? 0 : 1, 0};  // whether any cannot; the longest message
    for (const int rank : members.order) agreed[1] = std::max(agreed[1], send.bytes(rank));
    if (can) fill(members, from, send, 0);
    PMPI_Allreduce(MPI_IN_PLACE, agreed, 2, MPI_INT64_T, MPI_MAX, user);  // the first round's barrier too
    if (agreed[0] != 0) return false;

    for (int64_t done = 0; done < agreed[1]; done += chunk_) {
      if (done > 0) {
        fill(members, from, send, done);
        PMPI_Barrier(user);
      }
      for (const int rank : members.order)
        if (const int bytes = share(receive, rank, done))
          PMPI_Get(to + receive.offset(rank) + done, bytes, MPI_BYTE, members.in_world[rank],
                   chunk_ * members.me, bytes, MPI_BYTE, window_);
#ifdef OPEN_MPI  // for the reasons that flush_gets in window.hpp gives
      PMPI_Win_flush_local_all(window_);
#else
      for (const int rank : members.order) PMPI_Win_flush_local(members.in_world[rank], window_);
#endif
      PMPI_Barrier(user);
    }
    std::copy_n(from + send.offset(members.me), send.bytes(members.me), to + receive.offset(members.me));
    return true;
  }

  bool verifies = false;

 private:
  static int forget(MPI_Comm /*user*/, int /*key*/, void* members, void* /*extra*/) {
    delete static_cast<Members*>(members);
    --cached;
    return MPI_SUCCESS;
  }

  const Members& members_of(MPI_Comm user) const {
    Members* members = nullptr;
    int found = 0;
    PMPI_Comm_get_attr(user, key_, &members, &found);
    if (found == 0) PMPI_Comm_set_attr(user, key_, members = new Members(user));
    return *members;
  }

  int share(const Side& side, int rank, int64_t done) const {
    return static_cast<int>(std::clamp<int64_t>(side.bytes(rank) - done, 0, chunk_));
  }

  void fill(const Members& members, const char* from, const Side& send, int64_t done) {
    for (const int rank : members.order)
      if (const int bytes = share(send, rank, done))
        std::memcpy(slots_ + chunk_ * rank, from + send.offset(rank) + done, bytes);
    PMPI_Win_sync(window_);
  }

  MPI_Win window_ = MPI_WIN_NULL;
  char* slots_ = nullptr;
  int64_t chunk_ = 0;
  int key_ = MPI_KEYVAL_INVALID;
  std::mutex in_use_;
};

std::optional<Bucket> bucket;

// The library writes over the same buffer, so the program gets the library's result.
template <class Library>
int verify(const char* to, const Side& receive, MPI_Comm user, Library library) {
  int ranks = 0;
  PMPI_Comm_size(user, &ranks);
  std::vector<std::vector<char>> ours;
  ours.reserve(ranks);
  for (int rank = 0; rank < ranks; ++rank)
    ours.emplace_back(to + receive.offset(rank), to + receive.offset(rank) + receive.bytes(rank));
  const int status = library();
  for (int rank = 0; rank < ranks; ++rank) {
    const auto differs = std::mismatch(ours[rank].begin(), ours[rank].end(), to + receive.offset(rank)).first;
    if (differs != ours[rank].end())
      fail("byte " + std::to_string(differs - ours[rank].begin()) + " from rank " + std::to_string(rank) +
           " differs from the library's result");
  }
  return status;
}

// Every rank of a call sees the same here: MPI_IN_PLACE must be given by all or by none.
bool may_serve(const void* from, MPI_Comm user) {
  if (!bucket || from == MPI_IN_PLACE || user == MPI_COMM_NULL) return false;
  int is_inter = 0;
  PMPI_Comm_test_inter(user, &is_inter);
  return is_inter == 0;
}

int started(int status) {
  if (status == MPI_SUCCESS) bucket.emplace();
  return status;
}

template <class Library>
int all_to_all(const void* from, MPI_Datatype send_type, Side send, void* to, MPI_Datatype receive_type,
               Side receive, MPI_Comm user, Library library) {
  if (may_serve(from, user)) {
    send.size = send_type == MPI_DATATYPE_NULL ? 0 : plain_size(send_type);
    receive.size = receive_type == MPI_DATATYPE_NULL ? 0 : plain_size(receive_type);
    if (bucket->exchange(static_cast<const char*>(from), send, static_cast<char*>(to), receive, user)) {
      ++served;
      return bucket->verifies ? verify(static_cast<const char*>(to), receive, user, library) : MPI_SUCCESS;
    }
  }
  ++passed_on;
  return library();
}

}  // namespace

extern "C" {

int MPI_Alltoall(const void* from, int send_count, MPI_Datatype send_type, void* to, int receive_count,
                 MPI_Datatype receive_type, MPI_Comm user) {
  return all_to_all(from, send_type, {0, send_count}, to, receive_type, {0, receive_count}, user, [&] {
    return PMPI_Alltoall(from, send_count, send_type, to, receive_count, receive_type, user);
  });
}

int MPI_Alltoallv(const void* from, const int send_counts[], const int send_displacements[],
                  MPI_Datatype send_type, void* to, const int receive_counts[],
                  const int receive_displacements[], MPI_Datatype receive_type, MPI_Comm user) {
  return all_to_all(from, send_type, {0, 0, send_counts, send_displacements}, to, receive_type,
                    {0, 0, receive_counts, receive_displacements}, user, [&] {
                      return PMPI_Alltoallv(from, send_counts, send_displacements, send_type, to,
                                            receive_counts, receive_displacements, receive_type, user);
                    });
}

int MPI_Init(int* argc, char*** argv) { return started(PMPI_Init(argc, argv)); }

int MPI_Init_thread(int* argc, char*** argv, int required, int* provided) {
  return started(PMPI_Init_thread(argc, argv, required, provided));
}

int MPI_Finalize() {
  int rank = 0;
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0 && setting("PGASBENCH_ALLTOALL_REPORT", 0, 0, 1) != 0)
    std::fprintf(
        stderr, "pgasbench-alltoall: %ld calls served, %ld passed to the library, %ld communicators cached\n",
        served.load(), passed_on.load(), cached.load());
  if (bucket) bucket->close();
  bucket.reset();
  return PMPI_Finalize();
}

}  // extern "C"
