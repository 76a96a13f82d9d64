#include <mpi.h>
#include <stdlib.h>
#include <unistd.h>

#include "twins.h"

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

static long *words, mine, got;
static const long one = 1;
static MPI_Win win;

static void put(int to, int at) { MPI_Put(&mine, 1, MPI_LONG, to, at, 1, MPI_LONG, win); }
static void meet(void) { MPI_Win_sync(win), MPI_Barrier(WORLD), MPI_Win_sync(win); }

static MPI_Group group_of(int rank) {
  MPI_Group all, made;
  MPI_Comm_group(WORLD, &all);
  MPI_Group_incl(all, 1, &rank, &made);
  return made;
}

// buffer
static void send_buffer(void) {
  MPI_Request request;
  MPI_Isend(&mine, 1, MPI_LONG, right, 0, WORLD, &request);
  if (racy) mine = me + 10;  // here
  MPI_Recv(&got, 1, MPI_LONG, left, 0, WORLD, IGNORE);
  MPI_Wait(&request, IGNORE);
  EXPECT(got, left + 10);
}

// buffer
static void receive_buffer(void) {
  MPI_Request request;
  MPI_Irecv(&got, 1, MPI_LONG, left, 0, WORLD, &request);
  MPI_Send(&mine, 1, MPI_LONG, right, 0, WORLD);
  for (int done = racy; !done;) MPI_Test(&request, &done, IGNORE);
  EXPECT(got, left + 10);  // here
  MPI_Wait(&request, IGNORE);
}

// buffer
static void persistent_requests(void) {
  MPI_Request both[2];
  long copy;
  MPI_Recv_init(&got, 1, MPI_LONG, left, 0, WORLD, &both[0]);
  MPI_Send_init(&mine, 1, MPI_LONG, right, 0, WORLD, &both[1]);
  MPI_Startall(2, both);
  MPI_Wait(&both[racy], IGNORE);
  memcpy(&copy, &got, sizeof got);  // here
  MPI_Waitall(2, both, MPI_STATUSES_IGNORE);
  EXPECT(copy, left + 10);
}

// buffer
static void freed_buffer(void) {
  MPI_Request request;
  long* heap = calloc(4, sizeof(long));
  MPI_Issend(heap, 1, MPI_LONG, right, 0, WORLD, &request);
  if (racy) free(heap);  // here
  MPI_Recv(&got, 1, MPI_LONG, left, 0, WORLD, IGNORE);
  MPI_Wait(&request, IGNORE);
  if (!racy) free(heap);
}

// buffer
static void column_of_a_matrix(void) {
  long matrix[3][2] = {{0}};
  MPI_Datatype column;
  MPI_Request request;
  MPI_Type_vector(3, 1, 2, MPI_LONG, &column);
  MPI_Type_commit(&column);
  MPI_Irecv(matrix, 1, column, left, 0, WORLD, &request);  // here
  matrix[1][!racy] = 7;
  MPI_Send(words, 3, MPI_LONG, right, 0, WORLD);
  MPI_Wait(&request, IGNORE);
}

// buffer
static void collective_result(void) {
  MPI_Request request;
  MPI_Iallreduce(&mine, &got, 1, MPI_LONG, MPI_SUM, WORLD, &request);
  racy ? MPI_Barrier(WORLD) : MPI_Wait(&request, IGNORE);
  EXPECT(got, 33);  // here
  MPI_Wait(&request, IGNORE);
}

// deadlock
static void send_first(void) {
  if (!racy && me == 0) MPI_Recv(&got, 1, MPI_LONG, left, 0, WORLD, IGNORE);
  MPI_Send(&mine, 1, MPI_LONG, right, 0, WORLD);  // here
  if (racy || me != 0) MPI_Recv(&got, 1, MPI_LONG, left, 0, WORLD, IGNORE);
}

// deadlock
static void collectives_out_of_order(void) {
  if (racy && me == 1) MPI_Barrier(WORLD);  // here
  MPI_Bcast(&mine, 1, MPI_LONG, 0, WORLD);
  if (!racy || me != 1) MPI_Barrier(WORLD);
}

// deadlock
static void probe_for_the_wrong_tag(void) {
  MPI_Request request;
  MPI_Isend(&mine, 1, MPI_LONG, right, 0, WORLD, &request);
  for (int found = 0; !found; usleep(1000)) MPI_Iprobe(left, racy, WORLD, &found, IGNORE);  // here
  MPI_Recv(&got, 1, MPI_LONG, left, 0, WORLD, IGNORE);
  MPI_Wait(&request, IGNORE);
}

// assertion
static void any_source(void) {
  if (me != 0) MPI_Send(&mine, 1, MPI_LONG, 0, 0, WORLD);
  for (int i = 1; me == 0 && i < ranks; ++i) {
    MPI_Status status;
    MPI_Recv(&got, 1, MPI_LONG, MPI_ANY_SOURCE, 0, WORLD, &status);
    printf("rank %d came\n", status.MPI_SOURCE);
    assert(got == 10 + (racy ? i : status.MPI_SOURCE));  // here
  }
}

