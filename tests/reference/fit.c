#include "tests/reference/fit.h"

#include <math.h>

static double sinc(double x)
{
    return x == 0 ? 1 : sin(M_PI * x) / (M_PI * x);
}

static double lanczos(double x, int lobes)
{
    return fabs(x) < lobes ? sinc(x) * sinc(x / lobes) : 0;
}

static double sample(struct image in, int x, int channel, double at, double step)
{
    double width = fmax(step, 1), aperture = fmax(1 - step * step, 0) / 8;
    double sum = 0, total = 0, low = INFINITY, high = -INFINITY;
    int first = (int)ceil(at), last = first;
    for (int y = (int)floor(at - 4 * width); y <= at + 4 * width; y++) {
        double distance = fabs(y - at), level = image_get(in, x, y, channel);
        double weight = lanczos(distance / width, 4);
        for (int i = -1; i <= 1; i++)
            weight += aperture * (i ? -1 : 2) * lanczos(distance + i / 2.0, 3);
        sum += weight * level;
        total += weight;
        if (distance < width - 1e-6) {
            first = isinf(low) ? y : first, last = y;
            low = fmin(low, level), high = fmax(high, level);
        }
    }
    double rise = image_get(in, x, first, channel) - image_get(in, x, first - 1, channel);
    double fall = image_get(in, x, last, channel) - image_get(in, x, last + 1, channel);
    if (rise > 0 && fall > 0)
        high += fmin(rise, fall) / 2;
    if (rise < 0 && fall < 0)
        low += fmax(rise, fall) / 2;
    return fmin(fmax(sum / total, fmax(low, 0)), fmin(high, 65535.0 / 256));
}

/* Also transposes. */
static struct image resample_columns(struct image in, struct ref_axis axis)
{
    struct image out = image_create(axis.count, in.width, in.channels);
    IMAGE_EACH (out, i, x, c)
        *image_at(out, i, x, c) = sample(in, x, c, axis.start + i * axis.step, axis.step);
    return out;
}

struct image ref_resample(struct image in, struct ref_axis x, struct ref_axis y)
{
    return in.data ? resample_columns(resample_columns(in, y), x) : in;
}

void ref_chroma_site(const struct hush_format *format, bool vertical, double *start, double *step)
{
    bool halved = vertical ? format->chroma == HUSH_CHROMA_420 : format->chroma != HUSH_CHROMA_444;
    bool between = vertical ? format->colour.siting != HUSH_SITING_TOP_LEFT
                            : format->colour.siting == HUSH_SITING_CENTRE;
    *step = halved ? 2 : 1;
    *start = halved && between ? 0.5 : 0;
}

static struct ref_axis axis_between(const struct hush_format *from, const struct hush_format *to, bool chroma,
                                    bool vertical, int field)
{
    double from_start = 0, from_step = 1, to_start = 0, to_step = 1;
    if (chroma) {
        ref_chroma_site(from, vertical, &from_start, &from_step);
        ref_chroma_site(to, vertical, &to_start, &to_step);
    }
    int pixels = vertical ? to->height : to->width;
    double ratio = (double)(vertical ? from->height : from->width) / pixels;
    if (vertical && field >= 0)
        pixels = (pixels + 1 - field) / 2;
    int count = (int)ceil(pixels / to_step);
    if (vertical && field >= 0) {
        from_start += field * from_step, from_step *= 2;
        to_start += field * to_step, to_step *= 2;
    }
    return (struct ref_axis){count, ((to_start + 0.5) * ratio - 0.5 - from_start) / from_step,
                             to_step * ratio / from_step};
}

struct picture ref_fit(struct picture in, const struct hush_format *from, const struct hush_format *to,
                       int field)
{
    struct ref_axis x = axis_between(from, to, false, false, field),
                    y = axis_between(from, to, false, true, field);
    struct picture out = {.luma = ref_resample(in.luma, x, y), .alpha = ref_resample(in.alpha, x, y)};
    if (to->chroma != HUSH_CHROMA_GREY)
        out.chroma = ref_resample(in.chroma, axis_between(from, to, true, false, field),
                                  axis_between(from, to, true, true, field));
    return out;
}
