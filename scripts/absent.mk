# Drivers that are not written yet answer "not supported", so that the command links.
ABSENT := $(foreach f,v4l2_open v4l2_list kms_open kms_list recorder_open recorder_list picture_sink_open v4l2_sink_open,\
	$(if $(shell grep -rl --include='*.c' '^int hush_$(f)\b' drivers),,-Wl,--defsym=hush_$(f)=hush_absent))
LDFLAGS += -Wl,-u,hush_absent $(ABSENT)
