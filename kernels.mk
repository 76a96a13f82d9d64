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
WRAPPER ?= $(WRAPPER_$(RUNTIME))
WRAPPER_mpi := mpicxx
WRAPPER_shmem := oshc++
WRAPPER_upcxx := upcxx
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
STACK_SOURCES := common/new_enough.hpp common/with_fftw.hpp $(RUNTIME)/runtime.cpp \
  $(sort $(wildcard $(RUNTIME)/*/*.cpp))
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
remember_unit = $(call remember,$(foreach source,$(1),'#include "$(source)"'))

# Writes the option $(2) into the target if the compiler $(1) takes it. macOS and nvc++ lack some.
# A compiler that fails without it too leaves no target, and is asked again once it is mended.
if_taken = @echo 'int main() {}' > $@.cpp; \
  if $(1) $@.cpp -o $@.out $(2) > /dev/null 2>&1; then echo $(2); \
  else $(1) $@.cpp -o $@.out >&2 || exit; fi > $@; rm -f $@.cpp $@.out
# Without the first, -fPIC forbids inlining. The second has the timers in glibc before 2.34.
INLINING := -fno-semantic-interposition
TIMERS := -lrt

.PHONY: dropin strict layer binary planner common always
.DELETE_ON_ERROR:
binary: $(BUILD)/pgasbench-$(RUNTIME)
planner: $(COMMON_BUILD)/pgasbench-plan
dropin: $(BUILD)/libpgasbench-alltoall.so
common: $(COMMON_OBJECTS)
strict: $(BUILD)/pgasbench-strict
layer: $(BUILD)/strict-watcher.o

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

$(BUILD)/inlining: $(BUILD)/flags
	$(call if_taken,$(WRAPPER) $(CXXFLAGS) $(STACK_FLAGS) -c,$(INLINING))

$(BUILD)/timers: $(BUILD)/flags
	$(call if_taken,$(WRAPPER) $(CXXFLAGS) $(STACK_FLAGS),$(TIMERS))

COMPILE_STACK = $(WRAPPER) $(FLAGS) $$(cat $(BUILD)/inlining) $(STACK_FLAGS)

# One translation unit, because a runtime's headers take longer to compile than all its variants.
$(BUILD)/variants.cpp: always
	$(call remember_unit,$(STACK_SOURCES))

$(BUILD)/variants.o: $(BUILD)/variants.cpp $(STACK_SOURCES) $(STACK_HEADERS) $(BUILD)/inlining
	$(COMPILE_STACK) -c $< -o $@

$(BUILD)/pgasbench-$(RUNTIME): $(BUILD)/variants.o $(COMMON_OBJECTS) $(BUILD)/timers
	$(WRAPPER) $(CXXFLAGS) $(STACK_FLAGS) $(filter %.o,$^) -o $@ $(STACK_LIBS) -pthread -ldl \
	  $$(cat $(BUILD)/timers)

$(BUILD)/libpgasbench-alltoall.so: mpi/dropin.cpp common/hash.hpp $(BUILD)/inlining
	$(COMPILE_STACK) -shared $< -o $@ $(STACK_LIBS)

# The strict build: the same variants on the layer of strict/. Without optimization every call keeps its line.
STRICT_HEADERS := $(wildcard strict/*.hpp strict/$(RUNTIME)/*.hpp)
STRICT_OBJECTS := $(COMMON_BUILD)/strict/verify.o $(filter-out %/measure.o,$(COMMON_OBJECTS))
COMPILE_STRICT = $(WRAPPER) $(FLAGS) $(STACK_FLAGS) -O0

$(BUILD)/strict-calls.o: strict/$(RUNTIME)/layer.cpp $(STRICT_HEADERS) $(BUILD)/flags
	$(COMPILE_STRICT) -g0 -c $< -o $@

$(BUILD)/strict-layer.o: $(BUILD)/strict-calls.o $(COMMON_BUILD)/strict/core.o
	$(LD) -r $^ -o $@

# For a lesson or a user's own program, whose loads and stores are watched.
$(BUILD)/strict-watcher.o: $(BUILD)/strict-layer.o $(COMMON_BUILD)/strict/program.o \
  $(COMMON_BUILD)/common/clock.o
	$(LD) -r $^ -o $@

$(BUILD)/strict-variants.o: $(BUILD)/variants.cpp $(STACK_SOURCES) $(STACK_HEADERS) $(STRICT_HEADERS) $(BUILD)/flags
	$(COMPILE_STRICT) -gdwarf-4 -g1 -DSTRICT_VARIANTS \
	  $(addprefix -include ,$(wildcard strict/$(RUNTIME)/interface.hpp)) -c $< -o $@

$(BUILD)/strict-refusals.cpp: $(BUILD)/strict-variants.o $(BUILD)/strict-layer.o strict/refusals.sh
	sh strict/refusals.sh $(filter %.o,$^) > $@

$(BUILD)/pgasbench-strict: $(BUILD)/strict-refusals.cpp $(STRICT_OBJECTS) $(BUILD)/timers
	$(COMPILE_STRICT) $< $(BUILD)/strict-variants.o $(BUILD)/strict-layer.o $(STRICT_OBJECTS) -o $@ \
	  -Wl,--wrap=_ZN9pgasbench4idleEv $(STACK_LIBS) -pthread -ldl $$(cat $(BUILD)/timers)

-include $(COMMON_OBJECTS:.o=.d) $(COMMON_BUILD)/common/planner.d $(wildcard $(COMMON_BUILD)/strict/*.d)
