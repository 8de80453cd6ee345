/* Measures the noise (cl/noise.cl), and owns what the denoiser's stages share. */
#include "cl/denoise_model.h"
#include "isp/stages/denoise.h"

#define MOST_SAMPLES 2048 /* of luma, and of chroma */
#define LEAST_SAMPLES 48
#define VOTE_BYTES (8 * sizeof(float))

struct noise {
    struct hush_denoise shared;
    const struct hush_options *opts;
    struct hush_gpu_kernel *vote, *gather, *settle;
    struct hush_gpu_buffer *measures, *votes, *bins, *sums, *counts, *running;
    struct hush_gpu_plane *kept[2]; /* the last frame's samples, and room for this one's */
    int luma_blocks, chroma_blocks;
    int kept_samples; /* 0 if there was no last frame */
    float room;       /* log2 of how much smaller a variance can be than at 8 bits */
};

static int count_blocks(int width, int height)
{
    return HUSH_MAX((width - 4) / 8, 1) * HUSH_MAX((height - 4) / 8, 1);
}

static int count_samples(int blocks, enum hush_preset preset)
{
    int share = preset == HUSH_PRESET_FAST ? 12 : preset == HUSH_PRESET_BEST ? 1 : 3;
    return HUSH_MIN(HUSH_MAX(blocks / share, HUSH_MIN(blocks, LEAST_SAMPLES)), MOST_SAMPLES);
}

static struct hush_gpu_plane *constant_plane(struct hush_gpu_arena *arena, const uint16_t texel[4])
{
    struct hush_gpu_plane *plane = hush_gpu_plane_create(arena, HUSH_PLANE_TEXEL, 1, 1);
    hush_gpu_plane_write(plane, texel);
    return plane;
}

static void noise_reset(void *state)
{
    struct noise *noise = state;
    noise->kept_samples = 0;
    noise->shared.flow = (struct hush_flow){noise->shared.still, 0};
    noise->shared.history = NULL;
    noise->shared.state = noise->shared.fresh;
    hush_gpu_buffer_clear(noise->running);
}

static int noise_open(void *state, struct hush_stage_env *env)
{
    struct noise *noise = state;
    const struct hush_format *format = &env->format;
    struct hush_gpu_arena *arena = env->arena;
    if (!hush_stage_needs_noise(env))
        return HUSH_STAGE_UNUSED;

    noise->opts = env->opts;
    noise->measures = env->measures;
    noise->room = 2.0f * (float)(format->depth - 8);
    noise->luma_blocks = count_blocks(format->width, format->height);
    if (format->chroma != HUSH_CHROMA_GREY)
        noise->chroma_blocks =
            2 * count_blocks(hush_format_chroma_width(format), hush_format_chroma_height(format));
    int samples = count_samples(noise->luma_blocks, HUSH_PRESET_BEST) +
                  count_samples(noise->chroma_blocks, HUSH_PRESET_BEST);
    size_t rows = (size_t)2 * NOISE_BINS;
    noise->votes = hush_gpu_buffer_create(arena, samples * VOTE_BYTES, NULL);
    noise->bins = hush_gpu_buffer_create(arena, samples * sizeof(int32_t), NULL);
    noise->sums = hush_gpu_buffer_create(arena, rows * NOISE_CHUNKS * VOTE_BYTES, NULL);
    noise->counts = hush_gpu_buffer_create(arena, rows * NOISE_CHUNKS * sizeof(float), NULL);
    noise->running = hush_gpu_buffer_create(arena, rows * VOTE_BYTES, NULL);
    for (int i = 0; i < 2; i++)
        noise->kept[i] = hush_gpu_plane_create(arena, HUSH_PLANE_LUMA, 64, samples);
    noise->vote = hush_gpu_kernel_create(arena, "noise", "", "noise_vote");
    noise->gather = hush_gpu_kernel_create(arena, "noise", "", "noise_gather");
    noise->settle = hush_gpu_kernel_create(arena, "noise", "", "noise_settle");
    hush_gpu_kernel_set_group(noise->settle, NOISE_BINS, 1);

    noise->shared = (struct hush_denoise){
        .noise = hush_gpu_buffer_create(arena, 2 * sizeof(struct noise_model), NULL),
        .chroma_shift_x = format->chroma != HUSH_CHROMA_444,
        .chroma_shift_y = format->chroma == HUSH_CHROMA_420,
        .still = constant_plane(arena, (const uint16_t[]){128 << 8, 128 << 8, 0, 0}),
        .fresh = constant_plane(arena, (const uint16_t[]){255 << 8, 255 << 8, 255 << 8, 128 << 8}),
        .unused = hush_gpu_plane_create(arena, HUSH_PLANE_TEXEL, 1, 1),
    };
    noise_reset(noise);
    env->denoise = &noise->shared;
    return 0;
}

static bool noise_run(void *state, struct hush_job *job)
{
    struct noise *noise = state;
    const struct hush_denoise *shared = job->denoise = &noise->shared;
    int luma = count_samples(noise->luma_blocks, job->preset),
        chroma = count_samples(noise->chroma_blocks, job->preset);
    struct hush_gpu_arg layout = HUSH_INT4(luma, chroma, shared->chroma_shift_x, shared->chroma_shift_y);

    HUSH_LAUNCH(noise->vote, luma + chroma, 1, HUSH_DENOISE_IN(shared, job->picture),
                HUSH_PLANE(shared->flow.plane), HUSH_INT(shared->flow.shift), HUSH_PLANE(noise->kept[0]),
                HUSH_PLANE(noise->kept[1]), layout, HUSH_INT(noise->kept_samples == luma + chroma),
                HUSH_FLOAT(noise->room), HUSH_BUFFER(noise->votes), HUSH_BUFFER(noise->bins));
    HUSH_LAUNCH(noise->gather, NOISE_CHUNKS, 2 * NOISE_BINS, HUSH_BUFFER(noise->votes),
                HUSH_BUFFER(noise->bins), layout, HUSH_BUFFER(noise->sums), HUSH_BUFFER(noise->counts));
    HUSH_LAUNCH(noise->settle, NOISE_BINS, 2, HUSH_BUFFER(noise->sums), HUSH_BUFFER(noise->counts),
                HUSH_BUFFER(noise->running), HUSH_FLOAT(noise->room), HUSH_FLOAT((float)noise->opts->noise),
                HUSH_BUFFER(shared->noise), HUSH_BUFFER(noise->measures));
    HUSH_SWAP(noise->kept[0], noise->kept[1]);
    noise->kept_samples = luma + chroma;
    return true;
}

const struct hush_stage hush_stage_noise = {
    .name = "noise",
    .state_size = sizeof(struct noise),
    .open = noise_open,
    .run = noise_run,
    .reset = noise_reset,
};
