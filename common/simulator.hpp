// What a simulator supplies in place of the system.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace pgasbench {

class Simulator {
 public:
  virtual ~Simulator() = default;

  // As in clock.hpp, but in simulated time.
  virtual int64_t nanoseconds() = 0;
  virtual void nap() = 0;
  virtual void idle() = 0;
  // Lets the time pass that a core needs to work through this much memory.
  virtual void work_through(size_t bytes) = 0;
  virtual void work_for(int64_t nanoseconds) = 0;
  virtual std::string host_name() = 0;
};

// Null where the ranks are real. A simulator sets it before main().
extern Simulator* simulator;

}  // namespace pgasbench
