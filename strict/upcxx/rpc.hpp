// Remote procedure calls. The real library serializes and carries each at once, and its target runs it only
// when the layer lands it.
#pragma once

#include "strict/upcxx/teams.hpp"

namespace strict_upcxx {

template <class T>
class dist_object;

template <class T>
struct dist_id : ::upcxx::dist_id<T> {
  static dist_object<T>& ours(::upcxx::dist_object<T>& real) { return static_cast<dist_object<T>&>(real); }
  dist_object<T>& here() const { return ours(::upcxx::dist_id<T>::here()); }
  ::upcxx::future<dist_object<T>&> when_here() const { return ::upcxx::dist_id<T>::when_here().then(ours); }
};

// What travels in place of an argument that the real library would look up on arrival.
template <class T>
struct ObjectName {
  ::upcxx::dist_id<T> id;
};

struct TeamName {
  ::upcxx::team_id id;
};

template <class Function>
struct FunctionName {
  intptr_t address;
};

// g++ stops taking a lambda for trivially copyable once something has tried to assign it.
template <class Lambda>
struct LambdaBytes {
  alignas(Lambda) char bytes[sizeof(Lambda)];
};

template <class T>
constexpr bool is_plain_lambda =
    std::is_trivially_copy_constructible_v<T>&& std::is_trivially_destructible_v<T> &&
    !std::is_copy_assignable_v<T>;

template <class T>
constexpr bool is_object = false;
template <class T>
constexpr bool is_object<dist_object<T>> = true;

template <class T>
ObjectName<T> name_of(const dist_object<T>& object) {
  return {object.id()};
}

template <class Argument>
decltype(auto) on_wire(const Argument& argument) {
  using Plain = std::decay_t<Argument>;
  if constexpr (is_object<Plain>) {
    return name_of(argument);
  } else if constexpr (std::is_same_v<Plain, team> || std::is_same_v<Plain, ::upcxx::team>) {
    return TeamName{argument.id()};
  } else if constexpr (std::is_function_v<std::remove_pointer_t<Plain>>) {
    return FunctionName<Plain>{strict::portable(reinterpret_cast<void (*)()>(argument))};
  } else if constexpr (is_plain_lambda<Plain>) {
    return strict::value_of<LambdaBytes<Plain>>({reinterpret_cast<const char*>(&argument), sizeof argument});
  } else {
    return argument;
  }
}

template <class Argument>
::upcxx::future<> presence(const Argument& /*argument*/) {
  return ::upcxx::make_future();
}
template <class T>
::upcxx::future<> presence(const ObjectName<T>& name) {
  return name.id.when_here().then([](::upcxx::dist_object<T>&) {});
}

template <class Argument>
Argument&& off_wire(Argument& argument) {
  return std::move(argument);
}
template <class T>
dist_object<T>& off_wire(ObjectName<T>& name) {
  return dist_id<T>::ours(name.id.here());
}
template <class Lambda>
Lambda& off_wire(LambdaBytes<Lambda>& sent) {
  return reinterpret_cast<Lambda&>(sent.bytes);
}
inline team& off_wire(TeamName& name) { return team::of(name.id.here()); }
template <class Function>
Function off_wire(FunctionName<Function>& name) {
  return reinterpret_cast<Function>(strict::local(name.address));
}

// The real library keeps a view's memory until the future that this returns is ready.
struct Keep {
  template <class... Sent>
  ::upcxx::future<> operator()(uint64_t number, Sent&&... sent) const {
    const auto kept = std::make_shared<std::tuple<std::decay_t<Sent>...>>(std::forward<Sent>(sent)...);
    const auto await_objects = [](auto&... each) { return ::upcxx::when_all(presence(each)...); };
    const auto call = [](auto& function, auto&... each) { return off_wire(function)(off_wire(each)...); };
    // The call runs in the layer's progress. Within the real library's, this rank could take no other.
    ::upcxx::promise<> runs;
    strict::upcxx_layer::keep_call(number, [=] {
      std::apply(await_objects, *kept).then([=] { strict::upcxx_layer::notify(fulfilling(runs)); });
    });
    return runs.get_future().then([=] { return std::apply(call, *kept); }).then([kept](auto&&...) {});
  }
};

struct remote_cx {
  template <class... Sent>
  static auto as_rpc(const Sent&... sent) {
    return completion([kept = std::tuple<std::decay_t<decltype(on_wire(sent))>...>(on_wire(sent)...)](
                          Listeners& listeners, int rank, auto*) {
      listeners.remote.push_back(strict::upcxx_layer::send_call(rank, [&](uint64_t number) {
        std::apply([&](const auto&... each) { ::upcxx::rpc_ff(rank, Keep{}, number, each...); }, kept);
      }));
      return std::tuple<>();
    });
  }
};

template <class Chosen, class... Sent>
auto send(const char* name, int rank, const Chosen& chosen, const Sent&... sent) {
  const strict::Entry entry(name);
  strict::Transfer transfer;
  transfer.target.rank = rank;
  transfer.writes = transfer.atomic = true;
  return unpack_and_run<void>(std::move(transfer), chosen | remote_cx::as_rpc(sent...));
}

template <class First, class... Rest>
auto held_rpc_ff(int rank, const First& first, const Rest&... rest) {
  if constexpr (is_completions<First>) {
    return send("upcxx::rpc_ff", rank, first, rest...);
  } else {
    send("upcxx::rpc_ff", rank, Completions<>{}, first, rest...);
  }
}

template <class... Sent>
auto held_rpc_ff(const ::upcxx::team& group, int member, const Sent&... sent) {
  return strict_upcxx::held_rpc_ff(group[member], sent...);
}

template <class... Results>
struct Answer {
  ::upcxx::promise<Results...>* promise;  // at the caller

