// For students' answers. One that allocates or writes without end must not take the machine with it.
#pragma once

#include <sys/resource.h>

#include <algorithm>
#include <csignal>

namespace strict {

inline void limit_resources() {
  const auto limit = [](auto resource, rlim_t most) {
    rlimit now = {};
    getrlimit(resource, &now);
    now.rlim_cur = now.rlim_max = std::min(now.rlim_cur, most);
    setrlimit(resource, &now);
  };
  limit(RLIMIT_DATA, rlim_t{4} << 30);
  limit(RLIMIT_FSIZE, rlim_t{256} << 20);
  std::signal(SIGXFSZ, SIG_IGN);
}

}  // namespace strict
