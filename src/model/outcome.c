/* Says how a run ended, and what is missing from it. */
#include "model/stored.h"

#include "base/proc.h"
#include "model/absences.h"
#include "model/notices.h"
#include "model/roles.h"
#include "store/clock.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

void stored_add_problem(struct run *run, int rank, const char *kind_and_message)
{
    size_t length = strcspn(kind_and_message, " ");
    AUTO_FREE char *kind = format_string("%.*s", (int)length, kind_and_message);
    run_problem(run, run_text(run, kind), rank, "%s",
                kind_and_message + length + (kind_and_message[length] != '\0'));
}

/* On another node, it is alive if it said so lately. A network file system may take half a minute
 * to show that. */
bool stored_launch_is_alive(const struct stored_launch *launch)
{
    const double patience_s = 90;
    const struct store_launch *record = &launch->record;
    const struct stored_file *file = launch->file;
    struct proc_status status;
    if (record->ended)
        return false;
    if (file->is_local)
        return proc_status(record->pid, &status) && !status.zombie && status.birth == record->birth;
    double alive_s =
        1e-9 * (double)file->first.real_ns + stored_seconds(file, record->alive) - file->first_s;
    return fabs(1e-9 * (double)clock_nanoseconds(CLOCK_REALTIME) - alive_s) < patience_s;
}

static void judge_launches(struct stored_run *stored)
{
    struct run *run = stored->run;
    ARRAY_EACH (launch, stored->launches) {
        const struct store_launch *record = &launch->record;
        if (!record->ended && launch->file->reader.header.copy.error) {
            /* Its end may only be missing from the copy, as judge_copies says. */
            run->is_live |= stored_launch_is_alive(launch) && record->pid != getpid();
        } else if (!record->ended) {
            bool running = stored_launch_is_alive(launch);
            run->is_live |= running;
            if (running)
                run_problem(run, "still_running", record->rank,
                            "the run is still going; this is its state so far");
            else if (run->is_attached)
                run_problem(run, "killed", record->rank, "`stave attach` was killed");
            else
                run_problem(run, "killed", record->rank,
                            "`stave run` did not see the command end: the job was killed%s",
                            launch->file->is_local ? "" : ", or is still going");
        } else if (WIFSIGNALED(record->wait_status)) {
            run->signal = WTERMSIG(record->wait_status);
            run_problem(run, "killed", record->rank, "the command was killed by signal %d (%s)",
                        run->signal, strsignal(run->signal));
        } else {
            if (!run->is_attached)
                run->exit_status = MAX(run->exit_status, WEXITSTATUS(record->wait_status));
            continue;
        }
        run->complete = false;
    }
}

static void judge_process(struct run *run, const struct process *process)
{
    if (process->outcome == PROCESS_FINISHED)
        return;
    run->complete = false;
    run->is_live |= process->outcome == PROCESS_RUNNING;
    const struct location *first = &run->locations.items[process->first_location];
    bool has_place = first->open_path != ROOT_PATH;
    const struct region *region = run_path_region(run, first->open_path);
    const char *name = has_place ? region->name : "";
    const struct site *site = &run->sites.items[first->open_site];
    struct problem *problem = NULL;
    if (process->outcome == PROCESS_KILLED)
        problem = run_problem(run, "killed", process->rank, "killed or crashed%s%s",
                              has_place ? " in " : "", name);
    else if (process->outcome == PROCESS_ABORTED)
        problem = run_problem(run, "aborted", process->rank, "called %s with code %d",
                              region_is_shmem(region) ? "shmem_global_exit" : "MPI_Abort",
                              process->abort_code);
    else if (process->outcome == PROCESS_UNFINALIZED)
        problem =
            run_problem(run, "missing_finalize", process->rank, "exited%s%s without calling %s",
                        has_place ? " in " : "", name, run_words(run).finalize);
    if (problem && !problem->file) {
        problem->file = site->file ? site->file : region->file;
        problem->line = site->file ? site->line : region->line;
    }
}

