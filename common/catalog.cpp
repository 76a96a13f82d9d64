#include "common/catalog.hpp"

#include <algorithm>
#include <climits>
#include <cmath>
#include <fstream>
#include <iterator>
#include <utility>

namespace pgasbench {
namespace {

std::vector<Pattern>& added_patterns() {
  static std::vector<Pattern> all;
  return all;
}

struct Likeness {
  std::string pattern, name, like;
  std::vector<Parameter> own;
};

std::vector<Likeness>& likenesses() {
  static std::vector<Likeness> all;
  return all;
}

template <class Named>
const Named& find_named(const std::vector<Named>& items, const std::string& what, const std::string& name) {
  std::vector<std::string> known;
  for (const Named& item : items) {
    if (item.name == lower_case_without_spaces(name)) return item;
    known.push_back(item.name);
  }
  throw Refusal(unknown_name(what, name, known));
}

// Static objects are made in no fixed order, so the catalog is put together at its first use.
const std::vector<Pattern>& patterns() {
  static const std::vector<Pattern> complete = [] {
    std::vector<Pattern> all = added_patterns();
    std::sort(all.begin(), all.end(), [](auto& a, auto& b) { return a.name < b.name; });
    for (Pattern& pattern : all)
      for (const auto& [of_pattern, name, like, own] : likenesses()) {
        if (of_pattern != pattern.name) continue;
        const Algorithm& model = find_named(pattern.algorithms, pattern.name + " variant", like);
        pattern.algorithms.push_back(
            {name, "Like " + like, "your own", model.plan, model.parameters, model.name});
        for (Parameter parameter : own) {
          parameter.fallback = parameter.canonical(parameter.fallback);
          pattern.algorithms.back().parameters.push_back(parameter.verified_at(parameter.choices));
        }
      }
    return all;
  }();
  return complete;
}

std::vector<Json> describe_all(const std::vector<Parameter>& parameters) {
  std::vector<Json> described;
  described.reserve(parameters.size());
  for (const Parameter& parameter : parameters) described.push_back(parameter.describe());
  return described;
}

uint64_t whole(double size) { return static_cast<uint64_t>(std::min(std::ceil(size), 0x1p63)); }

}  // namespace

void Plan::add_messages(double count, double size) {
  if (count <= 0) return;
  smallest_message = messages == 0 ? size : std::min(smallest_message, size);
  largest_message = std::max(largest_message, size);
  messages += count;
  bytes += count * size;
}

void Plan::add_memory(double size, bool shared) {
  memory_bytes += size;
  if (shared) shared_bytes += size;
}

AddPattern::AddPattern(Pattern pattern) { added_patterns().push_back(std::move(pattern)); }

AddLike::AddLike(const std::string& pattern, const std::string& name, const std::string& like,
                 const std::vector<Parameter>& own) {
  likenesses().push_back({pattern, name, like, own});
}

Json describe_catalog() {
  std::vector<Json> described;
  for (const Pattern& pattern : patterns()) {
    std::vector<Json> variants;
    for (const Algorithm& algorithm : pattern.algorithms)
      variants.push_back(Json()
                             .add("name", algorithm.name)
                             .add("summary", algorithm.summary)
                             .add("origin", algorithm.origin)
                             .add("like", algorithm.like)
                             .add("baseline", std::count(pattern.baselines.begin(), pattern.baselines.end(),
                                                         algorithm.name) != 0)
                             .add("parameters", describe_all(algorithm.parameters)));
    described.push_back(Json()
                            .add("name", pattern.name)
                            .add("summary", pattern.summary)
                            .add("unit", pattern.unit)
                            .add("ranked", pattern.ranked)
                            .add("variants_of", pattern.variants_of)
                            .add("parameters", describe_all(pattern.parameters))
                            .add("variants", variants));
  }
  return Json().add("patterns", described);
}

Case::Case(const std::string& spelling, int ranks, int per_node)
    : ranks_(ranks), per_node_(per_node > 0 ? std::min(per_node, ranks) : ranks) {
  const std::vector<std::string> parts = split(spelling, ':');
  const std::vector<std::string> names = split(parts.front(), '/');
  if (names.size() != 2)
    throw Refusal("'", spelling,
                  "' is not a case: write PATTERN/VARIANT[:NAME=VALUE]..., as in halo/flags:work=0");
  if (ranks < 1) throw Refusal("a case needs at least 1 rank, not ", ranks);
  pattern_ = &find_named(patterns(), "pattern", names[0]);
  algorithm_ = &find_named(pattern_->algorithms, pattern_->name + " variant", names[1]);
  parameters_ = pattern_->parameters;
  parameters_.insert(parameters_.end(), algorithm_->parameters.begin(), algorithm_->parameters.end());

  for (size_t i = 1; i < parts.size(); ++i) set(parts[i]);
  for (const Parameter& parameter : parameters_)
    if (!parameter.fallback.empty()) values_.emplace(parameter.name, parameter.fallback);

  pattern_->resolve(*this, plan_);
  algorithm_->plan(*this, plan_);
  if (plan_.largest_message > INT_MAX)
    throw Refusal(pattern_->name, "/", algorithm_->name, " would send a message of ",
                  whole(plan_.largest_message),
                  " bytes, and messages must stay below 2 GiB: use more ranks or a smaller size");
}

void Case::set(const std::string& assignment) {
  const size_t equals = assignment.find('=');
  if (equals == std::string::npos) throw Refusal("'", assignment, "' sets nothing: write NAME=VALUE");
  const Parameter& parameter = find_named(parameters_, "parameter", assignment.substr(0, equals));
  if (!values_.emplace(parameter.name, parameter.canonical(assignment.substr(equals + 1))).second)
    throw Refusal(parameter.name, " is set twice: keep one value");
}

const std::string& Case::word(const std::string& name) const {
  if (!has(name))
    throw Refusal(pattern_->name, "/", algorithm_->name, " reads the parameter '", name,
                  "', which it does not have: declare it in a line `// Parameter: ", name, "=DEFAULT`");
  return values_.at(name);
}

std::vector<int64_t> Case::shape(const std::string& name) const {
  std::vector<int64_t> extents;
  for (const std::string& extent : split(word(name), 'x')) extents.push_back(std::stoll(extent));
  return extents;
}

std::string Case::file(const std::string& name) const {
  const std::string& hash = word(name);
  if (hash == Parameter::kNoFile) return "";
  std::ifstream stream(hash, std::ios::binary);
  if (!stream)
    throw Refusal("cannot read the file ", hash, " of the parameter ", name,
                  ": copy it into this folder under that name");
  return {std::istreambuf_iterator<char>(stream), std::istreambuf_iterator<char>()};
}

void Case::derive(const std::string& name, const std::string& value) {
  if (values_.emplace(name, value).second) derived_.push_back(name);
}

bool Case::is_derived(const std::string& name) const {
  return std::find(derived_.begin(), derived_.end(), name) != derived_.end();
}

std::string Case::spelling() const {
  std::string spelt = pattern_->name + "/" + algorithm_->name;
  for (const Parameter& parameter : parameters_)
    if (has(parameter.name) && !is_derived(parameter.name))
      spelt += text(":", parameter.name, "=", word(parameter.name));
  return spelt;
}

void Case::describe(Json& into) const {
  Json values;
  for (const Parameter& parameter : parameters_) {
    if (!has(parameter.name)) continue;
    if (parameter.is_number()) {
      values.raw(parameter.name, word(parameter.name));
    } else {
      values.add(parameter.name, word(parameter.name));
    }
  }
  into.add("case", spelling())
      .add("pattern", pattern_->name)
      .add("variant", algorithm_->name)
      .add("ranks", ranks_)
      .add("parameters", values)
      .add("derived", derived_)
      .add("problem", pattern_->name + " " + plan_.problem)
      .add("local_shape", plan_.local_shape)
      .add("message_bytes",
           Json().add("min", whole(plan_.smallest_message)).add("max", whole(plan_.largest_message)))
      .add("memory_bytes", whole(plan_.memory_bytes))
      .add("shared_bytes", whole(plan_.shared_bytes))
      .add("transfer_bytes", whole(plan_.transfer_bytes))
      .add("messages", plan_.messages)
      .add("bytes", plan_.bytes)
      .add("imbalance", plan_.imbalance)
      .add("items", plan_.items)
      .add("unit", pattern_->unit);
}

}  // namespace pgasbench
