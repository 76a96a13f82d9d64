// pgasbench-plan: the catalog and the plans as JSON, with no runtime.
//
//   pgasbench-plan --list        every pattern, variant and parameter
//   pgasbench-plan < requests    a line "RANKS[/PPN] CASE" in, a line of JSON out
//   pgasbench-plan --fit BYTES   the same, but the answer is the largest sizes within BYTES a rank

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <iostream>
#include <locale>
#include <optional>
#include <sstream>
#include <string>
#include <vector>

#include "common/catalog.hpp"
#include "common/environment.hpp"

namespace {

using pgasbench::Case;
using pgasbench::Json;

Json off_node_bytes(const Case& request) {
  const auto under = [&](const pgasbench::NodeOf& node_of) {
    return request.nodes() == 1 ? 0 : request.pattern().off_node_bytes(request, node_of);
  };
  return Json()
      .add("block", under([&](int rank) { return rank / request.per_node(); }))
      .add("cyclic", under([&](int rank) { return rank % request.nodes(); }));
}

Json step_detail(const Case& request) {
  const auto& ask = request.pattern().detail;
  const pgasbench::StepDetail detail = ask ? ask(request) : pgasbench::StepDetail();
  Json sizes;
  for (const auto& [size, count] : detail.messages_by_size) sizes.add(std::to_string(size), count);
  return Json()
      .add("touched_bytes", detail.touched_bytes)
      .add("waits", detail.waits)
      .add("flags_per_message", detail.flags_per_message)
      .add("messages_by_size", sizes);
}

using Extents = std::vector<int64_t>;

// Each about 1% below the last. Shapes keep their proportions, and even extents stay even.
std::vector<Extents> descend(const Extents& extents) {
  Extents units;
  for (const int64_t extent : extents) units.push_back(extents.size() > 1 && extent % 2 == 0 ? 2 : 1);
  std::vector<Extents> steps;
  double scale = 1;
  for (Extents now = extents; now != units;) {
    const Extents last = now;
    scale *= std::pow(0.99, 1.0 / static_cast<double>(extents.size()));
    for (size_t axis = 0; axis < now.size(); ++axis) {
      const auto scaled = static_cast<int64_t>(static_cast<double>(extents[axis]) * scale);
      now[axis] = std::max<int64_t>(1, scaled / units[axis]) * units[axis];
    }
    if (now != last) steps.push_back(now);
  }
  return steps;
}

bool fits(const std::string& spelling, const Case& like, double bytes) {
  try {
    return Case(spelling, like.ranks(), like.per_node()).plan().memory_bytes <= bytes;
  } catch (const pgasbench::Refusal&) {
    return false;
  }
}

// Where a pattern has two sizes, the second shrinks once the first has reached its least.
std::string sizes_within(const Case& request, double bytes) {
  std::vector<std::string> parts = pgasbench::split(request.spelling(), ':');
  std::vector<std::string> changed;
  for (const pgasbench::Parameter& size : request.pattern().parameters) {
    if (!size.is_size || !request.has(size.name)) continue;
    const auto part = std::find(parts.begin(), parts.end(), size.name + "=" + request.word(size.name));
    if (part == parts.end()) continue;  // it is derived
    changed.push_back(*part);
    for (const Extents& extents : descend(request.shape(size.name))) {
      *part = changed.back() = size.name + "=" + pgasbench::join(extents, "x");
      if (fits(pgasbench::join(parts, ":"), request, bytes)) return pgasbench::join(changed, " ");
    }
  }
  return "";
}

Json answer(const std::string& line, std::optional<double> fit_bytes) {
  Json reply;
  try {
    std::istringstream fields(line);
    int ranks = 0;
    int per_node = 0;
    std::string spelling;
    if (fields >> ranks && fields.peek() == '/') fields.ignore() >> per_node;
    if (!std::getline(fields >> std::ws, spelling))
      throw pgasbench::Refusal("'", line,
                               "' is not a request: write RANKS[/PPN] CASE, with fewer than 2^31 ranks");
    const Case request(spelling, ranks, per_node);
    if (fit_bytes) return reply.add("sizes", sizes_within(request, *fit_bytes));
    request.describe(reply);
    reply.add("off_node_bytes", off_node_bytes(request)).add("step", step_detail(request));
  } catch (const pgasbench::WrongRankCount& refusal) {
    reply.add("error", refusal.what()).add("wrong_rank_count", true);
  } catch (const std::exception& refusal) {
    reply.add("error", refusal.what());
  }
  return reply;
}

}  // namespace

int main(int argc, char** argv) {
  std::locale::global(std::locale::classic());  // a preloaded library may have adopted a decimal comma
  try {
    pgasbench::check_environment();
  } catch (const pgasbench::Refusal& refusal) {
    std::cerr << refusal.what() << '\n';
    return 2;
  }
  if (argc == 2 && std::string(argv[1]) == "--list") {
    std::cout << pgasbench::describe_catalog().str() << '\n';
    return 0;
  }
  std::optional<double> fit_bytes;
  if (argc == 3 && std::string(argv[1]) == "--fit") fit_bytes = std::strtod(argv[2], nullptr);
  if (argc != 1 && !fit_bytes) {
    std::cerr << "usage: pgasbench-plan --list, or [--fit BYTES] with lines of RANKS[/PPN] CASE as input\n";
    return 2;
  }
  for (std::string request; std::getline(std::cin, request);)
    std::cout << answer(request, fit_bytes).str() << '\n';
}
