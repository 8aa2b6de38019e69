#include "views/html/parts.h"

#include "model/rows.h"
#include "model/streams.h"

#include <math.h>

enum { MOST_PLACES = 1024, MOST_CELLS = 400000, TIME_COLUMNS = 96 };

static bool is_shown(const struct analysis *analysis, const struct location *location)
{
    const struct profile *profile = &analysis->profile;
    return profile_includes(profile, &profile->run->processes.items[location->process]);
}

/* How many neighbouring processes become one. */
static size_t merging(const struct analysis *analysis)
{
    size_t locations = 0, cells = analysis->diagnosis.cells.count;
    ARRAY_EACH (location, analysis->profile.run->locations) {
        if (!is_shown(analysis, location))
            continue;
        locations++;
        cells += 2 * location->rows.count + location->values.count;
    }
    size_t each = 1;
    while (locations > each * MOST_PLACES || cells > each * MOST_CELLS)
        each *= 2;
    return each;
}

void places_choose(struct places *places, const struct analysis *analysis)
{
    const struct run *run = analysis->profile.run;
    *places = (struct places){.of_location = allocate(run->locations.count, sizeof(uint32_t))};
    size_t each = merging(analysis);
    AUTO_MAP index = {0};
    uint32_t processes = 0, of_rank = 0;
    for (size_t i = 0; i < run->locations.count; i++) {
        const struct location *location = &run->locations.items[i];
        const struct process *process = &run->processes.items[location->process];
        places->of_location[i] = MAP_ABSENT;
        if (!is_shown(analysis, location))
            continue;
        if (i == process->first_location)
            of_rank = processes++ && process[-1].rank == process->rank ? of_rank + 1 : 0;
        /* A program that starts thread after thread has its later ones in one place. */
        uint32_t thread = MIN(location->thread, MOST_PLACES - 1);
        uint32_t key[] = {(uint32_t)((processes - 1) / each), thread, location->kind};
        struct place *place = MAP_ITEM(
            &index, places->list, key, sizeof key,
            (struct place){process->host, process->rank, .thread = thread, .process = of_rank});
        if (place->host != process->host)
            place->host = "several nodes";
        place->last_rank = process->rank;
        place->count++;
        places->of_location[i] = (uint32_t)(place - places->list.items);
    }
}

void places_free(struct places *places)
{
    free(places->list.items);
    free(places->of_location);
}

struct shares {
    double mpi_s[TIME_COLUMNS], all_s[TIME_COLUMNS];
    bool known;
};

static bool has_mpi_slices(const struct location *location)
{
    return location->slices.count && location->mpi_s > 0;
}

static double sliced_until_s(const struct location *location)
{
    return fmin(location->slice_origin_s + location->computing_s + location->mpi_s,
                location->end_s);
}

static void add_slices(struct shares *shares, const struct location *location, double from_s,
                       double width_s)
{
    shares->known = true;
    for (size_t i = 0; i < location->slices.count; i++) {
        const struct slice *slice = &location->slices.items[i];
        double start_s = location->slice_origin_s + location->slice_width_s * (double)i;
        double first = (start_s - from_s) / width_s, length = location->slice_width_s / width_s;
        for (int column = first > 0 ? (int)MIN(first, TIME_COLUMNS) : 0;
             column < TIME_COLUMNS && column < first + length; column++) {
            double part = (MIN(first + length, column + 1) - MAX(first, column)) / length;
            shares->mpi_s[column] += part * slice->mpi_s;
            shares->all_s[column] += part * (slice->mpi_s + slice->computing_s);
        }
    }
}

void put_places(json out, const struct places *places, const struct run *run)
{
    double from_s = INFINITY, until_s = 0;
    ARRAY_EACH (location, run->locations) {
        from_s = has_mpi_slices(location) ? fmin(from_s, location->slice_origin_s) : from_s;
        until_s = has_mpi_slices(location) ? fmax(until_s, sliced_until_s(location)) : until_s;
    }
    AUTO_FREE struct shares *shares = allocate(places->list.count, sizeof *shares);
    for (size_t i = 0; i < run->locations.count && from_s < until_s; i++) {
        if (places->of_location[i] != MAP_ABSENT && has_mpi_slices(&run->locations.items[i]))
            add_slices(&shares[places->of_location[i]], &run->locations.items[i], from_s,
                       (until_s - from_s) / TIME_COLUMNS);
    }
    json_number(out, "shares_from_s", fmin(from_s, until_s));
    json_number(out, "shares_until_s", until_s);
    AUTO_FREE char **streams = allocate(places->list.count + 1, sizeof *streams);
    for (size_t i = 0; i < run->locations.count; i++) {
        uint32_t place = places->of_location[i];
        if (place != MAP_ABSENT && !streams[place] && !location_is_thread(&run->locations.items[i]))
            streams[place] = stream_name(run, &run->locations.items[i]);
    }
    json_array(out, "places");
    ARRAY_EACH (place, places->list) {
        const struct shares *own = &shares[place - places->list.items];
        json_object(out, NULL);
        json_string(out, "host", place->host ? place->host : "unknown node");
        json_number(out, "rank", place->rank);
        json_number(out, "last_rank", place->last_rank);
        json_number(out, "process", place->process);
        json_number(out, "thread", place->thread);
        json_string(out, "stream", streams[place - places->list.items]);
        free(streams[place - places->list.items]);
        json_number(out, "count", place->count);
        json_array(out, "mpi_share");
        for (int i = 0; i < TIME_COLUMNS && own->known; i++)
            json_number(out, NULL,
                        own->all_s[i] > 0 ? round(1000 * own->mpi_s[i] / own->all_s[i]) / 1000
                                          : -1);
        json_end_array(out);
        json_end_object(out);
    }
    json_end_array(out);
}
