/* The GStreamer video filter `hushcam`: a client of the public interface, and nothing more. */
#include <errno.h>
#include <gst/video/gstvideofilter.h>

#include "isp/gst/properties.h"
#include "isp/hushcam.h"

#define FORMATS                                                                                              \
    "{ I420, NV12, Y42B, NV16, Y444, NV24, YUY2, UYVY, GRAY8, GRAY16_LE, RGB, BGR, BGRx, I420_10LE, "        \
    "I422_10LE, Y444_10LE, I420_12LE }"
#define MAX_SIDE 8192
#define CAPS                                                                                                 \
    "video/x-raw, format = (string) " FORMATS                                                                \
    ", width = (int) [ 1, 8192 ], height = (int) [ 1, 8192 ], framerate = " GST_VIDEO_FPS_RANGE

GST_DEBUG_CATEGORY_STATIC(category);
#define GST_CAT_DEFAULT category

typedef struct {
    GstVideoFilter parent;
    GRecMutex lock;      /* of the rest: properties are set from any thread */
    GstStructure *given; /* the properties that were set */
    struct hush_filter *filter;
    GQueue waiting; /* for each frame inside the filter, an empty buffer with its times and flags */
    gchar *error;   /* the library's latest */
} GstHushcam;

typedef struct {
    GstVideoFilterClass parent;
} GstHushcamClass;

G_DEFINE_TYPE(GstHushcam, gst_hushcam, GST_TYPE_VIDEO_FILTER) // NOLINT(performance-no-int-to-ptr)

static void on_message(void *opaque, enum hush_log_level level, const char *message)
{
    GstHushcam *self = opaque;
    GST_CAT_LEVEL_LOG(category, level <= HUSH_LOG_WARNING ? GST_LEVEL_WARNING : GST_LEVEL_INFO, self, "%s",
                      message);
    if (level == HUSH_LOG_ERROR) {
        g_free(self->error);
        self->error = g_strdup(message);
    }
}

static GstFlowReturn post_error(GstHushcam *self)
{
    GST_ELEMENT_ERROR(self, LIBRARY, FAILED, ("%s", self->error ? self->error : "the filter failed"), (NULL));
    return GST_FLOW_ERROR;
}

/* Only what was set is passed on, so that a config or board file can fill in the rest. NULL if any is
 * refused. */
static struct hush_options *make_options(GstHushcam *self)
{
    struct hush_options *opts;
    int err = hush_options_create(&opts);
    if (!err)
        hush_options_set_log(opts, on_message, self);
    g_rec_mutex_lock(&self->lock);
    for (gint i = 0; !err && i < gst_structure_n_fields(self->given); i++) {
        const gchar *name = gst_structure_nth_field_name(self->given, (guint)i);
        gchar *text = gst_hush_property_text(gst_structure_get_value(self->given, name));
        err = text ? hush_options_set(opts, name, text) : 0;
        g_free(text);
    }
    g_rec_mutex_unlock(&self->lock);
    if (err)
        hush_options_destroy(&opts);
    return opts;
}

static void set_property(GObject *object, guint id, const GValue *value, GParamSpec *spec)
{
    (void)id;
    GstHushcam *self = (GstHushcam *)object;
    gchar *text = gst_hush_property_text(value);
    g_rec_mutex_lock(&self->lock);
    if (self->filter && hush_filter_set(self->filter, spec->name, text ? text : ""))
        GST_ELEMENT_WARNING(self, LIBRARY, SETTINGS, ("%s", self->error), (NULL));
    else
        gst_structure_set_value(self->given, spec->name, value);
    g_rec_mutex_unlock(&self->lock);
    g_free(text);
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec)
{
    (void)id;
    GstHushcam *self = (GstHushcam *)object;
    g_rec_mutex_lock(&self->lock);
    const GValue *given = gst_structure_get_value(self->given, spec->name);
    g_value_copy(given ? given : g_param_spec_get_default_value(spec), value);
    g_rec_mutex_unlock(&self->lock);
}

static gboolean start(GstBaseTransform *base)
{
    GstHushcam *self = (GstHushcam *)base;
    g_rec_mutex_lock(&self->lock);
    struct hush_options *opts = make_options(self);
    gboolean ok = opts && !hush_filter_open(&self->filter, opts);
    if (!ok)
        post_error(self);
    g_rec_mutex_unlock(&self->lock);
    hush_options_destroy(&opts);
    return ok;
}

static void forget_frames(GstHushcam *self)
{
    g_rec_mutex_lock(&self->lock);
    while (!g_queue_is_empty(&self->waiting))
        gst_buffer_unref(g_queue_pop_head(&self->waiting));
    if (self->filter)
        hush_filter_reset(self->filter);
    g_rec_mutex_unlock(&self->lock);
}

