/* What OpenCL and CUDA each provide. A failing function logs nothing: it returns a negative errno and leaves
 * the cause in gpu->why, since only its caller knows whether that is an error or a reason to fall back. */
#ifndef HUSH_DRIVERS_GPU_BACKEND_H
#define HUSH_DRIVERS_GPU_BACKEND_H

#include "drivers/gpu/gpu.h"
#include "drivers/gpu/programs.h"

#define HUSH_GPU_MAX_VALUES 64

struct hush_gpu_device {
    const struct hush_gpu_backend *backend;
    void *handle; /* OpenCL's */
    int ordinal;  /* CUDA's */
    struct hush_gpu_info info;
};

/* The first three are the values of PORT_FORM. */
enum hush_gpu_form {
    HUSH_FORM_BUFFER,
    HUSH_FORM_RGBA8,
    HUSH_FORM_R8,
    HUSH_FORM_RGBA16,
    HUSH_FORM_RGBA_FLOAT,
};
#define HUSH_PORT_FORMS 3

/* Who owns the bytes, which decides what handing them over takes. */
enum hush_gpu_origin {
    HUSH_ORIGIN_DEVICE,
    HUSH_ORIGIN_HOST,     /* host memory, which the device is told about at each hand-over */
    HUSH_ORIGIN_COHERENT, /* host memory or a dma-buf, which the driver looks after */
    HUSH_ORIGIN_EXTERNAL, /* a dma-buf that must be acquired and released */
};

/* Rows of bytes on the device. A zeroed one holds nothing. */
struct hush_gpu_memory {
    enum hush_gpu_form form;
    enum hush_gpu_origin origin;
    size_t row_bytes, rows, stride_bytes;
    void *handle;     /* OpenCL's */
    void *host;       /* under HUSH_ORIGIN_HOST */
    uint64_t address; /* CUDA's */
};

struct hush_gpu_program {
    struct hush_gpu_program *next;
    const struct hush_gpu_source *source;
    const char *variant;
    enum hush_gpu_form port_form;
    void *handle;
    bool cached; /* it came from the disk */
};

struct hush_gpu_function {
    void *handle;
    int max_items; /* in a work-group */
};

/* One kernel argument: a memory, or else bytes. */
struct hush_gpu_value {
    const struct hush_gpu_memory *memory;
    const void *bytes;
    size_t size;
};

struct hush_gpu_dispatch {
    struct hush_size groups, group;
    struct hush_gpu_value values[HUSH_GPU_MAX_VALUES];
    unsigned n_values;
    bool timed;
};

struct hush_gpu_bell;

/* A backend without images has no view(), one whose shared memory is all coherent no hand_over(), and one
 * whose functions belong to their programs no forget(). */
struct hush_gpu_backend {
    int (*list)(struct hush_gpu_device *devices, int max);
    /* Sets gpu->state and what gpu says of the device. close() follows even a failure. */
    int (*open)(struct hush_gpu *gpu, const struct hush_gpu_device *device);
    void (*close)(struct hush_gpu *gpu);

    /* The caller has filled in form and sizes. */
    int (*allocate)(struct hush_gpu *gpu, struct hush_gpu_memory *memory);
    void (*release)(struct hush_gpu *gpu, struct hush_gpu_memory *memory);
    int (*clear)(struct hush_gpu *gpu, const struct hush_gpu_memory *memory);
    int (*copy)(struct hush_gpu *gpu, const struct hush_gpu_memory *to, const struct hush_gpu_memory *from);
    int (*upload)(struct hush_gpu *gpu, const struct hush_gpu_memory *to, const void *rows,
                  size_t stride_bytes);
    int (*download)(struct hush_gpu *gpu, const struct hush_gpu_memory *from, void *rows,
                    size_t stride_bytes);

    /* import() and map() make a buffer of a frame's memory, and view() an image of part of an import. */
    int (*import)(struct hush_gpu *gpu, struct hush_gpu_memory *memory, const struct hush_memory *of,
                  enum hush_port_direction direction);
    int (*map)(struct hush_gpu *gpu, struct hush_gpu_memory *memory, const struct hush_memory *of,
               enum hush_port_direction direction);
    int (*view)(struct hush_gpu *gpu, struct hush_gpu_memory *image, const struct hush_gpu_memory *buffer,
                size_t offset);
    /* Passes an imported or mapped buffer to the device, or back. */
    int (*hand_over)(struct hush_gpu *gpu, const struct hush_gpu_memory *memory,
                     enum hush_port_direction direction, bool to_device);

    int (*build)(struct hush_gpu *gpu, struct hush_gpu_program *program);
    void (*unload)(struct hush_gpu *gpu, struct hush_gpu_program *program);
    int (*find)(struct hush_gpu *gpu, struct hush_gpu_program *program, const char *name,
                struct hush_gpu_function *function);
    void (*forget)(struct hush_gpu *gpu, struct hush_gpu_function *function);

    /* May leave *event NULL unless the dispatch is timed. */
    int (*launch)(struct hush_gpu *gpu, const struct hush_gpu_function *function,
                  const struct hush_gpu_dispatch *dispatch, void **event);
    /* Starts the queue, and has gpu->bell rung when it reaches this point. */
    int (*mark)(struct hush_gpu *gpu, void **event);
    /* 0, -EAGAIN or the event's failure. With ns, also a finished launch's time. */
    int (*status)(struct hush_gpu *gpu, void *event, uint64_t *ns);
    void (*drop)(struct hush_gpu *gpu, void *event);
    int (*wait)(struct hush_gpu *gpu);
};

extern const struct hush_gpu_backend hush_opencl_backend, hush_cuda_backend;

/* Drivers call back late, even after the device is closed, so each pending callback holds the eventfd open.
 * Ringing lets go of it. */
struct hush_gpu_bell *hush_gpu_bell_hold(struct hush_gpu_bell *bell);
void hush_gpu_bell_ring(struct hush_gpu_bell *bell);

/* Writes gpu->why. */
void hush_gpu_explain(struct hush_gpu *gpu, const char *format, ...) HUSH_PRINTF(2, 3);
#define hush_gpu_because(gpu, err, ...) (hush_gpu_explain(gpu, __VA_ARGS__), (err))

static inline size_t hush_gpu_memory_size(const struct hush_gpu_memory *memory)
{
    return memory->stride_bytes * memory->rows;
}

static inline size_t hush_gpu_texel_bytes(enum hush_gpu_form form)
{
    return (size_t[]){1, 4, 1, 8, 16}[form];
}

#endif
