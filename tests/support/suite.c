#include "tests/support/suite.h"

#include <CUnit/Basic.h>
#include <ftw.h>
#include <limits.h>
#include <math.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static uint64_t seed = 1, random_state;
static bool skipped;
static char messages[1 << 16];
static pthread_mutex_t messages_lock = PTHREAD_MUTEX_INITIALIZER;
static char folder[PATH_MAX], paths[1 << 16];
static size_t paths_used;

static void gather(void *opaque, enum hush_log_level level, const char *message)
{
    (void)opaque, (void)level;
    pthread_mutex_lock(&messages_lock);
    size_t used = strlen(messages);
    snprintf(messages + used, sizeof messages - used, "%s\n", message);
    pthread_mutex_unlock(&messages_lock);
}

const struct hush_log suite_log = {.fn = gather, .level = HUSH_LOG_INFO};

const char *suite_messages(void)
{
    static char copy[sizeof messages];
    pthread_mutex_lock(&messages_lock);
    memcpy(copy, messages, strlen(messages) + 1);
    pthread_mutex_unlock(&messages_lock);
    return copy;
}

void suite_clear_messages(void)
{
    pthread_mutex_lock(&messages_lock);
    messages[0] = '\0';
    pthread_mutex_unlock(&messages_lock);
}

bool suite_check(bool ok, const char *file, int line, const char *text, const char *format, ...)
{
    CU_assertImplementation(ok, (unsigned)line, text, file, "", CU_FALSE);
    if (!ok) {
        va_list args;
        va_start(args, format);
        printf("  %s:%d: ", file, line);
        vprintf(format, args);
        putchar('\n');
        va_end(args);
    }
    return ok;
}

void suite_abort(const char *file, int line, const char *text)
{
    printf("FAIL %s:%d: %s\n%s", file, line, text, suite_messages());
    _exit(1);
}

void suite_skip(const char *why)
{
    printf("  skipped: %s\n", why);
    skipped = true;
}

uint32_t suite_random(void)
{
    random_state = random_state * 6364136223846793005U + 1442695040888963407U;
    uint64_t mixed = (random_state ^ random_state >> 29) * 0xBF58476D1CE4E5B9U;
    return (uint32_t)(mixed >> 32);
}

double suite_uniform(void)
{
    return (suite_random() + 0.5) / 4294967296.0;
}

double suite_gaussian(void)
{
    double radius = sqrt(-2 * log(suite_uniform()));
    return radius * cos(2 * M_PI * suite_uniform());
}

struct hush_options *suite_options(const char *settings)
{
    struct hush_options *opts;
    REQUIRE(hush_options_create(&opts) == 0);
    hush_options_set_log(opts, gather, NULL);
    char words[4096], *rest;
    snprintf(words, sizeof words, "%s", settings);
    for (char *word = strtok_r(words, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        const char *name = strsep(&word, "=");
        REQUIRE(hush_options_set(opts, name, word ? word : "on") == 0);
    }
    return opts;
}

const char *suite_path(const char *name)
{
    if (!folder[0]) {
        const char *parent = getenv("TMPDIR");
        snprintf(folder, sizeof folder, "%s/hushcam-test-XXXXXX", parent ? parent : "/tmp");
        REQUIRE(mkdtemp(folder));
    }
    char *path = paths + paths_used;
    paths_used += (size_t)snprintf(path, sizeof paths - paths_used, "%s/%s", folder, name) + 1;
    REQUIRE(paths_used < sizeof paths);
    return path;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *where)
{
    (void)status, (void)type, (void)where;
    return remove(path);
}

/* Returns whether it passed or was skipped. */
static bool run_test(CU_pSuite suite, const CU_TestInfo *info)
{
    random_state = seed;
    skipped = false;
    suite_clear_messages();
    CU_run_test(suite, CU_add_test(suite, info->pName, info->pTestFunc));
    for (CU_pFailureRecord failure = CU_get_failure_list(); failure; failure = failure->pNext)
        printf("  %s:%u: %s\n", failure->strFileName, failure->uiLineNumber, failure->strCondition);
    bool empty = !skipped && !CU_get_number_of_asserts();
    bool ok = !CU_get_number_of_failure_records() && !empty;
    if (!ok)
        printf("%s  seed %llu%s\n", suite_messages(), (unsigned long long)seed,
               empty ? "; it asserts nothing" : "");
    printf("%s %s\n", !ok ? "FAIL" : skipped ? "skip" : "ok  ", info->pName);
    if (folder[0])
        nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    folder[0] = '\0';
    paths_used = 0;
    return ok;
}

int suite_main(int argc, char **argv, const CU_TestInfo *tests, size_t n_tests)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    const char *chosen_seed = getenv("HUSH_TEST_SEED");
    if (chosen_seed)
        seed = strtoull(chosen_seed, NULL, 0);
    REQUIRE(CU_initialize_registry() == CUE_SUCCESS);
    CU_pSuite suite = CU_add_suite(argv[0], NULL, NULL);
    int n_run = 0, n_failed = 0, n_skipped = 0;
    for (size_t i = 0; i < n_tests; i++) {
        if (argc > 1 && !strstr(tests[i].pName, argv[1]))
            continue;
        bool ok = run_test(suite, &tests[i]);
        n_run++;
        n_failed += !ok;
        n_skipped += ok && skipped;
    }
    CU_cleanup_registry();
    printf("%d passed, %d failed, %d skipped\n", n_run - n_failed - n_skipped, n_failed, n_skipped);
    return n_failed || !n_run;
}
