// faults RANKS CASE FAULT STEP [trace]
//
// Runs a case through the real driver with a plain variant that damages what rank 1 receives, in step
// STEP and after, and prints the result and the traffic of one step as JSON.

#include <atomic>
#include <iostream>
#include <utility>

#include "common/fft/fft.hpp"
#include "common/halo/register.hpp"
#include "common/latency/latency.hpp"
#include "common/measure.hpp"
#include "common/rate/rate.hpp"
#include "common/shift/shift.hpp"
#include "common/transpose/transpose.hpp"
#include "common/updates/updates.hpp"
#include "tests/cpp/threads.hpp"

namespace pgasbench::test {
namespace {

std::string fault;
uint64_t first_faulty_step = 0;
std::atomic<uint64_t> messages_in_first_step = 0;
std::atomic<uint64_t> bytes_in_first_step = 0;
std::atomic<uint64_t> bytes_between_pairs = 0;  // as if each node had two ranks

// Allocations by shared code in timed steps: between the variant's first call and its last.
std::atomic<uint64_t> allocations = 0;
thread_local bool counting = false;

class Counting {
 public:
  explicit Counting(bool on) : was_(std::exchange(counting, on)) {}
  ~Counting() { counting = was_; }

 private:
  bool was_;
};

class Wire {
 public:
  explicit Wire(Job& job) : job_(job), threads_(static_cast<Threads&>(job.runtime)) {}

  void send(int to, int tag, const void* data, size_t bytes) {
    const Counting ours(false);
    if (job_.step == 1) {
      ++messages_in_first_step;
      bytes_in_first_step += bytes;
      if (job_.rank / 2 != to / 2) bytes_between_pairs += bytes;
    }
    threads_.send(to, tag, data, bytes);
  }

  // Into a place of its own: a lost item leaves what was there. A header comes whole.
  void receive(int from, int tag, void* into, size_t item, size_t header = 0) {
    const Counting ours(false);
    const Bytes whole = threads_.receive(from, tag);
    char* body = std::copy_n(whole.begin(), header, static_cast<char*>(into));
    Bytes message = damaged({whole.begin() + header, whole.end()}, item);
    const size_t skipped = strikes() && fault == "lost" ? item : 0;
    std::copy(message.begin() + skipped, message.end(), body + skipped);
  }

  // As a list whose length is the message's: a lost item is missing, and a doubled one is extra.
  Bytes receive_list(int from, size_t item) {
    const Counting ours(false);
    Bytes message = threads_.receive(from, 0);
    if (message.empty()) return message;
    if (strikes() && fault == "lost") return {message.begin() + item, message.end()};
    if (strikes() && fault == "extra") {
      const Bytes first(message.begin(), message.begin() + item);
      message.insert(message.end(), first.begin(), first.end());
    }
    return damaged(message, item);
  }

  bool strikes() const { return job_.rank == 1 && job_.step >= first_faulty_step; }

 private:
  Bytes damaged(Bytes message, size_t item) {
    if (job_.step + 1 == first_faulty_step || earlier_.empty()) earlier_ = message;
    if (!strikes()) return message;
    if (fault == "doubled") std::copy_n(message.begin(), item, message.begin() + item);
    if (fault == "stale") std::copy_n(earlier_.begin(), item, message.begin());
    if (fault == "misplaced")
      std::swap_ranges(message.begin(), message.begin() + item, message.begin() + item);
    if (fault == "corrupted") message[item - 1] ^= 1;
    return message;
  }

  Job& job_;
  Threads& threads_;
  Bytes earlier_;
};

struct Rate final : rate::Variant {
  explicit Rate(rate::Rate& rate) : Variant(rate), rate(rate), wire(rate.job) {}

  void exchange() override {
    const Counting shared(!rate.job.checked);
    for (int i = 0; i < rate.window; ++i) wire.send(rate.partner.rank, i, rate.outgoing[i], rate.size);
    for (int i = 0; i < rate.window; ++i)
      wire.receive(rate.partner.rank, i, rate.incoming[i], sizeof(uint64_t));
  }

  rate::Rate& rate;
  Wire wire;
};

// The fault "sum" leaves out one rank's term of the last element, and "stale sum" repeats a result.
void damage_sums(Job& job) {
  static_cast<Threads&>(job.runtime).on_sum = [wire = Wire(job),
                                               last = 0.0](std::vector<double>& sums) mutable {
    const double earlier = std::exchange(last, sums.back());
    if (wire.strikes() && fault == "sum") sums.back() -= 1;
    if (wire.strikes() && fault == "stale sum") sums.back() = earlier;
  };
}

template <class Site>
struct Halo final : halo::Variant {
  explicit Halo(halo::Exchange<Site>& halo)
      : Variant(halo), halo(halo), faces(halo.ghosts.size()), wire(halo.job) {
    damage_sums(halo.job);
  }

