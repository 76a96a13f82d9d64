// The families of MPI's calls that no shipped variant uses, on 3 ranks.

#include <mpi.h>

#include "twins.hpp"

namespace {

int me, left, right;
long* inbox;
MPI_Win window;
const MPI_Comm world = MPI_COMM_WORLD;

MPI_Group group_of(int rank) {
  MPI_Group all, one;
  MPI_Comm_group(world, &all);
  MPI_Group_incl(all, 1, &rank, &one);
  return one;
}

void pscw() {
  MPI_Win_post(group_of(left), 0, window);
  MPI_Win_start(group_of(right), 0, window);
  MPI_Put(&token, 1, MPI_LONG, right, 0, 1, MPI_LONG, window);
  MPI_Win_complete(window);
  if (racy) EXPECT(inbox[0] == token);
  for (int over = 0; over == 0;) MPI_Win_test(window, &over);
  EXPECT(inbox[0] == token);
}

void strided_fence() {
  MPI_Datatype backwards;
  const int places[] = {5, 3, 1};
  MPI_Type_create_indexed_block(3, 1, places, MPI_LONG, &backwards);
  MPI_Type_commit(&backwards);
  long words[] = {token, token + 1, token + 2};
  inbox[2] = inbox[1] = inbox[3] = inbox[5] = 7;
  MPI_Win_fence(MPI_MODE_NOPRECEDE, window);
  MPI_Accumulate(words, 3, MPI_LONG, right, 0, 1, backwards, MPI_SUM, window);
  MPI_Type_free(&backwards);
  if (racy) words[1] = 0;
  MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
  EXPECT(inbox[5] == token + 7 && inbox[3] == token + 8 && inbox[1] == token + 9 && inbox[2] == 7);
}

void exclusive_lock() {
  static long rounds = 0;
  long count = 0;
  MPI_Win_lock(racy ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE, 0, 0, window);
  MPI_Get(&count, 1, MPI_LONG, 0, 8, 1, MPI_LONG, window);
  MPI_Win_flush(0, window);
  ++count;
  MPI_Put(&count, 1, MPI_LONG, 0, 8, 1, MPI_LONG, window);
  MPI_Win_unlock(0, window);
  MPI_Barrier(world);
  MPI_Win_lock(MPI_LOCK_SHARED, me, 0, window);
  EXPECT(me != 0 || inbox[8] == 3 * ++rounds);
  MPI_Win_unlock(me, window);
}

// Those that poll under a lock must not keep it from the one that they wait for.
void polled_lock() {
  if (me == 0) {
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window);
    if (!racy) MPI_Put(&token, 1, MPI_LONG, 1, 12, 1, MPI_LONG, window);
    MPI_Win_unlock(1, window);
  }
  for (long seen = 0; seen != token;) {
    MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, window);
    MPI_Get(&seen, 1, MPI_LONG, 1, 12, 1, MPI_LONG, window);
    MPI_Win_unlock(1, window);
  }
}

void requested_put() {
  long word = token;
  MPI_Request request;
  MPI_Win_lock_all(0, window);
  MPI_Rput(&word, 1, MPI_LONG, right, 0, 1, MPI_LONG, window, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  word = 0;
  if (!racy) MPI_Win_flush_all(window);
  MPI_Barrier(world);
  MPI_Rget(&word, 1, MPI_LONG, right, 0, 1, MPI_LONG, window, &request);
  for (int done = 0; done == 0;) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  EXPECT(word == token);
  MPI_Win_unlock_all(window);
}

void ordered_accumulates() {
  const long one = 1;
  long seen = 0;
  MPI_Win_lock(MPI_LOCK_SHARED, right, 0, window);
  MPI_Accumulate(&token, 1, MPI_LONG, right, 9, 1, MPI_LONG, MPI_REPLACE, window);
  if (racy) {
    MPI_Get(&seen, 1, MPI_LONG, right, 9, 1, MPI_LONG, window);
  } else {
    MPI_Compare_and_swap(&one, &token, &seen, MPI_LONG, right, 9, window);
  }
  MPI_Win_unlock(right, window);
  EXPECT(seen == token);
}

void no_epoch() {
  if (racy) MPI_Put(&token, 1, MPI_LONG, right, 0, 1, MPI_LONG, window);
}

void send_first() {
  long words[2] = {0, 7};
  MPI_Status status;
  if (racy || me != 0) MPI_Send(&token, 1, MPI_LONG, right, 4, world);
  MPI_Recv(words, 2, MPI_LONG, MPI_ANY_SOURCE, MPI_ANY_TAG, world, &status);
  if (!racy && me == 0) MPI_Ssend(&token, 1, MPI_LONG, right, 4, world);
  int count = 0;
  MPI_Get_count(&status, MPI_LONG, &count);
  EXPECT(words[0] == token && words[1] == 7 && count == 1 && status.MPI_SOURCE == left &&
         status.MPI_TAG == 4);
}

void collectives() {
  long sum = me + token, before = -1, all[3] = {}, from_root = me == 1 ? token : 0;
  MPI_Request request;
  MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_LONG, MPI_SUM, world, &request);
  if (racy) EXPECT(sum == 3 + 3 * token);
  MPI_Bcast(&from_root, 1, MPI_LONG, 1, world);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Exscan(&token, &before, 1, MPI_LONG, MPI_SUM, world);
  all[me] = 10 + me;
  MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, all, 1, MPI_LONG, world);
  EXPECT(sum == 3 + 3 * token && from_root == token && (me == 0 || before == me * token) &&
         all[left] == 10 + left);
  MPI_Scatter(all, 1, MPI_LONG, &sum, 1, MPI_LONG, 2, world);
  MPI_Reduce(&sum, &before, 1, MPI_LONG, MPI_MAX, 0, world);
  EXPECT(sum == 10 + me && (me != 0 || before == 12));
}

