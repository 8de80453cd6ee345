/* The classic filters, straight from their formulas. */
#ifndef HUSH_TESTS_REFERENCE_CLASSIC_H
#define HUSH_TESTS_REFERENCE_CLASSIC_H

#include "tests/support/image.h"

struct ref_textbook {
    double h;
    int patch, search, depth;
    bool l1;
};

struct image ref_textbook(struct image in, struct ref_textbook settings);

/* The solver's state after so many iterations. */
struct image ref_tv(struct image in, double lambda, int iterations);
/* What total-variation denoising minimises. */
double ref_tv_energy(struct image u, struct image f, double lambda);

/* One frame of the blurred clip; sigmas are x, y and time, in the image's own samples. */
struct image ref_gauss(const struct image *clip, int n_frames, int frame, const double sigmas[3]);

/* frames[0] is the input, and the rest are its references. The gain is on a scale where white is 1. */
struct image ref_block(const struct image *frames, int n_frames, double gain, double threshold);

#endif
