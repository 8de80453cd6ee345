#include "tests/support/image.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "tests/support/suite.h"

struct block {
    LIST_ENTRY(block) link;
    double data[];
};

static LIST_HEAD(, block) blocks;

struct image image_create(int width, int height, int channels)
{
    struct image image = {width, height, channels, NULL};
    struct block *block = calloc(1, sizeof *block + image_size(image) * sizeof(double));
    REQUIRE(block);
    LIST_INSERT_HEAD(&blocks, block, link);
    image.data = block->data;
    return image;
}

void image_free(struct image *image)
{
    if (image->data) {
        struct block *block = (struct block *)((char *)image->data - offsetof(struct block, data));
        LIST_REMOVE(block, link);
        free(block);
    }
    *image = (struct image){0};
}

struct image image_crop(struct image from, struct hush_rect rect)
{
    if (!from.data)
        return from;
    struct image to = image_create(rect.width, rect.height, from.channels);
    IMAGE_EACH (to, x, y, c)
        *image_at(to, x, y, c) = image_get(from, rect.x + x, rect.y + y, c);
    return to;
}

struct image image_copy(struct image from)
{
    return image_crop(from, (struct hush_rect){0, 0, from.width, from.height});
}

void image_fill(struct image image, double level)
{
    for (size_t i = 0; i < image_size(image); i++)
        image.data[i] = level;
}

void image_fill_rect(struct image image, struct hush_rect rect, double level)
{
    IMAGE_EACH (image, x, y, c)
        if (x >= rect.x && x < rect.x + rect.width && y >= rect.y && y < rect.y + rect.height)
            *image_at(image, x, y, c) = level;
}

void image_fill_random(struct image image, double low, double high)
{
    for (size_t i = 0; i < image_size(image); i++)
        image.data[i] = low + (high - low) * fmin(fmax(suite_uniform() * 1.06 - 0.03, 0), 1);
}

void image_add_noise(struct image image, double sigma)
{
    for (size_t i = 0; i < image_size(image); i++)
        image.data[i] += sigma * suite_gaussian();
}

void image_quantise(struct image image, int depth)
{
    double steps = 1 << (depth - 8);
    for (size_t i = 0; i < image_size(image); i++)
        image.data[i] = fmin(fmax(floor(image.data[i] * steps + 0.5), 0), 256 * steps - 1) / steps;
}

double image_mean(struct image image)
{
    double sum = 0;
    for (size_t i = 0; i < image_size(image); i++)
        sum += image.data[i];
    return sum / (double)image_size(image);
}

double image_deviation(struct image image)
{
    double mean = image_mean(image), sum = 0;
    for (size_t i = 0; i < image_size(image); i++)
        sum += (image.data[i] - mean) * (image.data[i] - mean);
    return sqrt(sum / (double)image_size(image));
}

struct image_error image_compare(struct image got, struct image want)
{
    if (got.width != want.width || got.height != want.height || got.channels != want.channels)
        return (struct image_error){.max = INFINITY, .rms = INFINITY};
    struct image_error error = {0};
    double count = (double)image_size(got);
    IMAGE_EACH (got, x, y, c) {
        double difference = *image_at(got, x, y, c) - *image_at(want, x, y, c);
        double size = isnan(difference) ? INFINITY : fabs(difference);
        if (size > error.max)
            error.max = size, error.x = x, error.y = y;
        error.bias += difference;
        error.rms += size * size / count;
    }
    error.bias /= HUSH_MAX(count, 1);
    error.rms = sqrt(error.rms);
    return error;
}

double image_psnr(struct image got, struct image want)
{
    return 20 * log10(255 / image_compare(got, want).rms);
}

struct hush_format picture_format(int width, int height, enum hush_chroma chroma)
{
    return (struct hush_format){.layout = HUSH_LAYOUT_PLANAR,
                                .width = width,
                                .height = height,
                                .depth = 8,
                                .chroma = chroma,
                                .colour = hush_colour_guess(1920, 1080)};
}

struct picture picture_create(const struct hush_format *format, double luma)
{
    struct picture picture = {.luma = image_create(format->width, format->height, 1)};
    if (format->chroma != HUSH_CHROMA_GREY)
        picture.chroma = image_create(hush_format_chroma_width(format), hush_format_chroma_height(format), 2);
    if (format->alpha)
        picture.alpha = image_create(format->width, format->height, 1);
    image_fill(picture.luma, luma);
    image_fill(picture.chroma, 128);
    image_fill(picture.alpha, 255);
    return picture;
}

struct picture picture_random(const struct hush_format *format)
{
    struct picture picture = picture_create(format, 0);
    image_fill_random(picture.luma, 0, 256);
    image_fill_random(picture.chroma, 0, 256);
    image_fill_random(picture.alpha, 0, 256);
    picture_quantise(picture, 16);
    return picture;
}

