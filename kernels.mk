# Builds one stack's binary, without Python:
#
#   make -f kernels.mk RUNTIME=mpi WRAPPER=mpicxx      ->  build/mpi/pgasbench-mpi
#   make -f kernels.mk WRAPPER=smpicxx                 ->  the same, for SimGrid's smpirun
#   make -f kernels.mk dropin WRAPPER=mpicxx           ->  build/mpi/libpgasbench-alltoall.so
#   make -f kernels.mk strict WRAPPER=mpicxx           ->  build/mpi/pgasbench-strict, which times nothing
#   make -f kernels.mk planner                         ->  build/common/pgasbench-plan
#
# For the FFTs add STACK_FLAGS=-DPGASBENCH_FFTW STACK_LIBS=-lfftw3, and where FFTW's MPI library matches
# the wrapper, -DPGASBENCH_FFTW_MPI and -lfftw3_mpi as well.
#
# common/ is compiled by CXX, once, so that every stack packs and computes with the same code.

RUNTIME ?= mpi
BUILD ?= build/$(RUNTIME)
COMMON_BUILD ?= build/common
CXXFLAGS ?= -O3
STACK_FLAGS ?=
STACK_LIBS ?=

FLAGS := -std=c++17 -fPIC -Wall -Wextra -I. $(CXXFLAGS)

# Each folder of common/ is one translation unit, because the standard headers take longer to compile
# than most of its files. Three files stay apart: the planner has a main, and the strict build replaces
# measure.cpp and intercepts a call into clock.cpp.
APART := common/clock.cpp common/measure.cpp
COMMON := $(filter-out common/planner.cpp $(APART),$(wildcard common/*.cpp common/*/*.cpp))
UNITS := $(patsubst %,$(COMMON_BUILD)/%unit,$(sort $(dir $(COMMON))))
COMMON_OBJECTS := $(UNITS:=.o) $(APART:%.cpp=$(COMMON_BUILD)/%.o)
BINARY := $(BUILD)/pgasbench-$(RUNTIME)

# Rewrites the target only when the text differs, so that a changed flag rebuilds and nothing else does.
quote = '$(subst ','\'',$(1))'
remember = @mkdir -p $(@D); printf '%s\n' $(1) | cmp -s - $@ || printf '%s\n' $(1) > $@
remember_unit = $(call remember,$(foreach source,$(1),'#include "$(source)"'))

# Writes the option $(2) into the target if the compiler $(1) takes it. macOS and nvc++ lack some.
# A compiler that fails without it too leaves no target, and is asked again once it is mended.
if_taken = @echo 'int main() {}' > $@.cpp; \
  if $(1) $@.cpp -o $@.out $(2) > /dev/null 2>&1; then echo $(2); \
  else $(1) $@.cpp -o $@.out >&2 || exit; fi > $@; rm -f $@.cpp $@.out
# Without the first, -fPIC forbids inlining. The second has the timers in glibc before 2.34.
INLINING := -fno-semantic-interposition
TIMERS := -lrt

.PHONY: strict layer binary planner common always
.DELETE_ON_ERROR:
binary: $(BINARY)
planner: $(COMMON_BUILD)/pgasbench-plan
common: $(COMMON_OBJECTS)

$(COMMON_BUILD)/flags: always
	$(call remember,$(call quote,$(CXX) $(FLAGS)))

$(COMMON_BUILD)/inlining: $(COMMON_BUILD)/flags
	@printf '#include "common/new_enough.hpp"\nint main() { throw 0; }\n' > $@.cpp
	@$(CXX) -std=c++17 -I. $@.cpp -o $@.out || { echo $(call quote,pgasbench: $(CXX) cannot build \
	  C++17 programs. Name g++ 8 or later or a clang++ in CXX: export CXX=/path/to/g++) >&2; exit 1; }
	$(call if_taken,$(CXX),$(INLINING))

$(COMMON_BUILD)/timers: $(COMMON_BUILD)/flags
	$(call if_taken,$(CXX),$(TIMERS))

COMPILE_COMMON = $(CXX) $(FLAGS) $$(cat $(COMMON_BUILD)/inlining) -MMD -MP -c $< -o $@

$(UNITS:=.cpp): $(COMMON_BUILD)/%/unit.cpp: always
	$(call remember_unit,$(sort $(filter $(COMMON),$(wildcard $*/*.cpp))))

$(UNITS:=.o): %.o: %.cpp $(COMMON_BUILD)/inlining
	$(COMPILE_COMMON)

$(COMMON_BUILD)/%.o: %.cpp $(COMMON_BUILD)/inlining
	@mkdir -p $(@D)
	$(COMPILE_COMMON)

# The planner runs without the module of its compiler, so it remembers where that keeps its C++ library.
LINK_COMMON = $(CXX) $(FLAGS) $(filter %.o,$^) -o $@ -pthread $$(cat $(COMMON_BUILD)/timers) \
  -Xlinker -rpath -Xlinker "$$(dirname "$$($(CXX) -print-file-name=libstdc++.so.6)" | sed 's|^[^/].*|/usr/lib|')"

$(COMMON_BUILD)/pgasbench-plan: $(COMMON_BUILD)/common/planner.o $(COMMON_OBJECTS) $(COMMON_BUILD)/timers
	$(LINK_COMMON)

$(BUILD)/flags: always
	$(call remember,$(call quote,$(WRAPPER) $(FLAGS) $(STACK_FLAGS) $(STACK_LIBS)))

# A runtime.mk gives WRAPPER its default, and has a rule that links $(BINARY) from its variants and
# $(COMMON_OBJECTS). Its objects depend on $(BUILD)/flags. For C++, common/cxx_variants.mk has these rules.
RUNTIMES := $(patsubst %/runtime.mk,%,$(wildcard */runtime.mk))
ifeq ($(filter $(RUNTIME),$(RUNTIMES)),)
$(error There is no $(RUNTIME)/runtime.mk. Set RUNTIME to one of: $(RUNTIMES))
endif
include $(RUNTIME)/runtime.mk

ifneq ($(wildcard strict/$(RUNTIME)/layer.cpp),)
include strict/strict.mk
else
strict layer:
	$(error The runtime $(RUNTIME) has no strict layer)
endif

-include $(COMMON_OBJECTS:.o=.d) $(COMMON_BUILD)/common/planner.d
