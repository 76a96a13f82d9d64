// Sends and receives. A message is matched at its receiver, in the order that the standard gives.
#pragma once

#include <mpi.h>

#include <list>

#include "strict/accesses.hpp"
#include "strict/buffers.hpp"
#include "strict/events.hpp"
#include "strict/mpi/communicators.hpp"
#include "strict/mpi/requests.hpp"
#include "strict/mpi/types.hpp"
#include "strict/transfers.hpp"

namespace strict::mpi {

// A buffer, and its place in kNumbers from 1 on, if its type is there.
struct Typed {
  Runs runs;
  int type = 0;
};

constexpr const char* kNumbers[] = {"MPI_SHORT",         "MPI_INT",   "MPI_UNSIGNED", "MPI_LONG",
                                    "MPI_UNSIGNED_LONG", "MPI_FLOAT", "MPI_DOUBLE"};

inline Typed typed(const void* buffer, int count, MPI_Datatype type) {
  const MPI_Datatype all[] = {MPI_SHORT,         MPI_INT,   MPI_UNSIGNED, MPI_LONG,
                              MPI_UNSIGNED_LONG, MPI_FLOAT, MPI_DOUBLE};
  const auto found = std::find(std::begin(all), std::end(all), type);
  return {runs_in(buffer, count, type),
          count == 0 || found == std::end(all) ? 0 : static_cast<int>(found - all) + 1};
}

inline size_t attached_bytes = 0;  // for buffered sends

struct Envelope {
  uint64_t topic;
  int source, tag;
  int type = 0;
  int sender = 0;  // in the whole job
  uint64_t number = 0;
  Clock sent = {};

