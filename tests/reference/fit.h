/* Resampling, from the formula. */
#ifndef HUSH_TESTS_REFERENCE_FIT_H
#define HUSH_TESTS_REFERENCE_FIT_H

#include "tests/support/image.h"

/* Output i is taken at the input's position start + i * step. */
struct ref_axis {
    int count;
    double start, step;
};

struct image ref_resample(struct image in, struct ref_axis x, struct ref_axis y);

/* From one format's size, subsampling and siting to another's. Both describe whole frames; with a field of 0
 * or 1 the pictures are that field of them. */
struct picture ref_fit(struct picture in, const struct hush_format *from, const struct hush_format *to,
                       int field);

/* Where chroma sample 0 sits, in luma pixels, and how many lie between samples. */
void ref_chroma_site(const struct hush_format *format, bool vertical, double *start, double *step);

#endif
