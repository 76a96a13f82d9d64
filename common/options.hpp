// The command line of a stack's binary.
#pragma once

#include <string>
#include <vector>

#include "common/measure.hpp"

namespace pgasbench {

struct Options {
  Settings settings;
  std::vector<std::string> cases;
  std::string cases_file;
  std::string records_file;
  double turns_bytes = 0;  // the most that a rank holds of cases that take turns
  bool help = false;
  bool list = false;
  bool json = false;
  bool pin = false;
  bool spread = false;
  int expected_ranks = 0;
  unsigned timeout = 0;
  unsigned start_seconds = 0;  // what the runtime's start may take beyond the timeout
  std::string error;           // kept for rank 0 to print once the runtime is up
};

Options parse_options(int argc, char** argv);

extern const char* const kUsage;

}  // namespace pgasbench
