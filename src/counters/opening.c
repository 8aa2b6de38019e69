/* Opens and closes a reader's sources. */
#include "counters/reader.h"

#include "base/syscall.h"
#include "base/text.h"

#include <asm/perf_regs.h>
#include <errno.h>
#include <sys/ioctl.h>

enum { LONGEST_PATH = 512 };

long (*counter_open_hook)(struct perf_event_attr *attributes, int pid, int cpu, int leader);

static void make_path(char *path, const struct counter_plan *plan, const char *directory,
                      const char *name, const char *file)
{
    struct text text = text_in(path, LONGEST_PATH);
    text_add(&text, plan->sysfs);
    text_add(&text, directory);
    text_add(&text, name);
    text_add(&text, file);
}

/* Each boot numbers its PMUs anew, and the plan may come from another node. */
static bool find_type(const struct counter_plan *plan, const struct counter_source *source,
                      struct perf_event_attr *attributes)
{
    if (source->type < PERF_TYPE_MAX && !source->has_typed_config)
        return true;
    char path[LONGEST_PATH], number[16];
    make_path(path, plan, PMU_DIRECTORY, source->name, "/type");
    const char *at = number;
    if (!text_read_file(path, number, sizeof number))
        return false;
    if (source->has_typed_config)
        attributes->config |= text_take_number(&at, 10) << 32;
    else
        attributes->type = (uint32_t)text_take_number(&at, 10);
    return true;
}

static void ask_for_overflows(const struct counter_source *source, unsigned rate,
                              struct perf_event_attr *attributes)
{
    attributes->freq = !source->period;
    attributes->sample_period = source->period ? source->period : rate;
    if (source->sampling != SAMPLED_TO_RING)
        return;
    /* With a fixed period, asking for it would make a software event overflow every time. */
    attributes->sample_type = PERF_SAMPLE_REGS_USER | (source->period ? 0 : PERF_SAMPLE_PERIOD);
    attributes->sample_regs_user = UINT64_C(1) << CPU_PERF_PC;
}

static void keep_descriptor(struct counter_reader *reader, struct open_source *open, long fd)
{
    if (fd >= 0 && reader->place)
        fd = reader->place(fd);
    open->fd = fd < 0 ? -1 : (int)fd;
    open->error = fd < 0 ? (int)-fd : 0;
}

static void map_event(struct open_source *open, const struct counter_source *source, bool sampled)
{
    long page = -1;
    if (sampled && source->sampling == SAMPLED_TO_RING)
        page = SYS(mmap, 0, cpu_page_size() + RING_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED,
                   open->fd, 0);
    open->has_ring = page >= 0;
    if (page < 0 && source->is_core && !source->needs_slots)
        page = SYS(mmap, 0, cpu_page_size(), PROT_READ, MAP_SHARED, open->fd, 0);
    open->page = page < 0 ? NULL : (void *)page;
}

static bool shares_group(const struct counter_source *a, const struct counter_source *b)
{
    return b->kind == SOURCE_PERF && a->group == b->group;
}

