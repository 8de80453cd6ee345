# Each tests/test_NAME.c is a CUnit program, $(BUILD)/tests/test_NAME. It links with the references and the
# support code. A tests/*/*.mk file gives a suite more, as a prerequisite or in TEST_LDFLAGS, and adds to
# TEST_TOOLS whatever else the tests need built.

TEST_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(call buildable,$(wildcard tests/test_*.c)))
TEST_SUPPORT := $(BUILD)/tests/libsupport.a
CUNIT_LIBS ?= -lcunit

-include $(wildcard tests/*/*.mk)

$(TEST_SUPPORT): $(call objects,$(call buildable,$(wildcard tests/support/*.c tests/reference/*.c)))
	@rm -f $@
	$(AR) rcs $@ $^

$(BUILD)/tests/test_%: $(BUILD)/tests/test_%.o $(TEST_SUPPORT) $(LIBRARY)
	$(CC) $(HUSH_LDFLAGS) -o $@ $(filter %.o,$^) $(TEST_SUPPORT) $(LIBRARY) $(TEST_LDFLAGS) $(CUNIT_LIBS) $(HUSH_LIBS)

.PHONY: test test-build
test-build: all $(TEST_PROGRAMS) $(TEST_TOOLS)

test: test-build
	tests/run $(BUILD) $(TEST_PROGRAMS) $(wildcard tests/cli/test_*.py)

# The suites in which threads meet, for SANITIZE=thread.
THREADED := av_recorder av_recording av_picture y4m v4l2_stream filter
THREADED := $(filter $(THREADED:%=$(BUILD)/tests/test_%),$(TEST_PROGRAMS))
.PHONY: test-threads
test-threads: $(BUILD)/hushcam $(THREADED) $(TEST_TOOLS)
	tests/run $(BUILD) $(THREADED) $(patsubst %,tests/cli/test_%.py,camera_faults display live ctl)
