WRAPPER ?= mpicxx

# SimGrid's wrapper also gets simgrid/, whose MPI calls must win over the library's.
ifneq ($(findstring smpicxx,$(WRAPPER)),)
EXTRA_SOURCES := $(sort $(wildcard simgrid/*.cpp))
EXTRA_HEADERS := $(wildcard simgrid/*.hpp)
override STACK_FLAGS += -DSMPI_NO_OVERRIDE_MALLOC -Wl,-Bsymbolic-functions
endif

include common/cxx_variants.mk

.PHONY: dropin
dropin: $(BUILD)/libpgasbench-alltoall.so

$(BUILD)/libpgasbench-alltoall.so: mpi/dropin.cpp common/hash.hpp $(BUILD)/inlining
	$(COMPILE_STACK) -shared $< -o $@ $(STACK_LIBS)
