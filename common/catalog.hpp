// The description of every pattern and algorithm, and the cases and plans made from it.
// Nothing here communicates or allocates, so a plan for any rank count is instant.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "common/parameter.hpp"

namespace pgasbench {

class Case;

// What one step of a case costs. Totals are for the whole job; memory is for the fullest rank.
struct Plan {
  // Counts `count` messages of `size` bytes between different ranks.
  void add_messages(double count, double size);
  void add_memory(double size, bool shared = false);

  std::string problem;  // equal for cases that must end in equal digests
  std::string local_shape;
  double items = 0;  // what the pattern's unit counts
  double messages = 0;
  double bytes = 0;
  double smallest_message = 0;
  double largest_message = 0;
  // The floor of a step: each rank copies this many bytes locally, so many times.
  double floor_bytes = 0;
  int floor_copies = 1;
  double imbalance = 1;  // the busiest rank's work over the mean
  double memory_bytes = 0;
  double shared_bytes = 0;    // the part of the memory that other ranks reach
  double transfer_bytes = 0;  // at most, the part that holds the local ends of one-sided transfers
};

// What only the closed-form model and the figures ask of a step, for one rank on average.
struct StepDetail {
  double touched_bytes = 0;  // read or written by its core
  double waits = 1;          // short messages that it waits for, one after the other
  double flags_per_message = 0;
  std::map<int64_t, double> messages_by_size = {};  // where a paper shows their distribution
};

using NodeOf = std::function<int(int rank)>;

struct Algorithm {
  std::string name;
  std::string summary;
  std::string origin;  // the paper; empty for the project's own
  std::function<void(const Case&, Plan&)> plan;
  std::vector<Parameter> parameters = {};
  std::string like = {};  // the algorithm that a user's own stands in for

  const std::string& kind() const { return like.empty() ? name : like; }
};

struct Pattern {
  std::string name;
  std::string summary;
  std::string unit;
  std::vector<std::string> baselines;  // the others are compared with the fastest of these in MPI
  std::vector<Parameter> parameters;
  // Refuses what cannot run, derives the parameters that have no default, and starts the plan.
  std::function<void(Case&, Plan&)> resolve;
  // The bytes of a step that go from one node to another.
  std::function<double(const Case&, const NodeOf&)> off_node_bytes;
  std::vector<Algorithm> algorithms;
  bool ranked = true;  // false where the algorithms do different jobs, so that none is the fastest
  std::function<StepDetail(const Case&)> detail = {};
  // For a timeline: ranks whose data a rank gets in every step, whatever the algorithm.
  std::function<std::vector<int>(const Case&, int rank)> senders = {};
  std::string variants_of = {};  // the pattern whose variants' files serve this one too
};

// A static object of this type puts a pattern in the catalog.
struct AddPattern {
  explicit AddPattern(Pattern pattern);
};

// A static object of this type adds an algorithm with the parameters and plan of one in the catalog,
// and any `own` parameters besides.
struct AddLike {
  AddLike(const std::string& pattern, const std::string& name, const std::string& like,
          const std::vector<Parameter>& own = {});
};

Json describe_catalog();

// A valid request, such as "halo/flags:local=8x8x8x8:work=0" on 4 ranks.
class Case {
 public:
  // Without `per_node`, all ranks are planned for one node.
  Case(const std::string& spelling, int ranks, int per_node = 0);

  const Pattern& pattern() const { return *pattern_; }
  const Algorithm& algorithm() const { return *algorithm_; }
  const Plan& plan() const { return plan_; }
  int ranks() const { return ranks_; }
  int per_node() const { return per_node_; }
  int nodes() const { return (ranks_ - 1) / per_node_ + 1; }

  bool has(const std::string& name) const { return values_.count(name) != 0; }
  const std::string& word(const std::string& name) const;
  int64_t count(const std::string& name) const { return std::stoll(word(name)); }
  double real(const std::string& name) const { return std::stod(word(name)); }
  std::vector<int64_t> shape(const std::string& name) const;
  // The content of the input file that a parameter names, which lies in the current folder.
  std::string file(const std::string& name) const;

  // For Pattern::resolve. A derived value follows from the others; an assumed one counts as given.
  void derive(const std::string& name, const std::string& value);
  void assume(const std::string& name, const std::string& value) { values_[name] = value; }

  std::string spelling() const;
  void describe(Json& into) const;

 private:
  void set(const std::string& assignment);
  bool is_derived(const std::string& name) const;

  const Pattern* pattern_;
  const Algorithm* algorithm_;
  int ranks_;
  int per_node_;
  std::vector<Parameter> parameters_;
  std::map<std::string, std::string> values_;
  std::vector<std::string> derived_;
  Plan plan_;
};

}  // namespace pgasbench
