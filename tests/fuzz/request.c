/* A packet from `hushcam ctl`. */
#include "isp/pipeline/request.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct hush_log log = fuzz_log();
    struct hush_request request;
    int err = hush_request_parse(&request, (const char *)data, size, &log);
    fuzz_judge(err);
    for (int i = 0; !err && i < request.n_words; i++)
        assert(strlen(request.words[i]) < size &&
               (request.verb != HUSH_REQUEST_SET || strchr(request.words[i], '=')));
    return 0;
}
