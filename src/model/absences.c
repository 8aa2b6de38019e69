#include "model/absences.h"

#include "base/buffer.h"
#include "base/programs.h"
#include "base/text.h"
#include "store/writer.h"

#include <stdio.h>
#include <string.h>

/* What the launches noted; see cli/roster.h. */
struct roster {
    const char *list; /* of --rank, or null */
    bool is_shared;   /* all ranks of the job see this directory */
    host_list nodes;
};

static int by_name(const void *left, const void *right)
{
    return strverscmp(*(const char *const *)left, *(const char *const *)right);
}

char *hosts_text(host_list *hosts)
{
    enum { MOST_NAMED = 8 };
    ARRAY_SORT(*hosts, by_name);
    struct buffer text = {0};
    size_t count = 0;
    ARRAY_EACH (host, *hosts)
        if ((host == hosts->items || strcmp(host[-1], *host) != 0) && count++ < MOST_NAMED)
            buffer_add(&text, "%s%s", text.length ? ", " : "", *host);
    if (count > MOST_NAMED)
        buffer_add(&text, " and %zu more", count - MOST_NAMED);
    return text.text;
}

static void read_roster(struct stored_run *stored, struct roster *roster)
{
    ARRAY_EACH (fact, stored->launch_facts) {
        if (!strcmp(fact->name, STORE_RANKS_FACT) && !roster->list)
            roster->list = run_text(stored->run, fact->value);
        else if (!strcmp(fact->name, STORE_NODE_FACT))
            ARRAY_PUSH(roster->nodes, run_text(stored->run, fact->value));
        roster->is_shared |= !strcmp(fact->name, STORE_SHARED_FACT);
    }
}

/* Returns the size of the largest job. */
static int find_absent_ranks(const struct run *run, struct rank_set *absent)
{
    struct job {
        int size, next; /* processes come by rank */
    };
    AUTO_FREE struct job *jobs = allocate(run->job_count, sizeof *jobs);
    int size = 0;
    ARRAY_EACH (process, run->processes) {
        struct job *job = &jobs[process->job];
        job->size = MAX(job->size, process->world_size);
        size = MAX(size, job->size);
        if (process->rank > job->next && process->rank < job->size)
            rank_set_add(absent, job->next, process->rank - 1);
        job->next = MAX(job->next, MIN(process->rank, INT32_MAX - 1) + 1);
    }
    for (const struct job *job = jobs; job < jobs + run->job_count; job++)
        if (job->next < job->size)
            rank_set_add(absent, job->next, job->size - 1);
    return size;
}

/* The ranks that were started under `stave run`, if the job file can tell. A rank takes its seat
 * before it starts MPI, so all have theirs once any has got through that. */
static bool read_seats(const struct stored_run *stored, bool is_shared, struct rank_set *seated)
{
    AUTO_FREE char *path = format_string("%s/" STORE_JOB_FILE, stored->run->data_directory);
    FILE *file = stored->launches.count && stored->launches.items[0].record.rank >= 0
                     ? fopen(path, "re")
                     : NULL;
    if (!file)
        return false;
    fseek(file, STORE_FIRST_SEAT, SEEK_SET);
    for (int rank = 0, seat; rank < MOST_RANKS && (seat = getc(file)) != EOF; rank++)
        if (seat)
            rank_set_add(seated, rank, rank);
    fclose(file);
    bool has_started = false;
    const char *host = NULL;
    ARRAY_EACH (process, stored->run->processes) {
        if (!rank_set_has(seated, process->rank))
            return false; /* the directories of several nodes were put together */
        has_started |= process->uses_mpi;
        is_shared |= host && strcmp(host, process->host) != 0;
        host = process->host;
    }
    return is_shared && has_started;
}

static void keep_only(struct rank_set *ranks, const struct rank_set *kept)
{
    struct rank_set both = {0};
    ARRAY_EACH (span, ranks->spans)
        ARRAY_EACH (other, kept->spans)
            if (span->first <= other->last && other->first <= span->last)
                rank_set_add(&both, MAX(span->first, other->first), MIN(span->last, other->last));
    rank_set_free(ranks);
    *ranks = both;
}

/* The domain is left out, as in Slurm's names. */
static uint32_t *host_entry(struct map *hosts, const char *host)
{
    return map_put(hosts, host, strcspn(host, "."));
}

/* A file with no header is left by a node that went down before it had written anything back. */
static char *missing_nodes(struct stored_run *stored, struct roster *roster)
{
    AUTO_MAP present = {0};
    for (size_t i = 0; i < stored->file_count; i++) {
        const struct store_reader *reader = &stored->files[i].reader;
        const char *name = text_base_name(reader->path);
        if (*reader->header.host && reader->header.allocated > STORE_PAGE) {
            *host_entry(&present, reader->header.host) = 1;
        } else if (store_host_length(name)) {
            AUTO_FREE char *host = format_string("%.*s", (int)store_host_length(name), name);
            ARRAY_PUSH(roster->nodes, run_text(stored->run, host));
        }
    }
    AUTO_HOSTS missing = {0};
    ARRAY_EACH (host, roster->nodes)
        if (*host_entry(&present, *host) != 1)
            ARRAY_PUSH(missing, *host);
    return hosts_text(&missing);
}

