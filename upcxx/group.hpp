#pragma once

#include <upcxx/upcxx.hpp>

namespace pgasbench {

// A team of the ranks that give the same colour, numbered by their keys.
class Group {
 public:
  Group(int colour, int key) : team_(upcxx::world().split(colour, key)) {}
  ~Group() { team_.destroy(); }

  operator upcxx::team&() { return team_; }

 private:
  upcxx::team team_;
};

}  // namespace pgasbench
