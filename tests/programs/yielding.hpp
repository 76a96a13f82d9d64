// Included before a test's program, this makes its library yield as it spins. The ranks may share a CPU.
#pragma once

#include "common/clock.cpp"

const pgasbench::ShareTheCore sharing_the_core;
