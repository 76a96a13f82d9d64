#include <shmem.h>

#include "twins.h"

static long *words, mine, got, flag, lock;
long end;  // the linker has a symbol of this name, unless the program does
static long work[SHMEM_SYNC_SIZE], scratch[SHMEM_REDUCE_MIN_WRKDATA_SIZE];

static void raise_flag(int rank) { shmem_long_atomic_set(&flag, 1, rank); }
static void await_flag(void) { shmem_long_wait_until(&flag, SHMEM_CMP_EQ, 1); }

// race
static void no_wait(void) {
  shmem_long_p(words, mine, right);
  racy ? shmem_quiet() : shmem_barrier_all();
  EXPECT(words[0], left + 10);  // here
}

// race
static void static_data(void) {
  end = 0;  // here
  if (!racy) shmem_barrier_all();
  shmem_putmem(&end, &mine, sizeof mine, right);
}

// race
static void two_puts(void) {
  shmem_int_p((int*)words + (racy ? 0 : me), 1, 0);  // here
}

// incomplete
static void flag_overtakes(void) {
  shmem_long_put(words, &mine, 1, right);
  if (!racy) shmem_fence();
  raise_flag(right), await_flag();
  EXPECT(words[0], left + 10);  // here
}

// incomplete
static void sync_completes_nothing(void) {
  shmem_long_atomic_add(words, 1, right);
  racy ? shmem_sync_all() : shmem_barrier_all();
  EXPECT(words[0], 1);  // here
}

// incomplete
static void fence_to_a_third_rank(void) {
  if (me == 0) shmem_long_p(words, 5, 2), racy ? shmem_fence() : shmem_quiet(), raise_flag(1);
  if (me == 1) await_flag();
  if (me == 1) EXPECT(shmem_long_g(words, 2), 5);  // here
}

// incomplete
static void put_after_put(void) {
  shmem_long_p(words, 1, right);
  if (!racy) shmem_fence();
  shmem_long_p(words, 2, right);  // here
  shmem_barrier_all();
  EXPECT(words[0], 2);
}

// incomplete
static void other_context(void) {
  shmem_ctx_t context;
  shmem_ctx_create(0, &context);
  shmem_ctx_long_p(context, words, mine, right);
  if (!racy) shmem_ctx_quiet(context);
  shmem_barrier_all();
  EXPECT(words[0], left + 10);  // here
  shmem_ctx_destroy(context);
}

// incomplete
static void last_word_as_a_flag(void) {
  const long both[2] = {5, 1};
  if (!racy) shmem_long_p(words, 5, right), shmem_fence();
  shmem_long_put(words + !racy, both + !racy, 1 + racy, right);
  shmem_long_wait_until(&words[1], SHMEM_CMP_EQ, 1);
  EXPECT(words[0], 5);  // here
}

// buffer
static void put_source(void) {
  shmem_long_put_nbi(words, &mine, 1, right);
  racy ? shmem_fence() : shmem_quiet();
  mine = 0;  // here
}

// buffer
static void get_destination(void) {
  shmem_long_get_nbi(&got, words, 1, right);
  racy ? shmem_sync_all() : shmem_quiet();
  EXPECT(got, 0);  // here
}

// race
static void strided(void) {
  const long both[2] = {1, 2};
  shmem_long_iput(words, both, 2, 1, 2, right);
  words[racy ? 2 : 1] = 7;  // here
}

// race
static void reuse(void) {
  for (long step = 1; step <= 2; ++step) {
    shmem_long_p(words, step, right);
    shmem_barrier_all();
    EXPECT(words[0], step);  // here
    if (!racy) shmem_sync_all();
  }
}

// race
static void get_and_put(void) {
  if (!racy) shmem_set_lock(&lock);
  shmem_long_p(words, shmem_long_g(words, 0) + 1, 0);  // here
  racy ? shmem_quiet() : shmem_clear_lock(&lock);
}

