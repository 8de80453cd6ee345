/* What the raw front end's kernels share. Host and device both include this file. */
#ifndef HUSH_CL_BAYER_H
#define HUSH_CL_BAYER_H

/* How samples are stored: the STORAGE of cl/bayer.cl's variants. */
#define HUSH_STORAGE_BYTES 0
#define HUSH_STORAGE_WORDS 1
#define HUSH_STORAGE_MIPI 2
#define HUSH_STORAGE_COMPACT 3

/* Each frame is surveyed at a grid of spots, of 8x8 pixels each. */
#define HUSH_SPOTS_X 48
#define HUSH_SPOTS_Y 32
#define HUSH_SPOTS (HUSH_SPOTS_X * HUSH_SPOTS_Y)
#define HUSH_BALANCE_GROUP 64

struct hush_bayer_spot {
    float colour[3];  /* the mean red, green and blue, as stored */
    float unevenness; /* 0 if it is flat, and towards 1 across an edge */
    float clipped[2]; /* the share at full scale, if words are low-aligned and if they are high-aligned */
    int evidence;     /* of alignment: 1 for high, -1 for low, or 0 */
};

/* It stays on the device from frame to frame, and starts as zeros. */
struct hush_bayer_state {
    int leaning;        /* the last evidence of alignment */
    int shift;          /* from a stored word down to its sample */
    int estimates;      /* of white balance so far */
    float log_gains[2]; /* the smoothed estimate for red and blue, in stops */
    float gains[3];     /* for red, green and blue in this frame */
};

#endif
