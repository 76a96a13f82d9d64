// cpus ALLOWED RANKS compact|spread
//
// Prints the CPU of each rank on the node that PGASBENCH_SYSFS describes, and the domains that they use.

#include "common/cpus.hpp"

#include <iostream>

#include "common/text.hpp"

int main(int argc, char** argv) {
  using namespace pgasbench;
  if (argc != 4) return 2;
  const std::vector<int> cpus =
      choose_cpus(from_ranges(argv[1]), std::stoi(argv[2]), std::string(argv[3]) == "spread");
  const std::string domains = as_ranges(domains_of({cpus.begin(), cpus.end()}));
  std::cout << Json().add("cpus", cpus).add("domains", domains).str() << '\n';
}
