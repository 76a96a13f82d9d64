WRAPPER ?= oshc++

include common/cxx_variants.mk
