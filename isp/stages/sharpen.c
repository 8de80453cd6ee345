/* Steepens the edges of luma that stand above the remaining noise. */
#include <math.h>

#include "isp/stages/group.h"

#define DEFAULT_LIMIT 1.2
#define MAX_EDGE_SAMPLES 2048

struct sharpen {
    const struct hush_options *opts;
    struct hush_gpu_kernel *kernel, *mean_kernel;
    struct hush_gpu_plane *out, *no_residual;
    struct hush_gpu_buffer *measures, *edges, *mean_edge;
    int items_x, items_y;
    int shift, samples_x, samples;
    double limit, noise_weight;
    bool primed; /* mean_edge is that of the previous picture */
};

static int sharpen_open(void *state, struct hush_stage_env *env)
{
    struct sharpen *sharpen = state;
    if (env->opts->sharpen <= 0 && !env->adjustable)
        return HUSH_STAGE_UNUSED;
    int width = env->format.width, height = env->format.height;
    sharpen->opts = env->opts;
    sharpen->measures = env->measures;
    sharpen->items_x = hush_div_up(width, 4);
    sharpen->items_y = hush_div_up(height, 4);
    for (;; sharpen->shift++) {
        sharpen->samples_x = hush_div_up(sharpen->items_x, 1 << sharpen->shift);
        sharpen->samples = sharpen->samples_x * hush_div_up(sharpen->items_y, 1 << sharpen->shift);
        if (sharpen->samples <= MAX_EDGE_SAMPLES)
            break;
    }

    /* Shrinking has averaged some of the noise away, and enlarging has already done some of the sharpening.
     */
    double growth =
        (double)width * height * (env->field < 0 ? 1 : 2) / env->source->width / env->source->height;
    sharpen->noise_weight = fmin(pow(growth, 0.25), 1);
    sharpen->limit = DEFAULT_LIMIT / fmin(fmax(growth, 1), 3);

    sharpen->out = hush_gpu_plane_create(env->arena, HUSH_PLANE_LUMA, width, height);
    sharpen->no_residual = hush_gpu_plane_create(env->arena, HUSH_PLANE_TEXEL, 1, 1);
    sharpen->edges = hush_gpu_buffer_create(env->arena, (size_t)sharpen->samples * sizeof(float), NULL);
    sharpen->mean_edge = hush_gpu_buffer_create(env->arena, sizeof(float), NULL);
    sharpen->kernel = hush_gpu_kernel_create(env->arena, "sharpen", "", "sharpen");
    return hush_group_kernel_create(&sharpen->mean_kernel, env, "sharpen", "sharpen_mean");
}

static void run_pass(const struct sharpen *sharpen, const struct hush_job *job)
{
    struct hush_gpu_plane_shape residual = hush_gpu_plane_shape(job->residual);
    HUSH_LAUNCH(sharpen->kernel, sharpen->items_x, sharpen->items_y, HUSH_PLANE(job->picture.luma),
                HUSH_PLANE(job->residual ? job->residual : sharpen->no_residual), HUSH_PLANE(sharpen->out),
                HUSH_BUFFER(sharpen->measures), HUSH_BUFFER(sharpen->mean_edge), HUSH_BUFFER(sharpen->edges),
                HUSH_FLOAT4((float)residual.width / sharpen->items_x,
                            (float)residual.height / sharpen->items_y, sharpen->noise_weight,
                            job->residual ? 0 : sharpen->noise_weight),
                HUSH_INT4(sharpen->shift, sharpen->samples_x, job->compare_columns, 0),
                HUSH_FLOAT(sharpen->limit * sharpen->opts->sharpen));
    HUSH_LAUNCH(sharpen->mean_kernel, GROUP_SIZE, 1, HUSH_BUFFER(sharpen->edges),
                HUSH_BUFFER(sharpen->mean_edge), HUSH_INT(sharpen->samples));
}

static bool sharpen_run(void *state, struct hush_job *job)
{
    struct sharpen *sharpen = state;
    bool wanted = sharpen->opts->sharpen > 0;
    if (wanted) {
        /* A first picture, which may be the only one, has to supply its own mean. */
        if (!sharpen->primed)
            run_pass(sharpen, job);
        run_pass(sharpen, job);
        job->picture.luma = sharpen->out;
    }
    sharpen->primed = wanted;
    return true;
}

static void sharpen_reset(void *state)
{
    ((struct sharpen *)state)->primed = false;
}

const struct hush_stage hush_stage_sharpen = {.name = "sharpen",
                                              .state_size = sizeof(struct sharpen),
                                              .open = sharpen_open,
                                              .run = sharpen_run,
                                              .reset = sharpen_reset};
