// Which way a case's bytes went, by the counters of the ranks' sockets and of rank 0's node.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "common/catalog.hpp"
#include "common/runtime.hpp"

namespace pgasbench {

struct Transport {
  // "shared memory", "sockets over eth0", "RDMA over mlx5_0", or "not sockets" between nodes whose network
  // has no counters here. Empty where too little was sent to tell.
  std::string description;
  bool is_sockets = false;
};

class TrafficMeter {
 public:
  explicit TrafficMeter(Runtime& runtime);

  // Collective, for so many steps since the meter was made. Only rank 0 gets the answer.
  Transport transport(const Case& request, uint64_t steps, const std::vector<int>& node_of) const;

 private:
  using Counters = std::map<std::string, double>;  // bytes sent, by interface or device

  Runtime& runtime_;
  Counters interfaces_;
  Counters devices_;
  uint64_t tcp_bytes_;
};

}  // namespace pgasbench
