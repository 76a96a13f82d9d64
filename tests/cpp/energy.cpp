// energy [FILE VALUE]...
//
// Makes a meter, writes each value to its file and reads the meter. Prints the joules, or why there are none.

#include "common/energy.hpp"

#include <fstream>
#include <iostream>

#include "common/text.hpp"

int main(int argc, char** argv) {
  pgasbench::EnergyMeter meter;
  for (int i = 1; i + 1 < argc; i += 2) {
    std::ofstream(argv[i]) << argv[i + 1];
    meter.joules();
  }
  std::cout << pgasbench::Json().add("joules", meter.joules()).add("lack", meter.lack()).str() << '\n';
}
