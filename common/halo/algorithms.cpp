#include "common/halo/algorithms.hpp"

namespace pgasbench::halo {
namespace {

enum class In { nowhere, own_memory, shared_memory };

}  // namespace

std::vector<Algorithm> algorithms(const char* paper, Buffers (*buffers_of)(const Case&),
                                  void (*add_merged)(const Case&, Plan&)) {
  const auto buffers = [buffers_of](In field, In faces, In ghosts) {
    return [=](const Case& request, Plan& plan) {
      const Buffers bytes = buffers_of(request);
      for (const auto& [where, size] :
           {std::pair(field, bytes.field), std::pair(faces, bytes.faces), std::pair(ghosts, bytes.faces)})
        if (where != In::nowhere) plan.add_memory(size, where == In::shared_memory);
    };
  };
  const auto all_private = buffers(In::own_memory, In::own_memory, In::own_memory);
  const auto shared_faces = buffers(In::own_memory, In::shared_memory, In::own_memory);
  const auto shared_ghosts = buffers(In::own_memory, In::own_memory, In::shared_memory);
  const auto one_message_per_neighbour = [=](const Case& request, Plan& plan) {
    all_private(request, plan);
    plan.messages = plan.bytes = plan.largest_message = 0;
    add_merged(request, plan);
  };
  const auto shared_field = [=](const Case& request, Plan& plan) {
    buffers(In::shared_memory, In::nowhere, In::own_memory)(request, plan);
    plan.shared_bytes += plan.transfer_bytes;  // OpenSHMEM packs where loads do not reach
  };
  return {{"two-sided", "Persistent sends and receives", paper, all_private},
          {"barrier", "Pack, global barrier, non-blocking gets (UPC Naive)", paper, shared_faces},
          {"flags", "Pack, flags between neighbours, non-blocking gets (UPC Opt)", paper, shared_faces},
          {"neighbor", "A non-blocking neighbourhood collective", "", one_message_per_neighbour},
          {"push", "Pack, then put each face with a signal", "", shared_ghosts},
          {"pscw", "Puts between post, start, complete and wait", "", shared_ghosts},
          {"direct", "Flags, then ghosts copied straight from the neighbour's field", "", shared_field}};
}

Parameter split_parameter() {
  return Parameter::choice("split", {"grid", "all"},
                           "Which faces travel: those between ranks (grid), or all, as on a large machine");
}

Parameter reductions_parameter() {
  return Parameter::count("reductions", "0", 0, 1000,
                          "Global sums at the end of a step, such as 2 for conjugate gradients");
}

void check_split(const Case& request) {
  if (request.word("split") == "all" && request.ranks() == 1)
    throw WrongRankCount("split=all sends to other ranks: use 2 or more");
}

}  // namespace pgasbench::halo
