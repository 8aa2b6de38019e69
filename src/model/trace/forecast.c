#include "model/trace/forecast.h"

#include "model/roles.h"
#include "model/rows.h"

#include <math.h>

/* Bytes, as the store's encoding takes them on typical programs. */
#define STEP_BYTES 2.0        /* an enter or a leave, soon after the event before */
#define SHORT_GAP_S 3e-6      /* a longer one takes a byte more, and again at each 128 times that */
#define SURPRISE_BYTES 0.5    /* for the enters that were not predicted */
#define OTHER_EVENT_BYTES 4.5 /* such as a message */
#define OTF2_STEP_BYTES 11.5
#define OTF2_OTHER_EVENT_BYTES 14.0

struct amounts {
    double steps, others, bytes;
};

/* The events of a visit besides its enter, its leave and its messages. */
static double other_events(const struct region *region)
{
    switch (region_role(region)) {
    case ROLE_POINT_TO_POINT:
        /* A non-blocking call's request is begun or ended by an event of its own. */
        return region->name[sizeof "MPI_" - 1] == 'I' && !(region->flags & STORE_REGION_POLL);
    case ROLE_BARRIER:
        return region->kind == STORE_KIND_MPI;
    case ROLE_ONE_TO_ALL:
    case ROLE_ALL_TO_ONE:
    case ROLE_ALL_TO_ALL:
    case ROLE_OTHER_COLLECTIVE:
        return 1;
    case ROLE_RMA:
    case ROLE_ATOMIC:
    case ROLE_CRITICAL:
        return 2;
    case ROLE_PARALLEL:
        return 3;
    case ROLE_TASK:
        return 4;
    default:
        return 0;
    }
}

static double long_gap_bytes(double gap_s)
{
    return gap_s > SHORT_GAP_S ? ceil(log2(gap_s / SHORT_GAP_S) / 7) : 0;
}

static struct amounts of_location(const struct run *run, const struct location *location,
                                  const double *others, double *region_bytes)
{
    struct amounts sum = {0};
    ROWS_EACH (row, location) {
        uint32_t region = run->paths.items[row->path].region;
        double visits = (double)row->visits;
        if (!row->visits)
            continue;
        double bytes =
            visits * (2 * STEP_BYTES + SURPRISE_BYTES + long_gap_bytes(row->exclusive_s / visits) +
                      others[region] * OTHER_EVENT_BYTES);
        region_bytes[region] += bytes;
        sum = (struct amounts){sum.steps + 2 * visits, sum.others + others[region] * visits,
                               sum.bytes + bytes};
    }
    VALUES_EACH (value, location) {
        if (!value->bucket && value->metric <= STORE_BYTES_RECEIVED)
            continue;
        sum.others += (double)value->count;
        sum.bytes += (double)value->count * OTHER_EVENT_BYTES;
        region_bytes[run->paths.items[value->path].region] +=
            (double)value->count * OTHER_EVENT_BYTES;
    }
    return sum;
}

struct trace_forecast trace_forecast(const struct run *run)
{
    struct trace_forecast forecast = {0};
    AUTO_FREE double *others = allocate(run->regions.count, sizeof *others);
    AUTO_FREE double *region_bytes = allocate(run->regions.count, sizeof *region_bytes);
    AUTO_ARRAY(double) node_bytes = {0};
    AUTO_MAP node_index = {0};
    for (size_t i = 0; i < run->regions.count; i++)
        others[i] = other_events(&run->regions.items[i]);
    ARRAY_EACH (location, run->locations) {
        struct amounts sum = of_location(run, location, others, region_bytes);
        double samples = (double)location->unwound_samples;
        forecast.events += sum.steps + sum.others + samples;
        forecast.bytes += sum.bytes;
        forecast.otf2_bytes +=
            sum.steps * OTF2_STEP_BYTES + (sum.others + samples) * OTF2_OTHER_EVENT_BYTES;
        const char *const *host = &run->processes.items[location->process].host;
        double *node = MAP_ITEM(&node_index, node_bytes, host, sizeof *host, 0);
        *node += sum.bytes;
        forecast.node_bytes = fmax(forecast.node_bytes, *node);
    }
    for (uint32_t i = 0; i < run->regions.count; i++)
        if (region_bytes[i] > region_bytes[forecast.largest_region])
            forecast.largest_region = i;
    forecast.largest_share = region_bytes[forecast.largest_region] / fmax(forecast.bytes, 1);
    return forecast;
}
