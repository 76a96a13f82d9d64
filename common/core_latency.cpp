#include "common/core_latency.hpp"

#include <sys/shm.h>

#include <algorithm>
#include <atomic>
#include <string>

#include "common/clock.hpp"
#include "common/limits.hpp"

namespace pgasbench {
namespace {

constexpr int kRoundTrips = 100;

bool is_one_cpu(const std::string& cpus) {
  return !cpus.empty() && cpus.find_first_of(",-") == std::string::npos;
}

// 0 if there is none.
int partner_of_first(const Placement& placement) {
  const auto next = std::find(placement.node_of.begin() + 1, placement.node_of.end(), 0);
  if (placement.oversubscribed || next == placement.node_of.end()) return 0;
  const auto rank = static_cast<int>(next - placement.node_of.begin());
  return is_one_cpu(placement.cpus[0]) && is_one_cpu(placement.cpus[rank]) ? rank : 0;
}

void* attach(int segment) {
  void* const address = shmat(segment, nullptr, 0);
  return reinterpret_cast<intptr_t>(address) == -1 ? nullptr : address;
}

}  // namespace

struct CoreLatency::Page {
  std::atomic<uint64_t> ball;
  uint64_t token;  // in another container, the segment's number can be that of somebody else's
};

// The page is no runtime's, since not all of them share memory. It is marked for removal at once, so that a
// crash leaves nothing behind; Linux still lets the partner attach it.
CoreLatency::CoreLatency(const Placement& placement, Runtime& runtime)
    : runtime_(runtime), serves_(runtime.rank() == 0) {
  const int partner = partner_of_first(placement);
  if (partner == 0) return;
  const uint64_t token = runtime.sum(serves_ ? nanoseconds() : 0);
  int segment = 0;
  if (serves_) {
    segment = shmget(IPC_PRIVATE, sizeof(Page), SHM_R | SHM_W);
    page_ = static_cast<Page*>(attach(segment));
    shmctl(segment, IPC_RMID, nullptr);
    if (page_ != nullptr) page_->token = token;
  }
  segment = static_cast<int>(runtime.sum(segment));
  if (runtime.rank() == partner) page_ = static_cast<Page*>(attach(segment));
  if (runtime.sum(page_ != nullptr && page_->token == token ? 1 : 0) != 2) detach();
}

CoreLatency::~CoreLatency() { detach(); }

void CoreLatency::detach() {
  if (page_ != nullptr) shmdt(page_);
  page_ = nullptr;
}

// Rank 0 writes each odd value, and its partner answers with the next even one.
template <class Wait>
void CoreLatency::round_trip(Wait wait) {
  const auto await = [&](uint64_t value) {
    while (page_->ball.load(std::memory_order_acquire) != value) wait();
  };
  hits_ += 2;
  if (serves_) {
    page_->ball.store(hits_ - 1, std::memory_order_release);
    await(hits_);
  } else {
    await(hits_ - 1);
    page_->ball.store(hits_, std::memory_order_release);
  }
}

double CoreLatency::measure() {
  if (page_ == nullptr) return 0;
  round_trip([&] { runtime_.progress(); });  // the other may need this rank to leave its last collective
  const double seconds = median_seconds([&] {
    const int64_t start = nanoseconds();
    for (int trip = 0; trip < kRoundTrips; ++trip) round_trip([] {});
    return nanoseconds() - start;
  });
  return seconds / (2 * kRoundTrips);
}

}  // namespace pgasbench
