/* Writes the profile of an imaginary MPI job of any size; rank.h says what is true of it. */
#include "base/options.h"
#include "code.h"
#include "rank.h"

#include <signal.h>

static struct settings {
    long ranks, ranks_per_node, paths, samples, helpers;
    bool cyclic, hangs;
} settings = {.ranks = 1000, .ranks_per_node = 128, .paths = 200, .samples = 100, .helpers = 2};

#define AT(field) offsetof(struct settings, field)
static const struct option_spec options[] = {
    {"ranks", 0, OPTION_NUMBER, AT(ranks), "N", "CROWD_RANKS", "Default 1000."},
    {"ranks-per-node", 0, OPTION_NUMBER, AT(ranks_per_node), "N", "CROWD_RANKS_PER_NODE",
     "Default 128."},
    {"paths", 0, OPTION_NUMBER, AT(paths), "N", "CROWD_PATHS", "Call paths; default 200."},
    {"samples", 0, OPTION_NUMBER, AT(samples), "N", "CROWD_SAMPLES",
     "Samples of each rank; default 100."},
    {"helpers", 0, OPTION_NUMBER, AT(helpers), "N", "CROWD_HELPERS",
     "Sleeping threads of the MPI library in each rank; default 2."},
    {"cyclic", 0, OPTION_FLAG, AT(cyclic), NULL, "CROWD_CYCLIC",
     "Deal the ranks out to the nodes in turn, instead of in blocks."},
    {"hangs", 0, OPTION_FLAG, AT(hangs), NULL, "CROWD_HANGS",
     "End in a deadlock of all ranks, and a kill."},
    {0},
};

static struct error *write_run(const struct crowd *crowd, const char *directory)
{
    long each = settings.ranks_per_node, nodes = (crowd->ranks + each - 1) / each;
    TRY(make_run_directory(directory));
    for (long number = 0; number < nodes; number++) {
        struct node node = {0};
        TRY(node_open(&node, directory, number));
        if (!number)
            node_add_launch(&node, crowd_lifetime(crowd), crowd->hangs ? SIGKILL : 0);
        for (long cpu = 0; cpu < each; cpu++) {
            long rank = settings.cyclic ? cpu * nodes + number : number * each + cpu;
            if (rank < crowd->ranks)
                write_rank(crowd, &node, (int)rank, (int)cpu);
        }
        store_file_close(&node.file);
    }
    return NULL;
}

static struct error *generate(char **arguments)
{
    enum { MOST_RANKS = 1 << 22, MOST_SAMPLES = 1 << 16, MOST_HELPERS = 100 };
    struct parsed_options parsed;
    TRY(options_parse(options, arguments, false, &settings, &parsed));
    if (parsed.help) {
        puts("Usage: stave-crowd [OPTIONS] DIRECTORY\n");
        options_print(options, stdout);
        return NULL;
    }
    if (parsed.word_count != 1)
        return error_new("name one new directory; --help lists the options");
    if (settings.ranks < 2 || settings.ranks > MOST_RANKS || settings.ranks_per_node < 1)
        return error_new("give 2 to %d ranks, and at least one for each node", MOST_RANKS);
    if (settings.paths < FEWEST_PATHS || settings.paths > MOST_PATHS ||
        settings.samples > MOST_SAMPLES || settings.helpers > MOST_HELPERS)
        return error_new("give %d to %d paths, and at most %d samples and %d helpers", FEWEST_PATHS,
                         MOST_PATHS, MOST_SAMPLES, MOST_HELPERS);
    AUTO_FREE char *program = realpath("/proc/self/exe", NULL);
    struct crowd crowd = {settings.ranks,   settings.paths, settings.samples,
                          settings.helpers, settings.hangs, .program_path = program};
    if (!program || !describe_program(&crowd.program))
        return error_new("cannot find this program's own file");
    return write_run(&crowd, parsed.words[0]);
}

int main(int argc, char **argv)
{
    (void)argc;
    struct error *error = generate(argv + 1);
    if (!error)
        return 0;
    fprintf(stderr, "stave-crowd: %s\n", error->message);
    error_free(error);
    return 2;
}
