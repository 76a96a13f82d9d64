// The real UPC++, with one change: a future's wait turns the layer in place of the library.
#pragma once

#include <upcxx/backend_fwd.hpp>
#include <upcxx/future/core.hpp>
#include <upcxx/utility.hpp>

#include "strict/upcxx/progress.hpp"

namespace upcxx {
inline void wait_under_strict_layer() { strict::upcxx_layer::wait_a_turn(); }
}  // namespace upcxx

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
#define progress(...) wait_under_strict_layer()
#include <upcxx/future/future1.hpp>
#undef progress
#pragma GCC diagnostic pop

#include <upcxx/upcxx.hpp>