  void start() override {
    counting = !halo.job.checked;  // through the interior's sums
    halo.pack(faces.data());
    for (const halo::Neighbour& neighbour : halo.neighbours())
      for (const halo::Face& face : neighbour.outgoing)
        wire.send(neighbour.rank, face.tag, faces.data() + face.offset, face.bytes);
  }

  void wait() override {
    counting = false;
    for (const halo::Neighbour& neighbour : halo.neighbours())
      for (const halo::Face& face : neighbour.incoming)
        wire.receive(neighbour.rank, face.tag, halo.ghosts.data() + face.offset,
                     std::max(sizeof(Site), sizeof(uint32_t)));
  }

  halo::Exchange<Site>& halo;
  Array<Site> faces;
  Wire wire;
};

struct Shift final : shift::Variant {
  explicit Shift(shift::Shift& problem)
      : Variant(problem), problem(problem), outboxes(problem.peers, problem.queue_room), wire(problem.job) {}

  void shift() override {
    const Counting shared(!problem.job.checked);
    problem.scan(outboxes);
    // The order of arrivals is free, so a particle is misplaced by going to another rank.
    if (wire.strikes() && fault == "misplaced") std::swap(outboxes[0].particles[0], outboxes[1].particles[0]);
    for (const shift::Box& outbox : outboxes) wire.send(outbox.rank, 0, outbox.particles, outbox.bytes());
    for (const Peer& peer : problem.peers) {
      Bytes arrivals = wire.receive_list(peer.rank, sizeof(shift::Particle));
      problem.accept(reinterpret_cast<shift::Particle*>(arrivals.data()),
                     arrivals.size() / sizeof(shift::Particle));
    }
  }

  shift::Shift& problem;
  shift::Boxes outboxes;
  Wire wire;
};

struct Transpose final : transpose::Variant {
  explicit Transpose(transpose::Transpose& problem)
      : Variant(problem),
        problem(problem),
        packed(problem.buffer_bytes()),
        received(problem.buffer_bytes()),
        wire(problem.job) {}

  void exchange(const transpose::Exchange& stage) override {
    const Counting shared(!problem.job.checked);
    problem.pack(stage, packed.data());
    for (const transpose::Transfer& out : stage.outgoing)
      wire.send(out.rank, 0, packed.data() + out.from, out.bytes);
    for (const transpose::Transfer& in : stage.incoming)
      wire.receive(in.rank, 0, received.data() + in.to, sizeof(transpose::Complex));
    problem.keep_own(stage);
    problem.unpack(stage, received.data());
  }

  transpose::Transpose& problem;
  Array<std::byte> packed;
  Array<std::byte> received;
  Wire wire;
};

// The definition of the transform, axis by axis: it shares nothing with the checker's closed form.
Transform plan_plainly(Number* data, const FourierShape& shape, Direction direction) {
  return [=] {
    const Counting ours(false);
    size_t volume = 1;
    for (const int extent : shape.extents) volume *= extent;
    for (size_t t = 0; t < shape.count; ++t) {
      const auto at = [&](size_t i) -> Number& { return data[t * shape.distance + i * shape.stride]; };
      size_t inner = volume;
      for (const size_t n : shape.extents) {
        inner /= n;
        std::vector<Number> result(volume);
        for (size_t i = 0; i < volume; ++i)
          for (size_t j = 0, k = i / inner % n; j < n; ++j)
            result[i] += at(i - k * inner + j * inner) *
                         std::polar(1.0, static_cast<int>(direction) * 2 * M_PI * (j * k % n) / n);
        for (size_t i = 0; i < volume; ++i) at(i) = result[i];
      }
    }
  };
}

// Transforms a copy of its sub-array, and sends that home to itself.
struct Fft final : fft::Variant {
  explicit Fft(fft::Fft& fft) : Variant(fft), fft(fft), home(fft.array_size()), copy(home), wire(fft.job) {
    fft.own(rank(), {0, fft.height}, home.data());
    fft.plan(copy.data(), {0, fft.planes}, transforms);
  }

  void transform(Direction direction) override {
    const Counting shared(!fft.job.checked);
    copy = home;
    fft.run(transforms, direction);
    wire.send(rank(), 0, copy.data(), copy.size() * sizeof(Number));
    wire.receive(rank(), 0, home.data(), sizeof(Number));
  }

  fft::Fft& fft;
  std::vector<Number> home, copy;
  fft::Transforms transforms;
  Wire wire;
};

// Hops along a line, as often as the longest move needs.
struct Hops final : shift::Variant {
  Hops(shift::Shift& problem, const shift::Line& line)
      : Variant(problem),
        problem(problem),
        line(line),
        outboxes(line.next_door, problem.queue_room),
        wire(problem.job) {}

