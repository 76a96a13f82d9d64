WRAPPER ?= upcxx

include common/cxx_variants.mk
