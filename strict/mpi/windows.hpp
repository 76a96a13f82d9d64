// Making and freeing windows. The real library makes each, and the layer keeps its public copy.
#pragma once

#include <mpi.h>

#include <cstdlib>
#include <set>

#include "strict/mpi/communicators.hpp"
#include "strict/mpi/requests.hpp"
#include "strict/reach.hpp"
#include "strict/transfers.hpp"

namespace strict::mpi {

struct Segment {
  MPI_Aint bytes;
  int unit;
  char* view;  // in a shared window
};

struct Lock {
  int kind;
  bool checks;  // without MPI_MODE_NOCHECK
};

struct Window {
  Communicator group;
  RegionId id;
  std::vector<Segment> segments;
  bool dynamic = false;
  bool ordered = true;  // accumulates, unless a hint says otherwise
  std::shared_ptr<char> views = nullptr;

  bool fenced = false;
  std::vector<Bytes> promises = {};  // each member's assertions in the last fence
  std::map<int, Lock> locks = {};    // by rank in the whole job, as are the next three
  Ranks accessed = {}, exposed = {};
  std::set<int> reached = {};  // the targets that have granted this rank's lock, or have posted
};

inline std::map<MPI_Win, Window> windows;

inline Window& known_window(MPI_Win handle) {
  if (windows.count(handle) == 0) refuse("a window that is null or freed");
  return windows.at(handle);
}

[[noreturn]] inline void misuse(const Message& what) {
  report_and_end(Kind::misuse, capital_rank(me) + " called " + name_access(current_call()) + " " + what +
                                   "." + in_flight(me));
}

inline bool orders_accumulates(MPI_Info info) {
  char value[MPI_MAX_INFO_VAL + 1] = {};
  int found = 0;
  if (info != MPI_INFO_NULL) PMPI_Info_get(info, "accumulate_ordering", MPI_MAX_INFO_VAL, value, &found);
  return std::string(value) != "none";
}

// Null if the real library fails.
template <class Real>
Window* make_window(MPI_Comm comm, MPI_Info info, Segment mine, const MPI_Win* handle, int& status,
                    Real real) {
  Communicator group = known(comm);
  group.topic = known(comm).next_topic();
  together(group.members, group.topic, [&] { status = real(); });
  if (status != MPI_SUCCESS) return nullptr;
  Window& made = windows[*handle] = Window{group, group.topic, {}};
  made.ordered = orders_accumulates(info);
  for (const Bytes& each : meet(group.members, group.topic, bytes_of(mine)))
    made.segments.push_back(value_of<Segment>(each));
  return &made;
}

inline void expose(Window& window, void* memory) {
  open_region(window.id, static_cast<char*>(memory), window.segments[window.group.me].bytes,
              Visibility::on_sync);
  meet(window.group.members, window.group.topic);
}

// Each member gets private copies of all segments, end to end, in place of the real library's memory.
inline char* share(Window& window) {
  size_t bytes = 0;
  for (const Segment& segment : window.segments) bytes += segment.bytes;
  bytes = (bytes / 4096 + 1) * 4096;
  window.views.reset(static_cast<char*>(std::memset(std::aligned_alloc(4096, bytes), kUninitialized, bytes)),
                     std::free);
  char* next = window.views.get();
  for (Segment& segment : window.segments) segment.view = std::exchange(next, next + segment.bytes);
  char* mine = window.segments[window.group.me].view;
  expose(window, mine);
  for (int i = 0; i < window.group.size(); ++i)
    if (i != window.group.me)
      open_view(window.id, window.group.members[i], window.segments[i].view, window.segments[i].bytes);
  return mine;
}

}  // namespace strict::mpi

