/* The JSON of --stats and `hushcam ctl stats`. */
#ifndef HUSH_PIPELINE_STATS_H
#define HUSH_PIPELINE_STATS_H

#include "isp/pipeline/pipeline.h"

int hush_stats_create(struct hush_stats **out, const struct hush_options *opts);
void hush_stats_destroy(struct hush_stats **stats);

/* A sink's shown(), with the stats as opaque. */
void hush_stats_shown(void *opaque, const struct hush_stamp *stamp, int64_t flip_ns);

/* One object, on one line. */
void hush_stats_print(const struct hush *hush, FILE *out, bool final);

/* Adds a line to the file, if there is one. The final call closes it, and returns any failure to write. */
int hush_stats_record(struct hush *hush, bool final);

#endif
