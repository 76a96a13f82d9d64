# Builds one stack's binary, without Python:
#
#   make -f kernels.mk RUNTIME=mpi WRAPPER=mpicxx      ->  build/mpi/pgasbench-mpi
#   make -f kernels.mk WRAPPER=smpicxx                 ->  the same, for SimGrid's smpirun
#   make -f kernels.mk dropin WRAPPER=mpicxx           ->  build/mpi/libpgasbench-alltoall.so
#   make -f kernels.mk planner                         ->  build/common/pgasbench-plan
#
# For the FFTs add STACK_FLAGS=-DPGASBENCH_FFTW STACK_LIBS=-lfftw3, and where FFTW's MPI library matches
# the wrapper, -DPGASBENCH_FFTW_MPI and -lfftw3_mpi as well.
#
# common/ is compiled by CXX, once, so that every stack packs and computes with the same code.

RUNTIME ?= mpi
WRAPPER ?= $(WRAPPER_$(RUNTIME))
WRAPPER_mpi := mpicxx
WRAPPER_shmem := oshc++
WRAPPER_upcxx := upcxx
BUILD ?= build/$(RUNTIME)
COMMON_BUILD ?= build/common
CXXFLAGS ?= -O3
STACK_FLAGS ?=
STACK_LIBS ?=

FLAGS := -std=c++17 -fPIC -fno-semantic-interposition -Wall -Wextra -I. $(CXXFLAGS)
COMMON := $(filter-out common/planner.cpp,$(wildcard common/*.cpp common/*/*.cpp))
COMMON_OBJECTS := $(COMMON:%.cpp=$(COMMON_BUILD)/%.o)
STACK_SOURCES := common/with_fftw.hpp $(RUNTIME)/runtime.cpp $(sort $(wildcard $(RUNTIME)/*/*.cpp))
STACK_HEADERS := $(wildcard common/*.hpp common/*/*.hpp $(RUNTIME)/*.hpp $(RUNTIME)/*/*.hpp)

# SimGrid's wrapper also gets simgrid/, whose MPI calls must win over the library's.
ifneq ($(findstring smpicxx,$(WRAPPER)),)
STACK_SOURCES += $(sort $(wildcard simgrid/*.cpp))
STACK_HEADERS += $(wildcard simgrid/*.hpp)
override STACK_FLAGS += -DSMPI_NO_OVERRIDE_MALLOC -Wl,-Bsymbolic-functions
endif

# Rewrites the target only when the text differs, so that a changed flag rebuilds and nothing else does.
quote = '$(subst ','\'',$(1))'
remember = @mkdir -p $(@D); printf '%s\n' $(1) | cmp -s - $@ || printf '%s\n' $(1) > $@

.PHONY: dropin binary planner common always
.DELETE_ON_ERROR:
binary: $(BUILD)/pgasbench-$(RUNTIME)
planner: $(COMMON_BUILD)/pgasbench-plan
dropin: $(BUILD)/libpgasbench-alltoall.so
common: $(COMMON_OBJECTS)

$(COMMON_BUILD)/flags: always
	$(call remember,$(call quote,$(CXX) $(FLAGS)))

$(COMMON_BUILD)/%.o: %.cpp $(COMMON_BUILD)/flags
	@mkdir -p $(@D)
	$(CXX) $(FLAGS) -MMD -MP -c $< -o $@

$(COMMON_BUILD)/pgasbench-plan: $(COMMON_BUILD)/common/planner.o $(COMMON_OBJECTS)
	$(CXX) $(FLAGS) $^ -o $@ -pthread -lrt

$(BUILD)/flags: always
	$(call remember,$(call quote,$(WRAPPER) $(FLAGS) $(STACK_FLAGS) $(STACK_LIBS)))

# One translation unit, because a runtime's headers take longer to compile than all its variants.
$(BUILD)/variants.cpp: always
	$(call remember,$(foreach source,$(STACK_SOURCES),'#include "$(source)"'))

$(BUILD)/variants.o: $(BUILD)/variants.cpp $(STACK_SOURCES) $(STACK_HEADERS) $(BUILD)/flags
	$(WRAPPER) $(FLAGS) $(STACK_FLAGS) -c $< -o $@

$(BUILD)/pgasbench-$(RUNTIME): $(BUILD)/variants.o $(COMMON_OBJECTS)
	$(WRAPPER) $(CXXFLAGS) $(STACK_FLAGS) $^ -o $@ $(STACK_LIBS) -pthread -lrt -ldl

$(BUILD)/libpgasbench-alltoall.so: mpi/dropin.cpp common/hash.hpp $(BUILD)/flags
	$(WRAPPER) $(FLAGS) $(STACK_FLAGS) -shared $< -o $@ $(STACK_LIBS)

-include $(COMMON_OBJECTS:.o=.d) $(COMMON_BUILD)/common/planner.d
