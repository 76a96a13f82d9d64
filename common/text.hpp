// Text for people, and the little JSON that the binaries write.
#pragma once

#include <sstream>
#include <string>
#include <type_traits>
#include <vector>

namespace pgasbench {

template <class... Parts>
std::string text(const Parts&... parts) {
  std::ostringstream out;
  out.precision(15);
  (out << ... << parts);
  return out.str();
}

template <class Range>
std::string join(const Range& items, const char* separator) {
  std::string joined;
  bool first = true;
  for (const auto& item : items) {
    joined += text(first ? "" : separator, item);
    first = false;
  }
  return joined;
}

std::vector<std::string> split(const std::string& whole, char separator);
std::string lower_case_without_spaces(const std::string& typed);

// "unknown variant 'flag'; did you mean 'flags'? The choices: ..."
std::string unknown_name(const std::string& what, const std::string& name,
                         const std::vector<std::string>& known);

class Json {
 public:
  Json& add(const std::string& key, const Json& value) { return raw(key, value.str()); }

  template <class T>
  Json& add(const std::string& key, const T& value) {
    return raw(key, encode(value));
  }

  // `encoded` is JSON already.
  Json& raw(const std::string& key, const std::string& encoded);
  std::string str() const { return "{" + members_ + "}"; }

 private:
  static std::string encode(const std::string& value);
  static std::string encode(const Json& value) { return value.str(); }

  template <class T, class = std::enable_if_t<std::is_arithmetic_v<T>>>
  static std::string encode(T value) {
    return text(std::boolalpha, value);
  }

  template <class T>
  static std::string encode(const std::vector<T>& values) {
    std::vector<std::string> encoded;
    encoded.reserve(values.size());
    for (const T& value : values) encoded.push_back(encode(value));
    return "[" + join(encoded, ",") + "]";
  }

  std::string members_;
};

}  // namespace pgasbench
