/* Time in the POSIX and stdio calls that --io records. MPI-IO is judged with the rest of MPI. */
#include "analysis/findings/inquiry.h"

#include "model/rows.h"

#include <math.h>
#include <string.h>

/* Waiting for the standard input is the pace of whoever feeds it. */
static bool is_judged(const struct inquiry *inquiry, const struct file_access *access)
{
    return access->layer != STORE_LAYER_MPI &&
           profile_covers(&inquiry->analysis->profile, access->path) &&
           strcmp(inquiry->run->files.items[access->file], STORE_STANDARD_INPUT) != 0;
}

static struct spot longest_call(const struct inquiry *inquiry, const struct location *thread)
{
    AUTO_MAP index = {0};
    AUTO_ARRAY(struct spot) calls = {0};
    ARRAY_EACH (access, thread->accesses) {
        if (!is_judged(inquiry, access))
            continue;
        uint32_t key[] = {access->path, access->site};
        struct spot *call = MAP_ITEM(&index, calls, key, sizeof key, (struct spot){key[0], key[1]});
        *(access->bucket ? &call->bytes : &call->seconds) += access->amount;
        call->visits += access->bucket ? 0 : (double)access->count;
    }
    struct spot longest = {0};
    ARRAY_EACH (call, calls)
        longest = call->seconds > longest.seconds ? *call : longest;
    return longest;
}

/* Threads and ranks do their I/O side by side, so the run gains no more than the slowest loses. */
void propose_file_io(struct inquiry *inquiry)
{
    const struct run *run = inquiry->run;
    AUTO_FREE double *by_process = allocate(run->processes.count, sizeof *by_process);
    const struct location *slowest = NULL;
    double most_s = 0;
    ARRAY_EACH (location, run->locations) {
        const struct process *process = &run->processes.items[location->process];
        /* What a job's script copies before or after does not lie in the judged time. */
        if (!profile_includes(&inquiry->analysis->profile, process) ||
            (inquiry->analysis->balance.ranks.count && !process->uses_mpi))
            continue;
        double seconds = 0;
        ARRAY_EACH (access, location->accesses)
            seconds += !access->bucket && is_judged(inquiry, access) ? access->amount : 0;
        by_process[location->process] = fmax(by_process[location->process], seconds);
        slowest = seconds > most_s ? location : slowest;
        most_s = fmax(most_s, seconds);
    }
    if (!slowest || most_s < NOTABLE_DIFFUSE_GAIN * inquiry->span_s)
        return;
    struct finding *finding = &inquiry_propose(inquiry, FINDING_FILE_IO, most_s)->finding;
    finding->cause = longest_call(inquiry, slowest);
    finding->symptom = (struct spot){finding->cause.path, finding->cause.site};
    spot_take_ranks(&finding->symptom, run, by_process);
    ARRAY_EACH (span, finding->symptom.ranks.spans)
        rank_set_add(&finding->cause.ranks, span->first, span->last);
}
