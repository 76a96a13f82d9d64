// What a binary prints: a table for people, or JSON Lines for the harness.
#pragma once

#include <memory>
#include <string>

#include "common/measure.hpp"
#include "common/placement.hpp"

namespace pgasbench {

// The base class prints nothing, and serves every rank but the first.
class Output {
 public:
  virtual ~Output() = default;
  virtual void launch(const char* /*runtime_name*/, const Runtime& /*runtime*/,
                      const Placement& /*placement*/, const Settings& /*settings*/) {}
  virtual void start(const Case& /*request*/) {}
  virtual void sample(const Case& /*request*/, const Result& /*result*/) {}
  virtual void refuse(const std::string& /*reason*/) {}
  // The launcher started a job of another size than --expect-ranks.
  virtual void refuse_rank_count(const std::string& reason, int /*ranks_found*/) { refuse(reason); }
  virtual void end() {}
};

std::unique_ptr<Output> output_for(int rank, bool json, const std::string& records_file);

}  // namespace pgasbench
