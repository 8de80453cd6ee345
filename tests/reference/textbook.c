#include <math.h>

#include "tests/reference/classic.h"

static int mirror(int at, int size)
{
    while (size > 1 && (at < 0 || at >= size))
        at = at < 0 ? -at : 2 * (size - 1) - at;
    return size > 1 ? at : 0;
}

static double sample(struct image in, int x, int y, int channel)
{
    return *image_at(in, mirror(x, in.width), mirror(y, in.height), channel);
}

static double weight(struct image in, int x, int y, int dx, int dy, struct ref_textbook settings)
{
    int half = settings.patch / 2, area = settings.patch * settings.patch, quantum = 1;
    double counts_per_level = 1 << (settings.depth - 8), sum = 0;
    for (int v = y - half; v <= y + half; v++)
        for (int u = x - half; u <= x + half; u++)
            for (int c = 0; c < in.channels; c++) {
                double d = (sample(in, u, v, c) - sample(in, u + dx, v + dy, c)) * counts_per_level;
                sum += settings.l1 ? fabs(d) : d * d;
            }
    while (quantum < area)
        quantum *= 2;
    double mean = floor(sum / quantum) * quantum / area, h = settings.h * counts_per_level;
    double w = exp(-(settings.l1 ? mean * mean : mean) / (h * h * in.channels));
    return w < 0.001 ? 0 : w;
}

struct image ref_textbook(struct image in, struct ref_textbook settings)
{
    struct image out = image_copy(in);
    int radius = settings.search / 2;
    for (int y = 0; y < in.height; y++)
        for (int x = 0; x < in.width; x++) {
            double weights = 0, sums[2] = {0};
            for (int dy = -radius; dy <= radius; dy++)
                for (int dx = -radius; dx <= radius; dx++) {
                    double w = weight(in, x, y, dx, dy, settings);
                    weights += w;
                    for (int c = 0; c < in.channels; c++)
                        sums[c] += w * sample(in, x + dx, y + dy, c);
                }
            for (int c = 0; c < in.channels; c++)
                *image_at(out, x, y, c) = sums[c] / weights;
        }
    return out;
}
