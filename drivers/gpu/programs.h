/* The kernels' sources and PTX, which scripts/embed-kernels builds into the library. */
#ifndef HUSH_DRIVERS_GPU_PROGRAMS_H
#define HUSH_DRIVERS_GPU_PROGRAMS_H

#include <stdbool.h>

struct hush_gpu_source {
    const char *name;            /* of cl/NAME.cl */
    const char *text;            /* with its includes in place */
    const char *const *variants; /* ends with NULL */
    bool ports;                  /* it includes port.h, and so depends on PORT_FORM */
};

struct hush_gpu_ptx {
    const char *name, *variant, *text;
};

/* Both end with a NULL name. The second is empty in a build without the CUDA path. */
extern const struct hush_gpu_source hush_gpu_sources[];
extern const struct hush_gpu_ptx hush_gpu_ptx[];

#endif
