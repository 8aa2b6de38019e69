/* Sorts the samples into binaries and functions, and has the hot ones examined. */
#include "analysis/loops/examine.h"
#include "model/rows.h"

#include "base/text.h"
#include "model/loops/nest.h"
#include "model/names.h"

#include <fnmatch.h>
#include <string.h>

#define LEAST_SHARE 0.001

typedef ARRAY(struct address_time) spot_list;

static int by_place(const void *left, const void *right)
{
    const struct address_time *a = left, *b = right;
    return a->module != b->module ? COMPARE(a->module, b->module) : COMPARE(a->address, b->address);
}

static spot_list gather_spots(struct loops *loops)
{
    const struct run *run = loops->profile->run;
    spot_list spots = {0};
    AUTO_MAP index = {0};
    ARRAY_EACH (location, run->locations) {
        if (!profile_includes(loops->profile, &run->processes.items[location->process]))
            continue;
        loops->cpu_s += location->sampled_cpu_s;
        location_note_visit(location);
        ARRAY_EACH (spot, location->spots) {
            uint64_t key[] = {spot->module, spot->address, spot->in_library};
            MAP_ITEM(
                &index, spots, key, sizeof key,
                (struct address_time){spot->module, spot->site, spot->address, 0, spot->in_library})
                ->seconds += spot->seconds;
        }
    }
    ARRAY_SORT(spots, by_place);
    return spots;
}

static bool matches(const char *pattern, const char *name)
{
    AUTO_FREE char *shortened = name ? name_shortened(name) : NULL;
    return name && (!strcmp(pattern, name) || !fnmatch(pattern, name, 0) ||
                    !fnmatch(pattern, shortened, 0));
}

static double seconds_of(const struct address_time *spots, size_t count)
{
    double seconds = 0;
    for (size_t i = 0; i < count; i++)
        seconds += spots[i].seconds;
    return seconds;
}

static bool is_sampled_in(const struct run *run, const char *pattern,
                          const struct address_time *spots, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (matches(pattern, run->sites.items[spots[i].site].function))
            return true;
    return false;
}

static bool is_wanted(const struct loops *loops, const struct sampled_function *function,
                      const char *pattern)
{
    if (!pattern)
        return seconds_of(function->spots, function->spot_count) >= LEAST_SHARE * loops->cpu_s;
    struct source_place chain[BINARY_DEEPEST_INLINING];
    binary_look_up(function->binary, function->start, true, chain);
    AUTO_FREE char *name = chain->function;
    free(chain->file);
    return matches(pattern, name) ||
           is_sampled_in(loops->profile->run, pattern, function->spots, function->spot_count);
}

static bool find_extent(struct sampled_function *function, uint64_t address)
{
    const struct image *image = function->callees->image;
    if (!binary_function_range(function->binary, address, &function->start, &function->end)) {
        size_t after = image_first_symbol(image, address + 1);
        function->start = after ? image->symbols.items[after - 1].start : 0;
        function->end = after ? function->start + image->symbols.items[after - 1].size : 0;
    }
    return function->start <= address && address < function->end &&
           function->end - function->start <= LARGEST_FUNCTION;
}

/* Returns the time that it could not examine. */
static double examine_functions(struct loops *loops, struct sampled_function function,
                                const char *pattern)
{
    double unexamined_s = 0;
    for (const struct address_time *end = function.spots + function.spot_count;
         function.spots < end; function.spots += function.spot_count) {
        function.spot_count = 1;
        if (!find_extent(&function, function.spots->address)) {
            unexamined_s += function.spots->seconds;
            continue;
        }
        while (function.spots + function.spot_count < end &&
               function.spots[function.spot_count].address < function.end)
            function.spot_count++;
        if (!image_is_in_plt(function.callees->image, function.start) &&
            is_wanted(loops, &function, pattern))
            examine_function(loops, &function);
    }
    return unexamined_s;
}

static void examine_module(struct loops *loops, const struct address_time *spots, size_t count,
                           const char *pattern)
{
    const struct module_file *module = &loops->profile->run->modules.items[spots->module];
    struct unexamined unexamined = {module->path, true, seconds_of(spots, count)};
    if (!pattern && unexamined.seconds < LEAST_SHARE * loops->cpu_s)
        return;
    struct binary *binary = binary_open(module->identity);
    CLEANUP(image_close) struct image image = {0};
    if (binary && image_open(&image, binary_path(binary))) {
        image_read_symbols(&image);
        CLEANUP(callees_close) struct callees callees;
        callees_open(&callees, &image);
        unexamined.is_missing = false;
        unexamined.seconds = examine_functions(
            loops,
            (struct sampled_function){binary, &callees, text_base_name(module->path),
                                      .spots = spots, count},
            pattern);
    }
    binary_close(binary);
    if (unexamined.seconds > 0 && unexamined.seconds >= LEAST_SHARE * loops->cpu_s)
        ARRAY_PUSH(loops->unexamined, unexamined);
}

static int by_falling_time(const void *left, const void *right)
{
    const struct loop *a = left, *b = right;
    return a->seconds != b->seconds ? COMPARE(b->seconds, a->seconds)
                                    : COMPARE(a->number, b->number);
}

static void sort_loops(struct loops *loops)
{
    ARRAY_SORT(loops->list, by_falling_time);
    AUTO_FREE unsigned *new_numbers = allocate(loops->list.count + 1, sizeof *new_numbers);
    for (unsigned i = 0; i < loops->list.count; i++)
        new_numbers[loops->list.items[i].number] = i + 1;
    ARRAY_EACH (loop, loops->list) {
        loop->number = new_numbers[loop->number];
        loop->parent = new_numbers[loop->parent];
    }
}

void loops_find(struct loops *loops, const struct profile *profile, const char *pattern)
{
    *loops = (struct loops){profile};
    AUTO_FREE spot_list spots = gather_spots(loops);
    for (size_t first = 0, end = 0; first < spots.count; first = end) {
        while (end < spots.count && spots.items[end].module == spots.items[first].module)
            end++;
        examine_module(loops, &spots.items[first], end - first, pattern);
    }
    sort_loops(loops);
}

void loops_free(struct loops *loops)
{
    ARRAY_EACH (loop, loops->list)
        free(loop->instructions.items);
    free(loops->list.items);
    free(loops->unexamined.items);
    arena_free(&loops->strings);
}
