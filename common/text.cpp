#include "common/text.hpp"

#include <algorithm>
#include <cctype>
#include <cstdio>
#include <numeric>

namespace pgasbench {
namespace {

size_t edit_distance(const std::string& from, const std::string& to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= to.size(); ++j) {
      const size_t replaced = diagonal + (letter == to[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::vector<std::string> split(const std::string& whole, char separator) {
  std::vector<std::string> parts(1);
  for (const char letter : whole) {
    if (letter == separator) {
      parts.emplace_back();
    } else {
      parts.back() += letter;
    }
  }
  return parts;
}

std::string lower_case_without_spaces(const std::string& typed) {
  std::string clean;
  for (const unsigned char letter : typed)
    if (!std::isspace(letter)) clean += static_cast<char>(std::tolower(letter));
  return clean;
}

std::string unknown_name(const std::string& what, const std::string& name,
                         const std::vector<std::string>& known) {
  const auto nearest = std::min_element(known.begin(), known.end(), [&](const auto& a, const auto& b) {
    return edit_distance(name, a) < edit_distance(name, b);
  });
  if (nearest == known.end()) return text("unknown ", what, " '", name, "'");
  return text("unknown ", what, " '", name, "'; did you mean '", *nearest,
              "'? The choices: ", join(known, ", "));
}

Json& Json::raw(const std::string& key, const std::string& encoded) {
  members_ += text(members_.empty() ? "" : ",", encode(key), ":", encoded);
  return *this;
}

std::string Json::encode(const std::string& value) {
  std::string quoted = "\"";
  for (const char letter : value) {
    if (letter == '"' || letter == '\\' || static_cast<unsigned char>(letter) < ' ') {
      char escape[8];
      std::snprintf(escape, sizeof escape, "\\u%04x", static_cast<unsigned char>(letter));
      quoted += escape;
    } else {
      quoted += letter;
    }
  }
  return quoted + '"';
}

}  // namespace pgasbench