static gboolean stop(GstBaseTransform *base)
{
    GstHushcam *self = (GstHushcam *)base;
    g_rec_mutex_lock(&self->lock);
    hush_filter_close(&self->filter);
    forget_frames(self);
    g_rec_mutex_unlock(&self->lock);
    return TRUE;
}

static gboolean resizes(const struct hush_options *opts)
{
    int width = MAX_SIDE, height = MAX_SIDE - 1;
    hush_options_output_size(opts, &width, &height);
    return width != MAX_SIDE || height != MAX_SIDE - 1;
}

/* Only the size can differ between the pads, and only the output's follows from the other's. */
static GstCaps *transform_caps(GstBaseTransform *base, GstPadDirection direction, GstCaps *caps,
                               GstCaps *filter)
{
    struct hush_options *opts = make_options((GstHushcam *)base);
    GstCaps *other = gst_caps_copy(caps);
    for (guint i = 0; opts && resizes(opts) && i < gst_caps_get_size(other); i++) {
        GstStructure *structure = gst_caps_get_structure(other, i);
        int width, height;
        if (direction == GST_PAD_SINK && gst_structure_get_int(structure, "width", &width) &&
            gst_structure_get_int(structure, "height", &height)) {
            hush_options_output_size(opts, &width, &height);
            gst_structure_set(structure, "width", G_TYPE_INT, width, "height", G_TYPE_INT, height, NULL);
        } else {
            gst_structure_set(structure, "width", GST_TYPE_INT_RANGE, 1, MAX_SIDE, "height",
                              GST_TYPE_INT_RANGE, 1, MAX_SIDE, NULL);
        }
    }
    hush_options_destroy(&opts);
    if (!filter)
        return other;
    GstCaps *both = gst_caps_intersect_full(filter, other, GST_CAPS_INTERSECT_FIRST);
    gst_caps_unref(other);
    return both;
}

static const char *fourcc_of(const GstVideoFormatInfo *format)
{
    static const struct {
        GstVideoFormat format;
        const char *fourcc;
    } packed[] = {{GST_VIDEO_FORMAT_NV12, "NV12"}, {GST_VIDEO_FORMAT_NV16, "NV16"},
                  {GST_VIDEO_FORMAT_NV24, "NV24"}, {GST_VIDEO_FORMAT_YUY2, "YUYV"},
                  {GST_VIDEO_FORMAT_UYVY, "UYVY"}, {GST_VIDEO_FORMAT_RGB, "RGB3"},
                  {GST_VIDEO_FORMAT_BGR, "BGR3"},  {GST_VIDEO_FORMAT_BGRx, "XR24"}};
    for (size_t i = 0; i < G_N_ELEMENTS(packed); i++)
        if (packed[i].format == format->format)
            return packed[i].fourcc;
    return format->n_planes == 1 ? "GREY" : format->h_sub[1] ? "YU12" : format->w_sub[1] ? "422P" : "YM24";
}

static struct hush_image image_of(const GstVideoFrame *frame)
{
    const GstVideoInfo *info = &frame->info;
    GstVideoColorMatrix matrix = info->colorimetry.matrix;
    GstVideoColorRange range = info->colorimetry.range;
    struct hush_image image = {
        .size = sizeof image,
        .format = fourcc_of(info->finfo),
        .width = info->width,
        .height = info->height,
        .depth = (int)info->finfo->depth[0],
        .matrix = matrix == GST_VIDEO_COLOR_MATRIX_BT709    ? HUSH_IMAGE_BT709
                  : matrix == GST_VIDEO_COLOR_MATRIX_BT2020 ? HUSH_IMAGE_BT2020
                                                            : HUSH_IMAGE_BT601,
        .range = range == GST_VIDEO_COLOR_RANGE_0_255    ? HUSH_IMAGE_FULL
                 : range == GST_VIDEO_COLOR_RANGE_16_235 ? HUSH_IMAGE_LIMITED
                                                         : HUSH_IMAGE_RANGE_DEFAULT,
        .chroma_centred = !(info->chroma_site & GST_VIDEO_CHROMA_SITE_H_COSITED),
        .interlaced = info->interlace_mode == GST_VIDEO_INTERLACE_MODE_INTERLEAVED,
    };
    for (guint i = 0; i < GST_VIDEO_FRAME_N_PLANES(frame); i++)
        image.planes[i] =
            (struct hush_image_plane){.data = frame->data[i], .stride = (size_t)info->stride[i]};
    return image;
}

static GstFlowReturn receive(GstHushcam *self, GstVideoFrame *out)
{
    struct hush_image image = image_of(out);
    int err = hush_filter_receive(self->filter, &image);
    if (err)
        return err == -EAGAIN ? GST_BASE_TRANSFORM_FLOW_DROPPED : post_error(self);
    GstBuffer *times = g_queue_pop_head(&self->waiting);
    gst_buffer_copy_into(out->buffer, times, GST_BUFFER_COPY_FLAGS | GST_BUFFER_COPY_TIMESTAMPS, 0,
                         (gsize)-1);
    gst_buffer_unref(times);
    return GST_FLOW_OK;
}

