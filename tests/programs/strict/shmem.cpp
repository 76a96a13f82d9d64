// The families of OpenSHMEM's calls that no shipped variant uses, on 3 PEs.

#include <shmem.h>

#include "twins.hpp"

namespace {

int me, left, right;
long inbox[8], flag, lock, count;

void contexts() {
  shmem_ctx_t context;
  shmem_ctx_create(0, &context);
  shmem_ctx_long_p(context, inbox, token, right);
  racy ? shmem_quiet() : shmem_ctx_quiet(context);
  shmem_long_atomic_set(&flag, token, right);
  while (shmem_long_test(&flag, SHMEM_CMP_GE, token) == 0) continue;
  EXPECT(inbox[0] == token);
  shmem_ctx_destroy(context);
}

void strided() {
  const long words[] = {token, 0, token + 1};
  inbox[2] = 7;
  shmem_iput64(inbox + 1, words, 3, 2, 2, right);
  racy ? shmem_sync_all() : shmem_barrier_all();
  EXPECT(inbox[4] == token + 1 && inbox[2] == 7);
  if (racy) return;
  long back[2];
  shmem_long_iget(back, inbox + 1, 1, 3, 2, left);
  EXPECT(back[0] == token && back[1] == token + 1);
}

// A fence orders what goes to one PE only.
void third_party() {
  if (me == 0) {
    shmem_long_p(inbox, token, 1);
    racy ? shmem_fence() : shmem_quiet();
    shmem_long_atomic_set(&flag, token, 2);
  } else if (me == 2) {
    shmem_long_wait_until(&flag, SHMEM_CMP_EQ, token);
    EXPECT(shmem_long_g(inbox, 1) == token);
  }
}

void locks() {
  static long rounds = 0;
  shmem_set_lock(&lock);
  const long before = shmem_long_g(&count, 1);
  if (racy) shmem_clear_lock(&lock);
  shmem_long_p(&count, before + 1, 1);
  if (!racy) shmem_clear_lock(&lock);
  shmem_barrier_all();
  EXPECT(shmem_long_g(&count, 1) == 3 * ++rounds);
}

// Those that poll under a lock must not keep it from the one that they wait for.
void polled_lock() {
  if (me == 0) {
    shmem_set_lock(&lock);
    if (!racy) shmem_long_p(&flag, token, 0);
    shmem_clear_lock(&lock);
  }
  for (long seen = 0; seen != token;) {
    shmem_set_lock(&lock);
    for (int word = 0; word < 3; ++word) seen = shmem_long_g(&flag, 0);
    shmem_clear_lock(&lock);
  }
}

void not_symmetric() {
  long on_stack = 0;
  if (racy) shmem_long_p(&on_stack, token, right);
}

void work_array() {
  static long symmetric[SHMEM_BARRIER_SYNC_SIZE];
  long on_stack[SHMEM_BARRIER_SYNC_SIZE] = {};
  shmem_barrier(0, 0, 3, racy ? on_stack : symmetric);
}

// An all-to-all may write to a PE that has not entered it.
void early_blocks() {
  static long work[SHMEM_ALLTOALL_SYNC_SIZE], blocks[6];
  for (int word = 0; word < 6; ++word) blocks[word] = token + 10 * me + word;
  shmem_long_g(&flag, right);
  inbox[left] = 0;
  if (!racy) shmem_barrier_all();
  shmem_alltoalls64(inbox, blocks, 1, 2, 1, 0, 0, 3, work);
  EXPECT(inbox[left] == token + 10 * left + 2 * me);
}

// A put lands in the end, also while the other PEs never rest.
void restless() {
  static long tries = 0;
  if (me == 0 && !racy) shmem_long_p(inbox, token, 1);
  if (me == 0) shmem_long_wait_until(&flag, SHMEM_CMP_EQ, token);
  if (me != 1) return;
  while (shmem_long_g(inbox, 1) != token && !racy) shmem_long_atomic_fetch_inc(&tries, 2);
  if (!racy) shmem_long_atomic_set(&flag, token, 0);
}

void unmodelled() {
  if (racy) shmem_realloc(nullptr, 8);
}

}  // namespace

int main(int argc, char** argv) {
  shmem_init();
  me = shmem_my_pe(), left = (me + 2) % 3, right = (me + 1) % 3;
  run_twins(argc, argv,
            {{"contexts", contexts},
             {"strided", strided},
             {"third_party", third_party},
             {"locks", locks},
             {"polled_lock", polled_lock},
             {"not_symmetric", not_symmetric},
             {"work_array", work_array},
             {"early_blocks", early_blocks},
             {"restless", restless},
             {"unmodelled", unmodelled}},
            shmem_barrier_all);
  shmem_finalize();
}
