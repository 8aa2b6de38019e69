#include "analysis/devices.h"

#include "analysis/diagnosis.h"
#include "model/rows.h"

#include <math.h>
#include <string.h>

enum store_device_operation transfer_of_metric(const struct metric *metric)
{
#define IF_NAMED(operation, region, metric_name) \
    if (!strcmp(metric->name, metric_name))      \
        return operation;
    STORE_DEVICE_TRANSFERS(IF_NAMED)
    return STORE_DEVICE_KERNEL;
}

double transferred_bytes(const struct run *run, const struct totals *totals)
{
    double bytes = 0;
    ARRAY_EACH (amount, totals->amounts)
        if (store_moves_bytes(transfer_of_metric(&run->metrics.items[amount->metric])))
            bytes += amount->sum;
    return bytes;
}

uint8_t *device_calls_of(const struct run *run)
{
    uint8_t *calls = allocate(run->paths.count, sizeof *calls);
    for (uint32_t path = 1; path < run->paths.count; path++) {
        unsigned flags = run_path_region(run, path)->flags;
        uint32_t caller = run->paths.items[path].parent;
        if (flags & STORE_REGION_AWAITS_DEVICE)
            calls[path] = DEVICE_CALL_WAITS;
        if (flags & STORE_REGION_ON_DEVICE && calls[caller] != DEVICE_CALL_WAITS &&
            run_path_region(run, caller)->kind == STORE_KIND_DEVICE)
            calls[caller] = flags & STORE_REGION_KERNEL ? DEVICE_CALL_LAUNCHES : DEVICE_CALL_WAITS;
    }
    return calls;
}

static void time_hosts(struct devices *devices, const struct profile *profile,
                       const struct diagnosis *diagnosis)
{
    const struct run *run = profile->run;
    devices->hosts = allocate(run->processes.count, sizeof *devices->hosts);
    devices->calls = device_calls_of(run);
    AUTO_FREE struct {
        double seconds[DEVICE_CALL_LAUNCHES + 1];
    } *threads = allocate(run->locations.count, sizeof *threads);
    ARRAY_EACH (cell, diagnosis->cells) {
        if (cell->quantity != WAIT_FOR_DEVICE || !profile_covers(profile, cell->path))
            continue;
        threads[cell->location].seconds[devices->calls[cell->path]] -= cell->value;
        threads[cell->location].seconds[DEVICE_CALL_WAITS] += cell->value;
    }
    ARRAY_EACH (thread, run->locations) {
        if (!location_is_thread(thread))
            continue;
        double *seconds = threads[thread - run->locations.items].seconds;
        ROWS_EACH (row, thread)
            if (profile_covers(profile, row->path))
                seconds[devices->calls[row->path]] += row->exclusive_s;
        struct host_time *most = &devices->hosts[thread->process];
        most->waiting_s = fmax(most->waiting_s, seconds[DEVICE_CALL_WAITS]);
        most->launching_s = fmax(most->launching_s, seconds[DEVICE_CALL_LAUNCHES]);
    }
}

static void add_streams(struct device_use *use, const struct profile *profile,
                        const struct location *streams, size_t count)
{
    AUTO_MAP numbers = {0};
    double from_s = INFINITY, until_s = 0, most_s = 0;
    for (const struct location *stream = streams; stream < streams + count; stream++) {
        if (stream->device != use->index)
            continue;
        double own_s = 0;
        ROWS_EACH (row, stream) {
            if (row->path == ROOT_PATH || !profile_covers(profile, row->path))
                continue;
            bool moves = run_path_region(profile->run, row->path)->flags & STORE_REGION_TRANSFER;
            *(moves ? &use->transfer_s : &use->kernel_s) += row->exclusive_s;
            *(moves ? &use->transfers : &use->kernels) += row->visits;
            own_s += row->exclusive_s;
        }
        uint32_t number = use->device ? stream->system_id : stream->thread;
        map_put(&numbers, &number, sizeof number);
        most_s = fmax(most_s, own_s);
        from_s = own_s > 0 ? fmin(from_s, stream->start_s) : from_s;
        until_s = own_s > 0 ? fmax(until_s, stream->end_s) : until_s;
    }
    use->streams = numbers.count;
    use->active_s = fmax(until_s - from_s, most_s);
    double bound_s = fmin(use->kernel_s + use->transfer_s, use->active_s);
    use->busy_s = fmax(fmin(use->device ? use->device->busy_s : NAN, bound_s), most_s);
}

