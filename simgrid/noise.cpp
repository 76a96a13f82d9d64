// The operating system takes each core away at seeded random moments.

#include "simgrid/noise.hpp"

#include <simgrid/actor.h>
#include <simgrid/engine.h>

#include <algorithm>
#include <cmath>

#include "common/hash.hpp"
#include "simgrid/property.hpp"

namespace {

class Interruptions {
 public:
  // When work of this length ends, if it starts now.
  double end_of(double now, double seconds) {
    if (every_ == 0) return now + seconds;
    while (next_ + lasts_ <= now) advance();
    double end = now + seconds;
    for (; next_ <= end; advance()) end += next_ + lasts_ - std::max(next_, now);
    return end;
  }

 private:
  double gap() {
    const uint64_t bits = pgasbench::hash(seed_, sg_actor_self_get_pid(), ++drawn_);
    return -every_ * std::log1p(-static_cast<double>(bits >> 11) * 0x1p-53);
  }
  void advance() { next_ += lasts_ + gap(); }

  const double every_ = property("noise_every");
  const double lasts_ = property("noise_lasts");
  const uint64_t seed_ = static_cast<uint64_t>(property("noise_seed"));
  uint64_t drawn_ = 0;
  double next_ = gap();
};

}  // namespace

void spend(double seconds) {
  static Interruptions of_this_rank;
  const double now = simgrid_get_clock();
  if (const double end = of_this_rank.end_of(now, seconds); end > now) sg_actor_sleep_for(end - now);
}
