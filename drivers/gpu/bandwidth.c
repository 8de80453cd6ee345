/* How fast the device copies memory: the ceiling for a chain that did no arithmetic. */
#include "drivers/gpu/device.h"

#define ROUNDS 8
/* Of 16-byte elements: 128 MiB a plane, which is past any device's caches. */
#define WIDTH 2048
#define HEIGHT 4096

int hush_gpu_copy_bandwidth(struct hush_gpu *gpu, double *bytes_per_second)
{
    *bytes_per_second = 0;
    if (!(gpu->flags & HUSH_GPU_PROFILE))
        return hush_fail(gpu->log, -EINVAL, "device: it was not opened for timing (use HUSH_GPU_PROFILE)");
    struct hush_gpu_arena *arena = hush_gpu_arena_create(gpu);
    struct hush_gpu_kernel *copy = hush_gpu_kernel_create(arena, "copy", "", "copy_plane");
    struct hush_gpu_plane *from = hush_gpu_plane_create(arena, HUSH_PLANE_FLOAT, WIDTH, HEIGHT);
    struct hush_gpu_plane *to = hush_gpu_plane_create(arena, HUSH_PLANE_FLOAT, WIDTH, HEIGHT);
    int err = hush_gpu_arena_error(arena);
    for (int i = 0; err == 0 && (hush_gpu_tuning(gpu) || i < ROUNDS); i++) {
        struct hush_gpu_usage before = arena->usage;
        HUSH_LAUNCH(copy, WIDTH, HEIGHT, HUSH_PLANE(from), HUSH_PLANE(to));
        err = hush_gpu_finish(gpu);
        double seconds = (double)(arena->usage.device_ns - before.device_ns) / 1e9;
        double bytes = (double)(arena->usage.moved_bytes - before.moved_bytes);
        if (seconds > 0)
            *bytes_per_second = HUSH_MAX(*bytes_per_second, bytes / seconds);
    }
    hush_gpu_arena_destroy(&arena);
    return err;
}