// A broadcast is no barrier: its root need not wait.
void rooted() {
  long word = 0;
  MPI_Win_lock_all(0, window);
  if (me == 1) MPI_Put(&token, 1, MPI_LONG, 0, 0, 1, MPI_LONG, window);
  MPI_Win_flush_all(window);
  MPI_Bcast(&word, 1, MPI_LONG, racy ? 0 : 1, world);
  MPI_Win_sync(window);
  EXPECT(me != 0 || inbox[0] == token);
  MPI_Win_unlock_all(window);
}

void ready_send() {
  long word = 0;
  MPI_Request request;
  MPI_Irecv(&word, 1, MPI_LONG, left, 5, world, &request);
  if (!racy) MPI_Barrier(world);
  MPI_Rsend(&token, 1, MPI_LONG, right, 5, world);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  EXPECT(word == token);
}

void no_check() {
  MPI_Win_post(group_of(left), MPI_MODE_NOCHECK, window);
  if (!racy) MPI_Barrier(world);
  MPI_Win_start(group_of(right), MPI_MODE_NOCHECK, window);
  MPI_Win_complete(window);
  MPI_Win_wait(window);
}

void no_put() {
  MPI_Win_fence(racy || me != 1 ? MPI_MODE_NOPUT : 0, window);
  if (me == 0) MPI_Put(&token, 1, MPI_LONG, 1, 0, 1, MPI_LONG, window);
  MPI_Win_fence(MPI_MODE_NOPUT | MPI_MODE_NOSUCCEED, window);
}

// A load sees a flag in the end, and that says nothing of another window.
void polled_flag() {
  volatile long* flag = nullptr;
  MPI_Win flags;
  MPI_Win_allocate(sizeof(long), sizeof(long), MPI_INFO_NULL, world, &flag, &flags);
  for (const MPI_Win each : {window, flags}) {
    MPI_Win_lock_all(0, each);
    MPI_Barrier(world);
  }
  for (const MPI_Win each : {window, flags}) {
    MPI_Put(&token, 1, MPI_LONG, right, 0, 1, MPI_LONG, each);
    MPI_Win_flush(right, each);
  }
  for (int any = 0; *flag != token;) MPI_Iprobe(left, 0, world, &any, MPI_STATUS_IGNORE);
  if (!racy) MPI_Win_sync(window);
  EXPECT(inbox[0] == token);
  for (const MPI_Win each : {window, flags}) MPI_Win_unlock_all(each);
  MPI_Win_free(&flags);
}

void late_store() {
  MPI_Win_lock(MPI_LOCK_SHARED, me, 0, window);
  inbox[0] = -1;
  if (!racy) MPI_Win_sync(window);
  MPI_Barrier(world);
  MPI_Win_lock(MPI_LOCK_SHARED, right, 0, window);
  MPI_Put(&token, 1, MPI_LONG, right, 0, 1, MPI_LONG, window);
  MPI_Win_unlock(right, window);
  MPI_Barrier(world);
  MPI_Win_unlock(me, window);
}

void unmodelled() {
  MPI_Message message;
  if (racy) MPI_Mprobe(left, 0, world, &message, MPI_STATUS_IGNORE);
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(world, &me);
  left = (me + 2) % 3, right = (me + 1) % 3;
  MPI_Win_allocate(128, sizeof(long), MPI_INFO_NULL, world, &inbox, &window);
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, me, 0, window);
  inbox[8] = 0;
  MPI_Win_unlock(me, window);
  run_twins(argc, argv,
            {{"pscw", pscw},
             {"strided_fence", strided_fence},
             {"exclusive_lock", exclusive_lock},
             {"polled_lock", polled_lock},
             {"requested_put", requested_put},
             {"ordered_accumulates", ordered_accumulates},
             {"no_epoch", no_epoch},
             {"send_first", send_first},
             {"collectives", collectives},
             {"rooted", rooted},
             {"ready_send", ready_send},
             {"no_check", no_check},
             {"no_put", no_put},
             {"polled_flag", polled_flag},
             {"late_store", late_store},
             {"unmodelled", unmodelled}},
            [] { MPI_Barrier(world); });
  MPI_Win_free(&window);
  MPI_Finalize();
}