// race
static void load_in_a_fence_epoch(void) {
  MPI_Win_fence(0, win);
  put(right, 0);
  if (!racy) MPI_Win_fence(0, win);
  EXPECT(words[0], left + 10);  // here
  MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
}

// race
static void two_puts(void) {
  MPI_Win_fence(0, win);
  MPI_Put(&one, 1, MPI_LONG, 0, racy ? 0 : me, 1, MPI_LONG, win);  // here
  MPI_Win_fence(0, win);
}

// race
static void store_under_a_get(void) {
  MPI_Win_fence(0, win);
  MPI_Get(&got, 1, MPI_LONG, right, 0, 1, MPI_LONG, win);
  ((char*)words)[racy ? 7 : 8] = 1;  // here
  MPI_Win_fence(0, win);
}

// race
static void load_before_the_wait(void) {
  MPI_Win_post(group_of(left), 0, win);
  MPI_Win_start(group_of(right), 0, win);
  put(right, 0);
  MPI_Win_complete(win);
  if (!racy) MPI_Win_wait(win);
  EXPECT(words[0], left + 10);  // here
  if (racy) MPI_Win_wait(win);
}

// race
static void shared_lock(void) {
  MPI_Win_lock(racy ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE, 0, 0, win);
  MPI_Get(&got, 1, MPI_LONG, 0, 0, 1, MPI_LONG, win);
  MPI_Win_flush(0, win);
  ++got;
  MPI_Put(&got, 1, MPI_LONG, 0, 0, 1, MPI_LONG, win);  // here
  MPI_Win_unlock(0, win);
}

// race
static void mixed_operations(void) {
  MPI_Win_lock_all(0, win);
  MPI_Accumulate(&one, 1, MPI_LONG, 0, 0, 1, MPI_LONG, racy && me == 1 ? MPI_REPLACE : MPI_SUM, win);  // here
  MPI_Fetch_and_op(NULL, &got, MPI_LONG, 0, 0, MPI_NO_OP, win);
  MPI_Win_unlock_all(win);
}

// incomplete
static void local_flush(void) {
  MPI_Win_lock_all(0, win);
  put(right, 0);
  racy ? MPI_Win_flush_local(right, win) : MPI_Win_flush(right, win);
  meet();
  EXPECT(words[0], left + 10);  // here
  MPI_Win_unlock_all(win);
}

// incomplete
static void requested_put(void) {
  MPI_Request request;
  MPI_Win_lock_all(0, win);
  MPI_Rput(&mine, 1, MPI_LONG, right, 0, 1, MPI_LONG, win, &request);  // here
  MPI_Wait(&request, IGNORE);
  if (!racy) MPI_Win_flush_all(win);
  MPI_Get(&got, 1, MPI_LONG, right, 0, 1, MPI_LONG, win);
  MPI_Win_unlock_all(win);
  EXPECT(got, mine);
}

// incomplete
static void flag_overtakes(void) {
  MPI_Win_lock_all(0, win);
  put(right, 0);
  if (!racy) MPI_Win_flush(right, win);
  MPI_Accumulate(&one, 1, MPI_LONG, right, 1, 1, MPI_LONG, MPI_SUM, win);
  MPI_Win_flush_local(right, win);
  do MPI_Fetch_and_op(NULL, &got, MPI_LONG, me, 1, MPI_NO_OP, win), MPI_Win_flush(me, win);
  while (got == 0);
  MPI_Win_sync(win);
  EXPECT(words[0], left + 10);  // here
  MPI_Win_unlock_all(win);
}

// incomplete
static void own_lock(void) {
  const long zero = 0;
  long found;
  MPI_Win_lock_all(0, win);
  do MPI_Compare_and_swap(&one, &zero, &found, MPI_LONG, 0, 1, win), MPI_Win_flush(0, win);
  while (found != 0);
  MPI_Put(&mine, 1, MPI_LONG, 1, 0, 1, MPI_LONG, win);  // here
  racy ? MPI_Win_flush_local(1, win) : MPI_Win_flush(1, win);
  MPI_Compare_and_swap(&zero, &one, &found, MPI_LONG, 0, 1, win);
  MPI_Win_unlock_all(win);
}

// buffer
static void get_without_flush(void) {
  MPI_Win_lock(MPI_LOCK_SHARED, right, 0, win);
  MPI_Get_accumulate(&one, 1, MPI_LONG, &got, 1, MPI_LONG, right, 0, 1, MPI_LONG, MPI_SUM, win);
  if (!racy) MPI_Win_flush_local_all(win);
  EXPECT(got, 0);  // here
  MPI_Win_unlock(right, win);
}

// stale
static void load_without_sync(void) {
  MPI_Win_lock_all(0, win);
  put(right, 0);
  MPI_Win_flush(right, win);
  MPI_Barrier(WORLD);
  if (!racy) MPI_Win_sync(win);
  EXPECT(words[0], left + 10);  // here
  MPI_Win_unlock_all(win);
}