static const char *why_missing(const struct stored_run *stored)
{
    for (size_t i = 0; i < stored->file_count; i++)
        if (stored->files[i].reader.damage)
            return "missing, most likely since they were in a damaged file";
    if (stored->run->is_attached)
        return "not sampled. Attach to the launcher or to all ranks, on each node";
    if (stored->launches.count && stored->launches.items[0].record.rank >= 0)
        return "not measured here. If the nodes wrote to their own disks, gather the directories "
               "with `stave pack`; to leave ranks out on purpose, give --rank";
    return "not measured. Check that Stave and the run directory are on a shared file system, or "
           "put `stave run` inside the launcher";
}

static void say_missing(struct stored_run *stored, struct roster *roster, struct rank_set *ranks)
{
    AUTO_FREE char *nodes = missing_nodes(stored, roster);
    struct problem *problem =
        nodes ? run_problem(stored->run, "missing_ranks", -1,
                            "missing, since there is no data from %s. If the nodes wrote to their "
                            "own disks, gather the directories with `stave pack`",
                            nodes)
              : run_problem(stored->run, "missing_ranks", -1, "%s", why_missing(stored));
    problem->ranks = *ranks;
    *ranks = (struct rank_set){0};
}

static void say_chosen(struct run *run, int size, const char *how)
{
    struct problem *problem = run_problem(
        run, "chosen_ranks", -1,
        "only these of the job's %d ranks were %s. What the others did is unknown, and may be what "
        "these wait for",
        size, how);
    ARRAY_EACH (process, run->processes)
        rank_set_add(&problem->ranks, process->rank, process->rank);
}

/* Ranks are chosen before they start MPI, by what the launcher tells them. */
static void say_unheeded(struct run *run, const struct rank_set *chosen)
{
    ARRAY_EACH (process, run->processes)
        if (!rank_set_has(chosen, process->rank))
            run_problem(run, "unchosen_ranks", process->rank,
                        "measured in spite of --rank, since no launcher that Stave knows gave the "
                        "rank before the program started");
}

static void explain_absent_ranks(struct stored_run *stored, struct roster *roster,
                                 struct rank_set *absent, int size)
{
    AUTO_RANK_SET chosen = {0};
    size_t absent_count = rank_set_size(absent);
    if (roster->list)
        error_free(rank_set_parse(&chosen, roster->list));
    if (roster->list || (absent_count && read_seats(stored, roster->is_shared, &chosen)))
        keep_only(absent, &chosen);
    if (rank_set_size(absent) < absent_count)
        say_chosen(stored->run, size,
                   roster->list ? "measured, as --rank asked" : "started under this `stave run`");
    if (absent->spans.count)
        say_missing(stored, roster, absent);
    else if (!absent_count && roster->list)
        say_unheeded(stored->run, &chosen);
}

static void explain_emptiness(struct stored_run *stored, const struct roster *roster)
{
    bool launched = false, seen = false;
    ARRAY_EACH (process, stored->processes) {
        launched |=
            program_role(process->program) == PROGRAM_MPI_LAUNCHER || process->record.size > 1;
        seen |= process->record.mpi_state != STORE_MPI_UNUSED;
        store_note_visit(&process->file->reader, 0);
    }
    if (launched && !stored->run->processes.count && roster->list)
        run_problem(stored->run, "missing_ranks", -1,
                    "no rank was measured: the job has none of those in --rank %s, or the launcher "
                    "kept Stave's variables from them",
                    roster->list);
    else if (launched && !stored->run->processes.count)
        run_problem(stored->run, "missing_ranks", -1,
                    "no rank was measured: the launcher started none, or kept Stave's variables "
                    "from them. Put `stave run` inside the launcher: mpirun -n 4 stave run ./app");
    else if (!stored->run->processes.count && stored->run->complete)
        run_problem(stored->run, "no_process", -1,
                    "no program was measured: shells and wrappers are left out, and Stave is not "
                    "loaded into one that is static, setuid or started by `env -i`. Put `stave "
                    "run` directly before the program");
    else if (launched && !seen && stored->run->complete)
        run_problem(stored->run, "no_mpi", -1,
                    "no rank was seen to start MPI. If the program has MPI linked in statically, "
                    "link it dynamically");
}

void stored_explain_absences(struct stored_run *stored)
{
    AUTO_RANK_SET absent = {0};
    int size = find_absent_ranks(stored->run, &absent);
    struct roster roster = {0};
    read_roster(stored, &roster);
    explain_absent_ranks(stored, &roster, &absent, size);
    if (!stored->run->is_attached)
        explain_emptiness(stored, &roster);
    free(roster.nodes.items);
}
