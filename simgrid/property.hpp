#pragma once

#include <simgrid/zone.h>

#include <cstdlib>

// A number that the platform gives by name, or 0.
inline double property(const char* name) {
  const char* value = sg_zone_get_property_value(sg_zone_get_root(), name);
  return value == nullptr ? 0 : std::strtod(value, nullptr);
}
