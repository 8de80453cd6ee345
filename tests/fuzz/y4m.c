/* A Y4M header. One that is accepted reads the same after being written out again. */
#include "drivers/y4m.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct hush_log log = fuzz_log();
    struct hush_y4m_header header, again;
    int err = hush_y4m_parse(&header, (const char *)data, size, "fuzz.y4m", &log);
    fuzz_judge(err);
    if (err || header.foreign)
        return 0;
    assert(!hush_format_check_size(NULL, "", header.format.width, header.format.height));
    char line[HUSH_Y4M_MAX_LINE];
    hush_y4m_describe(line, &header.format, header.rate);
    fuzz_judge(hush_y4m_parse(&again, line, strlen(line), "again.y4m", &log));
    assert(hush_format_equal(&header.format, &again.format));
    return 0;
}
