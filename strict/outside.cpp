// Stand-ins for the C library's sleeps, clocks, random numbers and input. A loop that uses one of them may
// end although its own state repeats.

#include <sys/time.h>
#include <unistd.h>

#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <utility>

#include "strict/loops.hpp"
#include "strict/records.hpp"
#include "strict/shared_state.hpp"

namespace strict {
namespace {

constexpr int64_t kSecond = 1'000'000'000;

int64_t skipped = 0;  // nanoseconds, which the program's clocks are ahead

int64_t nanoseconds_of(const timespec& time) { return time.tv_sec * kSecond + time.tv_nsec; }

// A sleep orders nothing, since another rank can always be later than that.
int skip(int64_t nanoseconds) {
  static bool told = false;
  if (!std::exchange(told, true)) write_record(record("slept"));
  skipped += std::max<int64_t>(nanoseconds, 0);
  return 0;
}

// Time flies when no rank can go on, so that a loop with a time-out comes to its end.
int64_t read_clock(clockid_t clock) {
  note_outside_state();
  if (is_scheduling() && is_stuck()) skipped += kSecond / 1000;
  timespec now = {};
  clock_gettime(clock, &now);
  return nanoseconds_of(now) + skipped;
}

}  // namespace
}  // namespace strict

#define STRICT_OUTSIDE(Result, name, parameters, arguments) \
  Result strict_in_place_of_##name parameters { return strict::note_outside_state(), name arguments; }

// NOLINTBEGIN(bugprone-reserved-identifier): the libraries' names
extern "C" {

using strict::kSecond, strict::nanoseconds_of, strict::read_clock, strict::skip;

int strict_in_place_of_sleep(unsigned seconds) { return skip(seconds * kSecond); }
int strict_in_place_of_usleep(unsigned microseconds) { return skip(microseconds * int64_t{1000}); }
int strict_in_place_of_nanosleep(const timespec* time) { return skip(nanoseconds_of(*time)); }
int strict_in_place_of_clock_nanosleep(clockid_t clock, int flags, const timespec* time) {
  return skip(nanoseconds_of(*time) - ((flags & TIMER_ABSTIME) != 0 ? read_clock(clock) : 0));
}

double strict_in_place_of_MPI_Wtime() { return static_cast<double>(read_clock(CLOCK_MONOTONIC)) / kSecond; }
int64_t strict_in_place_of__ZNSt6chrono3_V212steady_clock3nowEv() { return read_clock(CLOCK_MONOTONIC); }
int64_t strict_in_place_of__ZNSt6chrono3_V212system_clock3nowEv() { return read_clock(CLOCK_REALTIME); }
clock_t strict_in_place_of_clock() {
  return read_clock(CLOCK_PROCESS_CPUTIME_ID) / (kSecond / CLOCKS_PER_SEC);
}

time_t strict_in_place_of_time(time_t* into) {
  const time_t now = read_clock(CLOCK_REALTIME) / kSecond;
  return into != nullptr ? *into = now : now;
}

int strict_in_place_of_gettimeofday(timeval* into) {
  const int64_t now = read_clock(CLOCK_REALTIME);
  return *into = {now / kSecond, now % kSecond / 1000}, 0;
}

int strict_in_place_of_clock_gettime(clockid_t clock, timespec* into) {
  const int64_t now = read_clock(clock);
  return *into = {now / kSecond, now % kSecond}, 0;
}

STRICT_OUTSIDE(int, rand, (), ())
STRICT_OUTSIDE(long, random, (), ())
STRICT_OUTSIDE(long, lrand48, (), ())
STRICT_OUTSIDE(double, drand48, (), ())
STRICT_OUTSIDE(int, fgetc, (FILE * file), (file))
STRICT_OUTSIDE(int, getc, (FILE * file), (file))
STRICT_OUTSIDE(int, feof, (FILE * file), (file))
STRICT_OUTSIDE(char*, fgets, (char* into, int bytes, FILE* file), (into, bytes, file))
STRICT_OUTSIDE(ssize_t, getline, (char** into, size_t* bytes, FILE* file), (into, bytes, file))
STRICT_OUTSIDE(size_t, fread, (void* into, size_t size, size_t count, FILE* file), (into, size, count, file))
STRICT_OUTSIDE(ssize_t, read, (int file, void* into, size_t bytes), (file, into, bytes))

int strict_in_place_of___isoc99_fscanf(FILE* file, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const int count = (strict::note_outside_state(), std::vfscanf(file, format, arguments));
  va_end(arguments);
  return count;
}
}
// NOLINTEND(bugprone-reserved-identifier)
