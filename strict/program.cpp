// The start and the end of a watched program, whose calls of `name` are renamed to `strict_in_place_of_name`.
// Its own main is called from here.

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string>
#include <utility>
#include <vector>

#include "common/clock.hpp"
#include "strict/hooks.cpp"
#include "strict/limits.hpp"
#include "strict/outside.cpp"
#include "strict/races.hpp"
#include "strict/records.hpp"
#include "strict/watchdog.hpp"

extern "C" int strict_in_place_of_main(int argc, char** argv, char** environment);

namespace strict {
namespace {

// The harness makes the file `limits` for a student's answer.
bool is_limited = false;

// It runs before the constructors of the program's own globals.
__attribute__((constructor(101))) void apply_limits() {
  is_limited = ::access("limits", F_OK) == 0;
  if (is_limited) limit_at_start();
}

// What the program prints goes to one file, in the order of the schedule. A launcher might drop it.
// Each rank can read all of the input.
void connect_streams() {
  if (const int input = open("input", O_RDONLY); input >= 0) dup2(input, STDIN_FILENO);
  const int file = open("output", O_WRONLY | O_APPEND);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO})
    if (file >= 0) dup2(file, stream);
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
}

// The harness's file has the seed, the schedule's number, whether memory is coherent, the folder and the
// arguments, each ended by a NUL.
std::vector<std::string> read_request() {
  std::vector<std::string> words;
  std::ifstream file("request");
  for (std::string word; std::getline(file, word, '\0');) words.push_back(word);
  return words;
}

JsonObject record_of_end(int status, const char* how) {
  in_program = false;
  if (status == 0) return record("ended");
  return finding_record(name_of(Kind::exit), capital_rank(me) + " " + name_access(call_here(how)) +
                                                 " with status " + std::to_string(status) + ".");
}

[[noreturn]] void leave(int status, const char* how) {
  const JsonObject ending = record_of_end(status, how);
  if (status != 0 && is_scheduling()) end_job(1, ending);
  if (is_scheduling() && finalize_at_exit == nullptr)
    report_and_end(Kind::misuse, capital_rank(me) + " ended without finalizing the runtime.");
  if (is_scheduling()) finalize_at_exit();
  write_record(ending);
  std::exit(0);  // or the launcher would end the ranks that have more to say
}

// The others go on as far as they can, which often shows the race behind it.
[[noreturn]] void fail_assertion(const std::string& condition) {
  const Inside layer(false);
  const bool has_turn = is_scheduling() && shared_state->running == me;
  Message message =
      capital_rank(me) + "'s " + name_access(call_here("assertion")) + " failed: " + condition + ".";
  if (has_turn) message += in_flight(me);
  write_record(noticed_by(me, condition, finding_record(name_of(Kind::assertion), message)));
  if (has_turn) hold();
  end_job(1, record("ended"));
}

}  // namespace
}  // namespace strict

extern "C" {

void strict_in_place_of_exit(int status) { strict::leave(status, "called exit"); }

void strict_in_place_of_shmem_global_exit(int status) {
  strict::end_job(1, strict::record_of_end(status, "called shmem_global_exit"));
}

// The communicator is a pointer or an integer, and comes in a register of its own either way.
void strict_in_place_of_MPI_Abort(intptr_t /*communicator*/, int status) {
  strict::end_job(1, strict::record_of_end(status, "called MPI_Abort"));
}

// NOLINTNEXTLINE(bugprone-reserved-identifier): glibc's name
void strict_in_place_of___assert_fail(const char* condition) { strict::fail_assertion(condition); }
}

int main(int argc, char** argv, char** environment) {
  using namespace strict;
  finds_races = goes_on = in_program = true;
  connect_streams();
  static std::vector<std::string> request = read_request();
  std::vector<char*> arguments(argv, argv + argc);
  if (request.size() >= 4) {
    first_schedule = [] {
      // Ranks in step come second, for those who run only a few schedules.
      const int number = std::stoi(request[1]);
      return schedule_of(std::stoull(request[0]), number == 1 ? 2 * ranks : number == 2 * ranks ? 1 : number);
    };
    if (chdir(request[3].c_str()) != 0) std::perror(request[3].c_str());
    for (size_t i = 4; i < request.size(); ++i) arguments.push_back(request[i].data());
    longest_spin_seconds = 0;
    proves_deadlocks = true;
    coherent = request[2] == "1";
  }
  on_open = [] {
    if (is_limited) limit_files();
    report_crashes();
    static const pgasbench::ShareTheCore sharing;  // all ranks are on one CPU
  };
  arguments.push_back(nullptr);
  leave(strict_in_place_of_main(static_cast<int>(arguments.size()) - 1, arguments.data(), environment),
        "returned from main");
}
