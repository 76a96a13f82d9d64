#pragma once

#include <optional>
#include <string>

#include "common/clock.hpp"
#include "common/energy.hpp"
#include "common/measure.hpp"

namespace pgasbench {

// The mean power over a stretch of time, counted once per node.
class PowerMeter {
 public:
  explicit PowerMeter(bool leads_node) {
    if (leads_node) meter_.emplace();
  }

  void sample() {
    if (!meter_) return;
    joules_ = meter_->joules();
    seconds_ = 1e-9 * static_cast<double>(nanoseconds() - start_);
  }

  void report(Runtime& runtime, Result& result) const {
    constexpr double kShortestSeconds = 1;  // Cray's counters advance ten times a second
    std::string lack = meter_ ? meter_->lack() : "";
    if (meter_ && lack.empty() && (seconds_ < kShortestSeconds || joules_ == 0))
      lack = "the batches were too short for the energy counters: time each case for 3 seconds or more";
    if (const uint64_t lacking = runtime.max(lack.empty() ? 0 : runtime.rank() + 1)) {
      result.no_watts = runtime.broadcast(lack, static_cast<int>(lacking) - 1);
    } else {
      result.watts = 1e-3 * static_cast<double>(
                                runtime.sum(meter_ ? static_cast<uint64_t>(1e3 * joules_ / seconds_) : 0));
    }
  }

 private:
  std::optional<EnergyMeter> meter_;
  int64_t start_ = nanoseconds();
  double joules_ = 0;
  double seconds_ = 0;
};

}  // namespace pgasbench
