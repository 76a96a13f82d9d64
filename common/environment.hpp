// The variables that change what is timed. Each function throws a Refusal for a value that it does not know.
#pragma once

#include <cstdlib>
#include <string>
#include <vector>

#include "common/parameter.hpp"
#include "common/vectors.hpp"

namespace pgasbench {

// The first of the choices is the default.
inline std::string chosen_by(const char* variable, const std::vector<std::string>& choices) {
  const char* given = std::getenv(variable);
  return given == nullptr ? choices.front() : Parameter::choice(variable, choices, "").canonical(given);
}

inline bool wants_huge_pages() {
  const std::string chosen = chosen_by("PGASBENCH_HUGE_PAGES", {"off", "on", "0", "1"});
  return chosen == "on" || chosen == "1";
}

inline std::string atomics_setting() {
  return chosen_by("PGASBENCH_ATOMICS", {"auto", "network", "memory", "plain"});
}

inline void check_environment() {
  best_vectors();
  wants_huge_pages();
  atomics_setting();
}

}  // namespace pgasbench
