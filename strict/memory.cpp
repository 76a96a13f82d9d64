#include "strict/memory.hpp"

#include <algorithm>
#include <map>

#include "strict/history.hpp"
#include "strict/reach.hpp"
#include "strict/report.hpp"

namespace strict {
namespace {

struct View {
  int owner;
  char* memory;
  Bytes as_synced;

  Bytes now() const { return {memory, as_synced.size()}; }
  bool has_stores() const { return std::memcmp(memory, as_synced.data(), as_synced.size()) != 0; }
};

struct Region {
  char* memory = nullptr;
  size_t bytes = 0;
  Visibility visibility = Visibility::at_once;
  Bytes shown;              // the public copy
  std::vector<View> views;  // the owner's own comes first; none where there is one copy
  Call made;
  bool read_stale = false;  // a transfer has read bytes whose latest stores were still private

  intptr_t base() { return reinterpret_cast<intptr_t>(views.empty() ? memory : shown.data()); }
};

std::map<RegionId, Region> regions;
Message arrival;

intptr_t base_of(RegionId id) {
  if (id == kAddresses) return 0;
  return id == kProgram ? reinterpret_cast<intptr_t>(&shared_state) : regions.at(id).base();
}

Region* with_copies(RegionId id) {
  const auto found = regions.find(id);
  return found == regions.end() || found->second.views.empty() ? nullptr : &found->second;
}

const View* view_of(RegionId id, int owner) {
  if (const Region* region = with_copies(id))
    for (const View& view : region->views)
      if (view.owner == owner) return &view;
  return nullptr;
}

Bytes part_of(const char* copy, const Runs& runs) { return runs.gather(reinterpret_cast<intptr_t>(copy)); }

// Where transfers land at once, the copies are one, as on most hardware.
bool is_coherent() { return coherent || schedule().landing == Landing::early; }

// With `own`, a transfer keeps in step with this rank's loads and stores, as its transfers to itself do.
Bytes read_here(RegionId id, const Runs& runs, bool own) {
  Region* region = with_copies(id);
  if (region == nullptr) return runs.gather(base_of(id));
  const View& view = region->views.front();
  const Bytes mine = part_of(view.memory, runs);
  const Bytes synced = part_of(view.as_synced.data(), runs);
  Bytes found = runs.gather(region->base());
  region->read_stale |= !own && mine != synced;
  for (size_t i = 0; own && i < found.size(); ++i)
    if (mine[i] != synced[i]) found[i] = mine[i];
  return found;
}

bool write_here(RegionId id, const Runs& runs, const Bytes& data, bool own) {
  const bool differs = runs.gather(base_of(id)) != data;
  runs.scatter(data, base_of(id));
  Region* region = with_copies(id);
  if (region != nullptr && (own || region->visibility == Visibility::at_once)) {
    View& view = region->views.front();
    runs.scatter(data, reinterpret_cast<intptr_t>(view.memory));
    runs.scatter(data, reinterpret_cast<intptr_t>(view.as_synced.data()));
  }
  return differs;
}

struct ViewName {
  RegionId id;
  size_t number;
  int owner;
  size_t bytes = 0;

