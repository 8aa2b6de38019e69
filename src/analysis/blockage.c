#include "analysis/blockage.h"

#include "model/communicators.h"
#include "model/roles.h"
#include "model/rows.h"

#include <math.h>
#include <string.h>

enum { NOBODY = -1 };

/* The members of a communicator that have not come to its collective. */
struct absence_list {
    bool known;
    struct rank_set ranks;
    int first_blocked;
    uint32_t call; /* the blocking collective that was seen last; 0 if none */
    bool has_other_call;
};

struct search {
    const struct run *run;
    ARRAY(const struct location *) threads; /* by rank; null if it was not measured */
    struct absence_list *absences;          /* by communicator */
    int *next;                   /* by rank: a blocked one that it cannot go on without */
    size_t answered, unanswered; /* operations whose partners have come, and others */
};

static bool is_in_mpi(const struct run *run, const struct location *thread)
{
    return !thread->ended && run_path_region(run, thread->open_path)->kind == STORE_KIND_MPI;
}

const struct location *telling_thread(const struct run *run, const struct process *process)
{
    const struct location *first = &run->locations.items[process->first_location], *best = first;
    for (const struct location *each = first; each < first + process->location_count; each++)
        if (is_in_mpi(run, each) && (!is_in_mpi(run, best) || each->open_for_s > best->open_for_s))
            best = each;
    return best;
}

static bool is_blocked(const struct run *run, const struct location *thread)
{
    return thread && is_in_mpi(run, thread) && thread->open_for_s >= BLOCKED_AFTER_S &&
           run->processes.items[thread->process].outcome != PROCESS_FINISHED;
}

static const struct location *thread_of(const struct search *search, int rank)
{
    return rank >= 0 && (size_t)rank < search->threads.count ? search->threads.items[rank] : NULL;
}

static bool is_finalizing(const struct run *run, const struct location *thread)
{
    return !isnan(run->processes.items[thread->process].mpi_stop_s);
}

/* MPI_Finalize counts as a collective on no communicator. */
static bool has_arrived(const struct run *run, const struct location *thread, uint32_t communicator)
{
    if (!thread)
        return false;
    if (communicator == NO_COMMUNICATOR)
        return is_finalizing(run, thread);
    ARRAY_EACH (operation, thread->operations)
        if (operation->kind == STORE_OP_COLLECTIVE && operation->communicator == communicator)
            return true;
    return false;
}

static void note_call(const struct run *run, struct absence_list *absence,
                      const struct location *thread)
{
    enum role role = region_role(run_path_region(run, thread->open_path));
    if (!is_blocked(run, thread) || role < ROLE_BARRIER || role > ROLE_OTHER_COLLECTIVE)
        return;
    uint32_t call = run->paths.items[thread->open_path].region;
    absence->has_other_call |= absence->call && absence->call != call;
    absence->call = call;
}

static void note_if_absent(const struct search *search, struct absence_list *absence,
                           uint32_t communicator, int rank)
{
    if (rank < 0)
        return;
    if (has_arrived(search->run, thread_of(search, rank), communicator)) {
        note_call(search->run, absence, thread_of(search, rank));
        return;
    }
    rank_set_add(&absence->ranks, rank, rank);
    if (absence->first_blocked == NOBODY && is_blocked(search->run, thread_of(search, rank)))
        absence->first_blocked = rank;
}

static const struct absence_list *absent_from(struct search *search, uint32_t communicator)
{
    struct absence_list *absence = &search->absences[communicator];
    if (absence->known)
        return absence;
    *absence = (struct absence_list){true, .first_blocked = NOBODY};
    const struct group *sides = search->run->communicators.items[communicator].sides;
    for (const struct group *side = sides; side < sides + 2; side++)
        for (int position = 0; position < side->size; position++)
            note_if_absent(search, absence, communicator, group_world_rank(side, position));
    for (int rank = 0; communicator == NO_COMMUNICATOR && (size_t)rank < search->threads.count;
         rank++)
        note_if_absent(search, absence, communicator, rank);
    return absence;
}

static void add_ranks(struct rank_set *set, const struct rank_set *more)
{
    ARRAY_EACH (span, more->spans)
        rank_set_add(set, span->first, span->last);
}