  bool accepts(const Envelope& sent) const {
    return topic == sent.topic && (source == MPI_ANY_SOURCE || source == sent.source) &&
           (tag == MPI_ANY_TAG || tag == sent.tag);
  }
};

struct SentMessage {
  Envelope envelope;
  Bytes data;
};

struct Send {
  Source source;
  bool matched = false;
  Clock posted = {};  // of its receive
};

struct Receive {
  Envelope wanted;
  Destination destination;
  std::optional<SentMessage> message;
  Clock posted = release();
};

inline std::map<uint64_t, std::shared_ptr<Send>> sends;  // until their receives complete
inline std::list<std::shared_ptr<Receive>> receives;
inline std::list<SentMessage> unexpected;

enum class Mode { standard, synchronous, buffered, ready };

inline Operation with_nobody() {
  return {[] { return true; }, [](MPI_Status& status) { fill(status, MPI_PROC_NULL, MPI_ANY_TAG, 0); }, {}};
}

// Returns the clock of the receive that takes it, if there is one.
inline Bytes match_on_arrival(SentMessage message) {
  for (const auto& receive : receives)
    if (!receive->message && receive->wanted.accepts(message.envelope))
      return receive->message = std::move(message), bytes_of(receive->posted);
  unexpected.push_back(std::move(message));
  return {};
}

inline Operation send(Typed from, int member, int tag, const Communicator& group, Mode mode) {
  static uint64_t sent = 0;
  if (member == MPI_PROC_NULL) return with_nobody();
  const int rank = group.rank_of(member);
  if (mode == Mode::buffered && from.runs.bytes() + MPI_BSEND_OVERHEAD > attached_bytes)
    report_and_end(Kind::misuse, capital_rank(me) + " called " + name_access(current_call()) +
                                     " without enough room from MPI_Buffer_attach.");
  const auto made = sends[++sent] = std::make_shared<Send>(Send{Source(std::move(from.runs))});
  const Envelope envelope = {group.topic, group.me, tag, from.type, me, sent, release()};
  const auto arrive = [envelope](Bytes data) { return match_on_arrival({envelope, std::move(data)}); };
  record_sending("message", sent, rank);
  ++traffic;
  if (const Bytes posted = run_on_rank(rank, arrive, made->source.data()); !posted.empty())
    made->matched = true, made->posted = value_of<Clock>(posted);
  changed(rank);
  if (mode == Mode::ready && !made->matched)
    report(Kind::misuse, capital_rank(me) + " called " + name_access(current_call()) + " before " +
                             name_rank(rank) + " had posted a receive.");
  // A standard send may wait for its receive, or may not.
  const bool waits =
      mode == Mode::synchronous || (mode == Mode::standard && schedule().landing == Landing::late);
  const auto finish = [=](MPI_Status&) {
    made->source.release();
    if (mode == Mode::synchronous) acquire(made->posted);
  };
  return {[=] { return made->matched || !waits; }, finish,
          [=] { return name_rank(rank) + " to post a receive"; }};
}

inline std::list<SentMessage>::iterator find_unexpected(const Envelope& wanted) {
  return std::find_if(unexpected.begin(), unexpected.end(),
                      [&](const SentMessage& each) { return wanted.accepts(each.envelope); });
}

inline Message sender_named(int member, const Communicator& group) {
  return "a message from " + (member == MPI_ANY_SOURCE ? "any rank" : name_rank(group.rank_of(member)));
}

inline void finish_receive(const std::shared_ptr<Receive>& receive, MPI_Status& status) {
  const auto& [envelope, data] = *receive->message;
  if (data.size() > receive->destination.bytes())
    report_and_end(Kind::misuse, capital_rank(me) + "'s " + name_access(receive->destination.call()) +
                                     " has no room for the " + std::to_string(data.size()) + " bytes that " +
                                     name_rank(envelope.sender) + " sent.");
  if (const int type = receive->wanted.type; type != 0 && envelope.type != 0 && type != envelope.type)
    report(Kind::misuse, capital_rank(me) + "'s " + name_access(receive->destination.call()) + " takes as " +
                             kNumbers[type - 1] + " what " + name_rank(envelope.sender) + " sent as " +
                             kNumbers[envelope.type - 1] + ".");
  const Message fault = message_from(envelope.sender, [number = envelope.number] {
    return sends.extract(number).mapped()->source.give_back();
  });
  if (!fault.empty()) report(Kind::buffer, fault);
  record_landing("message", envelope.number, envelope.sender);
  acquire(envelope.sent);
  ++traffic;
  receive->destination.deliver(data);
  receives.remove(receive);
  fill(status, envelope.source, envelope.tag, data.size());
}

inline Operation receive(Typed into, int member, int tag, const Communicator& group) {
  if (member == MPI_PROC_NULL) return with_nobody();
  const auto made = std::make_shared<Receive>(
      Receive{{group.topic, member, tag, into.type}, Destination(std::move(into.runs)), {}});
  receives.push_back(made);
  receives_in_flight = [] {
    return receives.empty() ? ""
                            : " In flight: " + name_rank(me) + "'s " +
                                  name_access(receives.front()->destination.call()) + ".";
  };
  if (const auto found = find_unexpected(made->wanted); found != unexpected.end()) {
    const Envelope envelope = found->envelope;
    made->message = std::move(*found);
    unexpected.erase(found);
    run_on_rank(envelope.sender, [number = envelope.number, posted = made->posted] {
      sends.at(number)->matched = true;
      sends.at(number)->posted = posted;
    });
    changed(envelope.sender);
  }
  return {[=] { return made->message.has_value(); },
          [=](MPI_Status& status) { finish_receive(made, status); },
          [whom = sender_named(member, group)] { return whom; }};
}

inline bool probe(int member, int tag, MPI_Comm comm, MPI_Status* status) {
  const auto found = find_unexpected({known(comm).topic, member, tag});
  if (found == unexpected.end() && member != MPI_PROC_NULL) return false;
  if (member != MPI_PROC_NULL) acquire(found->envelope.sent);
  if (status == MPI_STATUS_IGNORE) return true;
  if (member == MPI_PROC_NULL) return fill(*status, member, MPI_ANY_TAG, 0), true;
  return fill(*status, found->envelope.source, found->envelope.tag, found->data.size()), true;
}

}  // namespace strict::mpi

