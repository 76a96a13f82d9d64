// OpenSHMEM's communication calls. They win over the library's at link time, and reach it by dlsym.

#include "strict/shmem/collectives.hpp"
#include "strict/shmem/transfers.hpp"
#include "strict/shmem/waits.hpp"