static bool may_have_memory_hooks(const struct run *run)
{
    const char *library = run_mpi_library(run);
    ARRAY_EACH (variable, run->environment)
        if (!strcmp(variable->name, "OMPI_MCA_memory"))
            return false;
    return library && strstr(library, "open-mpi");
}

/* Dying in a finalize that all ranks have reached loses none of their work. */
static void explain_late_end(struct run *run)
{
    const struct region *call = NULL;
    ARRAY_EACH (process, run->processes) {
        if (process->outcome == PROCESS_FINISHED)
            continue;
        call = run_path_region(run, run->locations.items[process->first_location].open_path);
        if (process->outcome != PROCESS_KILLED || !region_finalizes(call))
            return;
    }
    if (call && run_reached_finalize(run))
        run_problem(run, "killed_in_finalize", -1,
                    "all ranks had reached %s, so the figures lack only what follows it%s",
                    call->name,
                    region_is_shmem(call) && may_have_memory_hooks(run)
                        ? ". Some builds of Open MPI crash there, with or without Stave; `export "
                          "OMPI_MCA_memory=^patcher` avoids that"
                        : "");
}

static void judge_devices(struct run *run, const struct process *process)
{
    for (uint32_t i = 0; i < process->device_count; i++) {
        const struct device *device = &process->devices[i];
        if (device->dropped && process->outcome != PROCESS_RUNNING)
            run_problem(run, "dropped_device_records", process->rank,
                        "%" PRIu64 " record%s of work on %s %s dropped, so its times and bytes are "
                        "too low",
                        device->dropped, device->dropped == 1 ? "" : "s", device->name,
                        device->dropped == 1 ? "was" : "were");
    }
    if (process_thread_count(run, process) < process->location_count &&
        (process->outcome == PROCESS_KILLED || process->outcome == PROCESS_ABORTED))
        run_problem(run, "unfinished_device_work", process->rank,
                    "work that a device had not finished and told of by then is missing");
}

static void judge_losses(struct run *run, const struct stored_process *process)
{
    const struct store_process *record = &process->record;
    int rank = process->shown ? MAX(record->rank, 0) : -1;
    uint64_t lost = record->lost, interrupted = 0;
    ARRAY_EACH (location, process->locations) {
        lost += location->record->lost_events;
        interrupted += location->record->interrupted;
        store_note_visit(&process->file->reader, 0);
    }
    if (lost) {
        run->complete = false;
        run_problem(run, "lost_data", rank,
                    "could not store everything (%s); calls on new paths are counted as (not "
                    "recorded). Make room, or choose another place with -o",
                    record->error ? strerror(record->error) : "a limit was reached");
    }
    if (interrupted)
        run_problem(
            run, "interrupted_probes", rank,
            "some probes in signal handlers interrupted another probe, and were not counted");
    if (record->mpi_state == STORE_MPI_UNSUPPORTED)
        run_problem(run, "unsupported_mpi", rank,
                    "the MPI library has an interface that this command does not know, so its "
                    "calls were not measured");
}

static void judge_files(struct stored_run *stored)
{
    for (const struct stored_file *file = stored->files; file < stored->files + stored->file_count;
         file++) {
        const struct store_reader *reader = &file->reader;
        if (reader->damage)
            run_problem(stored->run, "damaged_file", -1, "%s; what follows is missing",
                        reader->damage->message);
        if (reader->header.lost_processes)
            run_problem(stored->run, "lost_data", -1,
                        "%" PRIu32 " processes on %s found no room and were not measured. Make "
                        "room, or choose another place with -o",
                        reader->header.lost_processes, reader->header.host);
        stored->run->complete &= !reader->damage && !reader->header.lost_processes;
    }
}

