/* libhushcam: a real-time video denoiser.
 *
 * Functions that can fail return 0 or a negative errno, and have logged the cause and a remedy.
 * The library never exits or aborts. A handle belongs to one thread at a time unless a function says
 * otherwise. */
#ifndef HUSHCAM_H
#define HUSHCAM_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define HUSH_API __attribute__((visibility("default")))

/* The library's version, such as "1.0.0". */
HUSH_API const char *hush_version(void);

/* Options: the command's options, by the same names and in the same notation. */

struct hush_options;

enum hush_log_level { HUSH_LOG_ERROR, HUSH_LOG_WARNING, HUSH_LOG_INFO, HUSH_LOG_DEBUG };

/* Receives one message, with no final newline. It may be called from any of the library's threads. */
typedef void hush_log_fn(void *opaque, enum hush_log_level level, const char *message);

/* Makes a set of options holding the defaults. On failure *out is NULL. */
HUSH_API int hush_options_create(struct hush_options **out);

/* Clears *opts; harmless if already NULL. */
HUSH_API void hush_options_destroy(struct hush_options **opts);

/* Sends the messages of these options, and of everything opened with them, to fn in place of standard
 * error. NULL silences them. The "log-level" option chooses how many there are. */
HUSH_API void hush_options_set_log(struct hush_options *opts, hush_log_fn *fn, void *opaque);

/* Sets one option, such as ("nlm", "1.5"). An option that may be repeated gains a value, and "config" reads
 * a file whose values give way to those set here. A refused value, -EINVAL, changes nothing. */
HUSH_API int hush_options_set(struct hush_options *opts, const char *name, const char *value);

/* A pipeline: input, denoiser, display and outputs, as the command runs them. */

struct hush;

struct hush_progress {
    size_t size;     /* of this struct; later versions add fields at the end */
    uint64_t frames; /* processed so far */
    double fraction; /* of the whole job, or negative if its length is unknown */
    int live;        /* nonzero if the input is paced by the clock */
    int finished;    /* nonzero in the last report */
};

typedef void hush_progress_fn(void *opaque, const struct hush_progress *progress);

/* Prepares a pipeline, and copies opts. On failure *out is NULL; -EDOM means that the options themselves
 * are wrong, whatever the machine. */
HUSH_API int hush_open(struct hush **out, const struct hush_options *opts);

/* Has hush_run() report, on its own thread, once the input has started and then a few times a second. */
HUSH_API void hush_on_progress(struct hush *hush, hush_progress_fn *fn, void *opaque);

/* Runs until the input ends, a limit is reached or hush_stop() is called, and completes the outputs.
 * Call it once. */
HUSH_API int hush_run(struct hush *hush);

/* Asks hush_run() to finish. Safe in any thread and in a signal handler. */
HUSH_API void hush_stop(struct hush *hush);

/* Clears *hush; harmless if already NULL. */
HUSH_API void hush_close(struct hush **hush);

#ifdef __cplusplus
}
#endif

#endif
