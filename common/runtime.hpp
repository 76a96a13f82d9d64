// What the driver and the patterns need from a runtime. None of it is a way to move a variant's data.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace pgasbench {

// Sums wrap. Maxima are of words below 2^63, because some libraries compare them as signed.
enum class Reduce { sum, max };

// A sum of doubles over all ranks by the runtime's own call, which unlike all_reduce is meant to be timed.
class GlobalSum {
 public:
  virtual ~GlobalSum() = default;
  virtual double* terms() = 0;
  // Collective. The sums last until the next call.
  virtual const double* add_up() = 0;
};

class Runtime {
 public:
  virtual ~Runtime() = default;

  virtual int rank() const = 0;
  virtual int ranks() const = 0;
  virtual std::string implementation() const = 0;
  virtual std::string version() const = 0;

  virtual void barrier() = 0;
  virtual void all_reduce(uint64_t* words, size_t count, Reduce how) = 0;
  // Collective.
  virtual std::unique_ptr<GlobalSum> global_sum(size_t count) = 0;
  // Lets the library serve other ranks' requests. Never blocks.
  virtual void progress() = 0;
  // What a variant has had to do without since the last call, as a mark for its sample; or nothing.
  virtual std::string take_mark() { return ""; }

  // Collectives built on all_reduce.
  uint64_t sum(uint64_t word);
  uint64_t max(uint64_t word);
  std::string broadcast(const std::string& message, int root);
  std::vector<std::string> all_gather(const std::string& mine);
  // Only rank 0 gets the texts. The others never hold more than a few of them.
  std::vector<std::string> gather(const std::string& mine);
};

// The whole program but for the runtime, which `start` brings up. Returns the exit status.
int drive(int argc, char** argv, const char* runtime_name,
          const std::function<std::unique_ptr<Runtime>()>& start);

}  // namespace pgasbench
