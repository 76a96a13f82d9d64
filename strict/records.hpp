// What the ranks tell the harness. Launchers drop the output that they have not forwarded when a job ends, so
// a line goes to the file `records` if the harness has made one, and is printed only otherwise.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <initializer_list>
#include <string>

namespace strict {

// Both look at the folder in which the ranks start, before a program can leave it.
inline const int records_file = open("records", O_WRONLY | O_APPEND | O_CLOEXEC);
inline const bool records_events = ::access("events", F_OK) == 0;

inline void record_line(const std::string& line) {
  const std::string whole = line + "\n";
  [[maybe_unused]] const ssize_t written =
      ::write(records_file >= 0 ? records_file : STDOUT_FILENO, whole.data(), whole.size());
}

// The first field is the record's type. harness/pgasbench/launch/strict_records.py reads these.
inline std::string record_of(std::initializer_list<std::string> fields) {
  std::string line = "strict";
  for (std::string field : fields) {
    std::replace_if(
        field.begin(), field.end(), [](char each) { return each == '\t' || each == '\n'; }, ' ');
    line += "\t" + field;
  }
  return line;
}

inline void record(std::initializer_list<std::string> fields) { record_line(record_of(fields)); }

}  // namespace strict
