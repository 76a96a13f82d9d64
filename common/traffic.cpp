#include "common/traffic.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <fstream>

#include "common/sysfs.hpp"
#include "common/text.hpp"

namespace pgasbench {
namespace {

// Sums the files that match, by the name that stands for the first star.
std::map<std::string, double> read_counters(const char* kind, const char* files, double bytes_per_unit) {
  const std::string folder = text(sysfs(), "/class/", kind, "/");
  std::map<std::string, double> counters;
  for (const std::string& path : matching(text(folder, "*/", files))) {
    double count = 0;
    std::ifstream(path) >> count;
    counters[split(path.substr(folder.size()), '/').front()] += bytes_per_unit * count;
  }
  return counters;
}

std::map<std::string, double> read_interfaces() { return read_counters("net", "statistics/tx_bytes", 1); }

std::map<std::string, double> read_devices() {
  return read_counters("infiniband", "ports/*/counters/port_xmit_data", 4);
}

// The one that has sent the most, if all together have sent enough.
std::string busiest(const std::map<std::string, double>& before, std::map<std::string, double> sent,
                    double enough) {
  double total = 0;
  for (auto& [name, bytes] : sent) total += bytes = before.count(name) != 0 ? bytes - before.at(name) : 0;
  if (total <= enough) return "";
  return std::max_element(sent.begin(), sent.end(), [](auto& a, auto& b) { return a.second < b.second; })
      ->first;
}

struct Sockets {
  uint64_t tcp_bytes = 0;  // received so far
  bool has_udp = false;    // for which there is no count
};

// This process's own, which no other program's traffic can change.
Sockets read_sockets() {
  Sockets sockets;
#ifdef __linux__
  constexpr size_t kBytesReceived = 16;  // the word of Linux's tcp_info, whose end the C library's lacks
  for (const std::string& path : matching("/proc/self/fd/*")) {
    const int descriptor = std::stoi(split(path, '/').back());
    int protocol = 0;
    socklen_t size = sizeof protocol;
    if (getsockopt(descriptor, SOL_SOCKET, SO_PROTOCOL, &protocol, &size) != 0) continue;
    if (protocol == IPPROTO_UDP) sockets.has_udp = true;
    uint64_t info[kBytesReceived + 1] = {};
    size = sizeof info;
    if (protocol == IPPROTO_TCP) getsockopt(descriptor, IPPROTO_TCP, TCP_INFO, info, &size);
    sockets.tcp_bytes += info[kBytesReceived];
  }
#endif
  return sockets;
}

}  // namespace

TrafficMeter::TrafficMeter(Runtime& runtime) : runtime_(runtime), tcp_bytes_(read_sockets().tcp_bytes) {
  if (runtime.rank() != 0) return;
  interfaces_ = read_interfaces();
  devices_ = read_devices();
}

Transport TrafficMeter::transport(const Case& request, uint64_t steps,
                                  const std::vector<int>& node_of) const {
  constexpr double kTellingBytes = 1024;
  const Sockets mine = read_sockets();
  uint64_t all[] = {mine.tcp_bytes - std::min(mine.tcp_bytes, tcp_bytes_), mine.has_udp ? 1U : 0U};
  runtime_.all_reduce(all, std::size(all), Reduce::sum);
  if (interfaces_.empty() || node_of.empty()) return {};

  const int nodes = 1 + *std::max_element(node_of.begin(), node_of.end());
  const double per_step =
      nodes == 1 ? request.plan().bytes
                 : request.pattern().off_node_bytes(request, [&](int rank) { return node_of[rank]; });
  const double bytes = per_step * static_cast<double>(steps);
  if (bytes < kTellingBytes) return {};

  Counters interfaces = read_interfaces();
  for (auto each = interfaces.begin(); each != interfaces.end();)
    each = (each->first == "lo") == (nodes == 1) ? std::next(each) : interfaces.erase(each);
  // Sockets come first, since IP over InfiniBand is counted by its device as well.
  const double half_a_share = bytes / nodes / 2;
  const bool by_tcp = static_cast<double>(all[0]) > bytes / 2;
  const std::string name =
      by_tcp || all[1] != 0 ? busiest(interfaces_, interfaces, by_tcp ? 0 : half_a_share) : "";
  if (by_tcp || !name.empty()) return {"sockets over " + (name.empty() ? "lo" : name), true};
  if (nodes == 1) return {"shared memory"};
  const std::string device = busiest(devices_, read_devices(), half_a_share);
  return {device.empty() ? "not sockets" : "RDMA over " + device};
}

}  // namespace pgasbench
