/* Non-local means (Buades, Coll and Morel, 2005), as OpenCV's fastNlMeansDenoising computes it.
 *
 *     out(p) = sum of w(p, q) in(q) / sum of w(p, q), for q in the search window around p
 *     w = exp2(-rate n) under L2, or exp2(-rate n^2) under L1; 0 if that is below 0.001
 *
 * n is the sum of squared or absolute differences between the patches at p and q, over all channels, in whole
 * quanta. Values are 8-bit levels. Borders reflect without repeating the edge pixel.
 *
 * A work-item walks down a strip four pixels wide and keeps the patch sums of a run of horizontal offsets in
 * registers. Each step adds the row that enters the patches and takes away the one that leaves, so the cost
 * barely depends on the patch. Sums of 8-bit samples are exact. */
// variant: PATCH=1 L1=0
// variant: PATCH=3 L1=0
// variant: PATCH=5 L1=0
// variant: PATCH=7 L1=0
// variant: PATCH=9 L1=0
// variant: PATCH=11 L1=0
// variant: PATCH=13 L1=0
// variant: PATCH=15 L1=0
// variant: PATCH=1 L1=1
// variant: PATCH=3 L1=1
// variant: PATCH=5 L1=1
// variant: PATCH=7 L1=1
// variant: PATCH=9 L1=1
// variant: PATCH=11 L1=1
// variant: PATCH=13 L1=1
// variant: PATCH=15 L1=1
#include "plane.h"

#define LUMA_RUN 12
#define CHROMA_RUN 8
#define MAX_RUN (LUMA_RUN > CHROMA_RUN ? LUMA_RUN : CHROMA_RUN)
#define SPAN (PATCH + 3) /* the columns under four neighbouring patches */
#define MAX_COLUMNS ((SPAN + MAX_RUN + 2) & ~3)
#define LOG2_MIN_WEIGHT (-9.965784f)
#define UNROLL _Pragma("unroll")

INLINE int reflect(int at, int size)
{
    int period = max(2 * size - 2, 1);
    at = (int)abs(at) % period;
    return min(at, period - at);
}

/* Copies a plane into floats, one channel after the other, with a margin on every side.
 * shape: floats in a row, rows, margin, channels. */
kernel void textbook_pad(SRC(in), global float *restrict padded, int4 shape)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= shape.x || y >= shape.y)
        return;
    int from_x = reflect(x - shape.z, plane_width(in)), from_y = reflect(y - shape.z, plane_height(in));
    if (shape.w == 1) {
        padded[y * shape.x + x] = read_luma_pixel(in, from_x, from_y);
    } else {
        float2 pair = read_chroma_pixel(in, from_x, from_y);
        padded[y * shape.x + x] = pair.x;
        padded[(shape.y + y) * shape.x + x] = pair.y;
    }
}

/* from is a multiple of 16 bytes. */
INLINE void load_columns(float *to, global const float *from, int count)
{
    UNROLL for (int i = 0; i < MAX_COLUMNS; i += 4)
    {
        if (i < count) {
            float4 v = *(global const float4 *)(from + i);
            to[i] = v.x, to[i + 1] = v.y, to[i + 2] = v.z, to[i + 3] = v.w;
        }
    }
}

INLINE float cost(float difference)
{
    return L1 ? fabs(difference) : difference * difference;
}

/* Moves the patch sums down by one row of one channel. own and other point at the row that enters. */
INLINE void slide(float4 *sums, int run, int count, global const float *own, global const float *other,
                  int stride, bool leaves, float quanta)
{
    float own_in[SPAN], own_out[SPAN], other_in[MAX_COLUMNS], other_out[MAX_COLUMNS];
    UNROLL for (int i = 0; i < SPAN; i++)
    {
        own_in[i] = own[i];
        own_out[i] = leaves ? own[i - PATCH * stride] : 0.0f;
    }
    load_columns(other_in, other, SPAN + run - 1);
    if (leaves)
        load_columns(other_out, other - PATCH * stride, SPAN + run - 1);

    UNROLL for (int k = 0; k < MAX_RUN; k++)
    {
        if (k < run && k < count) {
            float total[SPAN];
            UNROLL for (int i = 0; i < SPAN; i++)
            {
                total[i] =
                    i ? total[i - 1] + cost(own_in[i] - other_in[i + k]) : cost(own_in[0] - other_in[k]);
                if (leaves)
                    total[i] -= cost(own_out[i] - other_out[i + k]);
            }
            sums[k] += quanta * (float4)(total[PATCH - 1], total[PATCH] - total[0],
                                         total[PATCH + 1] - total[1], total[PATCH + 2] - total[2]);
        }
    }
}

