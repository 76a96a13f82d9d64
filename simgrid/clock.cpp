// The clock of a rank that SimGrid simulates. Each rank has its own copy of the program, globals included.

#include <simgrid/actor.h>
#include <simgrid/engine.h>
#include <simgrid/host.h>

#include <algorithm>
#include <cmath>

#include "common/simulator.hpp"
#include "simgrid/noise.hpp"

namespace pgasbench {
namespace {

class SimGrid final : public Simulator {
 public:
  SimGrid() { simulator = this; }

  int64_t nanoseconds() override { return std::llround(1e9 * simgrid_get_clock()); }

  void nap() override { sg_actor_sleep_for(kNap); }

  // A poll takes no simulated time, so a spin loop must let some pass. The pause grows with the wait:
  // a long wait then costs few polls, and ends at most a 32nd too late.
  void idle() override {
    const double now = simgrid_get_clock();
    if (now != last_poll_) waiting_since_ = now;
    sg_actor_sleep_for(std::max(kShortestPause, (now - waiting_since_) / 32));
    last_poll_ = simgrid_get_clock();
  }

  // The platform gives a core's speed in bytes per second.
  void work_through(size_t bytes) override {
    if (bytes > 0) spend(static_cast<double>(bytes) / sg_host_get_speed(sg_host_self()));
  }

  void work_for(int64_t nanoseconds) override { spend(1e-9 * static_cast<double>(nanoseconds)); }

  std::string host_name() override { return sg_host_self_get_name(); }

 private:
  static constexpr double kNap = 50e-6;
  static constexpr double kShortestPause = 50e-9;

  double waiting_since_ = 0;
  double last_poll_ = 0;
};

SimGrid this_rank;

}  // namespace
}  // namespace pgasbench