#define STRICT_SEND_PARAMETERS const void *from, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm
#define STRICT_SENDS(blocking, immediate, mode)                                       \
  int blocking(STRICT_SEND_PARAMETERS) {                                              \
    STRICT_ENTER;                                                                     \
    return wait_for(send(typed(from, count, type), to, tag, known(comm), mode));      \
  }                                                                                   \
  int immediate(STRICT_SEND_PARAMETERS, MPI_Request* handle) {                        \
    STRICT_ENTER;                                                                     \
    return issue(send(typed(from, count, type), to, tag, known(comm), mode), handle); \
  }                                                                                   \
  int blocking##_init(STRICT_SEND_PARAMETERS, MPI_Request* handle) {                  \
    using namespace strict::mpi;                                                      \
    const auto restart = [=, runs = typed(from, count, type), group = known(comm)] {  \
      return send(runs, to, tag, group, mode);                                        \
    };                                                                                \
    return issue(Request{{}, restart}, handle);                                       \
  }

STRICT_SENDS(MPI_Send, MPI_Isend, Mode::standard)
STRICT_SENDS(MPI_Rsend, MPI_Irsend, Mode::ready)
STRICT_SENDS(MPI_Ssend, MPI_Issend, Mode::synchronous)
STRICT_SENDS(MPI_Bsend, MPI_Ibsend, Mode::buffered)

int MPI_Recv(void* into, int count, MPI_Datatype type, int from, int tag, MPI_Comm comm, MPI_Status* status) {
  STRICT_ENTER;
  return wait_for(receive(typed(into, count, type), from, tag, known(comm)), status);
}

int MPI_Irecv(void* into, int count, MPI_Datatype type, int from, int tag, MPI_Comm comm,
              MPI_Request* handle) {
  STRICT_ENTER;
  return issue(receive(typed(into, count, type), from, tag, known(comm)), handle);
}

int MPI_Recv_init(void* into, int count, MPI_Datatype type, int from, int tag, MPI_Comm comm,
                  MPI_Request* handle) {
  using namespace strict::mpi;
  const auto restart = [=, runs = typed(into, count, type), group = known(comm)] {
    return receive(runs, from, tag, group);
  };
  return issue(Request{{}, restart}, handle);
}

int MPI_Sendrecv(const void* out, int out_count, MPI_Datatype out_type, int to, int out_tag, void* in,
                 int in_count, MPI_Datatype in_type, int from, int in_tag, MPI_Comm comm,
                 MPI_Status* status) {
  STRICT_ENTER;
  const Operation sent = send(typed(out, out_count, out_type), to, out_tag, known(comm), Mode::standard);
  wait_for(receive(typed(in, in_count, in_type), from, in_tag, known(comm)), status);
  return wait_for(sent);
}

int MPI_Sendrecv_replace(void* buffer, int count, MPI_Datatype type, int to, int out_tag, int from,
                         int in_tag, MPI_Comm comm, MPI_Status* status) {
  STRICT_ENTER;
  const Bytes copy = load(runs_in(buffer, count, type));
  const Operation sent = send({{copy.data(), copy.size()}}, to, out_tag, known(comm), Mode::standard);
  wait_for(receive(typed(buffer, count, type), from, in_tag, known(comm)), status);
  return wait_for(sent);
}

int MPI_Probe(int from, int tag, MPI_Comm comm, MPI_Status* status) {
  STRICT_ENTER;
  await([&] { return sender_named(from, known(comm)); }, [&] { return probe(from, tag, comm, status); });
  return MPI_SUCCESS;
}

int MPI_Iprobe(int from, int tag, MPI_Comm comm, int* flag, MPI_Status* status) {
  STRICT_ENTER;
  note_poll(me, current_call().site());
  *flag = probe(from, tag, comm, status);
  return MPI_SUCCESS;
}

int MPI_Buffer_attach(void* buffer, int bytes) {
  strict::mpi::attached_bytes = bytes;
  return PMPI_Buffer_attach(buffer, bytes);
}

int MPI_Buffer_detach(void* buffer, int* bytes) {
  strict::mpi::attached_bytes = 0;
  return PMPI_Buffer_detach(buffer, bytes);
}