/* Adds a row's weights to totals[0], and its weighted channels to those that follow. */
INLINE void weigh(float4 *totals, const float4 *sums, int run, int count, int channels,
                  global const float *other, int channel_size, float rate)
{
    float values[2][MAX_COLUMNS];
    load_columns(values[0], other, PATCH / 2 + run + 3);
    if (channels == 2)
        load_columns(values[1], other + channel_size, PATCH / 2 + run + 3);

    UNROLL for (int k = 0; k < MAX_RUN; k++)
    {
        if (k < run && k < count) {
            /* Rounding can leave the running sum of deeper samples just below zero. */
            float4 n = floor(fabs(sums[k]));
            float4 power = -rate * (L1 ? n * n : n);
            float4 weight = (float4)(native_exp2(power.x), native_exp2(power.y), native_exp2(power.z),
                                     native_exp2(power.w));
            weight = power < LOG2_MIN_WEIGHT ? 0.0f : weight;
            const float *u = values[0] + PATCH / 2 + k, *v = values[1] + PATCH / 2 + k;
            totals[0] += weight;
            totals[1] += weight * (float4)(u[0], u[1], u[2], u[3]);
            if (channels == 2)
                totals[2] += weight * (float4)(v[0], v[1], v[2], v[3]);
        }
    }
}

/* The search window's rows are dealt out to slices, so that small pictures fill a large device too. partial
 * holds, for each slice and picture row, a row of weights and a row for each channel.
 * shape: as for textbook_pad. grid: strips, picture rows, rows in a band, slices. */
INLINE void search(global const float *padded, global float4 *partial, int4 shape, int4 grid, float quanta,
                   float rate, int channels, int run)
{
    int strip = get_global_id(0), slice = (int)get_global_id(1) % grid.w;
    int top = (int)get_global_id(1) / grid.w * grid.z, bottom = min(top + grid.z, grid.y);
    if (strip >= grid.x || top >= grid.y)
        return;
    int stride = shape.x, channel_size = shape.x * shape.y, radius = shape.z - PATCH / 2;

    for (int dy = slice; dy <= 2 * radius; dy += grid.w) {
        for (int dx = 0; dx <= 2 * radius; dx += run) {
            int count = 2 * radius + 1 - dx;
            global const float *own = padded + (top + radius) * stride + 4 * strip + radius;
            global const float *other = padded + (top + dy) * stride + 4 * strip + dx;
            global float4 *out = partial + (slice * grid.y + top) * (channels + 1) * grid.x + strip;
            float4 sums[MAX_RUN];
            UNROLL for (int k = 0; k < MAX_RUN; k++) sums[k] = 0.0f;

            for (int row = 0; row < PATCH * channels; row++) {
                int at = row / channels * stride + row % channels * channel_size;
                slide(sums, run, count, own + at, other + at, stride, false, quanta);
            }
            for (int y = top; y < bottom; y++, own += stride, other += stride) {
                float4 totals[3];
                UNROLL for (int c = 0; c < 3; c++)
                {
                    totals[c] = c > channels || (dy == slice && !dx) ? 0.0f : out[c * grid.x];
                }
                weigh(totals, sums, run, count, channels, other + PATCH / 2 * stride, channel_size, rate);
                out[0] = totals[0], out[grid.x] = totals[1];
                if (channels == 2)
                    out[2 * grid.x] = totals[2];
                out += (channels + 1) * grid.x;
                _Pragma("unroll 1") for (int c = 0; c < channels && y + 1 < bottom; c++)
                {
                    int at = PATCH * stride + c * channel_size;
                    slide(sums, run, count, own + at, other + at, stride, true, quanta);
                }
            }
        }
    }
}

kernel void textbook_luma(global const float *restrict padded, global float4 *restrict partial, int4 shape,
                          int4 grid, float quanta, float rate)
{
    search(padded, partial, shape, grid, quanta, rate, 1, LUMA_RUN);
}

kernel void textbook_chroma(global const float *restrict padded, global float4 *restrict partial, int4 shape,
                            int4 grid, float quanta, float rate)
{
    search(padded, partial, shape, grid, quanta, rate, 2, CHROMA_RUN);
}

kernel void textbook_divide(global const float4 *restrict partial, DST(out), int4 grid, int channels)
{
    int strip = get_global_id(0), y = get_global_id(1);
    if (strip >= grid.x || y >= grid.y)
        return;
    float4 weight = 0.0f, first = 0.0f, last = 0.0f;
    for (int slice = 0; slice < grid.w; slice++) {
        global const float4 *row = partial + (slice * grid.y + y) * (channels + 1) * grid.x + strip;
        weight += row[0], first += row[grid.x], last += row[channels * grid.x];
    }
    first /= weight, last /= weight;
    if (channels == 1) {
        write_luma(out, strip, y, first);
        return;
    }
    write_chroma(out, 2 * strip, y, (float4)(first.x, last.x, first.y, last.y));
    if (2 * strip + 1 < plane_texels(out))
        write_chroma(out, 2 * strip + 1, y, (float4)(first.z, last.z, first.w, last.w));
}
