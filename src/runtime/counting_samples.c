/* Samples of counters, by which a reader divides a node's counts among functions without probes.
 *
 * The counts between two time samples come from all the functions that ran in those 10 ms, so
 * giving them to the one that the sample finds would make all look alike. Where it can, the kernel
 * therefore notes the instruction at each of a counter's own overflows, and raises no signal. */
#include "base/syscall.h"
#include "runtime/counting_state.h"
#include "runtime/modules.h"
#include "runtime/sampler.h"
#include "runtime/stack.h"

/* As with time, a long run keeps every second sample, then every fourth, and so on. */
enum { SAMPLES_AT_ONE_RATE = 16384 };

static bool open_channel(struct rt_thread *thread)
{
    struct rt_counting *counting = thread->counting;
    if (!counting->stream.id)
        store_stream_open(&counting->stream, &rt_process.file);
    counting->channel = store_begin(&counting->stream, STORE_CHANNEL, sizeof *counting->channel);
    if (counting->channel) {
        counting->channel->location = thread->stream.id;
        store_commit(&counting->stream, counting->channel);
    }
    return counting->channel;
}

static void store_sample(struct rt_thread *thread, uint32_t metric, uint64_t weight,
                         uintptr_t address)
{
    struct rt_counting *counting = thread->counting;
    const struct store_chunk *before = counting->stream.chunk;
    struct store_sample *sample =
        counting->channel || open_channel(thread)
            ? store_begin(&counting->stream, STORE_SAMPLE, sizeof *sample + sizeof *sample->places)
            : NULL;
    if (!sample) {
        rt_thread_lost(thread, counting->stream.error);
        return;
    }
    *sample = (struct store_sample){sample->head,
                                    .node = rt_top(thread->location)->id.index,
                                    .ticks = counting->read_at,
                                    .weight = weight,
                                    .metric = metric,
                                    .flags = STORE_SAMPLE_INNERMOST,
                                    .depth = 1};
    const struct rt_module *module = rt_module_at(address, false);
    sample->places[0] = module ? STORE_PLACE(module->id, address + 1 - module->bias) : 0;
    store_commit(&counting->stream, sample);
    if (before && before != counting->stream.chunk)
        SYS(madvise, before, before->size, MADV_DONTNEED);
}

/* With a context, the sample is unwound from there. */
static void sample_source(struct rt_thread *thread, uint32_t index, uint64_t counts,
                          uintptr_t address, const ucontext_t *context)
{
    struct rt_counting *counting = thread->counting;
    struct rt_source *source = &counting->sources[index];
    /* A library call keeps its counts whole. */
    if (!counts || rt_is_paused() || rt_frame_is_opaque(rt_top(thread->location)))
        return;
    source->unkept_counts += counts;
    if (++source->overflows & ((UINT64_C(1) << source->kept / SAMPLES_AT_ONE_RATE) - 1))
        return;
    source->kept++;
    PLAN_EACH_TERM (term, counting->reader.plan) {
        if (term->source != index || !(counting->counted >> term->counter & 1))
            continue;
        uint32_t metric = STORE_FIRST_COUNTER + term->counter;
        uint64_t weight =
            (uint64_t)((__int128)source->unkept_counts * term->weight >> WEIGHT_SHIFT);
        if (context)
            rt_sampler_record_counts(thread, context, metric, weight);
        else
            store_sample(thread, metric, weight, address);
    }
    source->unkept_counts = 0;
}

void rt_counting_drain(struct rt_thread *thread)
{
    struct counter_reader *reader = &thread->counting->reader;
    uintptr_t address;
    uint64_t counts;
    for (uint32_t i = 0; i < reader->plan->source_count; i++)
        while (reader->sources[i].has_ring &&
               counter_reader_take_overflow(reader, i, &address, &counts))
            sample_source(thread, i, counts, address, NULL);
}

static void sample_with_time(struct rt_thread *thread, const ucontext_t *context)
{
    struct rt_counting *counting = thread->counting;
    const struct counter_plan *plan = counting->reader.plan;
    for (uint32_t i = 0; i < plan->source_count; i++) {
        struct rt_source *source = &counting->sources[i];
        /* An event goes without its ring where locked memory has run out. */
        bool lacks_ring =
            plan->sources[i].sampling == SAMPLED_TO_RING && !counting->reader.sources[i].has_ring;
        if (plan->sources[i].sampling == SAMPLED_WITH_TIME || lacks_ring)
            sample_source(thread, i, source->count - source->sampled_count,
                          *arch_interrupted_pc(context), NULL);
        source->sampled_count = source->count;
    }
}

bool rt_counting_take_signal(struct rt_thread *thread, const siginfo_t *info,
                             const ucontext_t *context)
{
    const struct counter_reader *reader = &thread->counting->reader;
    struct store_location *location = thread->location;
    for (uint32_t i = 0; info->si_code != SI_TIMER && i < reader->plan->source_count; i++) {
        const struct counter_source *source = &reader->plan->sources[i];
        if (source->sampling != SAMPLED_BY_SIGNAL || reader->sources[i].fd != info->si_fd)
            continue;
        if (!location->busy)
            sample_source(thread, i, source->period, 0, context);
        return true;
    }
    /* This reading also keeps a thread without events from losing its counts to a kill. */
    if (!location->busy) {
        location->busy = (uint64_t)ARCH_RETURN_SLOT();
        COMPILER_BARRIER();
        rt_count_at(thread, RT_AT_SAMPLE);
        sample_with_time(thread, context);
        PUBLISH(location->busy, 0);
    }
    return false;
}
