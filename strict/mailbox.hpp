// Mail between the ranks' layers, and the collectives that are built from it. None completes a transfer.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "strict/shared_state.hpp"

namespace strict {

// Mail with one label keeps its order.
struct Label {
  uint64_t topic;
  int from;
};

constexpr uint64_t kLayer = 0;  // the topic of the layer's own collectives

uint64_t topic_of(const Bytes& name);
void post(int to, Label label, const Bytes& content = {});
bool has_mail(Label label);
Bytes take(Label label);

// What a rank does while it waits for mail, where its runtime runs callbacks then.
using Meanwhile = std::function<void()>;

// Every member's contribution, once all have come.
std::vector<Bytes> meet(const Ranks& members, uint64_t topic, const Bytes& mine = {},
                        const Meanwhile& meanwhile = {});
// Meets, and then makes a collective call of the real library.
void together(const Ranks& members, uint64_t topic, const std::function<void()>& call,
              const Meanwhile& meanwhile = {});

}  // namespace strict