  View& here() const { return regions.at(id).views[number]; }
};

// Synchronizes a view that `rank` holds. A store is told from old content by the copy of the last sync.
// Returns whether anything was new.
bool sync_view(int rank, ViewName name, bool publishes = true) {
  const Bytes copies = run_on_rank(rank, [name] {
    const View& view = name.here();
    return view.has_stores() ? view.now() + view.as_synced : Bytes();
  });
  const auto publish = [name, publishes](const Bytes& both) {
    if (regions.count(name.id) == 0) return bytes_of(false);  // its owner is further in making or freeing it
    Bytes& shown = regions.at(name.id).shown;
    bool clashes = false;
    for (size_t i = 0, size = both.size() / 2; i < size; ++i) {
      if (both[i] == both[size + i]) continue;
      clashes |= shown[i] != both[size + i] && shown[i] != both[i];
      if (publishes) shown[i] = both[i];
    }
    return shown + bytes_of(clashes);
  };
  const auto refresh = [name](const Bytes& shown) {
    View& view = name.here();
    if (shown.empty() || shown == view.as_synced) return bytes_of(false);
    for (size_t i = 0; i < shown.size(); ++i)
      if (view.memory[i] == view.as_synced[i]) view.memory[i] = shown[i];
    view.as_synced = shown;
    return bytes_of(true);
  };
  Bytes shown = run_on_rank(name.owner, publish, copies);
  if (shown.back() != 0)
    report(Kind::stale, capital_rank(rank) + " and another rank wrote the same bytes in the memory of " +
                            message_from(rank, [name] { return name_call(regions.at(name.id).made); }) +
                            ", with no synchronization of that memory in between.");
  shown.pop_back();
  if (!value_of<bool>(run_on_rank(rank, refresh, shown))) return false;
  changed(name.owner);
  changed(rank);
  return true;
}

}  // namespace

void Runs::add(intptr_t start, size_t bytes) {
  if (bytes == 0) return;
  if (!empty() && back().start + static_cast<intptr_t>(back().bytes) == start) {
    back().bytes += bytes;
  } else {
    push_back({start, bytes});
  }
}

size_t Runs::bytes() const {
  size_t sum = 0;
  for (const Run& run : *this) sum += run.bytes;
  return sum;
}

bool Runs::overlap(const Runs& other) const {
  for (const Run& mine : *this)
    for (const Run& its : other)
      if (mine.start < its.start + static_cast<intptr_t>(its.bytes) &&
          its.start < mine.start + static_cast<intptr_t>(mine.bytes))
        return true;
  return false;
}

Bytes Runs::gather(intptr_t base) const {
  Bytes data;
  for (const Run& run : *this) data.append(reinterpret_cast<const char*>(base + run.start), run.bytes);
  return data;
}

void Runs::scatter(const Bytes& data, intptr_t base) const {
  size_t done = 0;
  for (const Run& run : *this) done += data.copy(reinterpret_cast<char*>(base + run.start), run.bytes, done);
}

Bytes encode(const Runs& runs) {
  return bytes_of(runs.size()) + Bytes(reinterpret_cast<const char*>(runs.data()), runs.size() * sizeof(Run));
}

Runs decode(Bytes& bytes) {
  Runs runs;
  runs.resize(value_of<size_t>(bytes));
  bytes.copy(reinterpret_cast<char*>(runs.data()), runs.size() * sizeof(Run), sizeof(size_t));
  bytes.erase(0, sizeof(size_t) + runs.size() * sizeof(Run));
  return runs;
}

Runs addresses_of(RegionId id, Runs runs) {
  if (id != kAddresses && id != kProgram && regions.count(id) == 0) return {};  // it has been freed
  const intptr_t base =
      id == kAddresses || id == kProgram ? base_of(id) : reinterpret_cast<intptr_t>(regions.at(id).memory);
  for (Run& run : runs) run.start += base;
  return runs;
}

void open_region(RegionId id, char* memory, size_t bytes, Visibility visibility) {
  const Bytes content(memory, bytes);
  regions[id] = {memory, bytes, visibility, content, {{me, memory, content}}, current_call()};
  open_reach(memory, {me, id, {intptr_t{0}, bytes}});
  forget_accesses({memory, bytes});
}

void open_view(RegionId id, int owner, char* memory, size_t bytes) {
  regions.at(id).views.push_back({owner, memory, Bytes(memory, bytes)});
  open_reach(memory, {owner, id, {intptr_t{0}, bytes}});
}

void merge_copies(RegionId id) {
  if (Region* region = with_copies(id)) region->views.clear();
}

void close_region(RegionId id) {
  close_reach(id);
  regions.erase(id);
}

bool is_shared_window(RegionId id) {
  const Region* region = with_copies(id);
  return region != nullptr && region->views.size() > 1;
}

bool has_private_stores(int rank, const Place& place) {
  const auto task = [id = place.region, owner = place.rank](Bytes encoded) {
    const Runs runs = decode(encoded);
    const View* view = view_of(id, owner);
    return bytes_of(view != nullptr && part_of(view->memory, runs) != part_of(view->as_synced.data(), runs));
  };
  return value_of<bool>(run_on_rank(rank, task, encode(place.runs)));
}

bool is_behind(const Place& place) {
  const View* view = view_of(place.region, place.rank);
  const auto shown = [id = place.region](Bytes encoded) { return decode(encoded).gather(base_of(id)); };
  return view != nullptr &&
         part_of(view->as_synced.data(), place.runs) != run_on_rank(place.rank, shown, encode(place.runs));
}

void sync_region(RegionId id) {
  if (Region* region = with_copies(id))
    for (size_t i = 0; i < region->views.size(); ++i)
      if (region->visibility == Visibility::on_sync || region->views[i].has_stores())
        sync_view(me, {id, i, region->views[i].owner});
}

void refresh_region(RegionId id) {
  if (Region* region = with_copies(id))
    for (size_t i = 0; i < region->views.size(); ++i) sync_view(me, {id, i, region->views[i].owner}, false);
}

void sync_all_regions() {
  for (const auto& entry : regions) sync_region(entry.first);
}

void keep_views_coherent() {
  for (const auto& [id, region] : regions)
    if (region.views.size() > 1 && is_coherent()) sync_region(id);
}

void settle_memory() {
  std::multimap<size_t, std::pair<int, ViewName>> by_size;
  for (int rank = 0; rank < ranks; ++rank) {
    const Bytes names = run_on_rank(rank, [] {
      Bytes all;
      for (const auto& [id, region] : regions)
        for (size_t i = 0; i < region.views.size(); ++i)
          all += bytes_of(ViewName{id, i, region.views[i].owner, region.bytes});
      return all;
    });
    for (size_t at_name = 0; at_name < names.size(); at_name += sizeof(ViewName)) {
      const auto name = value_of<ViewName>(names, at_name);
      by_size.insert({name.bytes, {rank, name}});
    }
  }
  for (const auto& [bytes, view] : by_size)
    if (sync_view(view.first, view.second)) return;
}

bool is_inside(const Place& place) {
  const RegionId id = place.region;
  if (id == kAddresses || id == kProgram) return true;
  const auto size = value_of<size_t>(
      run_on_rank(place.rank, [id] { return regions.count(id) != 0 ? regions.at(id).bytes : 0; }));
  return std::all_of(place.runs.begin(), place.runs.end(),
                     [size](const Run& run) { return run.start >= 0 && run.start + run.bytes <= size; });
}

Bytes read(const Place& place) {
  const auto task = [id = place.region, own = place.rank == me || is_coherent()](Bytes runs) {
    return read_here(id, decode(runs), own);
  };
  return run_on_rank(place.rank, task, encode(place.runs));
}

void write(const Place& place, const Bytes& data, const Call& call) {
  const auto task = [id = place.region, from = me, call](Bytes both) {
    const Runs runs = decode(both);
    if (from != me && both.size() > sizeof(uint64_t))
      arrival = " The last data to arrive were those of " + name_rank(from) + "'s " + name_call(call) + ".";
    return bytes_of(write_here(id, runs, both, from == me || is_coherent()));
  };
  if (value_of<bool>(run_on_rank(place.rank, task, encode(place.runs) + data))) changed(place.rank);
}

Message unseen_memory() {
  for (const auto& [id, region] : regions)
    for (const View& view : region.views)
      if (run_on_rank(view.owner, [id = id] { return regions.at(id).shown; }) != view.as_synced)
        return " Other ranks had written to the memory of " + name_call(region.made) + " since " +
               name_rank(me) + " last synchronized it." + arrival;
  for (int rank = 0; rank < ranks; ++rank) {
    const Message stores = message_from(rank, [reader = me]() -> Message {
      for (const auto& [id, region] : regions) {
        const bool shared = region.views.size() > 1 && me != reader;
        if (region.read_stale ||
            (shared && std::any_of(region.views.begin(), region.views.end(), std::mem_fn(&View::has_stores))))
          return " " + capital_rank(me) + " had stored to the memory of " + name_call(region.made) +
                 ", and had not made those stores visible to other ranks.";
      }
      return {};
    });
    if (!stores.empty()) return stores;
  }
  return "";
}

Message last_arrival() { return arrival; }
void forget_arrival() { arrival = {}; }

}  // namespace strict
