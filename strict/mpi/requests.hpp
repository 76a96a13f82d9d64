// Requests, and the calls that wait for them. No handle here is one of the real library's.
#pragma once

#include <mpi.h>

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <utility>

#include "strict/report.hpp"
#include "strict/shared_state.hpp"

namespace strict::mpi {

struct Operation {
  std::function<bool()> is_ready;
  std::function<void(MPI_Status&)> finish;
  std::function<Message()> whom;
};

struct Request {
  std::optional<Operation> active;
  std::function<Operation()> restart;  // of a persistent one
  bool tested = false;
  Call call = current_call();
};

inline std::map<MPI_Request, Request> requests;

// A handle is a number in some libraries and a pointer in others.
template <class Handle = MPI_Request>
int issue(Request request, Handle* handle) {
  static intptr_t last = 1 << 16;
  if constexpr (std::is_pointer_v<Handle>) {
    *handle = reinterpret_cast<Handle>(++last);
  } else {
    *handle = static_cast<Handle>(++last);
  }
  requests[*handle] = std::move(request);
  return MPI_SUCCESS;
}

inline int issue(Operation operation, MPI_Request* handle) {
  return issue(Request{std::move(operation), {}}, handle);
}

inline void fill(MPI_Status& status, int source, int tag, size_t bytes) {
  status.MPI_SOURCE = source;
  status.MPI_TAG = tag;
  PMPI_Status_set_elements(&status, MPI_BYTE, static_cast<int>(bytes));
  PMPI_Status_set_cancelled(&status, 0);
}

inline int wait_for(const std::optional<Operation>& operation, MPI_Status* status = MPI_STATUS_IGNORE) {
  MPI_Status found = {};
  fill(found, MPI_ANY_SOURCE, MPI_ANY_TAG, 0);
  if (operation) {
    await([&] { return operation->whom(); }, operation->is_ready);
    operation->finish(found);
  }
  if (status != MPI_STATUS_IGNORE) *status = found;
  point();
  return MPI_SUCCESS;
}

inline Request& request_of(MPI_Request handle) {
  if (requests.count(handle) != 0) return requests.at(handle);
  report_and_end(Kind::misuse,
                 capital_rank(me) + " gave " + name_access(current_call()) + " no valid request.");
}

inline bool is_active(MPI_Request handle) { return handle != MPI_REQUEST_NULL && request_of(handle).active; }
inline bool is_ready(MPI_Request handle) {
  return is_active(handle) && request_of(handle).active->is_ready();
}

inline int retire(MPI_Request& handle, MPI_Status* status) {
  if (handle == MPI_REQUEST_NULL) return wait_for({}, status);
  Request& request = request_of(handle);
  wait_for(std::exchange(request.active, {}), status);
  request.tested = false;
  if (!request.restart) requests.erase(std::exchange(handle, MPI_REQUEST_NULL));
  return MPI_SUCCESS;
}

inline int retire_all(int count, MPI_Request* handles, MPI_Status* statuses) {
  for (int i = 0; i < count; ++i)
    retire(handles[i], statuses == MPI_STATUSES_IGNORE ? MPI_STATUS_IGNORE : statuses + i);
  return MPI_SUCCESS;
}

// A test may fail although the operation could complete, as long as a later one does not.
inline bool passes_test(MPI_Request handle) {
  if (!is_ready(handle)) return false;
  return std::exchange(request_of(handle).tested, true) || schedule().landing == Landing::early;
}

// One of the requests that pass, by the seed: MPI_UNDEFINED if none is active, and nothing if none passes.
inline std::optional<int> pick(int count, const MPI_Request* handles, bool (*passes)(MPI_Request)) {
  std::vector<int> passing;
  for (int i = 0; i < count; ++i)
    if (passes(handles[i])) passing.push_back(i);
  if (!passing.empty()) return passing[draw(passing.size())];
  return std::any_of(handles, handles + count, is_active) ? std::nullopt : std::optional<int>(MPI_UNDEFINED);
}

inline int retire_one(MPI_Request* handles, int index, MPI_Status* status) {
  return index == MPI_UNDEFINED ? wait_for({}, status) : retire(handles[index], status);
}

inline int wait_any(int count, MPI_Request* handles, MPI_Status* status) {
  std::optional<int> index;
  const auto whom = [&] {
    return request_of(*std::find_if(handles, handles + count, is_active)).active->whom();
  };
  await(whom, [&] { return (index = pick(count, handles, is_ready)).has_value(); });
  retire_one(handles, *index, status);
  return *index;
}

inline std::optional<int> test_any(int count, MPI_Request* handles, MPI_Status* status) {
  const std::optional<int> index = pick(count, handles, passes_test);
  if (index) {
    retire_one(handles, *index, status);
  } else {
    note_poll(me, current_call().site());
  }
  return index;
}

inline int tell_some(std::optional<int> index, int* done, int* indices) {
  *done = !index ? 0 : *index == MPI_UNDEFINED ? MPI_UNDEFINED : 1;
  if (*done == 1) indices[0] = *index;
  return MPI_SUCCESS;
}

inline MPI_Status* first_of(MPI_Status* statuses) {
  return statuses == MPI_STATUSES_IGNORE ? MPI_STATUS_IGNORE : statuses;
}

inline int restart_all(int count, MPI_Request* handles) {
  for (int i = 0; i < count; ++i) {
    Request& request = request_of(handles[i]);
    if (request.active || !request.restart)
      report_and_end(Kind::misuse, capital_rank(me) + "'s " + name_access(current_call()) +
                                       " starts a request that is still in flight.");
    request.active = request.restart();
    request.call = current_call();
  }
  point();
  return MPI_SUCCESS;
}

}  // namespace strict::mpi

