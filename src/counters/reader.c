#include "counters/reader.h"

#include "base/syscall.h"
#include "base/text.h"

#include <errno.h>
#include <sys/resource.h>

/* The time since the kernel wrote the page, as perf_event_open(2) computes it. */
static uint64_t time_since_update(const volatile struct perf_event_mmap_page *page)
{
    uint64_t ticks = cpu_counter(), low = ticks & ((UINT64_C(1) << page->time_shift) - 1);
    return page->time_offset + (ticks >> page->time_shift) * page->time_mult +
           (low * page->time_mult >> page->time_shift);
}

/* False if the event is not on a counter just now, or the kernel forbids rdpmc. */
static bool read_in_place(const volatile struct perf_event_mmap_page *page,
                          struct source_reading *reading)
{
    uint32_t sequence;
    do {
        sequence = page->lock;
        COMPILER_BARRIER();
        uint32_t index = page->index;
        *reading =
            (struct source_reading){(uint64_t)page->offset, page->time_enabled, page->time_running};
        bool takes_turns = reading->enabled_ns != reading->running_ns;
        if (!CPU_READS_EVENTS || !index || !page->cap_user_rdpmc ||
            (takes_turns && !page->cap_user_time))
            return false;
        uint64_t since = page->cap_user_time ? time_since_update(page) : 0;
        reading->enabled_ns += since;
        reading->running_ns += since;
        unsigned unused = 64 - page->pmc_width;
        reading->count += (uint64_t)((int64_t)(cpu_read_event(index - 1) << unused) >> unused);
        COMPILER_BARRIER();
    } while (page->lock != sequence);
    return true;
}

static struct open_source *next_member(struct counter_reader *reader,
                                       const struct open_source *open)
{
    return open->next_member ? &reader->sources[open->next_member] : NULL;
}

static bool read_group_in_place(struct counter_reader *reader, struct open_source *open)
{
    for (; open; open = next_member(reader, open)) {
        struct source_reading reading;
        if (!open->page || !read_in_place(open->page, &reading))
            return false;
        open->now = reading;
    }
    return true;
}

COLD static bool lose_group(struct counter_reader *reader, struct open_source *open)
{
    for (open->leads = false; open; open = next_member(reader, open))
        open->error = EBADF;
    return false;
}

ALWAYS_INLINE bool read_group(struct counter_reader *reader, struct open_source *open)
{
    if (open->page && read_group_in_place(reader, open))
        return true;
    uint64_t *words = reader->buffer;
    unsigned times = open->timed ? 2 : 0;
    long size = (open->reads_as_group + times + open->members) * (long)sizeof *words;
    if (UNLIKELY(SYS(read, open->fd, words, size) != size))
        return lose_group(reader, open);
    uint64_t enabled = times ? words[1] : 0, running = times ? words[2] : 0;
    const uint64_t *count = open->reads_as_group ? words + 1 + times : words;
    for (; open; open = next_member(reader, open))
        open->now = (struct source_reading){*count++, enabled, running};
    return true;
}

static bool read_energy(struct open_source *open, uint64_t range)
{
    char number[24] = "";
    long size = SYS(pread64, open->fd, number, sizeof number - 1, 0);
    if (size < 0) {
        open->error = EBADF;
        open->fd = -1;
    }
    if (size <= 0)
        return !size;
    const char *at = number;
    uint64_t value = text_take_number(&at, 10);
    open->now.count += value - open->wrapping + (value < open->wrapping ? range : 0);
    open->wrapping = value;
    return true;
}

static uint64_t usage_field(const struct rusage *usage, uint64_t offset)
{
    const long *field = (const long *)((const char *)usage + offset);
    bool is_time = offset < offsetof(struct rusage, ru_maxrss);
    return (uint64_t)(is_time ? field[0] * 1000000 + field[1] : field[0]);
}

bool counter_reader_read(struct counter_reader *reader, unsigned scopes)
{
    const struct counter_plan *plan = reader->plan;
    struct rusage usage;
    bool is_sound = true, has_usage = false;
    for (uint32_t i = 0; i < plan->source_count; i++) {
        const struct counter_source *source = &plan->sources[i];
        struct open_source *open = &reader->sources[i];
        if (open->error || !(scopes & SCOPE_BIT(source->scope)))
            continue;
        if (open->leads) {
            is_sound &= read_group(reader, open);
        } else if (source->kind == SOURCE_RUSAGE) {
            if (!has_usage) {
                usage = (struct rusage){0};
                SYS(getrusage, RUSAGE_THREAD, &usage);
            }
            has_usage = true;
            open->now.count = usage_field(&usage, source->config[0]);
        } else if (source->kind == SOURCE_POWERCAP) {
            is_sound &= read_energy(open, source->config[0]);
        }
    }
    if (LIKELY(!reader->papi.count) || !(scopes & WITH_PAPI))
        return is_sound;
    papi_read(&reader->papi);
    for (unsigned i = 0; i < reader->papi.count; i++) {
        const struct papi_event *event = &reader->papi.events[i];
        struct open_source *open = &reader->sources[event->source];
        open->now.count = (uint64_t)event->value;
        is_sound &= open->error || !event->has_failed;
        open->error = event->has_failed ? EIO : 0;
    }
    return is_sound;
}

static uint64_t ring_word(const struct perf_event_mmap_page *page, uint64_t position)
{
    return *(const uint64_t *)((const char *)page + cpu_page_size() + position % RING_BYTES);
}

bool counter_reader_take_overflow(struct counter_reader *reader, uint32_t source,
                                  uintptr_t *address, uint64_t *counts)
{
    struct perf_event_mmap_page *page = reader->sources[source].page;
    uint64_t period = reader->plan->sources[source].period;
    for (uint64_t tail; (tail = page->data_tail) != OBSERVE(page->data_head);) {
        uint64_t header = ring_word(page, tail), size = header >> 48;
        /* The header, perhaps the period, the registers' ABI and the instruction. */
        bool is_sample = (uint32_t)header == PERF_RECORD_SAMPLE && size == (period ? 24 : 32);
        *counts = period ? period : ring_word(page, tail + 8);
        *address = ring_word(page, tail + size - 8);
        PUBLISH(page->data_tail, size ? tail + size : page->data_head);
        if (is_sample)
            return true;
    }
    return false;
}
