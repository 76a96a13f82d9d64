// What the three runtimes' shims share. A shim does only what its standard allows a library to do.
#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "support/stage.hpp"

namespace lesson::shim {

inline bool holds_puts = false;           // Until the program asks for their completion.
inline bool needs_target = false;         // A flag lands only while its target is inside the runtime.
inline bool delivers_at_barrier = false;  // A barrier need not complete a put, but it may.
inline bool fence_only_orders = false;    // Puts stay held past a fence, until a flag follows them.
inline std::vector<int> sources;          // The ranks that this step's gets have read, in order.

struct Put {
  int target;
  const char* source;
  std::size_t bytes;
  std::function<void(const char*)> send;
  std::vector<char> copy = {};

  void complete_locally() {
    if (copy.empty()) copy.assign(source, source + bytes);
  }
};

inline std::vector<Put> held;
constexpr int kEveryRank = -1;

inline void complete_locally(int target = kEveryRank) {
  for (Put& put : held) {
    if (target == kEveryRank || put.target == target) put.complete_locally();
  }
}

// Sends the held puts, newest first, each after the other ranks have had their chance to miss it.
inline void release(int target = kEveryRank) {
  complete_locally(target);
  std::vector<Put> puts = std::exchange(held, {});
  for (auto put = puts.rbegin(); put != puts.rend(); ++put) {
    if (target == kEveryRank || put->target == target) {
      give_way(self().step);
      put->send(put->copy.data());
    } else {
      held.insert(held.begin(), std::move(*put));
    }
  }
}

inline void before_barrier() {
  if (!directed) return;
  if (delivers_at_barrier) runtime::deliver();
  meet();
}

inline void before_flag(int target) {
  if (needs_target && target != me) await_entry(target);
}

inline void before_get(int source) {
  if (directed) sources.push_back(source);
}

}  // namespace lesson::shim
