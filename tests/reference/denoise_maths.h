/* What the denoiser's references share. */
#ifndef HUSH_TESTS_REFERENCE_DENOISE_MATHS_H
#define HUSH_TESTS_REFERENCE_DENOISE_MATHS_H

#include <math.h>

#include "tests/reference/denoise.h"

#define WEIGHTS(name) static const double name[][8]
#define ROW(...)                                                                                             \
    {                                                                                                        \
        __VA_ARGS__                                                                                          \
    }
#define LAYER(out, in, weights, hidden) dense(out, HUSH_COUNT(out), in, HUSH_COUNT(in), weights, hidden)
// NOLINTBEGIN(bugprone-macro-parentheses): x and y are declared
#define SQUARE(size, x, y)                                                                                   \
    for (int y = 0; (y) < (size); (y)++)                                                                     \
        for (int x = 0; (x) < (size); (x)++)
// NOLINTEND(bugprone-macro-parentheses)

static inline double limit(double v, double low, double high)
{
    return fmin(fmax(v, low), high);
}

static inline double between(double a, double b, double t)
{
    return a + (b - a) * t;
}

static inline double squash(double v)
{
    return v / (1 + fabs(v));
}

static inline double feature(double energy, double least)
{
    return log2(energy + least) / 4;
}

static inline double odds(double v)
{
    return exp2(limit(v, -14, 14));
}

/* A hidden layer ends in ReLU. */
static inline void dense(double *out, size_t n_out, const double *in, size_t n_in, const double weights[][8],
                         bool hidden)
{
    for (size_t j = 0; j < n_out; j++) {
        double sum = 0;
        for (size_t i = 0; i <= n_in; i++)
            sum += (i < n_in ? in[i] : 1) * weights[(i * n_out + j) / 8][j % 8];
        out[j] = hidden ? fmax(sum, 0) : sum;
    }
}

/* Beyond the sides, the picture repeats its outermost texel. */
static inline double texel_get(struct image image, int x, int y, int channel)
{
    int pixels = 4 / image.channels, last = (image.width - 1) / pixels;
    int texel = (int)floor((double)x / pixels);
    return image_get(image, x + pixels * ((int)limit(texel, 0, last) - texel), y, channel);
}

static inline double cell_mean(struct image luma, int cx, int cy)
{
    double sum = 0;
    SQUARE (4, x, y)
        sum += texel_get(luma, 4 * cx + x, 4 * cy + y, 0);
    return sum / 16;
}

/* The 1-2-1 blur of a cell that repeats its edge. */
static inline double cell_blur(double cell[4][4], int x, int y)
{
    double sum = 0;
    SQUARE (3, i, j)
        sum += (1 + i % 2) * (1 + j % 2) * cell[(int)limit(y + j - 1, 0, 3)][(int)limit(x + i - 1, 0, 3)];
    return sum / 16;
}

static inline double catmull_rom(double distance)
{
    double d = fabs(distance);
    return d < 1 ? (1.5 * d - 2.5) * d * d + 1 : d < 2 ? ((2.5 - 0.5 * d) * d - 4) * d + 2 : 0;
}

static inline double triangle(double distance)
{
    return fmax(1 - fabs(distance), 0);
}

/* A channel between its pixels, by a kernel for each axis that reaches two pixels at most. */
static inline double sample(struct image image, double x, double y, int channel, double (*across)(double),
                            double (*down)(double))
{
    double sum = 0;
    SQUARE (4, i, j) {
        int u = (int)floor(x) + i - 1, v = (int)floor(y) + j - 1;
        sum += across(u - x) * down(v - y) * texel_get(image, u, v, channel);
    }
    return sum;
}

static inline double flow_at(struct ref_flow flow, int cx, int cy, int channel)
{
    return image_get(flow.vectors, (int)floor(ldexp(cx, -flow.shift)), (int)floor(ldexp(cy, -flow.shift)),
                     channel);
}

static inline double noise_level(const struct noise_model *noise, double brightness)
{
    double level = 0, place = limit((brightness - 16) / 32, 0, NOISE_BINS - 1);
    for (int bin = 0; bin < NOISE_BINS; bin++)
        level += triangle(place - bin) * noise->level[bin];
    return level;
}

static inline void noise_features(double out[8], const struct noise_model *noise, double level, double extra)
{
    const double values[8] = {noise->band[0], noise->band[1],    noise->band[2],      noise->band[3],
                              noise->memory,  noise->unevenness, level + noise->lift, extra};
    for (int i = 0; i < 8; i++)
        out[i] = values[i] / 4;
}

/* The orthonormal DCT between pixels [x][y] and coefficients [u][v], in place. */
static inline void transform(double block[8][8], bool inverse)
{
    double basis[8][8];
    SQUARE (8, x, u)
        *(inverse ? &basis[x][u] : &basis[u][x]) = cos(M_PI * (x + 0.5) * u / 8) / (u ? 2 : sqrt(8));
    for (int axis = 0; axis < 2; axis++) {
        double turned[8][8] = {{0}};
        SQUARE (8, i, j)
            for (int k = 0; k < 8; k++)
                turned[j][i] += basis[j][k] * block[i][k];
        SQUARE (8, i, j)
            block[i][j] = turned[i][j];
    }
}

/* Of a frequency: 0, 1, 2 or 3. */
static inline int octave(int u)
{
    return u < 2 ? u : u < 4 ? 2 : 3;
}

#endif
