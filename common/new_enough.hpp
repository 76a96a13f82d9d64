// Stops a compiler that is too old, before its own errors bury the cause.
#pragma once

// g++ 7 takes -std=c++17, but its library lacks this header.
#if !__has_include(<charconv>)
#error "PGASBENCH_OLD_COMPILER: this compiler is too old for C++17"
#endif
