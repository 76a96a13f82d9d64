// The stencil pattern's entry in the catalog.

#include <algorithm>
#include <cmath>
#include <map>

#include "common/factors.hpp"
#include "common/halo/algorithms.hpp"
#include "common/stencil/stencil.hpp"

namespace pgasbench::stencil {
namespace {

// Each factor goes to the axis with the fewest ranks; among equals the last, whose faces are contiguous.
// An axis of one cell comes last, since 128x128x1 is how people write a plane.
std::vector<int64_t> balanced(int ranks, const std::vector<int64_t>& local) {
  std::vector<int64_t> procs(local.size(), 1);
  const auto cost = [&](size_t axis) { return std::pair(local[axis] == 1, procs[axis]); };
  for (const int64_t factor : prime_factors(ranks)) {
    size_t best = 0;
    for (size_t axis = 1; axis < local.size(); ++axis)
      if (cost(axis) <= cost(best)) best = axis;
    procs[best] *= factor;
  }
  return procs;
}

void require_sound_shape(const Case& request) {
  const std::vector<int64_t> local = request.shape("local");
  const std::vector<int64_t> procs = request.shape("procs");
  if (procs.size() != local.size())
    throw Refusal("procs=", request.word("procs"), " and local=", request.word("local"),
                  " differ in their number of extents: give both the same number");
  if (volume_of(procs) != request.ranks())
    throw WrongRankCount("procs=", request.word("procs"), " has ", volume_of(procs), " ranks, not ",
                         request.ranks(), ": change either");
  const int64_t thinnest = *std::min_element(local.begin(), local.end());
  if (request.count("depth") > thinnest)
    throw Refusal("depth=", request.word("depth"),
                  " reaches beyond the next rank's cells, local=", request.word("local"), ": lower depth to ",
                  thinnest, ", or leave the thin axis out");
  double bytes = 2 * request.real("fields") * request.real("element");
  for (const int64_t extent : local) bytes *= static_cast<double>(extent) + 2 * request.real("depth");
  if (bytes >= 0x1p32 - 0x1p22)  // the rest is for the faces' padding
    throw Refusal("local=", request.word("local"), " takes ", std::ceil(bytes / 0x1p30),
                  " GiB in its two copies with their ghosts, and a rank's share must stay below 4 GiB: "
                  "make local, element or fields smaller");
}

halo::Buffers buffers_of(const Case& request) {
  const Grid grid(request);
  int64_t room = 0;
  for (const Point& direction : grid.directions) room += grid.face_room(direction);
  return {2.0 * grid.fields * static_cast<double>(grid.padded().volume() * grid.element),
          2.0 * grid.fields * static_cast<double>(room)};
}

void resolve(Case& request, Plan& plan) {
  request.derive("procs", join(balanced(request.ranks(), request.shape("local")), "x"));
  halo::check_split(request);
  require_sound_shape(request);

  const Grid grid(request);
  for (const char* name : {"local", "procs", "element", "depth", "shape", "fields", "split"})
    plan.problem += text(plan.problem.empty() ? "" : " ", name, "=", request.word(name));
  plan.local_shape = request.word("local");
  plan.items = static_cast<double>(volume_of(request.shape("local"))) * request.ranks();
  for (const Point& direction : grid.directions) {
    const Box face = grid.source_of(direction);
    plan.add_messages(1.0 * grid.fields * request.ranks(), static_cast<double>(grid.face_bytes(direction)));
    // Each row of a face is in four lists of runs, for both parities.
    const int64_t rows = face.volume() / face.extent[0];
    plan.add_memory(8.0 * grid.fields * static_cast<double>(rows * sizeof(halo::Run)));
  }
  plan.transfer_bytes = buffers_of(request).faces;
  plan.floor_bytes = plan.bytes / request.ranks();
}

void add_merged_messages(const Case& request, Plan& plan) {
  const Grid grid(request);
  std::map<int, int64_t> bytes;
  for (const Point& direction : grid.directions)
    bytes[grid.rank_at(0, direction)] += grid.face_bytes(direction);
  for (const auto& [rank, size] : bytes)
    plan.add_messages(request.ranks(), static_cast<double>(size * grid.fields));
}

double off_node_bytes(const Case& request, const NodeOf& node_of) {
  const Grid grid(request);
  double bytes = 0;
  for (int rank = 0; rank < request.ranks(); ++rank)
    for (const Point& direction : grid.directions)
      if (node_of(grid.rank_at(rank, direction)) != node_of(rank))
        bytes += static_cast<double>(grid.face_bytes(direction));
  return bytes * grid.fields;
}

std::vector<int> senders(const Case& request, int rank) {
  const Grid grid(request);
  std::vector<int> all;
  all.reserve(grid.directions.size());
  for (const Point& direction : grid.directions) all.push_back(grid.rank_at(rank, direction));
  return all;
}

Pattern described() {
  Pattern pattern;
  pattern.name = Stencil::kName;
  pattern.summary = "The ghost exchange of a grid of 1 to 4 axes; this project's own pattern";
  pattern.unit = "cells/s";
  pattern.baselines = {"two-sided", "neighbor"};
  pattern.parameters = {
      Parameter::shape("local", "64x64x64", kAxes,
                       "Each rank's cells; the first extent is the contiguous one")
          .or_fewer_axes()
          .as_size("16x16x16")
          .verified_at({"3x2"}),
      Parameter::bytes("element", "8", 1, "Bytes in a cell"),
      Parameter::count("depth", "1", 1, 1 << 20, "Layers of ghost cells"),
      Parameter::choice("shape", {"star", "box"}, "Faces alone (star), or edges and corners too (box)"),
      Parameter::count("fields", "1", 1, 256, "Arrays exchanged at once, each in messages of its own"),
      Parameter::microseconds("work", "0", "Microseconds of computation that can overlap the exchange"),
      halo::reductions_parameter(),
      Parameter::shape("procs", "", kAxes, "Ranks along each axis; as even as possible unless set")
          .or_fewer_axes(),
      halo::split_parameter()};
  pattern.resolve = resolve;
  pattern.off_node_bytes = off_node_bytes;
  pattern.algorithms = halo::algorithms("", buffers_of, add_merged_messages);
  pattern.senders = senders;
  pattern.variants_of = "halo";
  return pattern;
}

const AddPattern kStencil(described());

}  // namespace
}  // namespace pgasbench::stencil
