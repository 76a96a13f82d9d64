#include "strict/buffers.hpp"

#include <utility>

#include "strict/accesses.hpp"
#include "strict/races.hpp"

namespace strict {
namespace {

constexpr char kPoison = '\xff';  // NaN in every floating-point type, and -1

std::shared_ptr<Hold> hold_of(const Runs& runs, bool is_source) {
  return finds_races && !runs.empty() ? std::make_shared<Hold>(runs, is_source) : nullptr;
}

// Returns whether a breach of it has been reported.
bool end(const std::shared_ptr<Hold>& hold) { return hold && (hold->end(), hold->breached); }

}  // namespace

Source::Source(Runs runs)
    : runs_(std::move(runs)), data_(load(runs_)), call_(current_call()), hold_(hold_of(runs_, true)) {}

Message Source::give_back() {
  const Runs runs = std::exchange(runs_, {});
  if (runs.empty() || end(hold_) || runs.gather() == data_) return "";
  return capital_rank(me) + " overwrote the source of " + name_access(call_) + " while that was in flight.";
}

void Source::release() {
  if (const Message fault = give_back(); !fault.empty()) report(Kind::buffer, fault);
}

Destination::Destination(Runs runs) : runs_(std::move(runs)), before_(runs_.gather()), call_(current_call()) {
  access(runs_, Use::store);
  hold_ = hold_of(runs_, false);
  runs_.scatter(Bytes(bytes(), kPoison));
}

void Destination::deliver(const Bytes& data) {
  const Runs runs = std::exchange(runs_, {});
  if (runs.empty()) return;
  ++shared_state->per_rank[me].deliveries;
  if (end(hold_) && hold_->overwritten) return;  // the memory may have another use by now
  if (runs.gather() != Bytes(bytes(), kPoison))
    return report(Kind::buffer, capital_rank(me) + " overwrote the destination of " + name_access(call_) +
                                    " while that was in flight.");
  access(runs, Use::store, call_);
  runs.scatter(data + before_.substr(std::min(data.size(), bytes())));
}

}  // namespace strict