  void shift() override {
    problem.scan_next_door(line, outboxes);
    for (int hop = 0; hop < shift::kLongestMove; ++hop) {
      for (const Peer& side : line.next_door)
        wire.send(side.rank, 0, outboxes[side.slot].particles, outboxes[side.slot].bytes());
      outboxes.clear();
      for (const Peer& side : line.next_door) {
        Bytes arrivals = wire.receive_list(side.rank, sizeof(shift::Particle));
        problem.accept_or_pass_on(line, reinterpret_cast<shift::Particle*>(arrivals.data()),
                                  arrivals.size() / sizeof(shift::Particle), outboxes);
      }
    }
  }

  shift::Shift& problem;
  const shift::Line& line;
  shift::Boxes outboxes;
  Wire wire;
};

// The damage is to the updates, and spares the headers.
struct Updates final : updates::Variant {
  explicit Updates(updates::Updates& problem)
      : Variant(problem),
        problem(problem),
        outboxes(problem.job.ranks, problem.buffer),
        inboxes(outboxes.size()),
        wire(problem.job) {}

  void update() override {
    const Counting shared(!problem.job.checked);
    do {
      problem.start_round(outboxes);
      for (const Peer& peer : problem.peers)
        wire.send(peer.rank, 0, outboxes.message_for(peer.rank),
                  outboxes.message_size(peer.rank) * sizeof(uint64_t));
      for (const Peer& peer : problem.peers)
        wire.receive(peer.rank, 0, &inboxes[outboxes.offset_of(peer.rank)], sizeof(uint64_t),
                     sizeof(uint64_t));
    } while (problem.finish_round(outboxes, inboxes.data()));
  }

  updates::Updates& problem;
  updates::Boxes outboxes;
  std::vector<uint64_t> inboxes;
  Wire wire;
};

struct Idle : latency::Variant {
  using Variant::Variant;

  uint64_t operate() override { return 0; }
  uint64_t read(int /*rank*/) override { return 0; }
  void write(int /*rank*/, uint64_t /*value*/) override {}
};

struct AllReduce final : Idle {
  explicit AllReduce(latency::Latency& latency)
      : Idle(latency), sum(latency.job.runtime.global_sum(latency.doubles)) {
    latency.sum_by(*sum);
    damage_sums(latency.job);
  }

  std::unique_ptr<GlobalSum> sum;
};

const Register<Idle> idle_variants[] = {Register<Idle>("put"),       Register<Idle>("get"),
                                        Register<Idle>("fetch-add"), Register<Idle>("flag"),
                                        Register<Idle>("lock"),      Register<Idle>("barrier")};
const shift::RegisterRadial<Hops> radial_shift;
const Register<Fft> fft_variant("local");
const Register<Rate> rate_variant("two-sided");
const halo::RegisterExchange<Halo> halo_variant("two-sided");
const Register<Updates> updates_variant("alltoallv");
const Register<AllReduce> allreduce_variant("allreduce");
const Register<Shift> shift_variant("single-stage");
const Register<Transpose> transpose_variant("put");

}  // namespace
}  // namespace pgasbench::test

// The sanitizer calls this for every allocation.
extern "C" void __sanitizer_malloc_hook(const volatile void* /*memory*/, size_t /*bytes*/) {
  if (pgasbench::test::counting) ++pgasbench::test::allocations;
}

int main(int argc, char** argv) {
  using namespace pgasbench;
  if (argc != 5 && argc != 6) return 2;
  const Case request(argv[2], std::stoi(argv[1]));
  fourier_library() = test::plan_plainly;
  test::fault = argv[3];
  test::first_faulty_step = std::stoull(argv[4]);
  Settings settings;
  settings.seconds = 0.002;
  settings.check_only = settings.tracing.on = argc == 6 && std::string(argv[5]) == "trace";
  Result result;
  test::run_ranks(request.ranks(), [&](test::Threads& runtime) {
    const Result mine = measure(request, runtime, settings);
    if (runtime.rank() == 0) result = mine;
  });
  Json plan;
  request.describe(plan);
  std::cout << Json()
                   .add("status", result.status)
                   .add("reason", result.reason)
                   .add("digest", result.digest)
                   .add("batches", result.batches)
                   .add("messages", test::messages_in_first_step.load())
                   .add("bytes", test::bytes_in_first_step.load())
                   .add("allocations", test::allocations.load())
                   .add("off_node_bytes", test::bytes_between_pairs.load())
                   .add("plan", plan)
                   .str()
            << '\n';
}