static int by_index(const void *left, const void *right)
{
    return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

static void add_process(struct devices *devices, const struct profile *profile,
                        const struct process *process)
{
    const struct run *run = profile->run;
    const struct location *threads = &run->locations.items[process->first_location];
    uint32_t hosts = process_thread_count(run, process), streams = process->location_count - hosts;
    AUTO_ARRAY(uint32_t) indices = {0};
    for (uint32_t i = 0; i < process->device_count; i++)
        ARRAY_PUSH(indices, i);
    for (uint32_t i = 0; i < streams; i++)
        ARRAY_PUSH(indices, threads[hosts + i].device);
    if (!indices.count)
        return;
    struct rank_time time = scoped_time(profile, process);
    ARRAY_SORT(indices, by_index);
    ARRAY_EACH (index, indices) {
        if (index != indices.items && *index == index[-1])
            continue;
        struct device_use use = {process,
                                 *index < process->device_count ? &process->devices[*index] : NULL,
                                 *index, .span_s = time.computing_s + time.mpi_s};
        add_streams(&use, profile, threads + hosts, streams);
        use.span_s = fmax(use.span_s, use.busy_s);
        ARRAY_PUSH(devices->uses, use);
    }
}

void devices_analyse(struct devices *devices, const struct profile *profile,
                     const struct diagnosis *diagnosis)
{
    *devices = (struct devices){0};
    ARRAY_EACH (process, profile->run->processes)
        if (profile_includes(profile, process))
            add_process(devices, profile, process);
    if (devices->uses.count)
        time_hosts(devices, profile, diagnosis);
}

bool devices_judge(const struct balance *balance, const struct process *process)
{
    return !balance->ranks.count || (process->uses_mpi && process->job == balance->job);
}

struct device_efficiency devices_efficiency(const struct devices *devices,
                                            const struct profile *profile,
                                            const struct balance *balance)
{
    double count = 0, span_s = balance->span_s, kernels_s = 0, most_kernels_s = 0, most_busy_s = 0,
           computing_s = 0, waiting_s = 0;
    const struct process *last = NULL;
    ARRAY_EACH (use, devices->uses) {
        if (!devices_judge(balance, use->process) || !(use->kernels || use->transfers))
            continue;
        double own_s = fmin(use->kernel_s, use->busy_s);
        count++;
        kernels_s += own_s;
        most_kernels_s = fmax(most_kernels_s, own_s);
        most_busy_s = fmax(most_busy_s, use->busy_s);
        span_s = fmax(span_s, use->span_s);
        if (use->process == last)
            continue;
        last = use->process;
        double host_s = scoped_time(profile, last).computing_s;
        computing_s += host_s;
        waiting_s += fmin(devices->hosts[last - profile->run->processes.items].waiting_s, host_s);
    }
    if (!(most_busy_s > 0))
        return (struct device_efficiency){NAN, NAN, NAN, NAN, NAN};
    return (struct device_efficiency){computing_s > 0 ? 1 - waiting_s / computing_s : NAN,
                                      kernels_s / count / span_s,
                                      most_kernels_s > 0 ? kernels_s / count / most_kernels_s : 1,
                                      most_kernels_s / most_busy_s, most_busy_s / span_s};
}

void devices_free(struct devices *devices)
{
    free(devices->uses.items);
    free(devices->hosts);
    free(devices->calls);
}

bool devices_have_work(const struct devices *devices)
{
    ARRAY_EACH (use, devices->uses)
        if (use->kernels || use->transfers)
            return true;
    return false;
}
