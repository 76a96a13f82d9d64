// pgasbench-plan: the catalog and the plans as JSON, with no runtime.
//
//   pgasbench-plan --list        every pattern, variant and parameter
//   pgasbench-plan < requests    a line "RANKS[/PPN] CASE" in, a line of JSON out

#include <iostream>
#include <sstream>
#include <string>

#include "common/catalog.hpp"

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

Json answer(const std::string& line) {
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
    request.describe(reply);
    reply.add("off_node_bytes", off_node_bytes(request));
  } catch (const pgasbench::WrongRankCount& refusal) {
    reply.add("error", refusal.what()).add("wrong_rank_count", true);
  } catch (const std::exception& refusal) {
    reply.add("error", refusal.what());
  }
  return reply;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc == 2 && std::string(argv[1]) == "--list") {
    std::cout << pgasbench::describe_catalog().str() << '\n';
    return 0;
  }
  if (argc != 1) {
    std::cerr << "usage: pgasbench-plan --list, or lines of RANKS[/PPN] CASE on standard input\n";
    return 2;
  }
  for (std::string request; std::getline(std::cin, request);) std::cout << answer(request).str() << '\n';
}
