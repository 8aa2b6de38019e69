/* Only opening an event proves that it counts, and only running a group proves that it fits. */
#include "base/cpu.h"
#include "counters/lookup.h"
#include "counters/reader.h"

#include <stdio.h>
#include <string.h>

enum { TRIAL_SAMPLE_RATE = 100, SLOTS_CONFIG = 0x400 };

/* The other kind of core cannot be tried from here, and each has at least so many counters. */
enum { LARGEST_HYBRID_GROUP = 4 };

struct trial {
    struct counter_plan plan;
    struct counter_reader reader;
};

struct counter_source slots_for(const struct counter_source *source)
{
    struct counter_source slots = *source;
    slots.config[0] = SLOTS_CONFIG;
    slots.twin = 0;
    return slots;
}

static struct trial *trial_new(const char *sysfs)
{
    struct trial *trial = allocate(1, sizeof *trial);
    snprintf(trial->plan.sysfs, sizeof trial->plan.sysfs, "%s", sysfs);
    trial->plan.cpu_signature = cpu_signature();
    trial->reader.plan = &trial->plan;
    trial->reader.scopes = ALL_SCOPES | WITH_PAPI;
    trial->reader.sample_rate = TRIAL_SAMPLE_RATE;
    return trial;
}

static void trial_add(struct trial *trial, struct counter_source source)
{
    source.group = source.twin = 0;
    trial->plan.sources[trial->plan.source_count++] = source;
}

/* The error of the source that was added last. */
static int trial_run(struct trial *trial, bool *was_scheduled)
{
    counter_reader_open(&trial->reader);
    counter_reader_read(&trial->reader, ALL_SCOPES | WITH_PAPI);
    const struct open_source *last = &trial->reader.sources[trial->plan.source_count - 1];
    int error = last->error;
    *was_scheduled = last->now.running_ns || !last->timed;
    counter_reader_close(&trial->reader, false);
    return error;
}

int trial_open(const struct machine *machine, const struct counter_source *source)
{
    AUTO_FREE struct trial *trial = trial_new(machine->sysfs);
    if (source->needs_slots)
        trial_add(trial, slots_for(source));
    trial_add(trial, *source);
    return trial_run(trial, &(bool){false});
}

static bool share_counters(const struct counter_source *a, const struct counter_source *b)
{
    return a->kind == SOURCE_PERF && b->kind == SOURCE_PERF && !strcmp(a->name, b->name) &&
           a->cpu == b->cpu && a->needs_slots == b->needs_slots;
}

/* The kernel refuses a group that no PMU could hold, but takes one that never runs because the
 * watchdog has a counter. */
static bool fits(const struct counter_plan *plan, uint32_t index, uint32_t group)
{
    const struct counter_source *source = &plan->sources[index];
    if (!source->is_core && source->scope == SCOPE_THREAD)
        return true;
    AUTO_FREE struct trial *trial = trial_new(plan->sysfs);
    for (uint32_t i = 0; i < index; i++)
        if (plan->sources[i].group == group)
            trial_add(trial, plan->sources[i]);
    trial_add(trial, *source);
    bool was_scheduled, is_hybrid = source->is_core && strcmp(source->name, "cpu") != 0;
    if (trial_run(trial, &was_scheduled))
        return false;
    return was_scheduled || source->cpu >= 0 || source->needs_slots ||
           (is_hybrid && trial->plan.source_count <= LARGEST_HYBRID_GROUP);
}

void trial_form_groups(struct counter_plan *plan)
{
    /* A group has the number of its first member. */
    for (uint32_t i = 0; i < plan->source_count; i++) {
        struct counter_source *source = &plan->sources[i];
        source->group = (uint8_t)i;
        for (uint32_t first = 0; first < i && source->group == i; first++)
            if (plan->sources[first].group == first &&
                share_counters(source, &plan->sources[first]) && fits(plan, i, first))
                source->group = (uint8_t)first;
    }
    PLAN_EACH_TERM (term, plan) {
        const struct counter_source *source = &plan->sources[term->source];
        for (const struct counter_source *other = plan->sources;
             other < plan->sources + plan->source_count; other++)
            plan->counters[term->counter].takes_turns |=
                share_counters(source, other) && other->group != source->group;
    }
}
