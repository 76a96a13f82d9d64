#include <atomic>
#include <upcxx/upcxx.hpp>
#include <vector>

#include "twins.h"

static std::vector<upcxx::global_ptr<long>> at;
static long *words, mine, got;
static bool told;

static void await_call() {
  while (!told) upcxx::progress();
}

// race
static void no_wait() {
  upcxx::rput(mine, at[right]).wait();
  if (!racy) upcxx::barrier();
  EXPECT(words[0], left + 10);  // here
}

// race
static void two_puts() {
  upcxx::rput(mine, at[0] + (racy ? 0 : me)).wait();  // here
}

// incomplete
static void barrier_completes_nothing() {
  const upcxx::future<> put = upcxx::rput(mine, at[right]);
  if (!racy) put.wait();
  upcxx::barrier();
  EXPECT(words[0], left + 10);  // here
  put.wait();
}

// incomplete
static void call_overtakes() {
  const auto tell = [] { told = true; };
  if (!racy) upcxx::rput(mine, at[right], upcxx::remote_cx::as_rpc(tell));
  const upcxx::future<> put = racy ? upcxx::rput(mine, at[right]) : upcxx::make_future();
  if (racy) upcxx::rpc_ff(right, tell);
  await_call();
  EXPECT(words[0], left + 10);  // here
  put.wait();
}

// incomplete
static void flag_overtakes() {
  upcxx::atomic_domain<long> atomics({upcxx::atomic_op::load, upcxx::atomic_op::store});
  const upcxx::future<> put = upcxx::rput(mine, at[right]);
  if (!racy) put.wait();
  atomics.store(at[right] + 1, 1, std::memory_order_release).wait();
  while (atomics.load(at[me] + 1, std::memory_order_acquire).wait() == 0) upcxx::progress();
  EXPECT(words[0], left + 10);  // here
  put.wait();
  atomics.destroy();
}

// incomplete
static void get_after_put() {
  const auto [sent, landed] =
      upcxx::rput(&mine, at[right], 1, upcxx::source_cx::as_future() | upcxx::operation_cx::as_future());
  (racy ? sent : landed).wait();
  EXPECT(upcxx::rget(at[right]).wait(), mine);  // here
  landed.wait();
}

// buffer
static void put_source() {
  upcxx::promise<> done;
  upcxx::rput(&mine, at[right], 1, upcxx::operation_cx::as_promise(done));
  const upcxx::future<> put = done.finalize();
  if (!racy) put.wait();
  mine = 0;  // here
  put.wait();
}

// buffer
static void get_destination() {
  const upcxx::future<> get = upcxx::rget(at[right], &got, 1);
  if (!racy) get.wait();
  EXPECT(got, 0);  // here
  get.wait();
}

// buffer
static void vector_out_of_scope() {
  upcxx::future<> put = upcxx::make_future();
  {
    const std::vector<long> data(2, mine);
    put = upcxx::rput(data.data(), at[right], 2);  // here
    if (!racy) put.wait();
  }
  put.wait();
}

// buffer
static void reduction_result() {
  const upcxx::future<> sum = upcxx::reduce_all(&mine, &got, 1, upcxx::op_fast_add);
  if (!racy) sum.wait();
  EXPECT(got, 33);  // here
  sum.wait();
}

// race
static void strided() {
  const long both[2] = {1, 2};
  const auto put = upcxx::rput_strided<1>(both, {{8}}, at[right], {{16}}, {{2}});
  words[racy ? 2 : 1] = 7;  // here
  put.wait();
}

// race
static void get_and_put() {
  const auto add = [](upcxx::global_ptr<long> word) { return ++*word.local(); };
  if (!racy) printf("my ticket is %ld\n", upcxx::rpc(0, add, at[0]).wait());
  if (racy) upcxx::rput(upcxx::rget(at[0]).wait() + 1, at[0]).wait();  // here
}

// race
static void get_among_atomics() {
  upcxx::atomic_domain<long> atomics({upcxx::atomic_op::fetch_add});
  atomics.fetch_add(at[0], 1, std::memory_order_relaxed).wait();
  if (racy) upcxx::rget(at[0]).wait();  // here
  atomics.destroy();
}

// race
static void local_pointer() {
  words[0] = mine;  // here
  if (!racy) upcxx::barrier();
  EXPECT(at[left].is_local() ? *at[left].local() : upcxx::rget(at[left]).wait(), left + 10);
}

// race
static void broadcast_is_no_barrier() {
  words[0] = mine;  // here
  racy ? void(upcxx::broadcast(0, 0).wait()) : upcxx::barrier_async().wait();
  EXPECT(upcxx::rget(at[left]).wait(), left + 10);
}

// assertion
static void barrier_runs_no_call() {
  upcxx::rpc_ff(right, [] { told = true; });
  upcxx::barrier();
  if (!racy) await_call();
  assert(told);  // here
}

// spin
static void no_progress() {
  upcxx::rpc_ff(right, [] { told = true; });
  if (!racy) await_call();
  while (!*static_cast<volatile bool*>(&told)) continue;  // here
}

// race
static void unqualified_calls() {
  using namespace upcxx;
  dist_object<std::vector<long>> lists({});
  const global_ptr<long> first = broadcast(at[me], 0).wait();
  promise<> done;
  const auto add = [](dist_object<std::vector<long>>& list, global_ptr<long> word) {
    list->push_back(++*word.local());  // here
  };
  rpc(0, operation_cx::as_promise(done), add, lists, first);
  done.finalize().wait();
  if (!racy) barrier(world());
  EXPECT(rget(first).wait(), 3);
  barrier_async(lists.team()).wait();
}

// deadlock
static void barrier_on_one_rank() {
  if (!racy || me == 0) upcxx::barrier_async().wait();  // here
}

static void before() {
  mine = me + 10, told = false;
  const upcxx::dist_object<upcxx::global_ptr<long>> own(upcxx::new_array<long>(4));
  words = static_cast<long*>(memset(own->local(), 0, 4 * sizeof(long)));
  at.clear();
  for (int rank = 0; rank < ranks; ++rank) at.push_back(own.fetch(rank).wait());
  upcxx::barrier();
}

static void after() {
  upcxx::barrier();
  upcxx::delete_array(at[me]);
}

int main(int argc, char** argv) {
  upcxx::init();
  me = upcxx::rank_me(), ranks = upcxx::rank_n();
  left = (me + ranks - 1) % ranks, right = (me + 1) % ranks;
  RUN(no_wait);
  RUN(two_puts);
  RUN(barrier_completes_nothing);
  RUN(call_overtakes);
  RUN(flag_overtakes);
  RUN(get_after_put);
  RUN(put_source);
  RUN(get_destination);
  RUN(vector_out_of_scope);
  RUN(reduction_result);
  RUN(strided);
  RUN(get_and_put);
  RUN(get_among_atomics);
  RUN(local_pointer);
  RUN(broadcast_is_no_barrier);
  RUN(barrier_runs_no_call);
  RUN(no_progress);
  RUN(unqualified_calls);
  RUN(barrier_on_one_rank);
  upcxx::finalize();
}