#define STRICT_ENTER           \
  using namespace strict;      \
  using namespace strict::mpi; \
  const Entry entry(__func__)

int MPI_Wait(MPI_Request* handle, MPI_Status* status) {
  STRICT_ENTER;
  return retire(*handle, status);
}

int MPI_Waitall(int count, MPI_Request handles[], MPI_Status statuses[]) {
  STRICT_ENTER;
  return retire_all(count, handles, statuses);
}

int MPI_Waitany(int count, MPI_Request handles[], int* index, MPI_Status* status) {
  STRICT_ENTER;
  *index = wait_any(count, handles, status);
  return MPI_SUCCESS;
}

int MPI_Waitsome(int count, MPI_Request handles[], int* done, int indices[], MPI_Status statuses[]) {
  STRICT_ENTER;
  return tell_some(wait_any(count, handles, first_of(statuses)), done, indices);
}

int MPI_Test(MPI_Request* handle, int* flag, MPI_Status* status) {
  STRICT_ENTER;
  *flag = test_any(1, handle, status).has_value();
  return MPI_SUCCESS;
}

int MPI_Testany(int count, MPI_Request handles[], int* index, int* flag, MPI_Status* status) {
  STRICT_ENTER;
  const std::optional<int> found = test_any(count, handles, status);
  *flag = found.has_value();
  *index = found.value_or(MPI_UNDEFINED);
  return MPI_SUCCESS;
}

int MPI_Testsome(int count, MPI_Request handles[], int* done, int indices[], MPI_Status statuses[]) {
  STRICT_ENTER;
  return tell_some(test_any(count, handles, first_of(statuses)), done, indices);
}

int MPI_Testall(int count, MPI_Request handles[], int* flag, MPI_Status statuses[]) {
  STRICT_ENTER;
  *flag = 1;
  for (int i = 0; i < count; ++i) *flag &= !is_active(handles[i]) || passes_test(handles[i]);
  if (*flag != 0) return retire_all(count, handles, statuses);
  note_poll(me, current_call().site());
  return MPI_SUCCESS;
}

int MPI_Start(MPI_Request* handle) {
  STRICT_ENTER;
  return restart_all(1, handle);
}

int MPI_Startall(int count, MPI_Request handles[]) {
  STRICT_ENTER;
  return restart_all(count, handles);
}

int MPI_Request_free(MPI_Request* handle) {
  strict::mpi::requests.erase(std::exchange(*handle, MPI_REQUEST_NULL));
  return MPI_SUCCESS;
}