int MPI_Win_create(void* base, MPI_Aint bytes, int unit, MPI_Info info, MPI_Comm comm, MPI_Win* handle) {
  STRICT_ENTER;
  int status = MPI_SUCCESS;
  const auto start = reinterpret_cast<uintptr_t>(base);
  if (finds_races && bytes > 0 && (is_reachable(start) || is_reachable(start + bytes - 1)))
    refuse("windows that overlap");
  const auto real = [&] { return PMPI_Win_create(base, bytes, unit, info, comm, handle); };
  if (Window* made = make_window(comm, info, {bytes, unit, nullptr}, handle, status, real))
    expose(*made, base);
  return status;
}

int MPI_Win_allocate(MPI_Aint bytes, int unit, MPI_Info info, MPI_Comm comm, void* base, MPI_Win* handle) {
  STRICT_ENTER;
  int status = MPI_SUCCESS;
  const auto real = [&] { return PMPI_Win_allocate(bytes, unit, info, comm, base, handle); };
  if (Window* made = make_window(comm, info, {bytes, unit, nullptr}, handle, status, real))
    expose(*made, std::memset(*static_cast<void**>(base), kUninitialized, bytes));
  return status;
}

int MPI_Win_allocate_shared(MPI_Aint bytes, int unit, MPI_Info info, MPI_Comm comm, void* base,
                            MPI_Win* handle) {
  STRICT_ENTER;
  int status = MPI_SUCCESS;
  const auto real = [&] { return PMPI_Win_allocate_shared(bytes, unit, info, comm, base, handle); };
  if (Window* made = make_window(comm, info, {bytes, unit, nullptr}, handle, status, real))
    *static_cast<void**>(base) = share(*made);
  return status;
}

int MPI_Win_create_dynamic(MPI_Info info, MPI_Comm comm, MPI_Win* handle) {
  STRICT_ENTER;
  int status = MPI_SUCCESS;
  const auto real = [&] { return PMPI_Win_create_dynamic(info, comm, handle); };
  if (Window* made = make_window(comm, info, {0, 1, nullptr}, handle, status, real)) made->dynamic = true;
  return status;
}

// A dynamic window's targets are addresses, and its memory has one copy.
int MPI_Win_attach(MPI_Win /*handle*/, void* base, MPI_Aint bytes) {
  strict::open_reach(base, {strict::me, strict::kAddresses, {base, static_cast<size_t>(bytes)}});
  return MPI_SUCCESS;
}

int MPI_Win_detach(MPI_Win /*handle*/, const void* base) { return strict::close_reach(base), MPI_SUCCESS; }

int MPI_Win_shared_query(MPI_Win handle, int member, MPI_Aint* bytes, int* unit, void* base) {
  const auto& segments = strict::mpi::known_window(handle).segments;
  const auto first =
      std::find_if(segments.begin(), segments.end() - 1, [](const auto& each) { return each.bytes > 0; });
  const strict::mpi::Segment& segment = member == MPI_PROC_NULL ? *first : segments.at(member);
  *bytes = segment.view != nullptr ? segment.bytes : 0;
  *unit = segment.unit;
  *static_cast<void**>(base) = segment.view;
  return MPI_SUCCESS;
}

int MPI_Win_get_attr(MPI_Win handle, int key, void* value, int* found) {
  const int status = PMPI_Win_get_attr(handle, key, value, found);
  const strict::mpi::Window& window = strict::mpi::known_window(handle);
  if (key == MPI_WIN_BASE && window.views)
    *static_cast<void**>(value) = window.segments[window.group.me].view;
  return status;
}

int MPI_Win_free(MPI_Win* handle) {
  STRICT_ENTER;
  const MPI_Win freed = *handle;
  Window& window = known_window(freed);
  if (!window.locks.empty() || !window.accessed.empty() || !window.exposed.empty() ||
      !held([&](const Transfer& each) { return each.scope == window.id; }).empty())
    misuse("before it had closed its epoch");
  meet(window.group.members, window.group.topic);
  sync_region(window.id);  // the memory of MPI_Win_create lives on
  int status = MPI_SUCCESS;
  together(window.group.members, window.group.topic, [&] {
    close_region(window.id);
    status = PMPI_Win_free(handle);
  });
  windows.erase(freed);
  return status;
}
