#include "isp/pipeline/relay.h"

#include <stdio.h>
#include <string.h>

/* Returns whether the message goes on now. */
static bool filter(struct hush_relay *relay, enum hush_log_level *level, const char *message)
{
    if (relay->mode == HUSH_RELAY_PASS || *level == HUSH_LOG_DEBUG)
        return true;
    if (relay->mode == HUSH_RELAY_HOLD) {
        size_t size = strlen(message) + 2;
        if (*level == HUSH_LOG_ERROR || relay->n_held + size > sizeof relay->kept)
            return true;
        snprintf(relay->kept + relay->n_held, size, "%c%s", '0' + *level, message);
        relay->n_held += size;
        return false;
    }
    if (*level != HUSH_LOG_ERROR)
        return relay->mode != HUSH_RELAY_REPEAT;
    *level = HUSH_LOG_WARNING;
    bool repeated = !strncmp(relay->kept, message, sizeof relay->kept - 1);
    snprintf(relay->kept, sizeof relay->kept, "%s", message);
    return relay->mode == HUSH_RELAY_SOFTEN || (relay->mode == HUSH_RELAY_REPEAT && !repeated);
}

static void receive(void *opaque, enum hush_log_level level, const char *message)
{
    struct hush_relay *relay = opaque;
    pthread_mutex_lock(&relay->lock);
    bool pass = filter(relay, &level, message);
    pthread_mutex_unlock(&relay->lock);
    if (pass)
        hush_log(&relay->to, level, "%s", message);
}

void hush_relay_init(struct hush_relay *relay, const struct hush_log *to, enum hush_relay_mode mode)
{
    *relay = (struct hush_relay){
        .log = {receive, relay, to->level},
        .to = *to,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .mode = mode,
    };
}

void hush_relay_set(struct hush_relay *relay, enum hush_relay_mode mode)
{
    pthread_mutex_lock(&relay->lock);
    for (size_t at = 0; at < relay->n_held; at += strlen(relay->kept + at) + 1)
        hush_log(&relay->to, (enum hush_log_level)(relay->kept[at] - '0'), "%s", relay->kept + at + 1);
    relay->n_held = 0;
    if (mode != HUSH_RELAY_REPEAT)
        relay->kept[0] = '\0';
    relay->mode = mode;
    pthread_mutex_unlock(&relay->lock);
}
