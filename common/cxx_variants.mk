# The rules for a runtime whose variants are C++. Its runtime.mk includes them, after naming any
# further files in EXTRA_SOURCES and EXTRA_HEADERS.

STACK_SOURCES := common/new_enough.hpp common/with_fftw.hpp $(RUNTIME)/runtime.cpp \
  $(sort $(wildcard $(RUNTIME)/*/*.cpp)) $(EXTRA_SOURCES)
STACK_HEADERS := $(wildcard common/*.hpp common/*/*.hpp $(RUNTIME)/*.hpp $(RUNTIME)/*/*.hpp) $(EXTRA_HEADERS)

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

$(BINARY): $(BUILD)/variants.o $(COMMON_OBJECTS) $(BUILD)/timers
	$(WRAPPER) $(CXXFLAGS) $(STACK_FLAGS) $(filter %.o,$^) -o $@ $(STACK_LIBS) -pthread -ldl \
	  $$(cat $(BUILD)/timers)