// incomplete
static void own_lock(void) {
  while (shmem_long_atomic_compare_swap(&flag, 0, 1, 0) != 0) continue;
  shmem_long_p(words, mine, 1);  // here
  if (!racy) shmem_quiet();
  shmem_long_atomic_set(&flag, 0, 0);
}

// race
static void get_among_atomics(void) {
  printf("my ticket is %ld\n", shmem_long_atomic_fetch_inc(words, 0));
  printf("%ld are out\n", (racy ? shmem_long_g : shmem_long_atomic_fetch)(words, 0));  // here
}

// race
static void two_sizes(void) {
  if (racy && me == 1) shmem_int_atomic_inc((int*)words, 0);  // here
  if (me != 1) shmem_long_atomic_inc(words, 0);
}

// race
static void lowered_flag(void) {
  for (int step = 0; step < 2; ++step) {
    shmem_long_p(&flag, 1, right);
    if (racy) shmem_quiet();
    while (!shmem_long_test(&flag, SHMEM_CMP_EQ, 1)) continue;
    flag = 0;  // here
    if (!racy) shmem_barrier_all();
  }
}

// race
static void reduced_too_early(void) {
  shmem_long_atomic_inc(words, right);
  racy ? shmem_quiet() : shmem_barrier_all();
  shmem_long_sum_to_all(&words[1], words, 1, 0, 0, ranks, scratch, work);  // here
  EXPECT(words[1], 3);
}

// stale
static void store_without_fence(void) {
  words[0] = mine;  // here
  if (!racy) shmem_fence();
  raise_flag(right), await_flag();
  EXPECT(shmem_long_g(words, left), left + 10);
  if (racy) shmem_long_atomic_inc(&lock, left), shmem_long_wait_until(&lock, SHMEM_CMP_EQ, 1);
}

// spin
static void plain_poll(void) {
  raise_flag(right);
  if (!racy) await_flag();
  while (*(volatile long*)&flag == 0) continue;  // here
}

// deadlock
static void wait_first(void) {
  if (!racy) raise_flag(right);
  shmem_long_wait_until(&flag, SHMEM_CMP_EQ, 1);  // here
}

// deadlock
static void lock_across_a_barrier(void) {
  shmem_set_lock(&lock);  // here
  if (racy) shmem_barrier_all();
  shmem_clear_lock(&lock);
}

// misuse
static void not_symmetric(void) {
  long on_the_stack;
  shmem_long_p(racy ? &on_the_stack : words, 1, right);  // here
}

// deadlock
static void long_loops(void) {
  static long rounds = 3000000;
  long sum = 0;
  for (long i = 0; me == 0 && i < rounds; ++i) sum += i;
  for (long i = 0; me == 0 && i < 20000; i += !racy) sum += shmem_long_g(words, 1);  // here
}

static void before(void) {
  mine = me + 10, flag = 0;
  words = shmem_calloc(4, sizeof(long));
}

static void after(void) { shmem_free(words); }

int main(int argc, char** argv) {
  for (int i = 0; i < SHMEM_SYNC_SIZE; ++i) work[i] = SHMEM_SYNC_VALUE;
  shmem_init();
  me = shmem_my_pe(), ranks = shmem_n_pes();
  left = (me + ranks - 1) % ranks, right = (me + 1) % ranks;
  RUN(no_wait);
  RUN(static_data);
  RUN(two_puts);
  RUN(flag_overtakes);
  RUN(sync_completes_nothing);
  RUN(fence_to_a_third_rank);
  RUN(put_after_put);
  RUN(other_context);
  RUN(last_word_as_a_flag);
  RUN(put_source);
  RUN(get_destination);
  RUN(strided);
  RUN(reuse);
  RUN(get_and_put);
  RUN(own_lock);
  RUN(get_among_atomics);
  RUN(two_sizes);
  RUN(lowered_flag);
  RUN(reduced_too_early);
  RUN(store_without_fence);
  RUN(plain_poll);
  RUN(wait_first);
  RUN(lock_across_a_barrier);
  RUN(not_symmetric);
  RUN(long_loops);
  shmem_finalize();
  return 0;
}
