/* Opening and closing the device. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "drivers/gpu/device.h"

void hush_gpu_explain(struct hush_gpu *gpu, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(gpu->why, sizeof(gpu->why), format, args);
    va_end(args);
}

static int start(struct hush_gpu *gpu, const struct hush_gpu_device *device)
{
    int memory = gpu->opts->memory;
    if (memory == HUSH_MEMORY_IMAGE && !gpu->info.images)
        return hush_fail(gpu->log, -ENOTSUP, "device: %s has no images (use --memory buffer)",
                         gpu->info.name);
    if (memory == HUSH_MEMORY_BUFFER || (memory == HUSH_MEMORY_AUTO && gpu->info.cpu))
        gpu->info.images = false;

    int err = hush_gpu_jobs_init(gpu);
    if (err < 0)
        return err;
    if ((err = gpu->backend->open(gpu, device)) < 0) {
        gpu->error = err;
        return hush_fail(gpu->log, err,
                         "device: cannot open %s: %s (check its driver, or choose another --device)",
                         gpu->info.name, gpu->why);
    }
    hush_debug(gpu->log, "device: %s, %s, with planes as %s", gpu->info.name, gpu->info.api,
               gpu->info.images ? "images" : "buffers");
    return hush_gpu_tuner_init(gpu);
}

int hush_gpu_open(struct hush_gpu **out, const struct hush_options *opts, unsigned flags)
{
    *out = NULL;
    struct hush_gpu_device device;
    int err = hush_gpu_choose(&device, opts);
    if (err < 0)
        return err;
    struct hush_gpu *gpu = malloc(sizeof(*gpu));
    if (!gpu)
        return hush_fail_memory(&opts->log);
    *gpu = (struct hush_gpu){.opts = opts,
                             .log = &opts->log,
                             .flags = flags,
                             .backend = device.backend,
                             .info = device.info,
                             .allocator = hush_heap_allocator,
                             .port_forms[HUSH_FORM_BUFFER] = true};
    if ((err = start(gpu, &device)) < 0)
        hush_gpu_close(&gpu);
    *out = gpu;
    return err;
}

void hush_gpu_close(struct hush_gpu **gpu)
{
    struct hush_gpu *g = *gpu;
    if (!g)
        return;
    hush_gpu_jobs_finish(g);
    hush_gpu_tuner_finish(g);
    hush_gpu_programs_destroy(g);
    if (g->state)
        g->backend->close(g);
    free(g);
    *gpu = NULL;
}

const struct hush_gpu_info *hush_gpu_info(const struct hush_gpu *gpu)
{
    return &gpu->info;
}

const struct hush_allocator *hush_gpu_allocator(struct hush_gpu *gpu)
{
    return &gpu->allocator;
}
