/* The filter's options as GObject properties. Property n + 1 is option n. */
#ifndef HUSH_GST_PROPERTIES_H
#define HUSH_GST_PROPERTIES_H

#include <gst/gst.h>

void gst_hush_properties_install(GObjectClass *object_class);

/* A property's value in the notation of hush_options_set(), to be freed; NULL for a string that is not set.
 */
gchar *gst_hush_property_text(const GValue *value);

#endif