/* A copier that is killed after its processes have ended has lost nothing. */
static void judge_copies(struct stored_run *stored)
{
    struct run *run = stored->run;
    AUTO_FREE bool *is_behind = allocate(stored->file_count, sizeof *is_behind);
    bool was_cut_off = false;
    ARRAY_EACH (launch, stored->launches) {
        is_behind[launch->file - stored->files] |= !launch->record.ended;
        was_cut_off |= !launch->record.ended;
    }
    ARRAY_EACH (process, stored->processes)
        is_behind[process->file - stored->files] |= (process->shown || was_cut_off) &&
                                                    process->record.state == STORE_RUNNING &&
                                                    !process->gone;
    uint32_t interval_ms = 0;
    AUTO_HOSTS behind = {0}, direct = {0};
    double stalled_s = 0;
    for (size_t i = 0; i < stored->file_count; i++) {
        const struct store_header *header = &stored->files[i].reader.header;
        const struct store_copy *copy = &header->copy;
        stalled_s = fmax(stalled_s, 1e-9 * (double)copy->stalled_ns);
        if (copy->state == STORE_COPY_FAILED) {
            ARRAY_PUSH(direct, header->host);
        } else if (copy->error) {
            run->complete = false;
            run_problem(run, "lost_data", -1,
                        "%s could not copy its data from memory (%s), so what followed its last "
                        "copy is missing. Make room, or choose another place with -o",
                        header->host, strerror(copy->error));
        } else if (copy->state == STORE_COPY_OPEN && is_behind[i]) {
            ARRAY_PUSH(behind, header->host);
            interval_ms = MAX(interval_ms, copy->interval_ms);
        }
    }
    AUTO_FREE char *hosts = hosts_text(&behind), *direct_hosts = hosts_text(&direct);
    if (behind.count)
        run_problem(run, run->is_live ? "delayed_copy" : "lost_interval", -1,
                    "the data of %s %s copied from memory every %.0f s, so up to that much %s",
                    hosts, run->is_live ? "is" : "was", ceil(1e-3 * interval_ms),
                    run->is_live ? "is still to come" : "before the kill is missing");
    if (direct.count)
        run_problem(run, "not_staged", -1,
                    "stave-copier could not serve %s, so the run's directory was written directly. "
                    "Nothing is missing, but that may have slowed the program",
                    direct_hosts);
    if (stalled_s > 0.02 * run->wall_s && stalled_s > 0.1)
        run_problem(
            run, "slow_copy", -1,
            "the file system did not keep up with the trace: a node's threads waited %.1f s "
            "in all, which is in their times",
            stalled_s);
}

static void explain_unseen_sleep(struct run *run)
{
    const double notable_share = 0.1;
    ARRAY_EACH (location, run->locations) {
        const struct process *process = &run->processes.items[location->process];
        double lasted_s = location->end_s - location->start_s;
        if (location->thread && lasted_s - location->cpu_s - location->queued_s >
                                    notable_share * (process->end_s - process->start_s))
            run_problem(run, "unseen_waits", process->uses_mpi ? process->rank : -1,
                        "samples do not tell why a thread sleeps, so the threads' figures count "
                        "that as work");
    }
}

void stored_judge(struct stored_run *stored)
{
    struct run *run = stored->run;
    run->complete = true;
    double start_s = INFINITY, end_s = 0;
    ARRAY_EACH (process, run->processes) {
        start_s = fmin(start_s, process->start_s);
        end_s = fmax(end_s, process->end_s);
    }
    ARRAY_EACH (process, stored->processes) {
        if (!process->shown)
            continue;
        if (process->record.ended || !process->file->reader.header.copy.error)
            judge_process(run, &run->processes.items[process->index]);
        judge_devices(run, &run->processes.items[process->index]);
    }
    if (!run->processes.count) {
        ARRAY_EACH (launch, stored->launches) {
            start_s = fmin(start_s, stored_seconds(launch->file, launch->record.started));
            end_s = fmax(end_s, stored_seconds(launch->file, launch->record.alive));
        }
    }
    run->wall_s = fmax(end_s - start_s, 0);
    explain_late_end(run);
    judge_launches(stored);
    ARRAY_EACH (process, stored->processes)
        judge_losses(run, process);
    judge_files(stored);
    judge_copies(stored);
    stored_explain_absences(stored);
    if (run->is_attached)
        explain_unseen_sleep(run);
    run_settle_cuda_notice(run);
}
