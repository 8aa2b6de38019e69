#include "cli/roster.h"

#include "store/staging.h"

#include <dirent.h>
#include <string.h>
#include <unistd.h>

/* Two ranks keep the list, so that it outlasts the loss of any one node. */
static bool keeps_list(const struct run_directory *directory)
{
    const struct rank_set *ranks = &directory->measured;
    int rank = directory->seat.rank;
    return rank <= 0 ||
           (ranks->spans.count && (rank == ranks->spans.items[0].first ||
                                   rank == ranks->spans.items[ranks->spans.count - 1].last));
}

/* Slurm writes names such as rack[1-2]n[01-08,12]. */
static void add_hosts(struct store_stream *launch, const char *name)
{
    enum { MOST_IN_RANGE = 1 << 20 };
    const char *open = strchr(name, '['), *close = open ? strchr(open, ']') : NULL;
    if (!close) {
        store_append_fact(launch, STORE_NODE_FACT, name);
        return;
    }
    for (char *at = (char *)open; at < close && (*at == '[' || *at == ',');) {
        const char *digits = at + 1;
        unsigned long first = strtoul(digits, &at, 10), last = first;
        int width = (int)(at - digits);
        if (*at == '-')
            last = strtoul(at + 1, &at, 10);
        for (unsigned long i = 0; i <= last - first && last - first < MOST_IN_RANGE; i++) {
            AUTO_FREE char *host =
                format_string("%.*s%0*lu%s", (int)(open - name), name, width, first + i, close + 1);
            add_hosts(launch, host);
        }
    }
}

/* A site may give its nodes other names in Slurm than they have themselves. */
static void add_slurm_hosts(struct store_stream *launch)
{
    const char *list = getenv("SLURM_STEP_NODELIST"), *own = getenv("SLURMD_NODENAME");
    const char *host = launch->file->header->host;
    if (!list || !own || strcspn(own, ".") != strcspn(host, ".") ||
        strncmp(own, host, strcspn(own, ".")) != 0)
        return;
    bool in_brackets = false;
    for (const char *start = list, *at = list;; at++) {
        in_brackets = *at == '[' || (in_brackets && *at != ']');
        if (*at && (*at != ',' || in_brackets))
            continue;
        AUTO_FREE char *name = format_string("%.*s", (int)(at - start), start);
        add_hosts(launch, name);
        if (!*at)
            break;
        start = at + 1;
    }
}

void roster_begin(struct store_stream *launch, const struct run_directory *directory)
{
    if (directory->chosen)
        store_append_fact(launch, STORE_RANKS_FACT, directory->chosen);
    if (directory->seat.size < 2)
        return;
    if (launcher_has_one_node(environ) || store_is_on_network(directory->path))
        store_append_fact(launch, STORE_SHARED_FACT, "");
    if (keeps_list(directory) && !directory->chosen)
        add_slurm_hosts(launch);
}

void roster_end(struct store_stream *launch, const struct run_directory *directory)
{
    DIR *listing = keeps_list(directory) ? opendir(directory->path) : NULL;
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        AUTO_FREE char *host =
            format_string("%.*s", (int)store_host_length(entry->d_name), entry->d_name);
        if (*host)
            store_append_fact(launch, STORE_NODE_FACT, host);
    }
    if (listing)
        closedir(listing);
}
