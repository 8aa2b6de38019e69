#include "analysis/threads.h"

#include "model/rows.h"

#include <math.h>

struct path_class {
    enum thread_state state;
    bool parallel, between_regions;
};

static enum thread_state state_of(const struct region *region)
{
    if (region->flags & STORE_REGION_SETUP || region_is_pause(region))
        return THREAD_LEFT_OUT;
    if (region->kind == STORE_KIND_MPI)
        return THREAD_IN_MPI;
    if (region->flags & STORE_REGION_IDLE)
        return region->kind == STORE_KIND_OPENMP ? THREAD_IDLE : THREAD_BLOCKED;
    return region->flags & STORE_REGION_BARRIER ? THREAD_AT_BARRIER
           : region->flags & STORE_REGION_LOCK  ? THREAD_AT_LOCK
                                                : THREAD_WORKING;
}

enum thread_state thread_state_on(const struct profile *profile, uint32_t path)
{
    const struct region *region = run_path_region(profile->run, path);
    if (!profile_covers(profile, path))
        return THREAD_LEFT_OUT;
    return profile->within && region->kind == STORE_KIND_MPI ? THREAD_IN_MPI : state_of(region);
}

static struct path_class *classify_paths(const struct profile *profile)
{
    const struct run *run = profile->run;
    struct path_class *classes = allocate(run->paths.count, sizeof *classes);
    for (uint32_t path = 0; path < run->paths.count; path++) {
        const struct region *region = run_path_region(run, path);
        /* A thread that is started inside a parallel region is not part of its team. */
        bool starts_thread =
            region->kind == STORE_KIND_PTHREAD && region->flags & STORE_REGION_BODY;
        bool inherited = classes[run->paths.items[path].parent].parallel && !starts_thread;
        classes[path] = (struct path_class){thread_state_on(profile, path),
                                            inherited || region->flags & STORE_REGION_PARALLEL,
                                            state_of(region) == THREAD_IDLE};
    }
    return classes;
}

static struct thread_time time_thread(const struct location *location,
                                      const struct path_class *classes)
{
    struct thread_time thread = {location, location->thread ? ROLE_OTHER : ROLE_MAIN};
    ROWS_EACH (row, location) {
        struct path_class class = classes[row->path];
        if (location->idles_outside && row->path == ROOT_PATH && class.state == THREAD_WORKING)
            class.state = THREAD_IDLE;
        thread.seconds[class.state] += row->exclusive_s;
        if (class.between_regions)
            thread.role = ROLE_OPENMP_WORKER;
        if (class.parallel && class.state == THREAD_WORKING)
            thread.parallel_work_s += row->exclusive_s;
        if (class.parallel && class.state != THREAD_LEFT_OUT)
            thread.parallel_s += row->exclusive_s;
        else if (class.state == THREAD_WORKING)
            thread.serial_s += row->exclusive_s;
    }
    /* Other tools do not record a worker between parallel regions. */
    if (location->thread && thread.parallel_s && !thread.serial_s)
        thread.role = ROLE_OPENMP_WORKER;
    if (thread.role == ROLE_OPENMP_WORKER || !thread.parallel_s)
        thread.serial_s = NAN;
    return thread;
}

static bool is_master(const struct thread_time *thread)
{
    return !isnan(thread->serial_s);
}

static struct row find_worst(const struct threading *threading, const struct path_class *classes,
                             enum thread_state state)
{
    if (!threading->seconds[state])
        return (struct row){0};
    AUTO_MAP index = {0};
    AUTO_ARRAY(struct row) waits = {0};
    struct row worst = {0};
    ARRAY_EACH (thread, threading->threads) {
        ROWS_EACH (row, thread->location) {
            if (classes[row->path].state != state)
                continue;
            uint32_t key[] = {row->path, row->site};
            uint32_t *position = map_put(&index, key, sizeof key);
            if (*position == MAP_ABSENT)
                *position = (uint32_t)waits.count;
            ARRAY_EXTEND(waits, *position + 1);
            struct row *wait = &waits.items[*position];
            wait->path = row->path;
            wait->site = row->site;
            wait->visits += row->visits;
            wait->exclusive_s += row->exclusive_s;
            if (wait->exclusive_s > worst.exclusive_s)
                worst = *wait;
        }
    }
    return worst;
}

