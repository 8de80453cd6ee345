# The GStreamer element, built when GStreamer's headers are present; GSTREAMER=0 leaves it out.

GST_PACKAGES := gstreamer-video-1.0
GSTREAMER := $(call found,$(GST_PACKAGES))
GST_PLUGIN := $(BUILD)/gst/libgsthushcam.so

ifeq ($(GSTREAMER),1)
GST_CFLAGS := $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(GST_PACKAGES)))
GST_OBJECTS := $(call objects,$(wildcard isp/gst/*.c))
all: $(GST_PLUGIN)

$(GST_OBJECTS): HUSH_CPPFLAGS += $(GST_CFLAGS)

$(GST_PLUGIN): $(GST_OBJECTS) $(SHARED)
	@mkdir -p $(@D)
	$(CC) $(HUSH_LDFLAGS) -shared -o $@ $(GST_OBJECTS) -L$(BUILD) -lhushcam $(shell $(PKG_CONFIG) --libs $(GST_PACKAGES))
endif
