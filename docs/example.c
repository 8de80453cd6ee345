/* Denoises raw I420 frames from standard input to standard output: example WIDTH HEIGHT */
#include <hushcam.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    struct hush_options *opts = NULL;
    struct hush_filter *filter = NULL;
    if (argc != 3 || hush_options_create(&opts))
        return 2;
    int err = hush_options_set(opts, "preset", "balanced") || hush_filter_open(&filter, opts);
    hush_options_destroy(&opts);

    struct hush_image image = {.size = sizeof image, .format = "YU12"};
    image.width = atoi(argv[1]);
    image.height = atoi(argv[2]);
    size_t bytes = (size_t)image.width * image.height * 3 / 2;
    void *pixels = image.planes[0].data = malloc(bytes);

    while (!err && pixels && fread(pixels, bytes, 1, stdin) == 1) {
        /* The result may go where the input was. */
        err = hush_filter_send(filter, &image) || hush_filter_receive(filter, &image);
        err = err || fwrite(pixels, bytes, 1, stdout) != 1;
        image.timestamp_ns += 1000000000 / 30;
    }
    hush_filter_close(&filter);
    free(pixels);
    return err;
}
