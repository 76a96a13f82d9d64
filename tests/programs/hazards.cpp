// Preloaded into pgasbench's ranks. HAZARD=thread starts a thread that spins, as a library's progress thread
// does, and HAZARD=clock makes the steady clock advance in steps of 100 microseconds.

#include <dlfcn.h>
#include <pthread.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <ctime>

namespace {

bool is_asked_for(const char* hazard) {
  const char* named = std::getenv("HAZARD");
  return named != nullptr && std::strcmp(named, hazard) == 0 &&
         std::strcmp(program_invocation_short_name, "pgasbench-mpi") == 0;
}

void* spin(void* /*unused*/) {
  for (volatile bool always = true; always;) {
  }
  return nullptr;
}

[[gnu::constructor]] void start_thread() {
  pthread_t thread;
  if (is_asked_for("thread")) pthread_create(&thread, nullptr, spin, nullptr);
}

}  // namespace

extern "C" int clock_gettime(clockid_t clock, timespec* time) {
  static const auto real = reinterpret_cast<int (*)(clockid_t, timespec*)>(dlsym(RTLD_NEXT, "clock_gettime"));
  static const bool is_coarse = is_asked_for("clock");
  const int status = real(clock, time);
  if (is_coarse && clock == CLOCK_MONOTONIC) time->tv_nsec -= time->tv_nsec % 100'000;
  return status;
}
