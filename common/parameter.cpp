#include "common/parameter.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <map>

namespace pgasbench {
namespace {

constexpr double kLargestExtent = 1 << 30;
constexpr double kLargestVolume = 0x1p50;

// A decimal number with an optional unit, or NaN.
double number_in(const std::string& typed, const std::map<std::string, double>& units) {
  const std::string digits = typed.substr(0, typed.find_first_not_of("0123456789.e+-"));
  char* end = nullptr;
  const double value = std::strtod(digits.c_str(), &end);
  const auto unit = units.find(typed.substr(digits.size()));
  if (digits.empty() || *end != '\0' || unit == units.end()) return NAN;
  return value * unit->second + 0.0;  // adding zero turns -0 into 0
}

// As in the OSU benchmarks and the launchers, a bare k, m or g of bytes is a power of two.
const std::map<std::string, double> kByteUnits = {
    {"", 1},         {"b", 1},    {"k", 0x1p10}, {"kib", 0x1p10}, {"kb", 1e3}, {"m", 0x1p20},
    {"mib", 0x1p20}, {"mb", 1e6}, {"g", 0x1p30}, {"gib", 0x1p30}, {"gb", 1e9}};
const std::map<std::string, double> kCountUnits = {{"", 1}, {"k", 1e3}, {"m", 1e6}};
const std::map<std::string, double> kTimeUnits = {{"", 1},   {"k", 1e3},     {"m", 1e6},  {"ns", 1e-3},
                                                  {"us", 1}, {"\u00b5s", 1}, {"ms", 1e3}, {"s", 1e6}};
const std::map<std::string, double> kRealUnits = {{"", 1}, {"%", 0.01}};

bool is_whole(double value) { return std::abs(value - std::round(value)) < 1e-6; }

bool is_file_hash(const std::string& word) {
  const std::string prefix = "sha256-";
  constexpr size_t kDigits = 16;
  return word.size() == prefix.size() + kDigits && word.rfind(prefix, 0) == 0 &&
         word.find_first_not_of("0123456789abcdef", prefix.size()) == std::string::npos;
}

}  // namespace

Parameter Parameter::count(Text name, Text fallback, double least, double most, Text help) {
  return {name, Kind::count, fallback, help, least, most};
}

Parameter Parameter::microseconds(Text name, Text fallback, Text help) {
  Parameter time = count(name, fallback, 0, 1e7, help);
  time.is_time = true;
  return time;
}

Parameter Parameter::bytes(Text name, Text fallback, double least, Text help) {
  return {name, Kind::bytes, fallback, help, least, 0x1p40};
}

Parameter Parameter::real(Text name, Text fallback, double least, double most, Text help) {
  return {name, Kind::real, fallback, help, least, most};
}

Parameter Parameter::shape(Text name, Text fallback, size_t axes, Text help) {
  return {name, Kind::shape, fallback, help, 1, kLargestExtent, axes};
}

Parameter Parameter::choice(Text name, const std::vector<std::string>& default_first, Text help) {
  return {name, Kind::choice, default_first.front(), help, 0, 0, 0, default_first};
}

Parameter Parameter::file(Text name, Text help) { return {name, Kind::file, kNoFile, help}; }

std::string Parameter::canonical(const std::string& typed) const {
  std::string clean = lower_case_without_spaces(typed);
  const auto in_range = [&](double value) { return value >= least && value <= most; };

  if (kind == Kind::choice) {
    if (std::find(choices.begin(), choices.end(), clean) != choices.end()) return clean;
    throw Refusal(unknown_name(name, typed, choices));
  }
  if (kind == Kind::file) {
    if (clean == kNoFile || is_file_hash(clean)) return clean;
    throw Refusal(name, "=", typed,
                  " is not a file's hash: give none, or sha256- and the first 16 digits of its SHA-256, as "
                  "the name of the file in this folder");
  }
  if (kind == Kind::shape) {
    std::vector<int64_t> extents;
    const std::vector<std::string> parts = split(clean, 'x');
    for (const std::string& part : parts) {
      const double extent = number_in(part, {{"", 1}});
      if (in_range(extent) && is_whole(extent)) extents.push_back(std::llround(extent));
    }
    const bool has_its_axes = takes_fewer_axes ? parts.size() <= axes : parts.size() == axes;
    if (has_its_axes && extents.size() == parts.size()) return join(extents, "x");
    throw Refusal(name, "=", typed, " is not a shape: give ", takes_fewer_axes ? "1 to " : "", axes,
                  " whole extents from 1 to ", most, ", such as ", join(std::vector<int>(axes, 8), "x"));
  }
  if (kind == Kind::real) {
    const double value = number_in(clean, kRealUnits);
    if (in_range(value)) return text(value);
    throw Refusal(name, "=", typed, " is not valid: give a number from ", least, " to ", most);
  }
  const double value = number_in(clean, kind == Kind::bytes ? kByteUnits
                                        : is_time           ? kTimeUnits
                                                            : kCountUnits);
  if (in_range(value) && is_whole(value)) return text(std::llround(value));
  throw Refusal(name, "=", typed, " is not valid: give a whole number from ", least, " to ", most,
                kind == Kind::bytes ? " bytes, such as 4096 or 4KiB" : "",
                is_time ? " microseconds, such as 50, 50us or 2ms" : "");
}

Parameter Parameter::as_size(Text small_value) const {
  Parameter size = *this;
  size.is_size = true;
  size.small = small_value;
  return size;
}

Parameter Parameter::or_fewer_axes() const {
  Parameter copy = *this;
  copy.takes_fewer_axes = true;
  return copy;
}

Parameter Parameter::verified_at(const std::vector<std::string>& values) const {
  Parameter tried = *this;
  tried.tiny = values;
  return tried;
}

Json Parameter::describe() const {
  static const char* const kKinds[] = {"count", "bytes", "real", "shape", "choice", "file"};
  return Json()
      .add("name", name)
      .add("kind", kKinds[static_cast<int>(kind)])
      .add("default", fallback)
      .add("help", help)
      .add("choices", choices)
      .add("is_size", is_size)
      .add("small", small)
      .add("tiny", tiny);
}

int64_t volume_of(const std::vector<int64_t>& shape) {
  double volume = 1;
  for (const int64_t extent : shape) volume *= static_cast<double>(extent);
  if (volume > kLargestVolume)
    throw Refusal(join(shape, "x"), " has more than 2^50 elements, which no machine holds: make it smaller");
  return static_cast<int64_t>(volume);
}

}  // namespace pgasbench
