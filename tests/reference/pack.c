#include "tests/reference/pack.h"

#include <math.h>

#include "tests/reference/fit.h"

enum { Y, U, V, ALPHA };

static uint8_t *locate(const struct hush_frame *frame, int component, int x, int y)
{
    const struct hush_format *format = &frame->format;
    uint8_t *row = hush_frame_row(frame, 0, y);
    switch (format->layout) {
    case HUSH_LAYOUT_SEMIPLANAR:
        return component == Y ? row + x : hush_frame_row(frame, 1, y) + 2 * x + (component == V);
    case HUSH_LAYOUT_YUYV:
        return component == Y ? row + 2 * x : row + 4 * x + (component == U ? 1 : 3);
    case HUSH_LAYOUT_UYVY:
        return component == Y ? row + 2 * x + 1 : row + 4 * x + (component == U ? 0 : 2);
    case HUSH_LAYOUT_RGB:
        return row + 3 * x + (component + 1) % 3;
    case HUSH_LAYOUT_BGR:
        return row + 3 * x + (4 - component) % 3;
    case HUSH_LAYOUT_BGRX:
        return row + 4 * x + (4 - component) % 3;
    default:
        return hush_frame_row(frame, component == ALPHA ? hush_format_planes(format) - 1 : component, y) +
               x * (format->depth > 8 ? 2 : 1);
    }
}

static void transfer(const struct hush_frame *frame, struct image image, int component, bool write)
{
    bool wide = frame->format.depth > 8;
    double steps = 1 << (frame->format.depth - 8);
    IMAGE_EACH (image, x, y, c) {
        uint8_t *bytes = locate(frame, component + c, x, y);
        if (write) {
            int sample = (int)(*image_at(image, x, y, c) * steps);
            bytes[wide] = (uint8_t)(sample >> 8);
            bytes[0] = (uint8_t)sample;
        } else {
            *image_at(image, x, y, c) = (bytes[0] + (wide ? 256 * bytes[1] : 0)) / steps;
        }
    }
}

struct picture ref_frame_read(const struct hush_frame *frame)
{
    struct picture samples = picture_create(&frame->format, 0);
    transfer(frame, samples.luma, Y, false);
    transfer(frame, samples.chroma, U, false);
    transfer(frame, samples.alpha, ALPHA, false);
    return samples;
}

void ref_frame_write(struct hush_frame *frame, struct picture samples)
{
    transfer(frame, samples.luma, Y, true);
    transfer(frame, samples.chroma, U, true);
    transfer(frame, samples.alpha, ALPHA, true);
}

static double top_of(const struct hush_format *format)
{
    return (pow(2, format->depth) - 1) / pow(2, format->depth - 8);
}

/* One pixel's levels, from a format's colour encoding to another's, by way of R, G and B from 0 to 1. */
static void convert(double pixel[3], const struct hush_format *from, const struct hush_format *to)
{
    double kr, kb, r, g, b, top = top_of(from);
    if (from->colour.matrix == HUSH_MATRIX_RGB) {
        g = pixel[0] / top, b = pixel[1] / top, r = pixel[2] / top;
    } else {
        bool full = from->colour.full_range;
        double y = full ? pixel[Y] / top : (pixel[Y] - 16) / 219;
        hush_colour_weights(from->colour.matrix, &kr, &kb);
        b = y + 2 * (1 - kb) * (pixel[U] - 128) / (full ? top : 224);
        r = y + 2 * (1 - kr) * (pixel[V] - 128) / (full ? top : 224);
        g = (y - kr * r - kb * b) / (1 - kr - kb);
    }
    top = top_of(to);
    if (to->colour.matrix == HUSH_MATRIX_RGB) {
        pixel[0] = g * top, pixel[1] = b * top, pixel[2] = r * top;
    } else {
        bool full = to->colour.full_range;
        hush_colour_weights(to->colour.matrix, &kr, &kb);
        double y = kr * r + (1 - kr - kb) * g + kb * b;
        pixel[Y] = full ? y * top : 16 + 219 * y;
        pixel[U] = 128 + (full ? top : 224) * (b - y) / (2 * (1 - kb));
        pixel[V] = 128 + (full ? top : 224) * (r - y) / (2 * (1 - kr));
    }
}

/* Chroma has the size of luma. */
static void convert_planes(struct picture picture, const struct hush_format *from,
                           const struct hush_format *to)
{
    IMAGE_EACH (picture.luma, x, y, c) {
        double *luma = image_at(picture.luma, x, y, c), *chroma = image_at(picture.chroma, x, y, 0);
        double pixel[3] = {*luma, chroma[0], chroma[1]};
        convert(pixel, from, to);
        *luma = pixel[0], chroma[0] = pixel[1], chroma[1] = pixel[2];
    }
}

