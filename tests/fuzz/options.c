/* A command line, its words separated by zero bytes. */
#include "isp/cli/cli.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = calloc(1, size + 1), *argv[66] = {"hushcam"};
    memcpy(text, data, size);
    int argc = 1;
    /* --config would read this machine's files. */
    for (char *word = text; word < text + size && argc < 65 && !strcasestr(word, "config");
         word += strlen(word) + 1)
        argv[argc++] = word;
    struct cli_args args = {0};
    if (hush_options_create(&args.opts))
        abort();
    args.opts->log = fuzz_log();
    int err = cli_parse(&args, argc, argv);
    fuzz_judge(err ? err : hush_options_check(args.opts));
    assert(args.opts->nlm >= 0 && args.opts->nlm <= 4 && args.opts->nlm_patch % 2 &&
           args.opts->size.width <= HUSH_MAX_SIDE);
    assert(!args.opts->fps.num == !args.opts->fps.den);
    hush_options_destroy(&args.opts);
    free(text);
    return 0;
}
