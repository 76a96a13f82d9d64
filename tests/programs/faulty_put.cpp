// Preloaded into real MPI ranks, this commits the fault that FAULT names. Of the cases that the tests
// run, only rate/put calls MPI_Put. It includes no mpi.h, so that it fits any library.

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <fstream>
#include <string>

namespace {

std::string setting(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

void map_shared_file(const std::string& path) {
  const int file = open(path.c_str(), O_CREAT | O_RDWR, 0600);
  if (mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0) == MAP_FAILED) std::abort();
  close(file);
}

[[noreturn]] void hang() {
  std::signal(SIGTERM, SIG_IGN);
  map_shared_file(setting("SHARED_PREFIX") + "older");
  map_shared_file(setting("SHARED_PREFIX") + std::to_string(getpid()));
  std::ofstream(setting("RANK_FILE"), std::ios::app) << getpid() << "\n";
  for (;;) pause();
}

}  // namespace

// With a fault it moves nothing, so a case that survives it is wrong. Every library's arguments fit a word.
extern "C" int MPI_Put(long a, long b, long c, long d, long e, long f, long g, long h) {
  if (setting("FAULT").empty())
    return reinterpret_cast<decltype(&MPI_Put)>(dlsym(RTLD_NEXT, "MPI_Put"))(a, b, c, d, e, f, g, h);
  if (setting("FAULT") == "crash") std::raise(SIGSEGV);
  if (setting("FAULT") == "hang") hang();
  return 0;
}

extern "C" int MPI_Finalize() {
  if (setting("FAULT") == "shutdown") std::raise(SIGSEGV);
  return reinterpret_cast<int (*)()>(dlsym(RTLD_NEXT, "MPI_Finalize"))();
}
