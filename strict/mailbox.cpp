#include "strict/mailbox.hpp"

#include <deque>
#include <map>
#include <utility>

#include "strict/clocks.hpp"
#include "strict/report.hpp"

namespace strict {
namespace {

std::map<std::pair<uint64_t, int>, std::deque<Bytes>> mailbox;
const std::function<void()>* real_call = nullptr;

Bytes take_meanwhile(Label label, const Meanwhile& meanwhile) {
  await([=] { return name_rank(label.from); },
        [&] {
          if (meanwhile) meanwhile();
          return has_mail(label);
        });
  const auto found = mailbox.find({label.topic, label.from});
  Bytes content = std::move(found->second.front());
  found->second.pop_front();
  if (found->second.empty()) mailbox.erase(found);
  acquire(value_of<Clock>(content));
  ++traffic;
  return content.substr(sizeof(Clock));
}

}  // namespace

uint64_t topic_of(const Bytes& name) { return std::hash<Bytes>()(name); }

void post(int to, Label label, const Bytes& content) {
  const auto file = [label](Bytes arrived) {
    mailbox[{label.topic, label.from}].push_back(std::move(arrived));
    return Bytes();
  };
  run_on_rank(to, file, bytes_of(release()) + content);
  ++traffic;
  changed(to);
}

bool has_mail(Label label) { return mailbox.count({label.topic, label.from}) != 0; }

Bytes take(Label label) { return take_meanwhile(label, {}); }

std::vector<Bytes> meet(const Ranks& members, uint64_t topic, const Bytes& mine, const Meanwhile& meanwhile) {
  const Inside layer(false);
  for (const int rank : members) post(rank, {topic, me}, mine);
  std::vector<Bytes> all;
  all.reserve(members.size());
  for (const int rank : members) all.push_back(take_meanwhile({topic, rank}, meanwhile));
  return all;
}

void together(const Ranks& members, uint64_t topic, const std::function<void()>& call,
              const Meanwhile& meanwhile) {
  const int leader = members.front();
  real_call = &call;
  post(leader, {topic, me});
  if (me == leader) {
    for (const int rank : members) take_meanwhile({topic, rank}, meanwhile);
    run_on_ranks(members, [] { (*real_call)(); });
    for (const int rank : members) post(rank, {topic, leader});
  }
  take_meanwhile({topic, leader}, meanwhile);
}

}  // namespace strict
