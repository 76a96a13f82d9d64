// The buffers that this rank's operations hold, by address.
#pragma once

#include <string>

#include "strict/memory.hpp"
#include "strict/report.hpp"

namespace strict {

struct Access;

// Holds a buffer for the call that this rank is in, until `end`. A source may still be read.
class Hold {
 public:
  Hold(Runs runs, bool is_source);
  ~Hold() { end(); }
  Hold(const Hold&) = delete;
  Hold& operator=(const Hold&) = delete;

  void end();

  const Call call = current_call();
  const bool is_source;
  bool breached = false;  // and reported
  bool overwritten = false;

 private:
  Runs runs_;
};

bool has_holds();
bool is_held(uintptr_t address, size_t bytes, bool writes);
// A sentence, if this access to these addresses is the first that breaks a hold.
Message breach_by(const Access& access, const Runs& runs);

}  // namespace strict
