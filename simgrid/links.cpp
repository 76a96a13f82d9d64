// SimGrid's torus has one speed for all links. Here a property of the platform that is named after a link
// gives that link another, in bytes per second.

#include <simgrid/actor.h>
#include <simgrid/link.h>

#include <cstdlib>

#include "simgrid/property.hpp"

namespace {

// Before main(), in the first rank.
[[gnu::constructor]] void set_link_speeds() {
  if (sg_actor_self_get_pid() != 1) return;
  sg_link_t* links = sg_link_list();
  for (size_t i = 0, count = sg_link_count(); i < count; ++i)
    if (const double speed = property(sg_link_get_name(links[i]))) sg_link_set_bandwidth(links[i], speed);
  std::free(links);
}

}  // namespace
