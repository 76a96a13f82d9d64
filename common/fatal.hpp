// How any rank says why it is about to end. Only rank 0 has an Output, so this goes to stderr.
#pragma once

#include <unistd.h>

#include <string_view>

namespace pgasbench {

// Set by --json.
inline bool fatal_errors_as_json = false;

// One write, so that a signal handler may call it and the lines of several ranks do not mix.
inline void write_to_stderr(std::string_view line) {
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, line.data(), line.size());
}

}  // namespace pgasbench
