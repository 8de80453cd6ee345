# make budget     counts each preset's work, and runs every kernel under Oclgrind's checks

# The LLVM that Oclgrind was built with.
LLVM_CONFIG ?= llvm-config

$(BUILD)/tests/budget/counter.so: tests/budget/counter.cpp
	@mkdir -p $(@D)
	$(CXX) -std=c++17 -O1 -Wall -Wextra $(WERROR) -fPIC -shared -fno-rtti -DCL_TARGET_OPENCL_VERSION=300 \
		-isystem $$($(LLVM_CONFIG) --includedir) -o $@ $< -loclgrind $$($(LLVM_CONFIG) --ldflags --libs core)

.PHONY: budget
budget: all $(BUILD)/tests/budget/counter.so $(addprefix $(BUILD)/tests/,$(shell grep -o '^test_[a-z_]*' tests/budget/cases))
	HUSH_BUILD=$(BUILD) scripts/budget count
	HUSH_BUILD=$(BUILD) scripts/budget check
