/* The state behind struct hush. open.c builds it, jobs.c moves pictures through it, and loop.c decides when.
 */
#ifndef HUSH_PIPELINE_PIPELINE_H
#define HUSH_PIPELINE_PIPELINE_H

#include "isp/pipeline/capture.h"
#include "isp/pipeline/governor.h"
#include "isp/pipeline/output.h"

/* Beside those of --output: the display, and a caller's function. */
#define HUSH_MAX_OUTPUTS (HUSH_MAX_LIST + 2)
/* A file keeps the device busy while frames are read and written. A live run has one job, for the least
 * delay. */
#define HUSH_MAX_JOBS 3

/* Work that the device has been given. */
struct hush_pipeline_job {
    uint64_t ticket;
    int64_t start_ns;
    int64_t waited_ns;
    bool compiles; /* it may be the first use of a kernel */
    struct hush_frame *captured;
    struct hush_stamp stamp; /* of that frame */
    struct hush_measures measures;
    struct {
        struct hush_output *output;
        struct hush_frame *frame;
    } parts[HUSH_MAX_OUTPUTS];
    int n_parts;
};

struct hush_stats;
struct hush_control;

struct hush {
    struct hush_options *opts;
    struct hush_relay relay; /* in front of the caller's log */
    const struct hush_log *log;
    bool live;
    bool auto_preset;
    atomic_bool stop;
    int wake_fd;
    hush_progress_fn *progress;
    void *progress_opaque;

    struct hush_gpu *gpu;
    struct hush_capture capture;
    struct hush_stream stream; /* the source's, as the chain was built for it */
    struct hush_chain *chain;
    struct hush_output *outputs[HUSH_MAX_OUTPUTS];
    int n_outputs;

    struct hush_pipeline_job jobs[HUSH_MAX_JOBS];
    int first_job, n_jobs;
    int n_held; /* frames inside the chain */
    bool next_job_compiles;
    int64_t slowest_job_ns;
    struct hush_measures measures; /* of the latest finished job */
    struct hush_governor governor;

    bool recording;
    bool record_held; /* on, by `hushcam ctl`, whether or not anything moves */
    int64_t last_motion_ns;
    struct hush_stats *stats;
    struct hush_control *control; /* NULL if there is no socket */
};

/* open.c */

/* Makes the chain and the outputs fit the open source, and starts it. */
int hush_pipeline_start(struct hush *hush);
/* Opens an output, or tries again. */
int hush_pipeline_open_output(struct hush *hush, struct hush_output *output);

/* jobs.c */

enum hush_preset hush_jobs_preset(const struct hush *hush);
bool hush_jobs_full(const struct hush *hush);
/* Each of these three starts one job. Drain gives -ENODATA once the chain is empty. */
int hush_jobs_send(struct hush *hush, struct hush_frame *captured);
int hush_jobs_drain(struct hush *hush);
int hush_jobs_repeat(struct hush *hush, struct hush_output *output); /* the latest picture, for one output */
/* Passes on the results of finished jobs. waited_ns has gone by since the last call; a live job that takes
 * too long is an error. */
int hush_jobs_reap(struct hush *hush, int64_t waited_ns);
/* After an error: takes back every frame, and counts those on their way as failed. */
void hush_jobs_cancel(struct hush *hush);
void hush_jobs_record(struct hush *hush, bool on);

#endif
