#include "views/findings/wording.h"

#include "model/notices.h"
#include "model/roles.h"

#include <math.h>
#include <string.h>

enum { LARGE_BYTES = 65536 }; /* from which the bandwidth matters more than the latency */

void word_standstill(const struct wording *wording)
{
    const struct analysis *analysis = wording->analysis;
    const struct finding *finding = wording->finding;
    buffer_add(&wording->words->title,
               "no rank computed in the last %s (%s); %s did not come back from %s.",
               as_seconds(finding->seconds).text,
               as_percent(finding->seconds / analysis->efficiency.span_s).text,
               wording_ranks(wording, &finding->cause.ranks),
               wording_call(wording, &finding->cause));
    double since_s = time_seconds(analysis->until) - finding->seconds;
    buffer_add(wording_remark(wording, "When"),
               "from %s into the run; `stave analyze --until %.6g` judges the time before",
               as_seconds(since_s).text, floor(since_s * 1000) / 1000);
    wording->words->advice =
        "Look for a deadlock, or for a rank that died first. `stave report --view stacks` shows "
        "where each rank was and what it waited for.";
}

static void word_serialisation(const struct wording *wording)
{
    const struct finding *finding = wording->finding;
    uint32_t region = wording->run->paths.items[finding->cause.path].region;
    const char *work = region ? wording_code(wording, finding->cause.path, true) : "their work";
    buffer_add(&wording->words->title,
               "the ranks take turns at %s, each waiting for another in %s.", work,
               finding->symptom.path ? run_path_region(wording->run, finding->symptom.path)->name
                                     : run_words(wording->run).name);
    wording_gain(wording, "Working at the same time");
    if (finding->cause.ranks.spans.count)
        buffer_add(wording_remark(wording, "Cause"), "the waiting starts with %s%s, on %s", work,
                   wording_under(wording, finding->cause.path, "under"),
                   wording_ranks(wording, &finding->cause.ranks));
    wording->words->advice =
        "Neither balancing nor a faster network helps. Send what others need before the rest of "
        "the work, pass it on in smaller pieces, or replace a chain by a collective.";
}

static void word_shmem_lock(const struct wording *wording)
{
    buffer_add(&wording->words->title, "the ranks wait for a lock that another holds, in %s.",
               wording_call(wording, &wording->finding->symptom));
    wording_gain(wording, "Ending that wait");
    wording->words->advice = "Hold the lock more briefly, replace it by atomic operations, or give "
                             "each part of the data a lock of its own.";
}

static void word_one_sided(const struct wording *wording)
{
    const char *wait = wording->finding->wait ? wording->finding->wait : "";
    if (!strcmp(wait, quantities[WAIT_SHMEM_LOCK].kind)) {
        word_shmem_lock(wording);
        return;
    }
    bool for_lock = !strcmp(wait, quantities[WAIT_WINDOW_LOCK].kind),
         for_post = !strcmp(wait, quantities[WAIT_LATE_POST].kind);
    buffer_add(&wording->words->title, "one-sided access waits for %s, in %s.",
               for_lock   ? "a window's lock that another rank holds"
               : for_post ? "its target to post the window"
                          : "its target to enter MPI",
               wording_call(wording, &wording->finding->symptom));
    wording_gain(wording, "Ending that wait");
    wording->words->advice =
        for_lock   ? "Hold the lock more briefly, use a shared lock with atomic operations, or "
                     "spread the data over more targets."
        : for_post ? "Call MPI_Win_post as soon as the window may be touched, before computing."
                   : "Turn on the MPI library's asynchronous progress, allocate the window with "
                     "MPI_Win_allocate, or have the target call MPI now and then.";
}

void word_waiting(const struct wording *wording)
{
    const struct finding *finding = wording->finding;
    struct finding_words *words = wording->words;
    const char *ranks = wording_ranks(wording, &finding->symptom.ranks),
               *ending = third_person(&finding->symptom.ranks);
    if (finding->kind == FINDING_SERIALISATION) {
        word_serialisation(wording);
    } else if (finding->kind == FINDING_ONE_SIDED_WAIT) {
        word_one_sided(wording);
    } else if (finding->kind == FINDING_WRONG_ORDER) {
        buffer_add(&words->title, "%s wait%s for one message while an earlier one is ready, in %s.",
                   ranks, ending, wording_call(wording, &wording->finding->symptom));
        wording_gain(wording, "Taking them as they come");
        words->advice =
            "Post all the receives first and complete them with MPI_Waitany, or receive "
            "from MPI_ANY_SOURCE.";
    } else {
        buffer_add(&words->title, "%s cannot go on until the receiver is ready, in %s.", ranks,
                   wording_call(wording, &wording->finding->symptom));
        wording_gain(wording, "Sends that do not wait");
        words->advice =
            "Post the receives early with MPI_Irecv, or send with MPI_Isend and compute "
            "before waiting for it. A higher eager limit helps medium-sized messages.";
    }
    wording_symptom(wording, "wait");
}

/* No network in use is so slow that it would need this long. */
static bool is_mostly_waiting(const struct spot *call)
{
    const double slow_latency_s = 1e-3, slow_bytes_per_s = 20e6;
    return call->bytes > 0 &&
           call->seconds > slow_latency_s * call->visits + call->bytes / slow_bytes_per_s;
}

