// What a UPC++ rank is told during progress: completions, calls from other ranks, and collectives' results.
#pragma once

#include <functional>
#include <vector>

#include "strict/mailbox.hpp"
#include "strict/transfers.hpp"

namespace strict::upcxx_layer {

using Notice = std::function<void()>;

// Whom an operation tells of each of its events.
struct Listeners {
  std::vector<Notice> source;
  std::vector<std::function<void(const Bytes&)>> operation;  // given the bytes that it fetched
  std::vector<uint64_t> remote;                              // calls that wait at its target
  bool buffered = false;                                     // its source is free when the call returns
  bool defers = false;                                       // a listener may hear only during progress
};

inline void (*real_progress)() = nullptr;

void launch(Transfer transfer, Listeners listeners);
// Runs `notice` in the first progress in which `is_ready`.
void notify_when(std::function<bool()> is_ready, Notice notice);
void notify(Notice notice);
// Whether any ran.
bool run_notices();
bool is_in_callback();

void progress(bool runs_callbacks);
// One turn of a future's wait. The layer cannot see which operations the future stands for, so it takes one
// of them one step further, the newest first.
void wait_a_turn();

// Has the real library carry a call to `rank`, where `keep_call` holds it until its transfer lands.
uint64_t send_call(int rank, const std::function<void(uint64_t)>& real_send);
void keep_call(uint64_t number, Notice run);

// Reports the transfers of `scope` that are not complete.
void require_complete(const Filter& scope);

}  // namespace strict::upcxx_layer
