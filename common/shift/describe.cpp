// The shift pattern's entry in the catalog.

#include <algorithm>
#include <climits>
#include <cmath>
#include <map>

#include "common/shift/shift.hpp"

namespace pgasbench::shift {
namespace {

constexpr const char* kPreissl = "Preissl et al.";
constexpr int kMostDefaultDomains = 64;

// Particles move independently, so by Chernoff's bound a count exceeds this less than once in 10^13.
double with_margin(double mean) { return mean + 8 * std::sqrt(mean) + 32; }

std::string as_multiple(double count, double particles) {
  return text(std::ceil(1000 * count / particles) / 1000);
}

double bytes_of(double particles) { return particles * sizeof(Particle); }

// The same for every variant: a hop up and one down, twice where some particles go two shells.
void add_radial_hops(const Case& request, Plan& plan) {
  const Ring ring(request);
  const double particles = request.real("particles");
  plan.add_messages(2.0 * request.ranks(), bytes_of(particles * ring.radial_fraction() / 2));
  if (ring.shells > 2 && ring.far > 0)
    plan.add_messages(2.0 * request.ranks(),
                      bytes_of(particles * ring.radial_chance(0, 2) * (ring.shells - 2) / ring.shells));
  const double queue = bytes_of(static_cast<double>(room_for(request, "queue")));
  plan.add_memory(4 * queue);
  plan.shared_bytes += 4 * queue;  // where the runtime hops by puts
  plan.transfer_bytes += 2 * queue;
}

void resolve(Case& request, Plan& plan) {
  const int64_t shells = request.count("radial");
  if (request.ranks() % shells != 0)
    throw WrongRankCount("radial=", shells, " does not divide ", request.ranks(),
                         " ranks: use a divisor, or a multiple of ", shells, " ranks");
  const int64_t in_shell = request.ranks() / shells;
  int domains = kMostDefaultDomains;
  while (in_shell % domains != 0) --domains;
  request.derive("domains", text(domains));
  if (in_shell % request.count("domains") != 0)
    throw WrongRankCount("domains=", request.word("domains"), " does not divide ", in_shell,
                         " ranks into rings: use a divisor, such as ", domains);
  const Ring ring(request);
  if ((ring.near + ring.far) * (1 + ring.drift) > 1)
    throw Refusal(
        "(near + far) x (1 + drift) is above 1, so more than all particles would move: lower one of them");
  if (ring.far > 0 && ring.reach < kLongestMove && ring.domains > 3)
    throw Refusal("far particles move 2 domains, beyond reach=", ring.reach, ": set reach=2 or far=0");

  const double particles = request.real("particles");
  const Load load = ring.load(particles);
  // In place, the arrivals are in the array before the leavers are out of it.
  const double held = load.most_held + (request.algorithm().kind() == "in-place" ? load.most_moving : 0);
  request.derive("capacity", as_multiple(with_margin(held), particles));
  request.derive("queue", as_multiple(with_margin(load.most_moving), particles));
  if (particles * std::max(request.real("capacity"), request.real("queue")) > INT_MAX)
    throw Refusal("a rank would need room for more than 2^31 particles: lower particles, capacity or queue");
  volume_of({request.count("particles"), request.ranks()});

  for (const char* name : {"particles", "domains", "near", "far", "drift", "radial", "adjacent"})
    plan.problem += text(name, "=", request.word(name), " ");
  plan.problem += text("ranks=", request.ranks());
  plan.local_shape = request.word("particles");
  const double moved = load.moved + particles * ring.radial_fraction();
  plan.items = moved * request.ranks();
  if (shells > 1) add_radial_hops(request, plan);
  plan.floor_bytes = moved * sizeof(Particle);
  const size_t capacity = room_for(request, "capacity");
  plan.add_memory(static_cast<double>(Layout(request.word("layout"), capacity).doubles * sizeof(double) +
                                      capacity * sizeof(Index)));
}

// The particles that a rank sends each of its peers in a step, on average and without drift.
std::vector<double> traffic(const Case& request) {
  const Ring ring(request);
  std::map<int, double> to_rank;
  for (const int move : kMoves)
    to_rank[ring.rank_at(0, move)] +=
        request.real("particles") * (std::abs(move) == 1 ? ring.near : ring.far) / 2;
  std::vector<double> counts;
  for (const Peer& peer : ring.peers_of(0)) counts.push_back(to_rank[peer.rank]);
  return counts;
}

// A two-sided receive must take a whole queue in one message.
void add_whole_queues(const Case& request, Plan& plan, double queues) {
  const double queue = bytes_of(static_cast<double>(room_for(request, "queue")));
  if (queue > INT_MAX)
    throw Refusal("a queue of ", queue, " bytes is one message here, and messages must stay below 2 GiB: ",
                  "lower particles or queue");
  plan.add_memory(queues * queue);
  plan.transfer_bytes += queues * queue;
}

void plan_single_stage(const Case& request, Plan& plan) {
  const std::vector<double> counts = traffic(request);
  for (const double count : counts) plan.add_messages(request.ranks(), bytes_of(count));
  add_whole_queues(request, plan, 2 * static_cast<double>(counts.size()));
}

void add_hops(const Case& request, Plan& plan) {
  const Ring ring(request);
  if (ring.domains == 1) return;
  const double moved = ring.load(request.real("particles")).moved;
  const double two_hops = ring.domains > 3 ? request.real("particles") * ring.far : 0;
  const double up_share = ring.domains == 2 ? 1 : 0.5;
  for (const double share : {up_share, 1 - up_share}) {
    plan.add_messages(request.ranks(), bytes_of(moved * share));
    if (two_hops > 0) plan.add_messages(request.ranks(), bytes_of(two_hops / 2));
  }
}

void plan_multi_stage(const Case& request, Plan& plan) {
  add_hops(request, plan);
  add_whole_queues(request, plan, 4);
}

void plan_staged(const Case& request, Plan& plan) {
  add_hops(request, plan);
  add_whole_queues(request, plan, 2);
  plan.add_memory(4 * bytes_of(static_cast<double>(room_for(request, "queue"))), true);
}

double array_bytes(const Case& request, size_t room) {
  return static_cast<double>(Layout(request.word("layout"), room).doubles * sizeof(double));
}

void plan_sorted(const Case& request, Plan& plan) {
  add_hops(request, plan);
  plan.add_memory(array_bytes(request, 4 * room_for(request, "queue")), true);
}

void add_two_queues(const Case& request, Plan& plan, bool shared) {
  plan.add_memory(2 * bytes_of(static_cast<double>(room_for(request, "queue"))), shared);
}

void add_chunks(const Case& request, Plan& plan) {
  const double chunk = request.real("chunk");
  const double buffered = chunk * (request.has("chunks") ? request.real("chunks") : 1);
  const double buffers = request.has("buffers") ? request.real("buffers") : 1;
  if (bytes_of(buffered) > INT_MAX)
    throw Refusal("a send buffer of ", buffered,
                  " particles is one message, and messages must stay below 2 GiB: ", "lower chunk");
  for (const double count : traffic(request)) {
    const double rest = std::fmod(count, chunk);
    plan.add_messages(request.ranks() * std::floor(count / chunk), bytes_of(chunk));
    if (rest > 0) plan.add_messages(request.ranks(), bytes_of(rest));
    plan.add_memory(buffers * bytes_of(buffered));
    plan.transfer_bytes += buffers * bytes_of(buffered);
  }
}

void plan_queues(const Case& request, Plan& plan) {
  add_chunks(request, plan);
  add_two_queues(request, plan, true);
}

void plan_calls(const Case& request, Plan& plan) {
  add_chunks(request, plan);
  add_two_queues(request, plan, false);
  plan.shared_bytes += bytes_of(static_cast<double>(room_for(request, "queue")));  // calls in flight
}

// The one outbox is needed only for peers that stores do not reach.
void plan_direct(const Case& request, Plan& plan) {
  const auto sections = static_cast<double>(sections_for(request));
  for (const double count : traffic(request))
    plan.add_messages(request.ranks() * sections, bytes_of(count / sections));
  add_whole_queues(request, plan, 1);
  add_two_queues(request, plan, true);
}

void plan_in_place(const Case& request, Plan& plan) {
  add_chunks(request, plan);
  plan.shared_bytes += array_bytes(request, room_for(request, "capacity"));
}

// By each particle's first and last rank, whatever hops a variant makes in between.
double off_node_bytes(const Case& request, const NodeOf& node_of) {
  const Ring ring(request);
  double fraction = 0;
  for (int rank = 0; rank < request.ranks(); ++rank)
    for (const int move : kMoves) {
      const double outward = ring.radial_chance(ring.shell_of(rank), move);
      if (node_of(ring.rank_at(rank, move)) != node_of(rank))
        fraction += ring.chance(ring.domain_of(rank), move);
      if (outward > 0 && node_of(ring.rank_at(rank, 0, move)) != node_of(rank)) fraction += outward;
    }
  return bytes_of(fraction * request.real("particles"));
}

std::vector<int> senders(const Case& request, int rank) {
  const Ring ring(request);
  return {ring.rank_at(rank, -1), ring.rank_at(rank, 1)};
}

StepDetail detail(const Case& request) {
  const Plan& plan = request.plan();
  const std::string& kind = request.algorithm().kind();
  const double round_trips = kind == "lock" ? 3 : kind == "atomic" ? 1 : 0;  // for each message
  return {bytes_of(request.real("particles") + 2 * plan.items / request.ranks()),
          1 + 2 * round_trips * plan.messages / request.ranks()};
}

const Parameter kBuffers =
    Parameter::count("buffers", "1", 1, 2,
                     "Send buffers per destination; 2 fills one while the other is sent")
        .verified_at({"1", "2"});
const Parameter kChunk =
    Parameter::count("chunk", "750", 1, 1 << 24, "Particles that are sent at once").verified_at({"3"});
const Parameter kChunks =
    Parameter::count("chunks", "3", 1, 1024, "Chunks that fill before a rank waits for a lock")
        .verified_at({"2"});

Pattern described() {
  Pattern pattern;
  pattern.name = Shift::kName;
  pattern.summary = "GTS's shift of particles between toroidal domains";
  pattern.unit = "particles/s";
  pattern.baselines = {"single-stage", "multi-stage"};
  pattern.parameters = {
      Parameter::count("particles", "750000", 1, 1 << 30, "Particles that each rank starts with")
          .as_size("5000")
          .verified_at({"2", "40"}),
      Parameter::count("domains", "", 1, 1 << 20,
                       "Domains in a ring (the largest divisor of the ranks up to 64)"),
      Parameter::real("near", "0.1", 0, 1, "Fraction that moves one domain in a step").verified_at({"0.4"}),
      Parameter::real("far", "0.01", 0, 1, "Fraction that moves two domains").verified_at({"0.2"}),
      Parameter::real("drift", "0", 0, 1, "Bias of the moves towards domain 0, so that ranks fill and drain"),
      Parameter::count("reach", "3", 1, 64, "Distance up to which sources are served"),
      Parameter::real("capacity", "", 1, 1e6, "Room in the array, in multiples of particles (enough)"),
      Parameter::real("queue", "", 1e-9, 1e6, "Room in each queue, in multiples of particles (enough)"),
      Parameter::count("radial", "1", 1, 1 << 20, "Radial shells that each domain is split into")
          .verified_at({"1", "2"}),
      Parameter::choice("adjacent", {"radial", "toroidal"}, "Which neighbours have consecutive ranks"),
      Parameter::choice("layout", {"aos", "padded", "soa", "split"}, "How the array holds the particles")};
  pattern.resolve = resolve;
  pattern.off_node_bytes = off_node_bytes;
  pattern.algorithms = {
      {"single-stage", "One message per destination, receives posted first (MPI-ss)", kPreissl,
       plan_single_stage},
      {"multi-stage", "Hops to next-door ranks, ended by a reduction (MPI-ms)", kPreissl, plan_multi_stage},
      {"lock",
       "Chunks appended to the target's queue under its lock (CAF-lock)",
       kPreissl,
       plan_queues,
       {kChunk, kChunks}},
      {"atomic",
       "Fetch-add reserves room in the target's queue, then a put (CAF-atom)",
       kPreissl,
       plan_queues,
       {kChunk, kBuffers}},
      {"staged", "Multi-stage with puts in place of messages", kPreissl, plan_staged},
      {"sorted", "Staged, but sorting the array in place of packing", kPreissl, plan_sorted},
      {"in-place",
       "Fetch-add reserves room in the target's particle array itself",
       "Tang et al.",
       plan_in_place,
       {kChunk}},
      {"direct", "Leavers packed straight into the target's queue", "", plan_direct},
      {"rpc", "Chunks travel as views in remote procedure calls", "", plan_calls, {kChunk}}};
  pattern.detail = detail;
  pattern.senders = senders;
  return pattern;
}

const AddPattern kShift(described());

}  // namespace

size_t room_for(const Case& request, const char* parameter) {
  return static_cast<size_t>(std::ceil(request.real(parameter) * request.real("particles")));
}

size_t sections_for(const Case& request) {
  constexpr double kLeaversInSection = 4096;
  const double particles = request.real("particles");
  return static_cast<size_t>(std::max(1.0, Ring(request).load(particles).moved / kLeaversInSection));
}

}  // namespace pgasbench::shift
