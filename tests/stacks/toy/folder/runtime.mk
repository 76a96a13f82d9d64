WRAPPER ?= toycc

$(BINARY): $(wildcard toy/*/*.toy) $(COMMON_OBJECTS) $(BUILD)/flags
	$(WRAPPER) -o $@ $(filter %.toy,$^)
