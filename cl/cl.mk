# The kernels, embedded in the library as source for OpenCL and as PTX for CUDA.

CL_SOURCES := $(sort $(wildcard cl/*.cl))
CL_HEADERS := $(wildcard cl/*.h)
PTX_FILES :=

LIB_OBJECTS += $(BUILD)/generated/kernel_sources.o $(BUILD)/generated/kernel_ptx.o

# Notices a kernel that has gone.
$(BUILD)/generated/kernels: FORCE
	@mkdir -p $(@D)
	@echo '$(CL_SOURCES) $(PTX_FILES)' | cmp -s - $@ || echo '$(CL_SOURCES) $(PTX_FILES)' >$@

$(BUILD)/generated/kernel_sources.c: $(CL_SOURCES) $(CL_HEADERS) scripts/embed-kernels $(BUILD)/generated/kernels
	scripts/embed-kernels sources $(CL_SOURCES) >$@

$(BUILD)/generated/kernel_ptx.c: $(PTX_FILES) scripts/embed-kernels $(BUILD)/generated/kernels
	@scripts/embed-kernels ptx $(PTX_FILES) >$@