/* From -1 to 1, the same for a point of the lattice whatever the seed. */
static double lattice(int x, int y, int layer)
{
    uint32_t hash = (uint32_t)x * 0x9E3779B1U ^ (uint32_t)y * 0x85EBCA77U ^ (uint32_t)layer * 0xC2B2AE3DU;
    hash = (hash ^ hash >> 15) * 0x2C1B3C6DU;
    hash = (hash ^ hash >> 12) * 0x297A2D39U;
    return (hash ^ hash >> 15) / 2147483648.0 - 1;
}

/* Smooth, from -1 to 1, with features about period pixels across. */
static double clouds(double x, double y, double period, int layer)
{
    double u = (0.8 * x + 0.6 * y) / period, v = (0.8 * y - 0.6 * x) / period;
    int i = (int)floor(u), j = (int)floor(v);
    double s = 0.5 - 0.5 * cos(M_PI * (u - i)), t = 0.5 - 0.5 * cos(M_PI * (v - j));
    return (1 - t) * ((1 - s) * lattice(i, j, layer) + s * lattice(i + 1, j, layer)) +
           t * ((1 - s) * lattice(i, j + 1, layer) + s * lattice(i + 1, j + 1, layer));
}

static double scene_shapes(double x, double y)
{
    return tanh(20 * clouds(x, y, 29, 0));
}

struct picture picture_scene(const struct hush_format *format, double left, double top)
{
    struct picture picture = picture_create(format, 0);
    IMAGE_EACH (picture.luma, i, j, c) {
        double x = left + i, y = top + j, texture = 0.5 + 0.5 * tanh(4 * clouds(x, y, 41, 1));
        *image_at(picture.luma, i, j, c) = 127.5 + 28 * scene_shapes(x, y) + 35 * clouds(x, y, 67, 2) +
                                           texture * (20 * clouds(x, y, 8, 3) + 14 * clouds(x, y, 3, 4));
    }
    int step_x = format->chroma == HUSH_CHROMA_444 ? 1 : 2,
        step_y = format->chroma == HUSH_CHROMA_420 ? 2 : 1;
    double site_x = format->colour.siting == HUSH_SITING_CENTRE ? (step_x - 1) / 2.0 : 0;
    double site_y = format->colour.siting == HUSH_SITING_TOP_LEFT ? 0 : (step_y - 1) / 2.0;
    IMAGE_EACH (picture.chroma, i, j, c) {
        double x = left + site_x + i * step_x, y = top + site_y + j * step_y;
        *image_at(picture.chroma, i, j, c) +=
            (c ? 9 : -7) * scene_shapes(x, y) + 22 * clouds(x, y, 23, 5 + c);
    }
    IMAGE_EACH (picture.alpha, i, j, c)
        *image_at(picture.alpha, i, j, c) = 127.5 + 97 * clouds(left + i, top + j, 11, 7);
    picture_quantise(picture, 16);
    return picture;
}

struct picture picture_copy(struct picture from)
{
    return (struct picture){image_copy(from.luma), image_copy(from.chroma), image_copy(from.alpha)};
}

struct picture picture_noisy(struct picture clean, double sigma)
{
    struct picture noisy = picture_copy(clean);
    image_add_noise(noisy.luma, sigma);
    image_add_noise(noisy.chroma, sigma);
    picture_quantise(noisy, 8);
    return noisy;
}

void picture_quantise(struct picture picture, int depth)
{
    image_quantise(picture.luma, depth);
    image_quantise(picture.chroma, depth);
    image_quantise(picture.alpha, depth);
}

void picture_free(struct picture *picture)
{
    image_free(&picture->luma);
    image_free(&picture->chroma);
    image_free(&picture->alpha);
}

bool picture_check(struct picture got, struct picture want, double max_error, double max_bias,
                   const char *file, int line, const char *what, ...)
{
    char label[256];
    va_list args;
    va_start(args, what);
    vsnprintf(label, sizeof label, what, args);
    va_end(args);

    const struct image pairs[][2] = {
        {got.luma, want.luma}, {got.chroma, want.chroma}, {got.alpha, want.alpha}};
    bool ok = true;
    for (size_t i = 0; i < HUSH_COUNT(pairs); i++) {
        struct image a = pairs[i][0], b = pairs[i][1];
        struct image_error error = image_compare(a, b);
        ok &=
            suite_check(error.max <= max_error && fabs(error.bias) <= max_bias, file, line, "they match",
                        "%s: plane %zu, %dx%d against %dx%d: error %.4f at %d,%d (limit %g), bias %.4f (%g)",
                        label, i, a.width, a.height, b.width, b.height, error.max, error.x, error.y,
                        max_error, error.bias, max_bias);
    }
    return ok;
}
