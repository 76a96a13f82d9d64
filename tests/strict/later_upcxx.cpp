// What UPC++ has gained since 2021. With an argument, it makes the mistake of that name.
#include <atomic>
#include <cstdlib>
#include <string>
#include <upcxx/upcxx.hpp>

static void expect(bool holds) {
  if (!holds) std::exit(3);
}

int main(int argc, char** argv) {
  const std::string mistake = argc > 1 ? argv[1] : "";
  upcxx::init();
  expect(upcxx::local_team_position().first < upcxx::local_team_position().second);
  expect(upcxx::shared_segment_used() < upcxx::shared_segment_size());
  expect(!upcxx::in_progress());
  expect(upcxx::rpc(0, [] { return upcxx::in_progress(); }).wait());

  upcxx::team half;
  expect(!half.is_active());
  half = upcxx::world().split(upcxx::rank_me() % 2, 0);
  expect(half.is_active() && half[half.rank_me()] == upcxx::rank_me());
  expect(upcxx::reduce_all(1, upcxx::experimental::op_add, half).wait() == half.rank_n());
  const auto size_there = [](upcxx::team& there) { return there.rank_n(); };
  expect(upcxx::rpc(half, 0, size_there, half).wait() == half.rank_n());

  expect(&half.id().here() == &half);
  expect(upcxx::rpc(
             half, 0, [](upcxx::team_id id) { return id.here().rank_me(); }, half.id())
             .wait() == 0);
  upcxx::dist_object<int> number(half, 7);
  const auto read = [](upcxx::dist_id<int> id) {
    return id.when_here().then([](upcxx::dist_object<int>& there) { return *there; });
  };
  expect(upcxx::rpc(half, 0, read, number.id()).wait() == 7 && &number.id().here() == &number);
  if (mistake == "callback") upcxx::rpc(0, [] { upcxx::barrier(); }).wait();

  const upcxx::global_ptr<long> word = upcxx::new_<long>(0);
  bool is_prepared = false, was_prepared = false;
  const auto note = [&] { was_prepared = is_prepared; };
  const upcxx::future<> put = mistake == "eager"
                                  ? upcxx::rput(1L, word).then(note)
                                  : upcxx::rput(1L, word, upcxx::operation_cx::as_defer_future()).then(note);
  is_prepared = true;
  put.wait();
  expect(was_prepared);

  upcxx::atomic_domain<long> domain;
  expect(!domain.is_active());
  domain = upcxx::atomic_domain<long>({upcxx::atomic_op::load});
  domain.load(word, mistake == "seq_cst" ? std::memory_order_seq_cst : std::memory_order_acquire).wait();
  domain.destroy();
  expect(!domain.is_active());

  upcxx::barrier();
  half.destroy();
  upcxx::finalize();
}
