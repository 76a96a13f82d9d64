# The test programs, and common/ beneath them, under the address and undefined-behaviour sanitizers.
# Run from the project's root.

COMMON_BUILD := build/sanitized
CXXFLAGS := -O0 -Werror -fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS
include kernels.mk

PROGRAMS := $(patsubst tests/cpp/%.cpp,$(COMMON_BUILD)/%,$(wildcard tests/cpp/*.cpp))

# One unit for all folders, since each would instrument the same templates again.
WHOLE := $(COMMON_BUILD)/whole
OBJECTS := $(WHOLE).o $(APART:%.cpp=$(COMMON_BUILD)/%.o) $(COMMON_BUILD)/timers

.PHONY: programs
programs: $(WHOLE).o $(PROGRAMS) $(COMMON_BUILD)/planner

$(WHOLE).cpp: always
	$(call remember_unit,$(COMMON))

$(WHOLE).o: $(WHOLE).cpp $(COMMON_BUILD)/inlining
	$(COMPILE_COMMON)

$(COMMON_BUILD)/planner: $(COMMON_BUILD)/common/planner.o $(OBJECTS)
	$(LINK_COMMON)

$(PROGRAMS): $(COMMON_BUILD)/%: $(COMMON_BUILD)/tests/cpp/%.o $(OBJECTS)
	$(LINK_COMMON)

-include $(WHOLE).d $(wildcard $(COMMON_BUILD)/tests/cpp/*.d)
