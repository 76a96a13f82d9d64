// pgasbench-plan: the catalog and the plans as JSON, with no runtime.
//
//   pgasbench-plan --list        every pattern, variant and parameter
//   pgasbench-plan < requests    a line "RANKS CASE" in, a line of JSON out

#include <iostream>
#include <sstream>
#include <string>

#include "common/catalog.hpp"

namespace {

pgasbench::Json answer(const std::string& request) {
  pgasbench::Json reply;
  try {
    std::istringstream fields(request);
    int ranks = 0;
    std::string spelling;
    if (!std::getline(fields >> ranks >> std::ws, spelling))
      throw pgasbench::Refusal("'", request,
                               "' is not a request: write RANKS CASE, with fewer than 2^31 ranks");
    pgasbench::Case(spelling, ranks).describe(reply);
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
    std::cerr << "usage: pgasbench-plan --list, or lines of RANKS CASE on standard input\n";
    return 2;
  }
  for (std::string request; std::getline(std::cin, request);) std::cout << answer(request).str() << '\n';
}
