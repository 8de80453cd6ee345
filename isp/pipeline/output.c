#include "isp/pipeline/output.h"

#include <stdlib.h>

int hush_output_create(struct hush_output **out, enum hush_sink_kind kind, const struct hush_options *opts,
                       const atomic_bool *stop)
{
    struct hush_output *output = *out = calloc(1, sizeof *output);
    if (!output)
        return hush_fail_memory(&opts->log);
    output->kind = kind;
    hush_relay_init(&output->relay, &opts->log, HUSH_RELAY_PASS);
    output->config = (struct hush_sink_config){.names = output->names,
                                               .tallies = output->tally_of,
                                               .memos = output->memo_of,
                                               .stop = stop,
                                               .opts = opts,
                                               .log = &output->relay.log};
    return 0;
}

void hush_output_add_name(struct hush_output *output, const char *name)
{
    int i = output->config.n_names++;
    output->names[i] = name;
    output->memo_of[i] = &output->memos[i];
    output->tally_of[i] = &output->tallies[i];
}

void hush_output_destroy(struct hush_output **output)
{
    if (*output)
        hush_output_close(*output, false);
    free(*output);
    *output = NULL;
}

static void *search(void *opaque)
{
    struct hush_output *output = opaque;
    if (output->search.sink)
        output->search.sink->ops->finish(output->search.sink);
    hush_sink_close(&output->search.sink);
    output->search.error = hush_sink_open(&output->search.sink, output->kind, &output->config);
    output->search.done = true;
    return NULL;
}

static void end_search(struct hush_output *output)
{
    if (output->search.running)
        pthread_join(output->search.thread, NULL);
    output->search.running = false;
}

static void release_frames(struct hush_output *output)
{
    hush_output_disconnect(output);
    if (output->reserved)
        output->sink->ops->cancel(output->sink, output->reserved);
    output->reserved = NULL;
    hush_ports_finish(&output->ports);
}

bool hush_output_search(struct hush_output *output, bool again)
{
    if (output->search.running && output->search.done) {
        end_search(output);
        /* A display that someone else has taken is left to them. */
        if (output->search.error && output->optional)
            output->error = output->search.error;
        return !output->search.error;
    }
    if (output->search.running || output->n_busy || !(again || output->sink))
        return false;
    if (output->sink) {
        release_frames(output);
        output->search.sink = output->sink;
        output->sink = NULL;
    }
    hush_relay_set(&output->relay, HUSH_RELAY_REPEAT);
    output->search.done = false;
    output->search.running = !hush_thread_start(&output->search.thread, search, output, output->config.log);
    return false;
}

static int open_sink(struct hush_output *output, struct hush_gpu *gpu)
{
    struct hush_sink *sink = output->search.sink;
    int err = sink ? 0 : hush_sink_open(&sink, output->kind, &output->config);
    output->search.sink = NULL;
    output->sink = sink;
    if (!err)
        err = hush_ports_init(&output->ports, gpu, sink->frames, sink->n_frames, HUSH_PORT_OUT);
    if (!err && output->kind == HUSH_SINK_DISPLAY &&
        (err = hush_ports_judge(&output->ports, "display", output->config.opts, &output->config.opts->log)))
        output->optional = false;
    return err;
}

int hush_output_open(struct hush_output *output, struct hush_gpu *gpu, struct hush_chain *chain,
                     const struct hush_stream *stream, const struct hush_format *source)
{
    const struct hush_format *picture = hush_chain_format(chain);
    struct hush_target target;
    int err = 0;
    if (output->sink) {
        /* It keeps its size, and the new picture is resampled to that. */
        target = output->sink->target;
        target.crop = hush_target_whole(picture).crop;
    } else {
        output->config.allocator = hush_gpu_allocator(gpu);
        output->config.stream = *stream;
        output->config.stream.format = *picture;
        output->config.source = source;
        if (!(err = open_sink(output, gpu)))
            target = output->sink->target;
    }
    if (!err)
        err = hush_chain_output_create(&output->pack, chain, &target);
    if (err)
        hush_output_close(output, false);
    return output->error = err;
}

void hush_output_disconnect(struct hush_output *output)
{
    hush_chain_output_destroy(&output->pack);
}

int hush_output_close(struct hush_output *output, bool finish)
{
    end_search(output);
    hush_sink_close(&output->search.sink);
    release_frames(output);
    int err = finish && output->sink ? output->sink->ops->finish(output->sink) : 0;
    hush_sink_close(&output->sink);
    if (err && (!output->error || output->error == -ENODATA))
        output->error = err;
    return err;
}

bool hush_output_reserve(struct hush_output *output)
{
    if (!hush_output_works(output))
        return true;
    if (!output->reserved)
        output->reserved = output->sink->ops->acquire(output->sink);
    return output->reserved;
}

void hush_output_drop(struct hush_output *output, enum hush_drop cause)
{
    for (int i = 0; i < output->config.n_names; i++)
        output->tallies[i].dropped[cause]++;
}

static enum hush_drop why_not(const struct hush_output *output)
{
    if (output->error == -ENODATA)
        return HUSH_DROP_IDLE;
    return output->error == -ENODEV || (output->error && output->optional) ? HUSH_DROP_ABSENT
                                                                           : HUSH_DROP_FAILED;
}

struct hush_frame *hush_output_begin(struct hush_output *output, const struct hush_stamp *stamp)
{
    if (!hush_output_works(output)) {
        hush_output_drop(output, why_not(output));
        return NULL;
    }
    if (!hush_output_reserve(output)) {
        hush_output_drop(output, HUSH_DROP_BUSY);
        return NULL;
    }
    struct hush_frame *frame = output->reserved;
    output->reserved = NULL;
    output->n_busy++;
    frame->stamp = *stamp;
    hush_chain_receive(output->pack, hush_ports_find(&output->ports, frame));
    return frame;
}

void hush_output_end(struct hush_output *output, struct hush_frame *frame, bool filled)
{
    output->n_busy--;
    if (filled && !output->error) {
        output->sink->ops->submit(output->sink, frame);
        return;
    }
    output->sink->ops->cancel(output->sink, frame);
    hush_output_drop(output, why_not(output));
}

void hush_output_dispatch(struct hush_output *output)
{
    if (hush_output_works(output))
        output->error = output->sink->ops->dispatch(output->sink);
    if (output->sink && output->error && !output->n_busy && !hush_output_awaited(output))
        hush_output_close(output, true);
}
