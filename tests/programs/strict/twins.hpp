// Runs small programs under every schedule of a sweep. Each is right, unless `racy` makes its one mistake.
#pragma once

#include <cstdio>
#include <functional>
#include <map>
#include <string>

#include "strict/mailbox.hpp"
#include "strict/races.hpp"
#include "strict/report.hpp"

inline bool racy = false;
inline long token = 0;  // differs from schedule to schedule

#define EXPECT(condition) \
  if (!(condition)) strict::report_mismatch("Not so: " #condition ".")

// Longer than what a launcher forwards at once, and the ranks end straight after it.
inline void long_finding() {
  if (racy) strict::report_and_end(strict::Kind::misuse, std::string(1'000'000, '.') + " The end.");
}

// With no argument all are run, with a name its racy twin, and with a further word the right one.
inline void run_twins(int argc, char** argv, std::map<std::string, std::function<void()>> twins,
                      void (*barrier)()) {
  strict::finds_races = strict::goes_on = false;  // as for variants, which are judged by their values
  twins["long_finding"] = long_finding;
  racy = argc == 2;
  for (const auto& [name, program] : twins) {
    if (argc > 1 && name != argv[1]) continue;
    for (int number = 0; number < strict::schedules_in_sweep(); ++number) {
      barrier();
      if (strict::me == 0) strict::begin(strict::schedule_of(1, number));
      barrier();
      ++token;
      program();
    }
    barrier();
    if (strict::me == 0) std::printf("passed: %s\n", name.c_str());
  }
}
