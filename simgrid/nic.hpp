// What a message costs before it reaches a link: its rank's time, and its turn at the node's network card.
// The platform's root zone gives the costs as properties, in seconds and bytes.
#pragma once

#include <mpi.h>
#include <simgrid/actor.h>
#include <simgrid/engine.h>
#include <simgrid/host.h>

#include <algorithm>

#include "simgrid/noise.hpp"
#include "simgrid/property.hpp"

namespace nic {

// The ranks of a node share it through their host.
struct Card {
  double free_at = 0;
};

struct Costs {
  double two_sided_overhead = property("two_sided_overhead");  // beyond what SMPI charges
  double one_sided_overhead = property("one_sided_overhead");
  double two_sided_nic = property("two_sided_nic");
  double one_sided_nic = property("one_sided_nic");
  double handshake = property("handshake");
  double rendezvous = property("rendezvous");
  double seconds_per_byte = property("injection") > 0 ? 1 / property("injection") : 0;
};

// Constant, and alike for all ranks.
inline const Costs& costs() {
  static const Costs all;
  return all;
}

// Messages pass a card one at a time, and a rank waits until its own has its turn.
inline void take_turn(sg_host_t host, double seconds) {
  if (seconds == 0) return;
  if (sg_host_get_data(host) == nullptr) sg_host_set_data(host, new Card);  // it lasts as long as the host
  auto& card = *static_cast<Card*>(sg_host_get_data(host));
  const double now = simgrid_get_clock();
  const double start = std::max(now, card.free_at);
  card.free_at = start + seconds;
  if (start > now) sg_actor_sleep_for(start - now);
}

// Frees the group.
inline sg_host_t host_of(int rank, MPI_Group group) {
  MPI_Group world = MPI_GROUP_NULL;
  int in_world = 0;
  MPI_Comm_group(MPI_COMM_WORLD, &world);
  MPI_Group_translate_ranks(group, 1, &rank, world, &in_world);
  MPI_Group_free(&world);
  MPI_Group_free(&group);
  return sg_actor_get_host(sg_actor_by_pid(in_world + 1));
}

inline double bytes_of(int count, MPI_Datatype type) {
  int size = 0;
  MPI_Type_size(type, &size);
  return static_cast<double>(count) * size;
}

inline void send(double bytes, int target, MPI_Comm among) {
  if (target == MPI_PROC_NULL) return;
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Comm_group(among, &group);
  const bool leaves = host_of(target, group) != sg_host_self();
  if (leaves && costs().rendezvous > 0 && bytes > costs().rendezvous) {  // a request to send goes first
    spend(costs().handshake);
    take_turn(sg_host_self(), costs().two_sided_nic);
  }
  spend(costs().two_sided_overhead);
  if (leaves) take_turn(sg_host_self(), std::max(costs().two_sided_nic, bytes * costs().seconds_per_byte));
}

enum class Way { put, get };

// A get's request leaves by this node's card, and its bytes by the target's.
inline void transfer(Way way, double bytes, int target, MPI_Win window) {
  if (target == MPI_PROC_NULL) return;
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Win_get_group(window, &group);
  sg_host_t there = host_of(target, group);
  spend(costs().one_sided_overhead);
  if (there == sg_host_self()) return;
  const double injecting = bytes * costs().seconds_per_byte;
  take_turn(sg_host_self(), std::max(costs().one_sided_nic, way == Way::put ? injecting : 0));
  if (way == Way::get) take_turn(there, injecting);
}

}  // namespace nic