/* Then the message is only slow. */
static bool is_answered(const struct search *search, const struct operation *operation, int rank,
                        int peer)
{
    const struct location *other = thread_of(search, peer);
    for (size_t i = 0; other && i < other->operations.count; i++) {
        const struct operation *answer = &other->operations.items[i];
        if (answer->kind + operation->kind == STORE_OP_SEND + STORE_OP_RECEIVE &&
            answer->communicator == operation->communicator &&
            (answer->peer == STORE_ANY ||
             operation_world_peer(search->run, answer, peer) == rank) &&
            (answer->tag == operation->tag || answer->tag == STORE_ANY ||
             operation->tag == STORE_ANY))
            return true;
    }
    return false;
}

static void follow_rank(struct search *search, int rank, struct crowd *crowd, struct map *seen)
{
    const struct run *run = search->run;
    const struct location *thread = thread_of(search, rank);
    static const struct operation finalize = {STORE_OP_COLLECTIVE, NO_COMMUNICATOR};
    bool finalizes = is_finalizing(run, thread);
    size_t count = finalizes ? 1 : thread->operations.count;
    /* A call that waits for several may be held by any one of them, and the run does not say which
     * are done. So only a call that waits for one is part of a cycle. */
    for (size_t i = 0; i < count; i++) {
        const struct operation *operation = finalizes ? &finalize : &thread->operations.items[i];
        int peer = operation_world_peer(run, operation, rank), next = NOBODY;
        if (operation->kind == STORE_OP_COLLECTIVE && (finalizes || operation->communicator)) {
            const struct absence_list *absence = absent_from(search, operation->communicator);
            uint32_t key[] = {thread->open_path, thread->open_site, operation->communicator};
            if (!++*map_put(seen, key, sizeof key))
                add_ranks(&crowd->awaited, &absence->ranks);
            next = absence->first_blocked;
            ++*(absence->ranks.spans.count ? &search->unanswered : &search->answered);
            /* Both, since one of the calls may only be slow to end. */
            search->unanswered += absence->has_other_call;
        } else if (operation->kind <= STORE_OP_RECEIVE && peer >= 0) {
            rank_set_add(&crowd->awaited, peer, peer);
            bool answered = is_answered(search, operation, rank, peer);
            ++*(answered ? &search->answered : &search->unanswered);
            next = !answered && is_blocked(run, thread_of(search, peer)) ? peer : NOBODY;
        } else if (operation->kind == STORE_OP_RECEIVE && operation->peer == STORE_ANY) {
            crowd->awaits_anyone = true;
            search->unanswered++;
        }
        search->next[rank] = count == 1 ? next : NOBODY;
    }
}

static void find_cycle(const struct search *search, struct blockage *blockage)
{
    AUTO_FREE int *walks = allocate(search->threads.count, sizeof *walks);
    for (int start = 0; (size_t)start < search->threads.count && !blockage->cycle.count; start++) {
        int rank = start;
        for (; rank != NOBODY && !walks[rank]; rank = search->next[rank])
            walks[rank] = start + 1;
        if (rank == NOBODY || walks[rank] != start + 1)
            continue;
        for (int each = rank; !blockage->cycle.count || each != rank; each = search->next[each])
            ARRAY_PUSH(blockage->cycle, each);
    }
}

/* Under MPI_THREAD_MULTIPLE such a thread may yet answer. A run tells only whether the program
 * asked for a level of threading, not for which. */
static bool has_free_thread(const struct run *run, const struct process *process)
{
    const unsigned waits = STORE_REGION_BARRIER | STORE_REGION_LOCK | STORE_REGION_IDLE;
    const struct location *first = &run->locations.items[process->first_location];
    bool asked = false, is_free = false;
    for (const struct location *each = first; each < first + process->location_count; each++) {
        ROWS_EACH (row, each)
            asked |= !strcmp(run_path_region(run, row->path)->name, "MPI_Init_thread") ||
                     !strcmp(run_path_region(run, row->path)->name, "shmem_init_thread");
        const struct region *region = run_path_region(run, each->open_path);
        is_free |= !each->ended && !is_blocked(run, each) && !(region->flags & waits) &&
                   region_role(region) != ROLE_THREAD_WAIT && (each->open_path || each == first);
    }
    return asked && is_free;
}

static uint32_t most_blocked_job(const struct run *run)
{
    AUTO_FREE double *scores = allocate(run->job_count + 1, sizeof *scores);
    uint32_t best = 0;
    ARRAY_EACH (process, run->processes) {
        scores[process->job] +=
            is_blocked(run, telling_thread(run, process)) + 1e-9 * process->uses_mpi;
        best = scores[process->job] > scores[best] ? process->job : best;
    }
    return best;
}

