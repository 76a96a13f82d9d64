// How far apart two ranks' cores are. A hypervisor can change that several times a second.
#pragma once

#include <cstdint>

#include "common/placement.hpp"
#include "common/runtime.hpp"

namespace pgasbench {

// Bounces a cache line between rank 0 and the next rank on its node, if both have CPUs of their own.
class CoreLatency {
 public:
  CoreLatency(const Placement& placement, Runtime& runtime);  // collective
  ~CoreLatency();
  CoreLatency(const CoreLatency&) = delete;
  CoreLatency& operator=(const CoreLatency&) = delete;

  // Collective: the seconds of one way on rank 0, or 0 where it cannot be measured.
  double measure();

 private:
  struct Page;

  void detach();
  template <class Wait>
  void round_trip(Wait wait);

  Runtime& runtime_;
  bool serves_;
  Page* page_ = nullptr;  // on the two ranks alone
  uint64_t hits_ = 0;
};

}  // namespace pgasbench
