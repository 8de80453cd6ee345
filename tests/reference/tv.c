#include <math.h>

#include "tests/reference/classic.h"

/* u = f + lambda div (px, py) */
static void primal(struct image u, struct image f, const struct image p[2], double lambda)
{
    IMAGE_EACH (u, x, y, c) {
        double divergence = *image_at(p[0], x, y, c) - (x ? *image_at(p[0], x - 1, y, c) : 0) +
                            *image_at(p[1], x, y, c) - (y ? *image_at(p[1], x, y - 1, c) : 0);
        *image_at(u, x, y, c) = *image_at(f, x, y, c) + lambda * divergence;
    }
}

static double difference(struct image u, int x, int y, int c, int axis)
{
    return image_get(u, x + !axis, y + axis, c) - image_get(u, x, y, c);
}

struct image ref_tv(struct image in, double lambda, int iterations)
{
    if (!in.data)
        return in;
    struct image u = image_copy(in), p[2], ahead[2];
    for (int axis = 0; axis < 2; axis++) {
        p[axis] = image_create(in.width, in.height, in.channels);
        ahead[axis] = image_copy(p[axis]);
    }
    for (int n = 0; n < iterations; n++) {
        primal(u, in, ahead, lambda);
        double momentum = fmin(n / (n + 3.0), 0.98);
        IMAGE_EACH (u, x, y, c) {
            double next[2];
            for (int axis = 0; axis < 2; axis++)
                next[axis] = *image_at(ahead[axis], x, y, c) + difference(u, x, y, c, axis) / (8 * lambda);
            double length = fmax(hypot(next[0], next[1]), 1);
            for (int axis = 0; axis < 2; axis++) {
                double *now = image_at(p[axis], x, y, c), projected = next[axis] / length;
                *image_at(ahead[axis], x, y, c) = projected + momentum * (projected - *now);
                *now = projected;
            }
        }
    }
    primal(u, in, p, lambda);
    return u;
}

double ref_tv_energy(struct image u, struct image f, double lambda)
{
    double energy = 0;
    IMAGE_EACH (u, x, y, c)
        energy += pow(*image_at(u, x, y, c) - *image_at(f, x, y, c), 2) / 2 +
                  lambda * hypot(difference(u, x, y, c, 0), difference(u, x, y, c, 1));
    return energy;
}
