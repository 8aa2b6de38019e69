#include "model/counters.h"

#include "base/text.h"
#include "model/rows.h"

#include <string.h>

bool counter_of_fact(const struct run *run, const struct fact *fact, struct asked_counter *counter,
                     struct arena *strings)
{
    if (strcmp(fact->name, "counter") != 0)
        return false;
    char *rest = arena_copy(strings, fact->value);
    const char *scope = strsep(&rest, " "), *use = strsep(&rest, " "), *cause = strsep(&rest, " ");
    if (!rest)
        return false;
    uint32_t metric = map_get(&run->metric_index, rest, strlen(rest));
    *counter = (struct asked_counter){
        rest, MIN((unsigned)atoi(scope), SCOPE_NODE), !strcmp(use, "named"),
        strcmp(cause, "-") != 0 ? cause : NULL,
        metric != MAP_ABSENT && run->metrics.items[metric].is_counter ? metric : MAP_ABSENT};
    return true;
}

static bool has_values(const struct location *location, uint32_t metric)
{
    VALUES_EACH (value, location)
        if (value->metric == metric)
            return true;
    return false;
}

/* Processes that no launcher has told apart all read their node's counters. */
static void count_nodes_once(struct run *run, uint32_t metric)
{
    struct counting {
        const struct process *process;
        uint32_t earlier; /* on the same node, or MAP_ABSENT */
    };
    AUTO_ARRAY(struct counting) counting = {0};
    AUTO_MAP latest_by_host = {0};
    ARRAY_EACH (location, run->locations) {
        const struct process *process = &run->processes.items[location->process];
        if (!has_values(location, metric))
            continue;
        bool overlaps = false;
        uint32_t *latest = map_put(&latest_by_host, &process->host, sizeof process->host);
        for (uint32_t i = *latest; i < counting.count; i = counting.items[i].earlier) {
            const struct process *other = counting.items[i].process;
            overlaps |= other->start_s < process->end_s && process->start_s < other->end_s;
        }
        if (overlaps) {
            location_drop_values(location, metric, false);
            continue;
        }
        ARRAY_PUSH(counting, (struct counting){process, *latest});
        *latest = (uint32_t)counting.count - 1;
    }
}

/* Inside a launcher each node makes a plan of its own, and only the first rank's warnings are read.
 */
static void check_ranks(struct run *run, const struct asked_counter *counter)
{
    ARRAY_EACH (problem, run->problems)
        if (!strcmp(problem->kind, "counter_lost") && text_after(problem->message, counter->name))
            return;
    ARRAY_EACH (process, run->processes)
        if (process->uses_mpi && process->location_count &&
            !has_values(&run->locations.items[process->first_location], counter->metric))
            run_problem(run, "counter_lost", process->rank,
                        "%s is missing on some ranks; run `stave counters %s` on their nodes",
                        counter->name, counter->name);
}

void counters_check(struct run *run)
{
    ARRAY_EACH (fact, run->counter_facts) {
        struct asked_counter counter;
        if (!counter_of_fact(run, fact, &counter, &run->arena) || counter.metric == MAP_ABSENT)
            continue;
        if (counter.scope == SCOPE_NODE)
            count_nodes_once(run, counter.metric);
        bool is_counted = false;
        ARRAY_EACH (location, run->locations)
            is_counted = is_counted || has_values(location, counter.metric);
        if (is_counted && counter.scope != SCOPE_NODE)
            check_ranks(run, &counter);
        if (!is_counted && run->metrics.items[counter.metric].estimated)
            run_problem(run, "counter_lost", -1,
                        "%s never had a turn on a counter: the run was too short, it stayed on the "
                        "other kind of core, or another tool holds the counters",
                        counter.name);
    }
}
