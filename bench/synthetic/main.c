/* Writes the run of an imaginary MPI program, for benchmarks and tests, and prints its events. */
#include "base/options.h"
#include "patterns.h"

#include <inttypes.h>

static struct settings {
    int pattern;
    long ranks, nodes, events, seed, work_us, offset_us, drift_ppm;
} settings = {.ranks = 2, .nodes = 1, .events = 10000, .seed = 1, .work_us = 100};

#define NUMBER(name, field, variable, help)                                           \
    {                                                                                 \
        name, 0, OPTION_NUMBER, offsetof(struct settings, field), "N", variable, help \
    }
static const struct option_spec options[] = {
    {"pattern", 0, OPTION_CHOICE, offsetof(struct settings, pattern), PATTERN_NAMES,
     "SYNTHETIC_PATTERN", "What the ranks do."},
    NUMBER("ranks", ranks, "SYNTHETIC_RANKS", "How many ranks; default 2."),
    NUMBER("nodes", nodes, "SYNTHETIC_NODES", "How many nodes share them; default 1."),
    NUMBER("events", events, "SYNTHETIC_EVENTS", "About how many events in all; default 10000."),
    NUMBER("seed", seed, "SYNTHETIC_SEED", "The same seed gives the same run."),
    NUMBER("work-us", work_us, "SYNTHETIC_WORK_US", "The computing in an iteration; default 100."),
    NUMBER("offset-us", offset_us, "SYNTHETIC_OFFSET_US",
           "How far node 1's clock is ahead of node 0's. Later nodes get up to that, either way."),
    NUMBER("drift-ppm", drift_ppm, "SYNTHETIC_DRIFT_PPM", "The same for the clocks' rates."),
    {0},
};

static double clock_error(const struct plan *plan, long node, uint64_t which)
{
    return node < 2 ? (double)node : 2 * plan_random(plan, UINT64_MAX - which, (uint64_t)node) - 1;
}

static struct error *write_run(const struct plan *plan, const char *directory)
{
    static struct recorder recorder;
    uint64_t events = 0;
    TRY(make_run_directory(directory));
    for (long number = 0; number < settings.nodes; number++) {
        struct node node = {
            .offset_ns = (int64_t)(1e3 * (double)settings.offset_us * clock_error(plan, number, 0)),
            .drift = 1e-6 * (double)settings.drift_ppm * clock_error(plan, number, 1)};
        TRY(node_open(&node, directory, number));
        node.file.header->trace.limit = UINT64_MAX;
        if (!number)
            node_add_launch(&node, plan->end, 0);
        for (long rank = settings.ranks * number / settings.nodes;
             rank < settings.ranks * (number + 1) / settings.nodes; rank++) {
            recorder_start(&recorder, &node, (int)rank, plan->ranks, plan->end);
            plan_perform(plan, (int)rank, &recorder);
            recorder_finish(&recorder);
            events += recorder.events;
        }
        store_file_close(&node.file);
    }
    printf("%" PRIu64 "\n", events);
    return NULL;
}

static struct error *generate(char **arguments)
{
    enum { MOST_RANKS = 1 << 20 };
    struct parsed_options parsed;
    TRY(options_parse(options, arguments, false, &settings, &parsed));
    if (parsed.help) {
        puts("Usage: stave-synthetic [OPTIONS] DIRECTORY\n");
        options_print(options, stdout);
        return NULL;
    }
    if (parsed.word_count != 1)
        return error_new("name one new directory; --help lists the options");
    if (settings.ranks < 2 || settings.ranks > MOST_RANKS || settings.nodes < 1 ||
        settings.nodes > settings.ranks)
        return error_new("give 2 to %d ranks, and at least one for each node", MOST_RANKS);
    struct plan plan = {(enum pattern)settings.pattern, (int)settings.ranks,
                        (uint64_t)settings.seed, 1000 * settings.work_us};
    plan_make(&plan, settings.events);
    struct error *error = write_run(&plan, parsed.words[0]);
    free(plan.starts);
    return error;
}

int main(int argc, char **argv)
{
    (void)argc;
    struct error *error = generate(argv + 1);
    if (!error)
        return 0;
    fprintf(stderr, "stave-synthetic: %s\n", error->message);
    error_free(error);
    return 2;
}
