// The life cycle that the driver takes every pattern through, and how a variant joins in.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>

#include "common/catalog.hpp"
#include "common/job.hpp"

namespace pgasbench {

// Thrown by a variant's constructor, on all ranks alike, where the stack lacks what it needs.
struct Unsupported : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// One rank's share of a pattern: its data, its checker, and the variant that moves the data.
class Problem {
 public:
  // Rewriting more than this is kept off the clock. Fixed, so that all machines time the same thing.
  static constexpr size_t kLargestTimedRewrite = size_t{1} << 20;

  explicit Problem(Job& job) : job(job) {}
  virtual ~Problem() = default;
  Problem(const Problem&) = delete;
  Problem& operator=(const Problem&) = delete;

  // Allocates the arrays that the variant has not placed, and makes the first state.
  virtual void set_up() = 0;
  // Writes the data that job.step sends.
  virtual void prepare() = 0;
  virtual void run_step() = 0;
  // Compares what this rank holds with the closed form. Local.
  virtual void verify() = 0;
  // Checks what only sums over ranks can show. Collective.
  virtual void verify_totals() {}
  // This rank's term of the digest.
  virtual uint64_t digest() = 0;

  // These four must give the same answer on every rank.
  // True if the digest depends on which steps were checked.
  virtual bool counts_checked_steps() const { return false; }
  // False if two checked steps leave the same state whatever came before, given Job::data_step().
  virtual bool remembers_steps() const { return true; }
  virtual bool prepares_off_the_clock() const = 0;
  virtual uint64_t longest_batch() const { return UINT64_MAX; }
  virtual void start_batch() {}

  Job& job;
};

// A problem whose step is carried out by a `Variant`.
template <class Variant>
class ProblemWith : public Problem {
 public:
  using Problem::Problem;
  std::unique_ptr<Variant> variant;
};

// The base of each pattern's Variant.
template <class P>
class VariantOf {
 public:
  using Pattern = P;

  explicit VariantOf(Problem& problem) : job_(problem.job) {}
  virtual ~VariantOf() = default;
  VariantOf(const VariantOf&) = delete;
  VariantOf& operator=(const VariantOf&) = delete;

 protected:
  void phase(Phase next) { job_.phase(next); }
  uint64_t step() const { return job_.step; }
  int rank() const { return job_.rank; }
  // Their values are count("NAME"), real("NAME") or word("NAME"). Too slow for a step.
  const Case& parameters() const { return *job_.request; }

 private:
  Job& job_;
};

using Factory = std::function<std::unique_ptr<Problem>(const Case&, Job&)>;

void register_variant(const std::string& pattern, const std::string& algorithm, Factory factory);
// Null where this binary's runtime has no such variant.
const Factory* find_variant(const std::string& pattern, const std::string& algorithm);

// A static object of this type binds a variant to the algorithm of that name in the catalog.
template <class Variant, class Pattern = typename Variant::Pattern>
struct Register {
  explicit Register(const char* algorithm) {
    register_variant(Pattern::kName, algorithm, [](const Case& request, Job& job) {
      auto problem = std::make_unique<Pattern>(request, job);
      problem->variant = std::make_unique<Variant>(*problem);
      return problem;
    });
  }
};

}  // namespace pgasbench
