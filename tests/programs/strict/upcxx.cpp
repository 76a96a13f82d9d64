// The families of UPC++'s calls that no shipped variant uses, on 3 ranks.

#include "strict/upcxx/interface.hpp"
#include "twins.hpp"

namespace {

int me, left, right;
upcxx::global_ptr<long> inboxes[3];
long calls = 0;

long twice(long value) { return 2 * value; }

void replies() {
  upcxx::dist_object<std::string> name("rank " + std::to_string(me));
  const auto count = [](upcxx::dist_object<std::string>& there, const std::vector<long>& words) {
    calls = words.back();
    return upcxx::make_future(*there, words.size());
  };
  const auto answer = upcxx::rpc(right, count, name, std::vector<long>(5000, token));
  if (racy) upcxx::barrier();
  if (racy) EXPECT(calls == token);
  EXPECT(upcxx::rpc(left, twice, token).wait() == 2 * token);
  EXPECT(answer.wait() == std::make_tuple("rank " + std::to_string(right), size_t{5000}));
  upcxx::rpc(upcxx::world(), left, [] {}).wait();
  upcxx::barrier();
  EXPECT(calls == token);
}

void strided() {
  long words[] = {token, token + 1};
  const auto [sent, landed] =
      upcxx::rput_strided<1>(words, {{8}}, inboxes[right], {{24}}, {{2}},
                             upcxx::source_cx::as_future() | upcxx::operation_cx::as_future());
  if (!racy) sent.wait();
  words[1] = 0;
  landed.wait();
  upcxx::barrier_async().wait();
  EXPECT(inboxes[me].local()[3] == token + 1);
}

void chained() {
  const auto then_get = [] { return upcxx::rget(inboxes[right]); };
  const auto put = upcxx::rput(token, inboxes[right]);
  EXPECT((racy ? then_get().wait() : put.then(then_get).wait()) == token);
  EXPECT(upcxx::reduce_one(me, upcxx::op_fast_add, 0).wait() == 3 || me != 0);
}

void destroyed() {
  upcxx::atomic_domain<long> domain({upcxx::atomic_op::store, upcxx::atomic_op::load});
  const auto stored = domain.store(inboxes[right], token, std::memory_order_release);
  while (domain.load(inboxes[me], std::memory_order_acquire).wait() != token) continue;
  if (!racy) stored.wait();
  domain.destroy();
}

// The callback must run while its rank is in a barrier that waits for it.
void relayed() {
  calls = 0;
  upcxx::barrier();
  const auto tell = [] { upcxx::rpc_ff(1, [] { calls = 1; }); };
  if (me == 0) upcxx::rput(token, inboxes[1]).then(tell);
  while (me == 1 && calls == 0 && !racy) upcxx::progress();
  upcxx::barrier();
  EXPECT(me != 1 || inboxes[me].local()[0] == token);
}

// A stream of calls must not keep their target from its own put.
void pestered() {
  const auto put = upcxx::rput(token, inboxes[right]);
  if (!racy) put.wait();
  calls = token;
  while (upcxx::rpc(left, [] { return calls; }).wait() != token) continue;
  EXPECT(inboxes[me].local()[0] == token);
}

void never_sent() {
  if (racy) upcxx::promise<>().get_future().wait();
}

void unmodelled() {
  if (racy) upcxx::copy(inboxes[left], inboxes[right], 1).wait();
}

}  // namespace

int main(int argc, char** argv) {
  upcxx::init();
  me = upcxx::rank_me(), left = (me + 2) % 3, right = (me + 1) % 3;
  const auto mine = upcxx::new_array<long>(8);
  for (int rank = 0; rank < 3; ++rank) inboxes[rank] = upcxx::broadcast(mine, rank).wait();
  run_twins(argc, argv,
            {{"replies", replies},
             {"strided", strided},
             {"chained", chained},
             {"destroyed", destroyed},
             {"relayed", relayed},
             {"pestered", pestered},
             {"never_sent", never_sent},
             {"unmodelled", unmodelled}},
            [] { upcxx::barrier(); });
  upcxx::finalize();
}
