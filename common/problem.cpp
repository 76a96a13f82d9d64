#include "common/problem.hpp"

#include <map>
#include <utility>

namespace pgasbench {
namespace {

std::map<std::pair<std::string, std::string>, Factory>& factories() {
  static std::map<std::pair<std::string, std::string>, Factory> all;
  return all;
}

}  // namespace

void register_variant(const std::string& pattern, const std::string& algorithm, Factory factory) {
  factories()[{pattern, algorithm}] = [make = std::move(factory)](const Case& request, Job& job) {
    job.request = &request;
    return make(request, job);
  };
}

const Factory* find_variant(const std::string& pattern, const std::string& algorithm) {
  const auto found = factories().find({pattern, algorithm});
  return found == factories().end() ? nullptr : &found->second;
}

}  // namespace pgasbench