static GstFlowReturn transform_frame(GstVideoFilter *base, GstVideoFrame *in, GstVideoFrame *out)
{
    GstHushcam *self = (GstHushcam *)base;
    struct hush_image image = image_of(in);
    GstBuffer *times = gst_buffer_new();
    gst_buffer_copy_into(times, in->buffer, GST_BUFFER_COPY_FLAGS | GST_BUFFER_COPY_TIMESTAMPS, 0, (gsize)-1);
    g_rec_mutex_lock(&self->lock);
    g_queue_push_tail(&self->waiting, times);
    GstFlowReturn flow = hush_filter_send(self->filter, &image) ? post_error(self) : receive(self, out);
    g_rec_mutex_unlock(&self->lock);
    return flow;
}

/* Pushes the frames that the filter holds back, in the format that is about to end. */
static void drain(GstHushcam *self)
{
    GstFlowReturn flow = GST_FLOW_OK;
    while (flow == GST_FLOW_OK && !g_queue_is_empty(&self->waiting)) {
        GstBuffer *buffer = gst_buffer_new_allocate(NULL, self->parent.out_info.size, NULL);
        GstVideoFrame frame;
        flow = GST_FLOW_ERROR;
        if (gst_video_frame_map(&frame, &self->parent.out_info, buffer,
                                GST_MAP_WRITE | GST_VIDEO_FRAME_MAP_FLAG_NO_REF)) {
            g_rec_mutex_lock(&self->lock);
            hush_filter_send(self->filter, NULL);
            flow = receive(self, &frame);
            g_rec_mutex_unlock(&self->lock);
            gst_video_frame_unmap(&frame);
        }
        if (flow == GST_FLOW_OK)
            flow = gst_pad_push(GST_BASE_TRANSFORM_SRC_PAD(self), buffer);
        else
            gst_buffer_unref(buffer);
    }
    if (flow != GST_FLOW_OK)
        forget_frames(self);
}

static gboolean sink_event(GstBaseTransform *base, GstEvent *event)
{
    GstEventType type = GST_EVENT_TYPE(event);
    if (type == GST_EVENT_FLUSH_STOP)
        forget_frames((GstHushcam *)base);
    else if (type == GST_EVENT_EOS || type == GST_EVENT_CAPS || type == GST_EVENT_SEGMENT)
        drain((GstHushcam *)base);
    return GST_BASE_TRANSFORM_CLASS(gst_hushcam_parent_class)->sink_event(base, event);
}

static void finalize(GObject *object)
{
    GstHushcam *self = (GstHushcam *)object;
    gst_structure_free(self->given);
    g_free(self->error);
    g_rec_mutex_clear(&self->lock);
    G_OBJECT_CLASS(gst_hushcam_parent_class)->finalize(object);
}

static void gst_hushcam_init(GstHushcam *self)
{
    g_rec_mutex_init(&self->lock);
    self->given = gst_structure_new_empty("options");
}

static void gst_hushcam_class_init(GstHushcamClass *class)
{
    GObjectClass *object = G_OBJECT_CLASS(class);
    object->set_property = set_property;
    object->get_property = get_property;
    object->finalize = finalize;
    gst_hush_properties_install(object);

    GstElementClass *element = GST_ELEMENT_CLASS(class);
    gst_element_class_set_static_metadata(element, "hushcam", "Filter/Effect/Video",
                                          "Denoises camera video on the GPU", "The hushcam authors");
    GstCaps *caps = gst_caps_from_string(CAPS);
    gst_element_class_add_pad_template(element,
                                       gst_pad_template_new("sink", GST_PAD_SINK, GST_PAD_ALWAYS, caps));
    gst_element_class_add_pad_template(element,
                                       gst_pad_template_new("src", GST_PAD_SRC, GST_PAD_ALWAYS, caps));
    gst_caps_unref(caps);

    GstBaseTransformClass *transform = GST_BASE_TRANSFORM_CLASS(class);
    transform->start = start;
    transform->stop = stop;
    transform->transform_caps = transform_caps;
    transform->sink_event = sink_event;
    class->parent.transform_frame = transform_frame;
}

static gboolean register_plugin(GstPlugin *plugin)
{
    GST_DEBUG_CATEGORY_INIT(category, "hushcam", 0, "the hushcam denoiser");
    return gst_element_register(plugin, "hushcam", GST_RANK_NONE, gst_hushcam_get_type());
}

#define PACKAGE "hushcam"
GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, hushcam, "A real-time camera denoiser",
                  register_plugin, HUSH_VERSION, "MIT/X11", PACKAGE, "Unknown package origin")
