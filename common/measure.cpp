// A strict binary has strict/verify.cpp in place of this file.

#include "common/measure.hpp"

namespace pgasbench {

Result measure(const Case& request, Runtime& runtime, const Settings& settings) {
  Result only;
  measure_in_turns(
      {&request}, runtime, settings, [](const Case& /*request*/) {},
      [&](const Case& /*request*/, const Result& result) { only = result; });
  return only;
}

}  // namespace pgasbench
