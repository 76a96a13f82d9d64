// What a parameter accepts, and how typed text becomes its one canonical spelling.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

#include "common/text.hpp"

namespace pgasbench {

// A request that cannot be served. The message names the cause and the fix.
struct Refusal : std::runtime_error {
  template <class... Parts>
  explicit Refusal(const Parts&... parts) : std::runtime_error(text(parts...)) {}
};

// One that another number of ranks could serve. A suite goes on without it.
struct WrongRankCount : Refusal {
  using Refusal::Refusal;
};

struct Parameter {
  enum class Kind { count, bytes, real, shape, choice, file };
  using Text = const char*;
  static constexpr Text kNoFile = "none";

  // An empty `fallback` means that the pattern derives the value from the other parameters.
  static Parameter count(Text name, Text fallback, double least, double most, Text help);
  // A count that may be typed with a unit, as 50us or 2ms.
  static Parameter microseconds(Text name, Text fallback, Text help);
  static Parameter bytes(Text name, Text fallback, double least, Text help);
  static Parameter real(Text name, Text fallback, double least, double most, Text help);
  static Parameter shape(Text name, Text fallback, size_t axes, Text help);
  static Parameter choice(Text name, const std::vector<std::string>& default_first, Text help);
  // An input file, named by the hash of its content. The fallback, `none`, stands for an empty file.
  static Parameter file(Text name, Text help);

  // The same, as one with which the problem's memory grows.
  Parameter as_size(Text small_value = "") const;
  // The same, for a shape that may have from one axis up to its number.
  Parameter or_fewer_axes() const;
  // The same, with the values that `pgasbench verify` tries.
  Parameter verified_at(const std::vector<std::string>& values) const;

  std::string canonical(const std::string& typed) const;
  bool is_number() const { return kind == Kind::count || kind == Kind::bytes || kind == Kind::real; }
  Json describe() const;

  std::string name;
  Kind kind;
  std::string fallback;
  std::string help;
  double least = 0;
  double most = 0;
  size_t axes = 0;
  std::vector<std::string> choices = {};
  bool is_size = false;
  std::string small = {};  // a value at which ranks on a laptop do little but communicate
  std::vector<std::string> tiny = {};
  bool takes_fewer_axes = false;
  bool is_time = false;
};

// The product of a shape's extents; refuses one that 64-bit byte counts could not hold.
int64_t volume_of(const std::vector<int64_t>& shape);

}  // namespace pgasbench
