#include "isp/pipeline/ports.h"

#include <stdio.h>

int hush_ports_init(struct hush_ports *ports, struct hush_gpu *gpu, struct hush_frame *frames, int count,
                    enum hush_port_direction direction)
{
    *ports = (struct hush_ports){.frames = frames};
    for (; ports->count < count; ports->count++) {
        int err = hush_gpu_port_create(&ports->ports[ports->count], gpu, &frames[ports->count], direction);
        if (err)
            return err;
        const char *reason;
        enum hush_path path = hush_gpu_port_path(ports->ports[ports->count], &reason);
        if (path >= ports->path) {
            ports->path = path;
            snprintf(ports->reason, sizeof ports->reason, "%s", reason);
        }
    }
    return 0;
}

void hush_ports_finish(struct hush_ports *ports)
{
    while (ports->count)
        hush_gpu_port_destroy(&ports->ports[--ports->count]);
}

int hush_ports_judge(const struct hush_ports *ports, const char *end, const struct hush_options *opts,
                     const struct hush_log *log)
{
    if (ports->path == HUSH_PATH_COPY && opts->zero_copy == HUSH_ZERO_COPY_REQUIRE)
        return hush_fail(log, -ENOTSUP,
                         "%s: each frame would be copied: %s (allow that with --zero-copy auto)", end,
                         ports->reason);
    if (ports->path != HUSH_PATH_IMPORTED_IMAGE && opts->zero_copy != HUSH_ZERO_COPY_OFF)
        hush_info(log, "%s: frames pass by %s%s%s", end, hush_path_name(ports->path),
                  *ports->reason ? ": " : "", ports->reason);
    return 0;
}

const char *hush_path_name(enum hush_path path)
{
    static const char *const names[] = {"imported image", "imported buffer", "mapped memory", "copy"};
    return names[path];
}
