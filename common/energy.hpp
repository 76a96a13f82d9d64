// A node's energy counters: Cray's pm_counters, or else Linux's powercap.
#pragma once

#include <string>
#include <vector>

namespace pgasbench {

class EnergyMeter {
 public:
  EnergyMeter();

  // Why there are no readings; empty if there are.
  const std::string& lack() const { return lack_; }
  // The joules used since the meter was made. Call it before a counter can wrap twice, a minute or so.
  double joules();

 private:
  struct Counter {
    std::string path;
    double joules_per_unit;
    double range;  // after which it starts again from 0
    double last = 0;
  };

  void find_powercap(const std::string& folder);

  std::vector<Counter> counters_;
  std::string lack_;
  double total_ = 0;
};

}  // namespace pgasbench
