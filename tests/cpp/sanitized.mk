#The test programs, and common / beneath them, under the address and undefined - behaviour sanitizers.
#Run from the project's root.

COMMON_BUILD := build/sanitized
CXXFLAGS := -O0 -Werror -fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS
include kernels.mk

PROGRAMS := $(patsubst tests/cpp/%.cpp,$(COMMON_BUILD)/%,$(wildcard tests/cpp/*.cpp))

.PHONY: programs
programs: $(PROGRAMS) planner

$(PROGRAMS): $(COMMON_BUILD)/%: $(COMMON_BUILD)/tests/cpp/%.o $(COMMON_OBJECTS) $(COMMON_BUILD)/timers
	$(LINK_COMMON)

-include $(wildcard $(COMMON_BUILD)/tests/cpp/*.d)
