// For students' answers. One that allocates or writes without end must not take the machine with it.
#pragma once

#include <sys/resource.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>

namespace strict {

template <class Resource>
void limit(Resource resource, rlim_t most) {
  rlimit now = {};
  getrlimit(resource, &now);
  now.rlim_cur = now.rlim_max = std::min(now.rlim_cur, most);
  setrlimit(resource, &now);
}

// Leaves room for the files that hold the shared memory of the runtime and the layer.
inline void limit_at_start() {
  limit(RLIMIT_DATA, rlim_t{4} << 30);
  limit(RLIMIT_FSIZE, rlim_t{4} << 30);
  std::signal(SIGXFSZ, SIG_IGN);
}

// Once the runtime and the layer have started.
inline void limit_files() {
  limit(RLIMIT_FSIZE, rlim_t{256} << 20);
  unsetenv("PWD");  // it names the folder of the one who marks
}

}  // namespace strict