static void open_event(struct counter_reader *reader, uint32_t index)
{
    const struct counter_plan *plan = reader->plan;
    const struct counter_source *source = &plan->sources[index];
    struct open_source *open = &reader->sources[index], *leader = NULL, *last = NULL;
    for (uint32_t i = 0; i < plan->source_count; i++) {
        if (i == index || !shares_group(source, &plan->sources[i]))
            continue;
        open->reads_as_group = true;
        if (i < index && !reader->sources[i].error) {
            last = &reader->sources[i];
            leader = leader ? leader : last;
        }
    }
    open->timed = source->is_core || source->scope == SCOPE_NODE;
    struct perf_event_attr attributes = {
        .type = source->type,
        .size = PERF_ATTR_SIZE_VER3,
        .config = source->config[0],
        .config1 = source->config[1],
        .config2 = source->config[2],
        .read_format =
            (open->reads_as_group ? PERF_FORMAT_GROUP : 0) |
            (open->timed ? PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING : 0),
        .disabled = !leader,
        .exclude_user = source->excludes_user,
        .exclude_kernel = source->excludes_kernel,
        .exclude_hv = source->excludes_kernel || source->excludes_user,
    };
    bool sampled = reader->sample_rate && source->sampling >= SAMPLED_TO_RING;
    if (sampled)
        ask_for_overflows(source, reader->sample_rate, &attributes);
    int pid = source->scope == SCOPE_NODE ? -1 : 0, group = leader ? leader->fd : -1;
    keep_descriptor(reader, open,
                    !find_type(plan, source, &attributes) ? -ENOENT
                    : counter_open_hook ? counter_open_hook(&attributes, pid, source->cpu, group)
                                        : SYS(perf_event_open, &attributes, pid, source->cpu, group,
                                              PERF_FLAG_FD_CLOEXEC));
    if (open->error)
        return;
    SYS(ioctl, open->fd, PERF_EVENT_IOC_ID, &open->id);
    map_event(open, source, sampled);
    open->leads = !leader;
    (leader ? leader : open)->members++;
    if (last)
        last->next_member = (uint8_t)index;
}

static void open_source(struct counter_reader *reader, uint32_t index)
{
    const struct counter_source *source = &reader->plan->sources[index];
    struct open_source *open = &reader->sources[index];
    if (source->kind == SOURCE_PERF) {
        open_event(reader, index);
    } else if (source->kind == SOURCE_POWERCAP) {
        char path[LONGEST_PATH];
        make_path(path, reader->plan, POWERCAP_DIRECTORY, source->name, "/energy_uj");
        keep_descriptor(reader, open, sys_open(path, O_RDONLY));
    } else if (source->kind == SOURCE_PAPI) {
        open->error = papi_add(&reader->papi, source->name, (uint8_t)index);
    }
}

void counter_reader_open(struct counter_reader *reader)
{
    const struct counter_plan *plan = reader->plan;
    static uint32_t signature; /* cpuid takes microseconds in a virtual machine */
    if (!signature)
        signature = cpu_signature();
    reader->papi.count = 0;
    for (uint32_t i = 0; i < plan->source_count; i++) {
        const struct counter_source *source = &plan->sources[i];
        reader->sources[i] = (struct open_source){.fd = -1};
        if (!(reader->scopes &
              (source->kind == SOURCE_PAPI ? WITH_PAPI : SCOPE_BIT(source->scope))))
            reader->sources[i].error = ESRCH;
        else if (!source->is_generic && signature != plan->cpu_signature)
            reader->sources[i].error = EXDEV;
        else
            open_source(reader, i);
    }
    papi_start(&reader->papi);
    for (uint32_t i = 0; i < plan->source_count; i++)
        if (reader->sources[i].leads)
            SYS(ioctl, reader->sources[i].fd, PERF_EVENT_IOC_ENABLE, 0);
}

/* The program may have closed the descriptor, and got its number for a file of its own. */
static bool is_still_ours(const struct open_source *open)
{
    uint64_t id = 0;
    return open->fd >= 0 &&
           (!open->id || (!SYS(ioctl, open->fd, PERF_EVENT_IOC_ID, &id) && id == open->id));
}

void counter_reader_close(struct counter_reader *reader, bool is_forked)
{
    for (uint32_t i = reader->plan->source_count; i--;) {
        struct open_source *open = &reader->sources[i];
        if (open->page && !is_forked)
            SYS(munmap, open->page, cpu_page_size() + (open->has_ring ? RING_BYTES : 0));
        if (is_still_ours(open))
            SYS(close, open->fd);
        *open = (struct open_source){.error = EBADF, .fd = -1};
    }
    if (!is_forked)
        papi_stop(&reader->papi);
    reader->papi.count = 0;
}

int counter_reader_error(const struct counter_reader *reader, uint32_t counter)
{
    PLAN_EACH_TERM (term, reader->plan)
        if (term->counter == counter && reader->sources[term->source].error)
            return reader->sources[term->source].error;
    return 0;
}
