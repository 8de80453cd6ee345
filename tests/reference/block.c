#include <math.h>

#include "tests/reference/classic.h"

static double gradient(struct image frame, int left, int top)
{
    int width = 4 / frame.channels;
    double total = 0;
    for (int c = 0; c < frame.channels; c++) {
        double across = 0, down = 0;
        for (int y = 0; y < 4; y++)
            for (int x = 0; x < width; x++) {
                double share = image_get(frame, left + x, top + y, c) / (2 * width);
                across += x < width / 2 ? share : -share;
                down += y < 2 ? share : -share;
            }
        total += fabs(across) + fabs(down);
    }
    return total / frame.channels;
}

static double squared_difference(struct image in, struct image frame, int left, int top, int dx, int dy)
{
    double sum = 0;
    for (int y = top; y < top + 4; y++)
        for (int x = left; x < left + 4 / in.channels; x++)
            for (int c = 0; c < in.channels; c++)
                sum += pow((image_get(in, x, y, c) - image_get(frame, x + dx, y + dy, c)) / 255, 2);
    return sum;
}

struct image ref_block(const struct image *frames, int n_frames, double gain, double threshold)
{
    struct image out = image_copy(frames[0]);
    IMAGE_EACH (out, x, y, c) {
        int width = 4 / out.channels, left = x - x % width, top = y - y % 4;
        double sum = 0, weights = 0;
        for (int n = 0; n < n_frames; n++)
            for (int dy = -4; dy <= 4; dy += 4)
                for (int dx = -width; dx <= width; dx += width) {
                    double steep = gradient(frames[n], left + dx, top + dy) > threshold ? 2 : 1;
                    double w =
                        exp(-gain * steep * squared_difference(frames[0], frames[n], left, top, dx, dy));
                    sum += w * image_get(frames[n], x + dx, y + dy, c);
                    weights += w;
                }
        *image_at(out, x, y, c) = sum / weights;
    }
    return out;
}