static void judge_masters(struct threading *threading, const struct run *run,
                          const struct path_class *classes)
{
    AUTO_FREE double *serial_by_region = allocate(run->regions.count, sizeof *serial_by_region);
    double count = (double)threading->master_count, teams_s = 0, forked_s = 0;
    ARRAY_EACH (thread, threading->threads) {
        teams_s += thread->parallel_s;
        if (!is_master(thread))
            continue;
        forked_s += thread->parallel_s;
        threading->master_s += (thread_lifetime(thread) - thread->seconds[THREAD_LEFT_OUT]) / count;
        threading->serial_s += thread->serial_s / count;
        ROWS_EACH (row, thread->location) {
            struct path_class class = classes[row->path];
            if (!class.parallel && class.state == THREAD_IN_MPI)
                threading->serial_mpi_s += row->exclusive_s / count;
            else if (!class.parallel && class.state == THREAD_WORKING)
                serial_by_region[run->paths.items[row->path].region] += row->exclusive_s / count;
        }
    }
    threading->team_size = teams_s / forked_s;
    threading->serial_saving_s = threading->serial_s * (1 - 1 / threading->team_size);
    double unshared_s = (threading->serial_s + threading->serial_mpi_s) * count;
    threading->seconds[THREAD_IDLE] =
        fmax(threading->seconds[THREAD_IDLE], (threading->team_size - 1) * unshared_s);

    /* Unless a region explains a fair part of the time, naming it would mislead. */
    double largest_s = 0.2 * threading->serial_s;
    for (uint32_t region = 1; region < run->regions.count; region++) {
        if (serial_by_region[region] <= largest_s ||
            run->regions.items[region].kind == STORE_KIND_OTHER)
            continue;
        threading->serial_region = region;
        threading->serial_region_s = largest_s = serial_by_region[region];
    }
}

void threading_analyse(struct threading *threading, const struct profile *profile)
{
    const struct run *run = profile->run;
    *threading = (struct threading){.team_size = NAN};
    AUTO_FREE struct path_class *classes = classify_paths(profile);
    ARRAY_EACH (location, run->locations) {
        if (location->kind != STORE_THREAD ||
            !profile_includes(profile, &run->processes.items[location->process]))
            continue;
        struct thread_time thread = time_thread(location, classes);
        ARRAY_PUSH(threading->threads, thread);
        threading->master_count += is_master(&thread);
        for (enum thread_state state = 0; state < THREAD_STATE_COUNT; state++)
            threading->seconds[state] += thread.seconds[state];
    }
    if (threading->master_count)
        judge_masters(threading, run, classes);
    for (enum thread_state state = 0; state < THREAD_STATE_COUNT; state++)
        if (state != THREAD_BLOCKED && state != THREAD_LEFT_OUT)
            threading->total_s += threading->seconds[state];
    threading->worst_barrier = find_worst(threading, classes, THREAD_AT_BARRIER);
    threading->worst_lock = find_worst(threading, classes, THREAD_AT_LOCK);
    threading_find_crowding(threading, run);
}

void threading_free(struct threading *threading)
{
    ARRAY_EACH (crowding, threading->crowdings) {
        free(crowding->cpus);
        rank_set_free(&crowding->ranks);
    }
    free(threading->crowdings.items);
    free(threading->threads.items);
}

const char *thread_role_name(enum thread_role role)
{
    return role == ROLE_MAIN ? "main" : role == ROLE_OPENMP_WORKER ? "openmp" : "other";
}
