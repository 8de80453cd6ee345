#include <math.h>

#include "tests/reference/classic.h"

static double bell(int offset, double sigma)
{
    return offset ? exp(-offset * offset / (2 * sigma * sigma)) : 1;
}

struct image ref_gauss(const struct image *clip, int n_frames, int frame, const double sigmas[3])
{
    struct image out = image_copy(clip[frame]);
    int rx = (int)lround(4 * sigmas[0]), ry = (int)lround(4 * sigmas[1]), rt = (int)lround(4 * sigmas[2]);
    IMAGE_EACH (out, x, y, c) {
        double sum = 0, weights = 0;
        for (int dt = -rt; dt <= rt; dt++)
            for (int dy = -ry; dy <= ry; dy++)
                for (int dx = -rx; dx <= rx; dx++) {
                    double w = bell(dx, sigmas[0]) * bell(dy, sigmas[1]) * bell(dt, sigmas[2]);
                    sum += w * image_get(clip[HUSH_MIN(HUSH_MAX(frame + dt, 0), n_frames - 1)], x + dx,
                                         y + dy, c);
                    weights += w;
                }
        *image_at(out, x, y, c) = sum / weights;
    }
    return out;
}
