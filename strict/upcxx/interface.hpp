// What a program under the layer knows as `upcxx`. It is included before the program's first line. A name of
// the real library is here only if it communicates nothing, so any other call is refused by the compiler.
#pragma once

#ifdef STRICT_VARIANTS  // their Runtime has a member of that name, which no macro may rename
#define held_broadcast broadcast
#endif

#include "strict/upcxx/rma.hpp"
#include "strict/upcxx/rpc.hpp"

namespace strict_upcxx {

// clang-format off
using ::upcxx::initialized, ::upcxx::rank_me, ::upcxx::rank_n, ::upcxx::intrank_t, ::upcxx::local_team_contains,
      ::upcxx::entry_barrier, ::upcxx::progress_level, ::upcxx::atomic_op;
using ::upcxx::future, ::upcxx::promise, ::upcxx::make_future, ::upcxx::to_future, ::upcxx::when_all;
using ::upcxx::global_ptr, ::upcxx::to_global_ptr, ::upcxx::try_global_ptr, ::upcxx::reinterpret_pointer_cast,
      ::upcxx::static_pointer_cast, ::upcxx::const_pointer_cast, ::upcxx::memory_kind;
using ::upcxx::deallocate, ::upcxx::delete_, ::upcxx::delete_array, ::upcxx::bad_shared_alloc,
      ::upcxx::shared_segment_size, ::upcxx::shared_segment_used;
using ::upcxx::view, ::upcxx::make_view, ::upcxx::is_serializable, ::upcxx::is_trivially_serializable,
      ::upcxx::deserialized_type_t, ::upcxx::serialization_traits;
using ::upcxx::persona, ::upcxx::current_persona, ::upcxx::master_persona, ::upcxx::default_persona,
      ::upcxx::persona_scope, ::upcxx::top_persona_scope, ::upcxx::default_persona_scope;
using ::upcxx::op_fast_add, ::upcxx::op_fast_mul, ::upcxx::op_fast_min, ::upcxx::op_fast_max,
      ::upcxx::op_fast_bit_and, ::upcxx::op_fast_bit_or, ::upcxx::op_fast_bit_xor;
#if UPCXX_VERSION >= 20210300
namespace experimental {
using ::upcxx::experimental::say, ::upcxx::experimental::os_env, ::upcxx::experimental::op_add,
      ::upcxx::experimental::op_mul, ::upcxx::experimental::op_min, ::upcxx::experimental::op_max;
}
#endif
#if UPCXX_VERSION >= 20220300
using ::upcxx::local_team_position;
#endif
#if UPCXX_VERSION >= 20220900
using ::upcxx::optional, ::upcxx::nullopt, ::upcxx::in_place;
#endif
#if UPCXX_VERSION >= 20230300
using ::upcxx::inactive, ::upcxx::inactive_t;
#endif
// clang-format on

// For the library's macros.
namespace detail = ::upcxx::detail;
namespace backend = ::upcxx::backend;

#define STRICT_REFUSED(name)                         \
  template <class... Arguments>                      \
  future<> name(const Arguments&... /*arguments*/) { \
    strict::refuse_call("upcxx::" #name);            \
  }

STRICT_REFUSED(copy)
STRICT_REFUSED(rput_regular)
STRICT_REFUSED(rget_regular)

}  // namespace strict_upcxx

#define upcxx strict_upcxx
// Or a call with no namespace would find the real ones by its arguments.
#define rput held_rput
#define rget held_rget
#define rput_irregular held_rput_irregular
#define rget_irregular held_rget_irregular
#define rput_strided held_rput_strided
#define rget_strided held_rget_strided
#define rpc held_rpc
#define rpc_ff held_rpc_ff
#ifndef STRICT_VARIANTS
#define broadcast held_broadcast
#endif
#define reduce_all held_reduce_all
#define reduce_one held_reduce_one
