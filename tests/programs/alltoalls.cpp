// An ordinary MPI program that calls the all-to-alls in every way that the drop-in must serve or pass on.
// It checks each result itself, and exits 1 on a wrong one. Run it on an even number of ranks.

#include <mpi.h>
#include <sys/resource.h>

#include <cstdio>
#include <string>
#include <vector>

namespace {

int wrong = 0;

int value(int from, int to, int i) { return (from * 100 + to) * 100000 + i; }

void expect(const char* what, int found, int expected) {
  if (found != expected && wrong++ == 0) std::printf("%s: expected %d, found %d\n", what, expected, found);
}

struct Place {
  explicit Place(MPI_Comm comm) {
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &ranks);
  }

  // `count` values for each rank, `spacing` apart.
  std::vector<int> messages(int count, int spacing = 1) const {
    std::vector<int> all(static_cast<size_t>(ranks) * count * spacing + 1, -1);
    for (int to = 0; to < ranks; ++to)
      for (int i = 0; i < count; ++i) all[(to * count + i) * spacing] = value(rank, to, i);
    return all;
  }

  void check(const char* what, const std::vector<int>& all, int count) const {
    for (int from = 0; from < ranks; ++from)
      for (int i = 0; i < count; ++i) expect(what, all[from * count + i], value(from, rank, i));
  }

  int rank = 0;
  int ranks = 0;
};

void plain(MPI_Comm comm, int count) {
  const Place me(comm);
  std::vector<int> received(me.ranks * count + 1, -1);
  MPI_Alltoall(me.messages(count).data(), count, MPI_INT, received.data(), count, MPI_INT, comm);
  me.check("plain", received, count);
  expect("past the end", received.back(), -1);
}

// Uneven and empty messages, received in reverse order with room between them.
void uneven(MPI_Comm comm) {
  constexpr int kRoom = 700;
  const Place me(comm);
  const auto length = [](int from, int to) { return (from * 3 + to) % 4 * 200; };
  std::vector<int> counts, offsets, receive_counts, receive_offsets, received(me.ranks * kRoom, -1);
  for (int other = 0; other < me.ranks; ++other) {
    counts.push_back(length(me.rank, other));
    offsets.push_back(other * kRoom);
    receive_counts.push_back(length(other, me.rank));
    receive_offsets.push_back((me.ranks - 1 - other) * kRoom);
  }
  MPI_Alltoallv(me.messages(kRoom).data(), counts.data(), offsets.data(), MPI_INT, received.data(),
                receive_counts.data(), receive_offsets.data(), MPI_INT, comm);
  for (int from = 0; from < me.ranks; ++from)
    for (int i = 0; i < kRoom; ++i)
      expect("uneven", received[receive_offsets[from] + i],
             i < receive_counts[from] ? value(from, me.rank, i) : -1);
}

// Rank 1 alone sends with `type`, which covers two values.
void with_type(const char* what, MPI_Datatype type, std::vector<int> sent) {
  const Place me(MPI_COMM_WORLD);
  std::vector<int> received(me.ranks * 2);
  MPI_Type_commit(&type);
  if (me.rank != 1) sent = me.messages(2);
  MPI_Alltoall(sent.data(), me.rank == 1 ? 1 : 2, me.rank == 1 ? type : MPI_INT, received.data(), 2, MPI_INT,
               MPI_COMM_WORLD);
  MPI_Type_free(&type);
  me.check(what, received, 2);
}

void served() {
  const Place me(MPI_COMM_WORLD);
  for (const int count : {0, 1, 128, 1001}) plain(MPI_COMM_WORLD, count);
  uneven(MPI_COMM_WORLD);
  MPI_Datatype pair;
  MPI_Type_contiguous(2, MPI_INT, &pair);
  with_type("contiguous", pair, me.messages(2));
  for (int round = 0; round < 3; ++round) {  // disjoint halves at once, made and freed again
    MPI_Comm half;
    MPI_Comm_split(MPI_COMM_WORLD, me.rank % 2, -me.rank, &half);
    plain(half, 300 + me.rank % 2 * 500);
    uneven(half);
    MPI_Comm_free(&half);
  }
}

void passed_on() {
  const Place me(MPI_COMM_WORLD);
  std::vector<int> both = me.messages(5);
  MPI_Alltoall(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, both.data(), 5, MPI_INT, MPI_COMM_WORLD);
  me.check("in place", both, 5);

  MPI_Datatype spaced, gaps, swapped;
  MPI_Type_vector(2, 1, 2, MPI_INT, &spaced);
  MPI_Type_create_resized(spaced, 0, 4 * sizeof(int), &gaps);
  MPI_Type_free(&spaced);
  with_type("gaps", gaps, me.messages(2, 2));

  const int order[] = {1, 0};
  MPI_Type_create_indexed_block(2, 1, order, MPI_INT, &swapped);
  std::vector<int> reversed = me.messages(2);
  for (int to = 0; to < me.ranks; ++to) std::swap(reversed[2 * to], reversed[2 * to + 1]);
  with_type("reordered", swapped, reversed);

  MPI_Comm half, between;
  MPI_Comm_split(MPI_COMM_WORLD, me.rank % 2, me.rank, &half);
  MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - me.rank % 2, 0, &between);
  plain(between, 3);
  MPI_Comm_free(&between);
  MPI_Comm_free(&half);
}

long peak_kib() {
  rusage usage = {};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

// Prints how much the peak memory grows in a call with 32 MiB for each rank.
void large() {
  constexpr int kCount = 8 << 20;
  const Place me(MPI_COMM_WORLD);
  plain(MPI_COMM_WORLD, 1001);
  const std::vector<int> sent = me.messages(kCount);
  std::vector<int> received(sent.size(), -1);
  const long before = peak_kib();
  MPI_Alltoall(sent.data(), kCount, MPI_INT, received.data(), kCount, MPI_INT, MPI_COMM_WORLD);
  me.check("large", received, kCount);
  if (me.rank == 0) std::printf("grew by %ld KiB\n", peak_kib() - before);
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const std::string which = argc > 1 ? argv[1] : "";
  which == "served" ? served() : which == "large" ? large() : passed_on();
  MPI_Finalize();
  return wrong == 0 ? 0 : 1;
}