  template <class... Received>
  void operator()(Received&&... results) const {
    promise->fulfill_result(std::forward<Received>(results)...);
    delete promise;
  }
};

template <class Reply>
struct Ask {
  int caller;
  Reply reply;

  template <class Function, class... Arguments>
  auto operator()(Function&& function, Arguments&&... arguments) const {
    return ::upcxx::make_future()
        .then([&] { return function(std::forward<Arguments>(arguments)...); })
        .then([*this](const auto&... results) {
          send(strict::kRpcReply, caller, Completions<>{}, reply, results...);
        });
  }
};

template <class... Results>
Answer<::upcxx::deserialized_type_t<std::decay_t<Results>>...> answer_for(::upcxx::future<Results...>);

template <class Sent>
using Arrived = decltype(off_wire(
    std::declval<::upcxx::deserialized_type_t<std::decay_t<decltype(on_wire(std::declval<Sent>()))>>&>()));

template <class Result>
struct Yielding {
  Result operator()() const;
};

template <class Function, class... Arguments>
auto ask(int rank, const Function& function, const Arguments&... arguments) {
  using Result = std::decay_t<std::invoke_result_t<Arrived<const Function&>, Arrived<const Arguments&>...>>;
  using Reply = decltype(answer_for(::upcxx::promise<>().get_future().then(Yielding<Result>())));
  const Reply reply = {new std::remove_pointer_t<decltype(Reply::promise)>};
  const auto future = reply.promise->get_future();
  send("upcxx::rpc", rank, Completions<>{}, Ask<Reply>{strict::me, reply}, function, arguments...);
  return future;
}

template <class Chosen, class... Results>
auto completing(const Chosen& chosen, int rank, ::upcxx::future<Results...> answer) {
  static_assert(sizeof...(Results) <= 1 && (std::is_trivially_copyable_v<Results> && ...),
                "The strict layer does not model upcxx::rpc with completions and such a result");
  Listeners listeners;
  auto futures =
      chosen.template attach<std::tuple_element_t<0, std::tuple<Results..., void>>>(listeners, rank);
  for (const auto& notice : listeners.source) strict::upcxx_layer::notify(notice);
  answer.then([told = listeners.operation](const Results&... results) {
    for (const auto& listener : told) listener((strict::Bytes() + ... + strict::bytes_of(results)));
  });
  return returned(std::move(futures));
}

template <class First, class... Rest>
auto held_rpc(int rank, const First& first, const Rest&... rest) {
  if constexpr (is_completions<First>) {
    return completing(first, rank, ask(rank, rest...));
  } else {
    return ask(rank, first, rest...);
  }
}

template <class... Sent>
auto held_rpc(const ::upcxx::team& group, int member, const Sent&... sent) {
  return strict_upcxx::held_rpc(group[member], sent...);
}

template <class T>
class dist_object : public ::upcxx::dist_object<T> {
 public:
  using ::upcxx::dist_object<T>::dist_object;
  dist_object(dist_object&&) noexcept = default;
#if UPCXX_VERSION >= 20230300
  dist_object() = default;
  dist_object& operator=(dist_object&&) noexcept = default;
#endif

  strict_upcxx::team& team() const { return strict_upcxx::team::of(::upcxx::dist_object<T>::team()); }

  dist_id<T> id() const { return {::upcxx::dist_object<T>::id()}; }

  auto fetch(int member) const {
    return strict_upcxx::held_rpc(
        this->team(), member, [](dist_object& there) { return *there; }, *this);
  }
};

template <class T>
dist_object(T) -> dist_object<T>;

}  // namespace strict_upcxx

template <class T>
struct std::hash<strict_upcxx::dist_id<T>> : std::hash<::upcxx::dist_id<T>> {};