static void add_calls(const struct wording *wording)
{
    const struct spot *call = &wording->finding->symptom;
    if (call->path == ROOT_PATH || !(call->visits > 0))
        return;
    struct buffer *text = wording_remark(wording, "Calls");
    bool is_one = call->visits < 1.5;
    buffer_add(text, "%s%s, taking %s", as_count(call->visits).text,
               *third_person(&call->ranks) ? "" : " on each rank",
               as_seconds(call->seconds / call->visits).text);
    if (call->bytes > 0)
        buffer_add(text, " for %s", as_bytes(call->bytes / call->visits).text);
    buffer_add(text, "%s", is_one ? "" : " on average");
    if (call->bytes >= LARGE_BYTES * call->visits)
        buffer_add(text, " (%s/s)", as_bytes(call->bytes / call->seconds).text);
    if (wording->analysis->findings_use_trace && wording->finding->kind != FINDING_FILE_IO)
        buffer_add(text, ", apart from waiting");
    else if (wording->finding->kind == FINDING_COMMUNICATION && is_mostly_waiting(call))
        buffer_add(text, ": too long for the data, so it is mostly waiting");
}

/* OpenSHMEM has no non-blocking collectives. Null where the advice is as for MPI. */
static const char *advice_for_shmem(const struct region *call, enum finding_kind kind)
{
    if (region_role(call) == ROLE_ALLOCATE)
        return "Each call on the symmetric heap is a barrier. Allocate once, and use the blocks "
               "again.";
    switch (kind) {
    case FINDING_SMALL_MESSAGES:
        return "The cost is for each transfer, not each byte. Gather what goes to one PE into one "
               "put or get, or start many with the _nbi calls and end them with one shmem_quiet.";
    case FINDING_COLLECTIVES:
        return "Call it less often, with less data or on fewer PEs. Where only neighbours depend "
               "on each other, replace a barrier by a flag and shmem_wait_until.";
    case FINDING_TRANSFER:
        return "Move less data, overlap it with computing through the _nbi calls, or place "
               "partners on one node.";
    default:
        return NULL;
    }
}

static const char *advice_for(const struct run *run, enum finding_kind kind,
                              const struct spot *call)
{
    const struct region *region = run_path_region(run, call->path);
    const char *advice = region_is_shmem(region) ? advice_for_shmem(region, kind) : NULL;
    if (advice)
        return advice;
    switch (kind) {
    case FINDING_SMALL_MESSAGES:
        return "The cost is for each message, not each byte. Pack messages to the same rank into "
               "one, or exchange less often.";
    case FINDING_COLLECTIVES:
        if (region_makes_communicators(run_path_region(run, call->path)))
            return "Make communicators and start processes once, and use them again.";
        return call->bytes >= LARGE_BYTES * call->visits
                   ? "Move less data in this collective, or overlap it with computing through its "
                     "non-blocking form. The MPI library may have a better algorithm for this size."
                   : "Call it less often: combine several values in one call, drop barriers that "
                     "are not needed, or overlap it with computing through its non-blocking form.";
    case FINDING_FILE_IO:
        return "Read and write less often, in large collective calls, and check the file's "
               "striping.";
    case FINDING_TRANSFER:
        return "Send less data, overlap it with computing through non-blocking calls, or place "
               "partners on one node. Fewer, larger domains have less surface to exchange.";
    default:
        return "Run again with `stave run --trace`: that tells transfer from waiting, and finds "
               "what the ranks wait for.";
    }
}

void word_communication(const struct wording *wording)
{
    const struct finding *finding = wording->finding;
    const struct analysis *analysis = wording->analysis;
    struct buffer *title = &wording->words->title;
    if (!analysis->findings_use_trace && run_lacks_ranks(wording->run))
        buffer_add(title,
                   "each measured rank spends at least %s of its time in %s, above all in %s. That "
                   "may be waiting for the other ranks.",
                   as_percent(1 - analysis->balance.communication).text,
                   run_words(wording->run).name, wording_call(wording, &finding->symptom));
    else if (!analysis->findings_use_trace)
        buffer_add(title, "even the busiest rank spends %s of its time in %s, above all in %s.",
                   as_percent(1 - analysis->balance.communication).text,
                   run_words(wording->run).name, wording_call(wording, &wording->finding->symptom));
    else if (finding->kind == FINDING_FILE_IO)
        buffer_add(title, "the run waits for its files, above all in %s.",
                   wording_call(wording, &finding->symptom));
    else
        buffer_add(title, "%s takes time even when no rank is late, above all in %s.",
                   finding->kind == FINDING_COLLECTIVES      ? "collective communication"
                   : finding->kind == FINDING_SMALL_MESSAGES ? "passing many small messages"
                                                             : "moving the data",
                   wording_call(wording, &wording->finding->symptom));
    wording_gain(wording, "Avoiding that cost");
    wording_symptom(wording, "spend");
    add_calls(wording);
    if (finding->kind == FINDING_COMMUNICATION)
        buffer_add(wording_remark(wording, "Unknown"), "%s",
                   is_mostly_waiting(&finding->symptom)
                       ? "what keeps the other ranks"
                       : "how much of that is transfer, and how much is waiting for other ranks");
    if (finding->kind == FINDING_FILE_IO)
        buffer_add(wording_remark(wording, "Unknown"),
                   "how much of a collective call on a file is waiting for other ranks");
    wording->words->advice =
        finding->kind == FINDING_COMMUNICATION && run_is_traced(analysis->profile.run)
            ? "Analyse all ranks in an interval that the trace covers: that "
              "tells transfer from waiting."
            : advice_for(wording->run, finding->kind, &finding->symptom);
}