static int by_blocking(const void *left, const void *right)
{
    const struct crowd *a = left, *b = right;
    return a->is_blocked != b->is_blocked
               ? COMPARE(a->is_blocked, b->is_blocked)
               : COMPARE(a->ranks.spans.items->first, b->ranks.spans.items->first);
}

static void gather_crowds(struct search *search, struct blockage *blockage)
{
    const struct run *run = search->run;
    AUTO_MAP index = {0};
    AUTO_MAP seen = {0};
    for (int rank = 0; (size_t)rank < search->threads.count; rank++) {
        const struct location *thread = thread_of(search, rank);
        search->next[rank] = NOBODY;
        if (!thread)
            continue;
        enum process_outcome outcome = run->processes.items[thread->process].outcome;
        bool blocked = is_blocked(run, thread);
        uint32_t key[] = {thread->open_path, thread->open_site, blocked, outcome};
        struct crowd *crowd = MAP_ITEM(&index, blockage->crowds, key, sizeof key,
                                       (struct crowd){thread, {{0}}, blocked, INFINITY});
        rank_set_add(&crowd->ranks, rank, rank);
        crowd->shortest_s = fmin(crowd->shortest_s, thread->open_for_s);
        crowd->longest_s = fmax(crowd->longest_s, thread->open_for_s);
        blockage->live_ranks += outcome != PROCESS_FINISHED;
        blockage->blocked_ranks += blocked;
        if (blocked)
            follow_rank(search, rank, crowd, &seen);
        if (blocked && has_free_thread(run, &run->processes.items[thread->process]))
            rank_set_add(&blockage->with_free_threads, rank, rank);
    }
    ARRAY_SORT(blockage->crowds, by_blocking);
}

/* Ranks that have all come to one slow collective or transfer are not hung. */
static bool seems_hung(const struct search *search, const struct blockage *blockage)
{
    const double longest_transfer_s = 30;
    double shortest_s = INFINITY;
    ARRAY_EACH (crowd, blockage->crowds)
        shortest_s = crowd->is_blocked ? fmin(shortest_s, crowd->shortest_s) : shortest_s;
    return blockage->is_deadlock ||
           (blockage->blocked_ranks == blockage->live_ranks && search->unanswered &&
            (!blockage->with_free_threads.spans.count || shortest_s > longest_transfer_s) &&
            (!search->answered || shortest_s > longest_transfer_s));
}

void blockage_find(struct blockage *blockage, const struct run *run)
{
    *blockage = (struct blockage){0};
    struct search search = {run};
    uint32_t job = most_blocked_job(run);
    ARRAY_EACH (process, run->processes) {
        if (process->job != job || (!process->uses_mpi && thread_of(&search, process->rank)))
            continue;
        ARRAY_EXTEND(search.threads, (size_t)process->rank + 1);
        search.threads.items[process->rank] = telling_thread(run, process);
    }
    search.absences = allocate(run->communicators.count, sizeof *search.absences);
    search.next = allocate(search.threads.count, sizeof *search.next);
    gather_crowds(&search, blockage);
    find_cycle(&search, blockage);
    blockage->is_deadlock = blockage->cycle.count;
    ARRAY_EACH (rank, blockage->cycle)
        blockage->is_deadlock &= !rank_set_has(&blockage->with_free_threads, *rank);
    blockage->seems_hung = seems_hung(&search, blockage);
    AUTO_RANK_SET awaited = {0};
    ARRAY_EACH (crowd, blockage->crowds)
        add_ranks(&awaited, &crowd->awaited);
    ARRAY_EACH (span, awaited.spans)
        for (long rank = span->first; rank <= span->last; rank++)
            if (!is_blocked(run, thread_of(&search, (int)rank)))
                rank_set_add(&blockage->holding_up, (int)rank, (int)rank);
    for (size_t i = 0; i < run->communicators.count; i++) {
        blockage->has_mixed_collectives |= search.absences[i].has_other_call;
        rank_set_free(&search.absences[i].ranks);
    }
    free(search.absences);
    free(search.next);
    free(search.threads.items);
}

void blockage_free(struct blockage *blockage)
{
    ARRAY_EACH (crowd, blockage->crowds) {
        rank_set_free(&crowd->ranks);
        rank_set_free(&crowd->awaited);
    }
    free(blockage->crowds.items);
    free(blockage->cycle.items);
    rank_set_free(&blockage->holding_up);
    rank_set_free(&blockage->with_free_threads);
}
