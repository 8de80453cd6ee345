/* Work-group sizes, found by timing a stream's own launches. Running a kernel twice could change its result,
 * so nothing is repeated: successive launches of one kernel at one size take the candidates in turn. */
#ifndef HUSH_DRIVERS_GPU_TUNE_H
#define HUSH_DRIVERS_GPU_TUNE_H

#include "drivers/gpu/gpu.h"

struct hush_gpu_tuning;

struct hush_gpu_tuner {
    struct hush_gpu_tuning *tunings; /* NULL on a CPU */
    int count;
    bool changed; /* since the cache was read */
    bool busy;    /* a trial has been launched since hush_gpu_tuning() */
};

/* A launch whose time the tuner wants, unless tuning is NULL. */
struct hush_gpu_trial {
    struct hush_gpu_tuning *tuning;
    int candidate;
};

int hush_gpu_tuner_init(struct hush_gpu *gpu);
/* Saves what was learnt. */
void hush_gpu_tuner_finish(struct hush_gpu *gpu);

/* The group for the next launch of the kernel that key names, of at most max_items. */
struct hush_size hush_gpu_tuner_choose(struct hush_gpu *gpu, uint64_t key, struct hush_size items,
                                       int max_items, struct hush_gpu_trial *trial);
void hush_gpu_tuner_record(struct hush_gpu *gpu, struct hush_gpu_trial trial, uint64_t ns);

#endif