// stale
static void store_without_sync(void) {
  MPI_Win_lock_all(0, win);
  words[0] = mine;  // here
  if (!racy) MPI_Win_sync(win);
  MPI_Barrier(WORLD);
  MPI_Get(&got, 1, MPI_LONG, left, 0, 1, MPI_LONG, win);
  MPI_Win_flush(left, win);
  MPI_Barrier(WORLD);
  MPI_Win_unlock_all(win);
  EXPECT(got, left + 10);
}

// spin
static void plain_poll(void) {
  MPI_Win_lock_all(0, win);
  MPI_Put(&one, 1, MPI_LONG, right, 0, 1, MPI_LONG, win);
  MPI_Win_flush(right, win);
  for (long tries = 0; *(volatile long*)words != 1; ++tries)  // here
    if (!racy) MPI_Win_sync(win);
  MPI_Win_unlock_all(win);
}

// race
static void shared_window(void) {
  long *own, *theirs;
  MPI_Aint bytes;
  MPI_Win shared;
  int unit;
  MPI_Win_allocate_shared(8, 8, MPI_INFO_NULL, WORLD, &own, &shared);
  MPI_Win_shared_query(shared, left, &bytes, &unit, &theirs);
  MPI_Win_lock_all(MPI_MODE_NOCHECK, shared);
  *own = mine;
  MPI_Win_sync(shared);
  if (!racy) MPI_Barrier(WORLD);
  MPI_Win_sync(shared);
  EXPECT(*theirs, left + 10);  // here
  MPI_Win_unlock_all(shared);
  MPI_Win_free(&shared);
}

// race
static void dynamic_window(void) {
  MPI_Aint here, there;
  MPI_Win dynamic;
  MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &dynamic);
  MPI_Win_attach(dynamic, &got, sizeof got);
  MPI_Get_address(&got, &here);
  MPI_Sendrecv(&here, 1, MPI_AINT, left, 0, &there, 1, MPI_AINT, right, 0, WORLD, IGNORE);
  MPI_Win_fence(0, dynamic);
  if (racy) got = 0;  // here
  MPI_Put(&mine, 1, MPI_LONG, right, there, 1, MPI_LONG, dynamic);
  MPI_Win_fence(0, dynamic);
  EXPECT(got, left + 10);
  MPI_Win_detach(dynamic, &got);
  MPI_Win_free(&dynamic);
}

// race
static void ordered_by_a_synchronous_send(void) {
  MPI_Win_lock_all(0, win);
  if (me == 0) put(2, 0), MPI_Win_flush(2, win), MPI_Recv(NULL, 0, MPI_BYTE, 1, 0, WORLD, IGNORE);
  if (me == 1) (racy ? MPI_Send : MPI_Ssend)(NULL, 0, MPI_BYTE, 0, 0, WORLD);
  if (me == 1) MPI_Get(&got, 1, MPI_LONG, 2, 0, 1, MPI_LONG, win);  // here
  MPI_Win_unlock_all(win);
}

// misuse
static void no_epoch(void) {
  if (!racy) MPI_Win_lock(MPI_LOCK_SHARED, right, 0, win);
  MPI_Put(&mine, 1, MPI_LONG, right, 0, 1, MPI_LONG, win);  // here
  MPI_Win_unlock(right, win);
}

// deadlock
static void long_loop(void) {
  MPI_Win_lock_all(0, win);
  for (int i = 0; me == 0 && i < 20000; i += !racy) MPI_Win_sync(win);  // here
  MPI_Win_unlock_all(win);
}

static void before(void) {
  mine = me + 10;
  MPI_Win_allocate(4 * sizeof(long), sizeof(long), MPI_INFO_NULL, WORLD, &words, &win);
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, me, 0, win);
  memset(words, 0, 4 * sizeof(long));
  MPI_Win_unlock(me, win);
  MPI_Barrier(WORLD);
}

static void after(void) { MPI_Win_free(&win); }

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &me);
  MPI_Comm_size(WORLD, &ranks);
  left = (me + ranks - 1) % ranks, right = (me + 1) % ranks;
  RUN(send_buffer);
  RUN(receive_buffer);
  RUN(persistent_requests);
  RUN(freed_buffer);
  RUN(column_of_a_matrix);
  RUN(collective_result);
  RUN(send_first);
  RUN(collectives_out_of_order);
  RUN(probe_for_the_wrong_tag);
  RUN(any_source);
  RUN(load_in_a_fence_epoch);
  RUN(two_puts);
  RUN(store_under_a_get);
  RUN(load_before_the_wait);
  RUN(shared_lock);
  RUN(mixed_operations);
  RUN(local_flush);
  RUN(requested_put);
  RUN(flag_overtakes);
  RUN(own_lock);
  RUN(get_without_flush);
  RUN(load_without_sync);
  RUN(store_without_sync);
  RUN(plain_poll);
  RUN(shared_window);
  RUN(dynamic_window);
  RUN(ordered_by_a_synchronous_send);
  RUN(no_epoch);
  RUN(long_loop);
  return MPI_Finalize();
}
