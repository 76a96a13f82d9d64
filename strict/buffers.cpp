#include "strict/buffers.hpp"

#include <utility>

namespace strict {
namespace {

constexpr char kPoison = '\xff';  // NaN in every floating-point type, and -1

}  // namespace

std::string Source::give_back() {
  const Runs runs = std::exchange(runs_, {});
  if (runs.empty() || runs.gather() == data_) return "";
  return "Rank " + std::to_string(me) + " overwrote the source of " + call_.text() +
         " while that was in flight.";
}

void Source::release() {
  if (const std::string fault = give_back(); !fault.empty()) report(fault);
}

Destination::Destination(Runs runs) : runs_(std::move(runs)), before_(runs_.gather()), call_(current_call()) {
  runs_.scatter(Bytes(bytes(), kPoison));
}

void Destination::deliver(const Bytes& data) {
  const Runs runs = std::exchange(runs_, {});
  if (runs.empty()) return;
  if (runs.gather() != Bytes(bytes(), kPoison))
    return report("Rank " + std::to_string(me) + " overwrote the destination of " + call_.text() +
                  " while that was in flight.");
  runs.scatter(data + before_.substr(std::min(data.size(), bytes())));
}

}  // namespace strict
