/* The objects behind gpu.h, as the files of this folder share them. */
#ifndef HUSH_DRIVERS_GPU_DEVICE_H
#define HUSH_DRIVERS_GPU_DEVICE_H

#include "drivers/gpu/backend.h"
#include "drivers/gpu/tune.h"

#define HUSH_GPU_MAX_JOBS 16

/* A launch, or the end of a job, that has not been seen to finish. */
struct hush_gpu_pending {
    void *event;
    uint64_t ticket;
    bool ends_job;
    struct hush_gpu_arena *arena; /* to charge with its time */
    struct hush_gpu_trial trial;
};

struct hush_gpu {
    const struct hush_options *opts;
    const struct hush_log *log;
    unsigned flags;
    int error;
    bool abandoned;
    char why[256];

    /* The backend's open() fills these in. */
    const struct hush_gpu_backend *backend;
    void *state;
    struct hush_gpu_info info;
    struct hush_allocator allocator;
    uint64_t identity;                /* a hash of the device's name and its driver's version */
    struct hush_size max_group;       /* along each axis */
    bool port_forms[HUSH_PORT_FORMS]; /* which of them the device has */
    bool imports_images;

    struct hush_gpu_bell *bell;
    uint64_t submitted, finished; /* tickets, which start at 1 */
    struct hush_gpu_pending *pending;
    size_t n_pending, max_pending;

    struct hush_gpu_program *programs;
    struct hush_gpu_port *ports;
    struct hush_gpu_tuner tuner;
};

struct hush_gpu_arena {
    struct hush_gpu *gpu;
    int error;
    struct hush_gpu_usage usage;
    struct hush_gpu_block *blocks;
    struct hush_gpu_kernel *kernels;
};

/* What planes and buffers start with. */
struct hush_gpu_block {
    struct hush_gpu_block *next;
    struct hush_gpu *gpu;
    struct hush_gpu_memory memory;
};

struct hush_gpu_plane {
    struct hush_gpu_block block;
    struct hush_gpu_plane_shape shape;
};

struct hush_gpu_buffer {
    struct hush_gpu_block block;
};

/* A plane or a port's plane as a kernel receives it. */
struct hush_gpu_binding {
    const struct hush_gpu_memory *memory;
    int32_t dim[4];
};

/* choose.c: the device that --device names. Logs a failure. */
int hush_gpu_choose(struct hush_gpu_device *chosen, const struct hush_options *opts);

/* jobs.c */
int hush_gpu_jobs_init(struct hush_gpu *gpu);
void hush_gpu_jobs_finish(struct hush_gpu *gpu);
/* Makes a backend's failure the device's sticky error, and logs it if it is the first. Returns the first. */
int hush_gpu_check(struct hush_gpu *gpu, int err);
/* Takes over pending.event, as part of the job being put together. */
void hush_gpu_watch(struct hush_gpu *gpu, struct hush_gpu_pending pending);
/* Waits for what is enqueued, without ending the job. */
int hush_gpu_wait(struct hush_gpu *gpu);

/* arena.c */
/* Whether things may still be created in it. */
bool hush_gpu_arena_usable(struct hush_gpu_arena *arena);
/* hush_gpu_check() for a failure to create something. Returns whether all is well. */
bool hush_gpu_arena_check(struct hush_gpu_arena *arena, int err);
void hush_gpu_memory_release(struct hush_gpu *gpu, struct hush_gpu_memory *memory);

/* kernel.c */
void hush_gpu_kernels_destroy(struct hush_gpu_arena *arena);
void hush_gpu_programs_destroy(struct hush_gpu *gpu);

/* port.c */
struct hush_gpu_binding hush_gpu_port_binding(const struct hush_gpu_port *port, int plane);
/* The form that the next port will probably have. */
enum hush_gpu_form hush_gpu_ports_likely_form(const struct hush_gpu *gpu);
/* Ends the CPU's access to the dma-bufs of finished jobs. */
void hush_gpu_ports_retire(struct hush_gpu *gpu);

#endif
