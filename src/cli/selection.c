#include "cli/selection.h"

#include "base/libraries.h"
#include "base/text.h"
#include "cli/installation.h"
#include "cli/program.h"
#include "model/patching/planner.h"
#include "store/environment.h"
#include "store/plan.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static struct rules rules_of(const struct selection *selection)
{
    return (struct rules){selection->rules.items, selection->rules.count};
}

struct error *selection_read(struct selection *selection, const char *filter,
                             const struct option_list *probes)
{
    if (probes->values.count)
        TRY(library_require(LIBRARY_ZYDIS));
    selection->filter = filter;
    selection->own_rules_start = selection->rules.count;
    if (filter)
        TRY(filter_file_read(filter, &selection->rules));
    selection->filter_is_empty = filter && selection->rules.count == selection->own_rules_start;
    ARRAY_EACH (pattern, probes->values)
        rule_list_add(&selection->rules, RULE_PROBE, false, 0, *pattern);
    return NULL;
}

/* Every rank of a launcher does this, and none may undo a match that another has noted. */
static struct error *create_directory(const char *directory, const struct rules *rules)
{
    AUTO_FREE char *path = format_string("%s/" PLAN_MATCHED_FILE, directory);
    mkdir(directory, 0777);
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    int failure = fd < 0 || ftruncate(fd, (off_t)rules_count(rules)) ? errno : 0;
    if (fd >= 0)
        close(fd);
    return failure ? error_new("cannot write %s: %s", path, strerror(failure))
                   : planner_publish(directory, PLAN_RULES_FILE, rules->start, rules->size);
}

/* What this misses, the runtime has planned when it meets it, at the cost of the run's time. */
static struct error *plan_ahead(const char *directory, const struct rules *rules,
                                const char *program)
{
    AUTO_FREE char *found = program_find(program);
    char *path = found ? found : (char *)program;
    TRY(planner_prepare(directory, rules, path));
    AUTO_FREE char *listing = program_output((char *[]){"ldd", "--", path, NULL});
    char *rest = listing;
    for (char *line; (line = strsep(&rest, "\n"));) {
        char *library = strstr(line, "=> /"), *end = strrchr(line, '(');
        if (library && end > library) {
            end[-1] = '\0';
            TRY(planner_prepare(directory, rules, library + strlen("=> ")));
        }
    }
    return NULL;
}

struct error *selection_prepare(struct selection *selection, const char *run_directory,
                                const char *program)
{
    unsetenv(STORE_ENV_PLANS);
    struct rules rules = rules_of(selection);
    if (!rules.size)
        return NULL;
    AUTO_FREE char *planner = NULL;
    TRY(installed_path(INSTALLED_PLANNER, &planner));
    /* Inside a launcher, ranks may have been given different rules. */
    selection->directory = format_string("%s/plans-%" PRIx64, run_directory,
                                         hash_bytes(HASH_SEED, rules.start, rules.size));
    TRY(create_directory(selection->directory, &rules));
    /* Compute nodes cannot reach a server for debug files; the program keeps its variable. */
    const char *servers = getenv("DEBUGINFOD_URLS");
    AUTO_FREE char *saved_servers = servers ? format_string("%s", servers) : NULL;
    unsetenv("DEBUGINFOD_URLS");
    TRY(plan_ahead(selection->directory, &rules, program));
    if (saved_servers)
        setenv("DEBUGINFOD_URLS", saved_servers, 1);
    setenv(STORE_ENV_PLANS, selection->directory, 1);
    setenv(STORE_ENV_PLANNER, planner, 1);
    return NULL;
}

static const char *remedy(const struct rule *rule)
{
    if (rule->subject == RULE_PROBE)
        return "copy a name from `stave report` or `nm -C`, or put * around it; a function that "
               "was "
               "inlined or stripped, or is in a library that is opened later, needs `stave cc`";
    if (strchr("\"'", rule->pattern[0]) || strchr(",;", rule->pattern[strlen(rule->pattern) - 1]))
        return "quotes, commas and semicolons count as part of a pattern, so leave them out";
    if (rule->subject == RULE_FILE)
        return "a pattern must match the whole path, as in */solver.c, of a file that `stave cc` "
               "built with debug information or that --python saw";
    return "a pattern must match the whole name in its letter case, with the parameters in C++, as "
           "in solve*; only functions that `stave cc` built and did not inline have probes, and "
           "Python's with --python";
}

void selection_report(const struct selection *selection, struct store_stream *stream)
{
    enum { MOST_NAMED = 10 };
    if (selection->filter_is_empty) {
        AUTO_FREE char *problem = format_string(
            "unmatched_pattern %s has no patterns, so nothing was left out", selection->filter);
        store_append_fact(stream, "problem", problem);
    }
    if (!selection->directory)
        return;
    struct rules rules = rules_of(selection);
    size_t count = rules_count(&rules), position = 0, unmatched = 0;
    AUTO_FREE char *path = format_string("%s/" PLAN_MATCHED_FILE, selection->directory);
    AUTO_FREE char *matched = allocate(count + 1, 1);
    if (text_read_file(path, matched, count + 1) != count)
        return;
    RULES_EACH (rule, &rules) {
        if (matched[position++] ||
            (size_t)((const char *)rule - rules.start) < selection->own_rules_start ||
            (rule->subject != RULE_PROBE && ++unmatched > MOST_NAMED))
            continue;
        AUTO_FREE char *source = rule->subject == RULE_PROBE
                                     ? format_string("--probe")
                                     : format_string("%s:%u:", selection->filter, rule->line);
        AUTO_FREE char *problem = format_string("unmatched_pattern %s '%s' matches nothing; %s",
                                                source, rule->pattern, remedy(rule));
        store_append_fact(stream, "problem", problem);
    }
    if (unmatched > MOST_NAMED) {
        AUTO_FREE char *problem =
            format_string("unmatched_pattern %s: %zu more patterns match nothing",
                          selection->filter, unmatched - MOST_NAMED);
        store_append_fact(stream, "problem", problem);
    }
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

void selection_discard(const struct selection *selection)
{
    if (selection->directory)
        nftw(selection->directory, remove_entry, 1, FTW_DEPTH | FTW_PHYS);
}

void selection_free(struct selection *selection)
{
    free(selection->rules.items);
    free(selection->directory);
}
