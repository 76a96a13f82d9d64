#include "common/energy.hpp"

#include <cstdlib>
#include <fstream>

#include "common/sysfs.hpp"
#include "common/text.hpp"

namespace pgasbench {
namespace {

template <class T>
bool read_file(const std::string& path, T& value) {
  return static_cast<bool>(std::ifstream(path) >> value);
}

}  // namespace

EnergyMeter::EnergyMeter() {
  const std::string root = sysfs();
  Counter cray = {root + "/cray/pm_counters/energy", 1, 0x1p64};
  if (read_file(cray.path, cray.last)) {
    counters_.push_back(cray);
    return;
  }
  find_powercap(root + "/class/powercap");
  if (counters_.empty()) lack_ = "this node has neither powercap nor pm_counters";
  for (Counter& counter : counters_)
    if (!read_file(counter.path, counter.last))
      lack_ = "powercap's energy_uj is not readable: ask the site to allow it";
}

// Packages and their memory. The other zones (cores, graphics, the platform) overlap with those.
void EnergyMeter::find_powercap(const std::string& folder) {
  const auto look_at = [&](const std::string& zone) {
    std::string name;
    if (!read_file(zone + "/name", name)) return false;
    Counter counter = {zone + "/energy_uj", 1e-6, 0};
    read_file(zone + "/max_energy_range_uj", counter.range);
    if (name.rfind("package", 0) == 0 || name == "dram") counters_.push_back(counter);
    return true;
  };
  for (int zone = 0; look_at(text(folder, "/intel-rapl:", zone)); ++zone)
    for (int part = 0; look_at(text(folder, "/intel-rapl:", zone, ":", part));) ++part;
}

double EnergyMeter::joules() {
  for (Counter& counter : counters_) {
    double now = 0;
    if (!read_file(counter.path, now)) continue;
    total_ += (now - counter.last + (now < counter.last ? counter.range : 0)) * counter.joules_per_unit;
    counter.last = now;
  }
  return total_;
}

}  // namespace pgasbench
