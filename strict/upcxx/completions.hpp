// Completion objects, which hand the real futures and promises to the layer.
#pragma once

#include <tuple>

#include "strict/upcxx/real.hpp"

namespace strict_upcxx {

using strict::upcxx_layer::Listeners;

// Each part adds itself to an operation's listeners, and returns a tuple of no future or one.
template <class... Parts>
struct Completions {
  std::tuple<Parts...> parts;

  // `Value` is what the operation yields, or void.
  template <class Value>
  auto attach(Listeners& listeners, int rank) const {
    const auto each = [&](const Parts&... part) {
      return std::tuple_cat(part(listeners, rank, static_cast<Value*>(nullptr))...);
    };
    return std::apply(each, parts);
  }
};

template <class... Left, class... Right>
Completions<Left..., Right...> operator|(Completions<Left...> left, Completions<Right...> right) {
  return {std::tuple_cat(std::move(left.parts), std::move(right.parts))};
}

template <class Part>
Completions<Part> completion(Part part) {
  return {std::tuple<Part>(std::move(part))};
}

// As the standard returns them: nothing, one future, or a tuple.
template <class... Futures>
auto returned(std::tuple<Futures...> futures) {
  if constexpr (sizeof...(Futures) == 1) {
    return std::get<0>(futures);
  } else if constexpr (sizeof...(Futures) > 1) {
    return futures;
  }
}

// `fulfil` is called with the value, if there is one.
template <class Value, class Fulfil>
void on_operation(Listeners& listeners, Fulfil fulfil) {
  listeners.operation.push_back([fulfil]([[maybe_unused]] const strict::Bytes& bytes) mutable {
    if constexpr (std::is_void_v<Value>) {
      fulfil();
    } else {
      fulfil(strict::value_of<Value>(bytes));
    }
  });
}

template <class Promise>
auto fulfilling(Promise promise) {
  return [promise](auto... value) mutable {
    if constexpr (sizeof...(value) == 0) {
      promise.fulfill_anonymous(1);
    } else {
      promise.fulfill_result(value...);
    }
  };
}

// Since 2021.9 an operation may be complete, and say so, before its call returns. Variants must allow for
// that.
#if defined(STRICT_VARIANTS) || (UPCXX_VERSION >= 20210900 && !UPCXX_DEFER_COMPLETION)
constexpr bool kDefersByDefault = false;
#else
constexpr bool kDefersByDefault = true;
#endif

template <bool at_source>
struct Event {
  template <class Value, class Fulfil>
  static void listen(Listeners& listeners, Fulfil fulfil) {
    if constexpr (at_source) {
      listeners.source.push_back(fulfil);
    } else {
      on_operation<Value>(listeners, fulfil);
    }
  }

  static auto as_future(bool defers = kDefersByDefault) {
    return completion([defers](Listeners& listeners, int, auto* yield) {
      listeners.defers |= defers;
      using Value = std::remove_pointer_t<decltype(yield)>;
      std::conditional_t<at_source || std::is_void_v<Value>, ::upcxx::promise<>, ::upcxx::promise<Value>>
          promise;
      listen<Value>(listeners, fulfilling(promise));
      return std::make_tuple(promise.get_future());
    });
  }

  template <class Promise>
  static auto as_promise(Promise promise, bool defers = kDefersByDefault) {
    return completion([promise, defers](Listeners& listeners, int, auto* yield) {
      listeners.defers |= defers;
      Promise(promise).require_anonymous(1);
      listen<std::remove_pointer_t<decltype(yield)>>(listeners, fulfilling(promise));
      return std::tuple<>();
    });
  }

  template <class Function>
  static auto as_lpc(::upcxx::persona& /*only one thread calls*/, Function function) {
    return completion([function](Listeners& listeners, int, auto* yield) {
      listeners.defers = true;
      listen<std::remove_pointer_t<decltype(yield)>>(listeners, function);
      return std::tuple<>();
    });
  }

  static auto as_defer_future() { return as_future(true); }
  static auto as_eager_future() { return as_future(false); }
  template <class Promise>
  static auto as_defer_promise(Promise promise) {
    return as_promise(promise, true);
  }
  template <class Promise>
  static auto as_eager_promise(Promise promise) {
    return as_promise(promise, false);
  }
};

using operation_cx = Event<false>;

struct source_cx : Event<true> {
  static auto as_buffered() {
    return completion(
        [](Listeners& listeners, int, auto*) { return listeners.buffered = true, std::tuple<>(); });
  }
  static auto as_blocking() { return as_buffered(); }
};

using OneFuture = decltype(operation_cx::as_future());

template <class T>
constexpr bool is_completions = false;
template <class... Parts>
constexpr bool is_completions<Completions<Parts...>> = true;
template <class T>
using IfCompletions = std::enable_if_t<is_completions<T>>;

template <class Value, class Chosen>
auto unpack_and_run(strict::Transfer transfer, const Chosen& chosen) {
  Listeners listeners;
  auto futures = chosen.template attach<Value>(listeners, transfer.target.rank);
  strict::upcxx_layer::launch(std::move(transfer), std::move(listeners));
  return returned(std::move(futures));
}

}  // namespace strict_upcxx
