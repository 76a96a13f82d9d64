# The strict build: the same variants on the layer of strict/. Without optimization every call keeps its line.
# kernels.mk includes this for a runtime that has a folder here.

strict: $(BUILD)/pgasbench-strict
layer: $(BUILD)/strict-watcher.o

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

-include $(wildcard $(COMMON_BUILD)/strict/*.d)