struct image ref_field(struct image image, int field, int height)
{
    if (field < 0 || !image.data)
        return image_copy(image);
    struct image out = image_create(image.width, height, image.channels);
    int rows = (image.height + 1 - field) / 2;
    IMAGE_EACH (out, x, y, c)
        *image_at(out, x, y, c) = image_get(image, x, 2 * HUSH_MIN(y, rows - 1) + field, c);
    return out;
}

struct picture ref_unpack(struct picture samples, const struct hush_format *source,
                          const struct hush_format *format, int field)
{
    int chroma_rows = source->chroma == HUSH_CHROMA_420 ? (format->height + 1) / 2 : format->height;
    struct picture picture = {ref_field(samples.luma, field, format->height),
                              ref_field(samples.chroma, field, chroma_rows),
                              ref_field(samples.alpha, field, format->height)};
    if (source->colour.matrix == HUSH_MATRIX_RGB)
        convert_planes(picture, source, format);
    struct image full = picture.chroma;
    picture.chroma = picture_create(format, 0).chroma;
    int across = source->chroma == HUSH_CHROMA_444 && format->chroma != HUSH_CHROMA_444;
    int down = source->chroma != HUSH_CHROMA_420 && format->chroma == HUSH_CHROMA_420;
    IMAGE_EACH (picture.chroma, x, y, c) {
        double sum = 0;
        for (int i = 0; i < 4; i++)
            sum += image_get(full, (x << across) + (i & across), (y << down) + (i >> 1 & down), c);
        *image_at(picture.chroma, x, y, c) = sum / 4;
    }
    return picture;
}

static struct image chroma_at_luma(struct picture picture, const struct hush_format *format, int field)
{
    struct image out = image_create(picture.luma.width, picture.luma.height, 2);
    double x0, x_step, y0, y_step;
    ref_chroma_site(format, false, &x0, &x_step);
    ref_chroma_site(format, true, &y0, &y_step);
    IMAGE_EACH (out, x, y, c) {
        double u = (x - x0) / x_step, v = (y - y0) / y_step;
        if (field >= 0)
            v = ((2 * y + field - y0) / y_step - field) / 2;
        for (int j = (int)floor(v); j < v + 1; j++)
            for (int i = (int)floor(u); i < u + 1; i++)
                *image_at(out, x, y, c) += (1 - fabs(u - i)) * (1 - fabs(v - j)) *
                                           (picture.chroma.data ? image_get(picture.chroma, i, j, c) : 128);
    }
    return out;
}

static struct picture crop(struct picture picture, const struct hush_format *format, int field)
{
    struct hush_format part = *format;
    if (field >= 0)
        part.height = (part.height + 1 - field) / 2;
    struct hush_rect luma = {0, 0, part.width, part.height};
    struct hush_rect chroma = {0, 0, hush_format_chroma_width(&part), hush_format_chroma_height(&part)};
    return (struct picture){image_crop(picture.luma, luma), image_crop(picture.chroma, chroma),
                            image_crop(picture.alpha, luma)};
}

static void saturate(struct image image, double top)
{
    for (size_t i = 0; i < image_size(image); i++)
        image.data[i] = fmin(fmax(image.data[i], 0), top);
}

struct picture ref_pack(struct picture picture, const struct hush_format *format,
                        const struct hush_target *target, int field)
{
    bool rgb = target->format.colour.matrix == HUSH_MATRIX_RGB;
    struct hush_format from = *format, to = target->format, fitted = rgb ? from : to;
    from.width = target->crop.width, from.height = target->crop.height;
    fitted.width = to.width = target->place.width, fitted.height = to.height = target->place.height;
    picture = ref_fit(crop(picture, &from, field), &from, &fitted, field);

    struct picture full = {.luma = picture.luma, .chroma = chroma_at_luma(picture, &fitted, field)};
    convert_planes(full, &from, &to);
    to.height = picture.luma.height;
    struct picture out = picture_create(&to, 0);
    out.luma = full.luma;
    if (rgb) {
        out.chroma = full.chroma;
    } else if (picture.chroma.data) {
        out.chroma = picture.chroma;
        convert_planes(
            (struct picture){image_create(out.chroma.width, out.chroma.height, 1), out.chroma, {0}}, &from,
            &to);
    }
    IMAGE_EACH (out.alpha, x, y, c)
        *image_at(out.alpha, x, y, c) =
            top_of(&to) * (from.alpha ? fmin(*image_at(picture.alpha, x, y, c) / top_of(&from), 1) : 1);
    saturate(out.luma, top_of(&to));
    saturate(out.chroma, top_of(&to));
    return out;
}
