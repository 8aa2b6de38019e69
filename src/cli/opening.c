#include "cli/opening.h"

#include "analysis/analysis.h"
#include "model/load.h"

#include <string.h>

/* Only the first process has a standard input. */
static bool may_share_trace(const char *path)
{
    AUTO_FREE char *latest = NULL;
    if (!path)
        error_free(run_find_latest(&latest));
    path = path ? path : latest;
    return path && strcmp(path, "-") != 0 && !run_seems_untraced(path);
}

struct error *open_together(const char *path, struct read_options options,
                            const struct transport *transport, struct run **run,
                            struct transport *analysers)
{
    int64_t is_shared = !transport->index && options.events && may_share_trace(path);
    transport_max(transport, &is_shared, 1);
    *analysers = *transport;
    if (is_shared) {
        options.only_reported = false;
        return run_open(path, &options, run);
    }
    if (transport->index)
        return run_help_load(transport);
    options.helpers = transport;
    TRY(run_open(path, &options, run));
    run_dismiss_helpers(transport);
    if ((*run)->trace)
        *analysers = TRANSPORT_ALONE;
    return NULL;
}

struct error *reopen_for_glance(struct run **run, bool salvage)
{
    if (!(*run)->has_unread_trace || !glance_has_time_for_trace(*run))
        return NULL;
    AUTO_FREE char *directory = format_string("%s", (*run)->directory);
    bool clocks_settled = (*run)->clocks_settled;
    run_free(run);
    TRY(run_load_directory(directory, &(struct loading){salvage, clocks_settled}, run));
    (*run)->clocks_settled = clocks_settled;
    return NULL;
}
