#include "isp/gst/properties.h"

#include <string.h>

#include "isp/hushcam.h"

/* An option whose default depends on the input has no number to show, and so is a string. */
static GParamSpec *make_spec(const struct hush_option_info *info, const gchar *blurb)
{
    GParamFlags flags =
        G_PARAM_READWRITE | (info->live ? GST_PARAM_MUTABLE_PLAYING : GST_PARAM_MUTABLE_READY);
    const char *name = info->name, *fallback = *info->default_value ? info->default_value : NULL;
    switch (fallback ? info->kind : HUSH_KIND_TEXT) {
    case HUSH_KIND_SWITCH:
        return g_param_spec_boolean(name, name, blurb, !strcmp(fallback, "on"), flags);
    case HUSH_KIND_INTEGER:
        return g_param_spec_int(name, name, blurb, (gint)info->min, (gint)info->max,
                                (gint)g_ascii_strtod(fallback, NULL), flags);
    case HUSH_KIND_NUMBER:
        return g_param_spec_double(name, name, blurb, info->min, info->max, g_ascii_strtod(fallback, NULL),
                                   flags);
    default:
        return g_param_spec_string(name, name, blurb, fallback, flags);
    }
}

void gst_hush_properties_install(GObjectClass *object_class)
{
    struct hush_option_info info = {.size = sizeof info};
    for (guint i = 0; !hush_option_describe(i, &info); i++) {
        if (!info.for_filter)
            continue;
        gchar *blurb =
            *info.choices ? g_strdup_printf("%s (%s)", info.help, info.choices) : g_strdup(info.help);
        g_object_class_install_property(object_class, i + 1, make_spec(&info, blurb));
        g_free(blurb);
    }
}

gchar *gst_hush_property_text(const GValue *value)
{
    return G_VALUE_HOLDS_STRING(value) ? g_value_dup_string(value) : gst_value_serialize(value);
}
