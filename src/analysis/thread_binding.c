/* Finds sets of CPUs to which more busy threads are confined than there are CPUs in the set. */
#include "analysis/threads.h"

#include "base/buffer.h"

#include <string.h>

/* The run is looked at many times, since threads that never coexist do not compete. They must do so
 * for longer than a busy thread may be blocked. */
enum { INSTANTS = 32, CROWDED_INSTANTS = 5 };
#define BUSY_SHARE 0.10
#define SHORTEST_LIFE_S 0.01

/* The threads of one node that have the same CPUs. A list of CPUs is written like one of ranks. */
struct binding {
    struct rank_set cpus;
    ARRAY(const struct location *) threads;
    size_t alive[INSTANTS];
};

struct node {
    const char *host;
    ARRAY(struct binding) bindings;
};

/* Ranks and members of a team are meant to run all the time. Another thread may mostly sleep, which
 * is known only once it has ended, or may run just while the teams of its process do not. */
static bool is_busy(const struct run *run, const struct thread_time *thread, bool beside_teams)
{
    const struct location *location = thread->location;
    const struct process *process = &run->processes.items[location->process];
    double life_s = thread_lifetime(thread);
    if (life_s < SHORTEST_LIFE_S)
        return false;
    if (thread->parallel_s >= BUSY_SHARE * life_s)
        return true;
    if (thread->role == ROLE_OPENMP_WORKER ||
        thread->seconds[THREAD_BLOCKED] >= BUSY_SHARE * life_s)
        return false;
    if (thread->role == ROLE_MAIN && process->uses_mpi)
        return true;
    if (beside_teams && life_s < (1 - BUSY_SHARE) * (process->end_s - process->start_s))
        return false;
    bool known =
        location->ended || (thread->role == ROLE_MAIN && process->outcome == PROCESS_FINISHED);
    return known &&
           location->computing_s + location->mpi_s - location->off_cpu_s >= BUSY_SHARE * life_s;
}

static bool is_alive(const struct run *run, const struct location *thread, int instant)
{
    double time_s = run->wall_s * (instant + 0.5) / INSTANTS;
    return thread->start_s <= time_s && time_s < thread->end_s;
}

static bool is_within(const struct rank_set *inner, const struct rank_set *outer)
{
    size_t next = 0;
    ARRAY_EACH (span, inner->spans) {
        while (next < outer->spans.count && outer->spans.items[next].last < span->last)
            next++;
        if (next == outer->spans.count || outer->spans.items[next].first > span->first)
            return false;
    }
    return inner->spans.count;
}

struct suspect {
    const struct rank_set *cpus;
    int instant;
    double threads_per_cpu;
};

static void weigh(const struct node *node, const struct rank_set *cpus, struct suspect *worst)
{
    size_t confined[INSTANTS] = {0};
    ARRAY_EACH (binding, node->bindings)
        if (is_within(&binding->cpus, cpus))
            for (int instant = 0; instant < INSTANTS; instant++)
                confined[instant] += binding->alive[instant];
    for (int instant = 0; instant < INSTANTS; instant++) {
        int as_crowded = 0;
        for (int other = 0; other < INSTANTS; other++)
            as_crowded += confined[other] >= confined[instant];
        double threads_per_cpu = (double)confined[instant] / (double)MAX(rank_set_size(cpus), 1);
        if (as_crowded >= CROWDED_INSTANTS && threads_per_cpu > worst->threads_per_cpu)
            *worst = (struct suspect){cpus, instant, threads_per_cpu};
    }
}

static struct crowding describe(const struct run *run, const struct node *node,
                                struct suspect suspect)
{
    struct buffer list = {0};
    ARRAY_EACH (span, suspect.cpus->spans) {
        buffer_add(&list, "%s%d", list.length ? "," : "", span->first);
        if (span->last > span->first)
            buffer_add(&list, "-%d", span->last);
    }
    struct crowding crowding = {node->host, list.text, rank_set_size(suspect.cpus)};
    AUTO_RANK_SET processes = {0};
    ARRAY_EACH (binding, node->bindings) {
        if (!is_within(&binding->cpus, suspect.cpus))
            continue;
        ARRAY_EACH (thread, binding->threads) {
            if (!is_alive(run, *thread, suspect.instant))
                continue;
            int process = (int)(*thread)->process, rank = run->processes.items[process].rank;
            crowding.thread_count++;
            rank_set_add(&processes, process, process);
            rank_set_add(&crowding.ranks, rank, rank);
        }
    }
    crowding.process_count = rank_set_size(&processes);
    return crowding;
}

static void judge_node(struct threading *threading, const struct run *run, const struct node *node)
{
    AUTO_RANK_SET all = {0};
    ARRAY_EACH (binding, node->bindings)
        ARRAY_EACH (span, binding->cpus.spans)
            rank_set_add(&all, span->first, span->last);
    struct suspect worst = {.threads_per_cpu = 1};
    weigh(node, &all, &worst);
    ARRAY_EACH (binding, node->bindings)
        weigh(node, &binding->cpus, &worst);
    if (worst.cpus)
        ARRAY_PUSH(threading->crowdings, describe(run, node, worst));
}

static struct binding *binding_of(struct node *node, struct map *index, const char *cpus)
{
    AUTO_FREE char *key = format_string("%s %s", cpus, node->host);
    uint32_t *position = map_put(index, key, strlen(key));
    if (*position == MAP_ABSENT) {
        *position = (uint32_t)node->bindings.count;
        struct binding *binding = ARRAY_ADD(node->bindings);
        struct error *error = rank_set_parse(&binding->cpus, cpus);
        if (error)
            binding->cpus.spans.count = 0;
        error_free(error);
    }
    return &node->bindings.items[*position];
}

void threading_find_crowding(struct threading *threading, const struct run *run)
{
    AUTO_ARRAY(struct node) nodes = {0};
    AUTO_MAP node_index = {0};
    AUTO_MAP binding_index = {0};
    AUTO_FREE bool *has_teams = allocate(run->processes.count, sizeof *has_teams);
    ARRAY_EACH (thread, threading->threads)
        has_teams[thread->location->process] |= thread->role == ROLE_OPENMP_WORKER;
    ARRAY_EACH (thread, threading->threads) {
        const struct location *location = thread->location;
        if (!location->cpus || !is_busy(run, thread, has_teams[location->process]))
            continue;
        const char *host = run->processes.items[location->process].host;
        uint32_t *position = map_put(&node_index, host, strlen(host));
        if (*position == MAP_ABSENT)
            *position = (uint32_t)nodes.count;
        ARRAY_EXTEND(nodes, *position + 1);
        nodes.items[*position].host = host;
        struct binding *binding =
            binding_of(&nodes.items[*position], &binding_index, location->cpus);
        ARRAY_PUSH(binding->threads, location);
        for (int instant = 0; instant < INSTANTS; instant++)
            binding->alive[instant] += is_alive(run, location, instant);
    }
    ARRAY_EACH (node, nodes) {
        judge_node(threading, run, node);
        ARRAY_EACH (binding, node->bindings) {
            rank_set_free(&binding->cpus);
            free(binding->threads.items);
        }
        free(node->bindings.items);
    }
}
