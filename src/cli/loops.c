/* stave loops */
#include "views/loops.h"
#include "base/libraries.h"
#include "base/processor.h"

#include "cli/command.h"
#include "cli/output.h"
#include "formats/format.h"
#include "model/binary.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum { DEFAULT_TOP = 10, UNSET = -1 };

static struct settings {
    int format;
    const char *output, *ranks, *function, *roofline;
    struct option_list binaries;
    long top;
    bool assembly, salvage;
} settings = {.top = UNSET};

static const struct option_spec options[] = {
    {"format", 'f', OPTION_CHOICE, offsetof(struct settings, format), "text|json|csv",
     "STAVE_LOOPS_FORMAT", "JSON holds everything, and CSV the table."},
    {"output", 'o', OPTION_TEXT, offsetof(struct settings, output), "FILE", "STAVE_LOOPS_OUTPUT",
     "Write to this file instead of standard output."},
    {"rank", 'r', OPTION_TEXT, offsetof(struct settings, ranks), "LIST", "STAVE_RANK",
     "Count only these ranks, as in 0,2-5."},
    {"function", 0, OPTION_TEXT, offsetof(struct settings, function), "GLOB", "STAVE_FUNCTION",
     "Examine the functions whose names match, instead of the hottest."},
    {"top", 'n', OPTION_NUMBER, offsetof(struct settings, top), "N", "STAVE_TOP",
     "Loops to show; 0 for all. The default is 10 in text, and all in CSV."},
    {"assembly", 'a', OPTION_FLAG, offsetof(struct settings, assembly), NULL, "STAVE_ASSEMBLY",
     "List all instructions of each loop that is shown."},
    {"binary", 0, OPTION_LIST, offsetof(struct settings, binaries), "FILE", "STAVE_BINARY",
     "A copy of a program or library that has been moved or rebuilt since the run. It may\nbe "
     "repeated."},
    {"roofline", 0, OPTION_TEXT, offsetof(struct settings, roofline), "FILE", "STAVE_ROOFLINE",
     "Measure this machine's limits, and plot the regions under them as SVG. The run\nneeds "
     "--counters roofline."},
    {"salvage", 0, OPTION_FLAG, offsetof(struct settings, salvage), NULL, "STAVE_SALVAGE",
     "Read what is whole in a truncated or damaged run."},
    {0},
};

static struct error *check_result(const struct loops *loops)
{
    const struct run *run = loops->profile->run;
    if (run->format)
        return error_new(
            "%s is in %s, which has no addresses; measure with `stave run` or `stave attach`",
            run->directory, run->format);
    if (!(loops->cpu_s > 0))
        return error_new("%s has no samples; measure for longer, and without --sample off",
                         run->directory);
    if (loops->function_count)
        return NULL;
    /* A stray sample in nameless code does not explain why --function found nothing. */
    if (loops->unexamined.count && (!settings.function || loops->unexamined.items->is_missing ||
                                    loops->unexamined.items->seconds > 0.05 * loops->cpu_s)) {
        AUTO_FREE char *message = describe_unexamined(loops, loops->unexamined.items);
        return error_new("%s", message);
    }
    return settings.function
               ? error_new("--function '%s' matches no sampled function; try it between "
                           "asterisks, or see `stave report --view flat --top 0`",
                           settings.function)
               : NULL;
}

static struct error *plot(struct roofline *roofline, const struct loops *loops)
{
    FILE *out;
    TRY(error_wrap(roofline_build(roofline, loops), "--roofline"));
    TRY(output_open(settings.roofline, &out));
    roofline_svg(roofline, loops->profile->run, out);
    return output_close(settings.roofline, out);
}

static struct error *write_loops(const struct loops *loops, const struct roofline *roofline)
{
    FILE *out;
    TRY(output_open(settings.output, &out));
    if (settings.format == FORMAT_JSON) {
        loops_json(loops, roofline, out);
    } else if (settings.format == FORMAT_CSV) {
        AUTO_TABLE table = {.row_limit = (size_t)MAX(settings.top, 0)};
        loops_table(loops, &table);
        table_write_csv(&table, out);
        struct screen screen = screen_on(stderr);
        say_unexamined(loops, &screen);
    } else {
        struct screen screen = screen_on(out);
        loops_text(loops, settings.top == UNSET ? DEFAULT_TOP : (size_t)settings.top,
                   settings.assembly, &screen);
        if (roofline)
            roofline_text(roofline, loops->profile->run, &screen);
    }
    return output_close(settings.output, out);
}

static struct error *execute(char **words, int *status)
{
    (void)status;
    if (words[0] && words[1])
        return error_new("loops takes one run, but '%s' follows '%s'", words[1], words[0]);
    TRY(library_require(LIBRARY_ZYDIS));
    ARRAY_EACH (path, settings.binaries.values) {
        if (access(*path, R_OK))
            return error_new("--binary: cannot read %s: %s", *path, strerror(errno));
        binary_offer(*path, NULL);
    }
    AUTO_RANK_SET chosen = {0};
    if (settings.ranks)
        TRY(error_wrap(rank_set_parse(&chosen, settings.ranks), "--rank"));
    AUTO_RUN *run = NULL;
    TRY(run_open(words[0], &(struct read_options){false, settings.salvage}, &run));
    if (run->vector_unit && !strcmp(run->vector_unit, ARM_VECTOR_UNIT))
        return error_new("%s was made on aarch64, and `stave loops` reads x86-64 code only",
                         run->directory);
    if (settings.ranks)
        TRY(run_check_ranks(run, &chosen, settings.ranks));
    AUTO_PROFILE profile;
    profile_build(&profile, run, settings.ranks ? &chosen : NULL);
    AUTO_LOOPS loops;
    loops_find(&loops, &profile, settings.function);
    TRY(check_result(&loops));
    AUTO_FREE struct roofline roofline = {0};
    if (settings.roofline)
        TRY(plot(&roofline, &loops));
    return write_loops(&loops, settings.roofline ? &roofline : NULL);
}

const struct command loops_command = {
    .name = "loops",
    .arguments = "[OPTIONS] [RUN]",
    .summary = "Show how the hottest loops were compiled, and what slows them",
    .description = "It reads the machine code of the binaries that ran, so they must still be "
                   "there. RUN is the\n"
                   "latest one here by default.\n\n"
                   "Examples:\n"
                   "  stave loops\n"
                   "  stave loops stave-lmp-001 --function 'PairLJCut::compute' --assembly\n"
                   "  stave loops --roofline roofline.svg",
    .options = options,
    .settings = &settings,
    .execute = execute,
};
