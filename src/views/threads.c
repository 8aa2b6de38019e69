#include "views/threads.h"

#include "analysis/threads.h"
#include "base/buffer.h"
#include "base/text.h"
#include "views/describe.h"

#include <math.h>

enum { RANK_LIST = 24 };
#define NOTABLE_SHARE 0.05
#define SHORTEST_TOTAL_S 0.01

static const struct {
    const char *words, *key;
} states[THREAD_STATE_COUNT] = {
    [THREAD_WORKING] = {"working", "work_s"},
    [THREAD_IN_MPI] = {"in MPI", "mpi_s"},
    [THREAD_AT_BARRIER] = {"at barriers", "barrier_s"},
    [THREAD_AT_LOCK] = {"at locks", "lock_s"},
    [THREAD_BLOCKED] = {NULL, "blocked_s"},
    [THREAD_IDLE] = {"idle", "idle_s"},
    [THREAD_LEFT_OUT] = {NULL, "left_out_s"},
};

static void say_shares(const struct threading *threading, const struct screen *screen)
{
    AUTO_BUFFER text = {0};
    for (enum thread_state state = 0; state < THREAD_STATE_COUNT; state++)
        if (states[state].words && (threading->seconds[state] > 0 || state == THREAD_WORKING))
            buffer_add(&text, "%s%s %s", text.length ? ", " : "",
                       as_percent(threading->seconds[state] / threading->total_s).text,
                       states[state].words);
    if (threading->seconds[THREAD_BLOCKED] >= NOTABLE_SHARE * threading->total_s)
        buffer_add(&text, "; besides, %s blocked on conditions and joins",
                   as_seconds(threading->seconds[THREAD_BLOCKED]).text);
    screen_say(screen, STYLE_STRONG, "", "Threads' time: %s.", text.text);
}

static void say_serial(const struct run *run, const struct threading *threading,
                       const struct screen *screen)
{
    if (threading->serial_mpi_s * (1 - 1 / threading->team_size) >=
        NOTABLE_SHARE * threading->master_s)
        screen_say(screen, STYLE_PLAIN, "  Idle     ",
                   "the workers have nothing to do while their master is in MPI, for %s (%s)",
                   as_seconds(threading->serial_mpi_s).text,
                   as_percent(threading->serial_mpi_s / threading->master_s).text);
    if (threading->serial_saving_s < NOTABLE_SHARE * threading->master_s)
        return;
    AUTO_BUFFER text = {0};
    buffer_add(&text, "%s (%s) is outside parallel regions", as_seconds(threading->serial_s).text,
               as_percent(threading->serial_s / threading->master_s).text);
    if (threading->serial_region) {
        const struct region *region = &run->regions.items[threading->serial_region];
        AUTO_FREE char *name = describe_function(region->name, region->file, region->line);
        buffer_add(&text, ", %s of it in %s", as_seconds(threading->serial_region_s).text, name);
    }
    screen_say(screen, STYLE_PLAIN, "  Serial   ",
               "%s. Sharing it among the threads would save at most %s.", text.text,
               as_seconds(threading->serial_saving_s).text);
}

/* As std::mutex::lock and what it calls, which tell nobody which lock is meant. */
static bool is_library_function(const char *name)
{
    return text_after(name, "std::") || text_after(name, "__gthread") ||
           text_after(name, "__libcpp") || text_after(name, "__glibcxx");
}

/* The call's site, or else the innermost function around it; null if neither is known. */
static char *describe_caller(const struct run *run, const struct row *wait)
{
    const struct site *site = &run->sites.items[wait->site];
    if (site->function && !is_library_function(site->function))
        return describe_function(site->function, site->file, site->line);
    for (uint32_t path = wait->path; path != ROOT_PATH; path = run->paths.items[path].parent) {
        const struct region *region = run_path_region(run, path);
        if (region->kind == STORE_KIND_PTHREAD && region->flags & STORE_REGION_BODY)
            break;
        if (region->kind == STORE_KIND_FUNCTION && !is_library_function(region->name))
            return describe_function(region->name, NULL, 0);
    }
    return NULL;
}

static void say_wait(const struct run *run, const struct threading *threading,
                     enum thread_state state, const struct screen *screen)
{
    bool barrier = state == THREAD_AT_BARRIER;
    const struct row *worst = barrier ? &threading->worst_barrier : &threading->worst_lock;
    if (threading->seconds[state] < NOTABLE_SHARE * threading->total_s)
        return;
    AUTO_FREE char *caller = describe_caller(run, worst);
    screen_say(screen, STYLE_PLAIN, barrier ? "  Barrier  " : "  Lock     ",
               "threads wait %s in all, %s of it in %s%s%s",
               as_seconds(threading->seconds[state]).text, as_seconds(worst->exclusive_s).text,
               run_path_region(run, worst->path)->name, caller ? ", under " : "",
               caller ? caller : "");
}

static char *describe_crowding(const struct run *run, const struct crowding *crowding)
{
    bool overlapping = crowding->process_count > 1;
    struct buffer text = {0};
    buffer_add(&text, "%s: %zu busy threads", overlapping ? "overlapping" : "oversubscribed",
               crowding->thread_count);
    AUTO_FREE char *ranks = rank_set_text(&crowding->ranks, RANK_LIST);
    if (run_mpi_library(run))
        buffer_add(&text, " of %s", ranks);
    else if (overlapping)
        buffer_add(&text, " of %zu processes", crowding->process_count);
    buffer_add(&text, " share %zu CPU%s (%s)", crowding->cpu_count,
               crowding->cpu_count == 1 ? "" : "s", crowding->cpus);
    if (run->hosts.count > 1)
        buffer_add(&text, " on %s", crowding->host);
    buffer_add(&text, ", which also makes waits longer. %s",
               !run_mpi_library(run) ? "Use fewer threads, or allow them more CPUs."
                                     : "Use fewer ranks or threads, or have the launcher give each "
                                       "rank a CPU for each thread.");
    return text.text;
}

void threads_summary(const struct report *report, const struct screen *screen)
{
    const struct run *run = report->profile->run;
    AUTO_THREADING threading;
    threading_analyse(&threading, report->profile);
    bool has_threads = threading.threads.count > report->profile->process_count &&
                       threading.total_s >= SHORTEST_TOTAL_S;
    if (!has_threads && !threading.crowdings.count)
        return;
    if (has_threads)
        say_shares(&threading, screen);
    if (threading.crowdings.count) {
        AUTO_FREE char *text = describe_crowding(run, threading.crowdings.items);
        AUTO_FREE char *more = format_string(" The same goes for %zu more of the nodes.",
                                             threading.crowdings.count - 1);
        screen_say(screen, STYLE_ALARM, "  Binding  ", "%s%s", text,
                   threading.crowdings.count > 1 ? more : "");
    }
    if (has_threads) {
        if (threading.master_count)
            say_serial(run, &threading, screen);
        say_wait(run, &threading, THREAD_AT_BARRIER, screen);
        say_wait(run, &threading, THREAD_AT_LOCK, screen);
    }
    fputc('\n', screen->out);
}

void threads_table(const struct report *report, struct table *table)
{
    static const struct column columns[] = {
        {"rank", "rank", COLUMN_COUNT},      {NULL, "pid", COLUMN_COUNT},
        {"thread", "thread", COLUMN_COUNT},  {"role", "role", COLUMN_TEXT},
        {"CPUs", "cpus", COLUMN_TEXT},       {"time", "wall_s", COLUMN_SECONDS},
        {"work", "work_s", COLUMN_SECONDS},  {"serial", "serial_s", COLUMN_SECONDS},
        {"MPI", "mpi_s", COLUMN_SECONDS},    {"barrier", "barrier_s", COLUMN_SECONDS},
        {"lock", "lock_s", COLUMN_SECONDS},  {"idle", NULL, COLUMN_SECONDS},
        {NULL, "blocked_s", COLUMN_SECONDS}, {NULL, "idle_s", COLUMN_SECONDS}};
    TABLE_START(table,
                "Threads (serial is part of work; idle is between parallel regions, or on a "
                "condition or join)",
                columns);
    const struct run *run = report->profile->run;
    AUTO_THREADING threading;
    threading_analyse(&threading, report->profile);
    ARRAY_EACH (thread, threading.threads) {
        const struct process *process = &run->processes.items[thread->location->process];
        const double *seconds = thread->seconds;
        if (table_has_room(table))
            TABLE_ADD(table, NUMBER_CELL(process->rank), NUMBER_CELL(process->pid),
                      NUMBER_CELL(thread->location->thread),
                      TEXT_CELL(thread_role_name(thread->role)), TEXT_CELL(thread->location->cpus),
                      NUMBER_CELL(thread_lifetime(thread)), NUMBER_CELL(seconds[THREAD_WORKING]),
                      NUMBER_CELL(thread->serial_s), NUMBER_CELL(seconds[THREAD_IN_MPI]),
                      NUMBER_CELL(seconds[THREAD_AT_BARRIER]), NUMBER_CELL(seconds[THREAD_AT_LOCK]),
                      NUMBER_CELL(seconds[THREAD_BLOCKED] + seconds[THREAD_IDLE]),
                      NUMBER_CELL(seconds[THREAD_BLOCKED]), NUMBER_CELL(seconds[THREAD_IDLE]));
    }
}

static void write_states(json out, const double *seconds)
{
    for (enum thread_state state = 0; state < THREAD_STATE_COUNT; state++)
        json_number(out, states[state].key, seconds[state]);
}

static void write_thread(json out, const struct run *run, const struct thread_time *thread)
{
    const struct process *process = &run->processes.items[thread->location->process];
    json_object(out, NULL);
    json_number(out, "rank", process->rank);
    json_number(out, "pid", process->pid);
    json_number(out, "thread", thread->location->thread);
    json_string(out, "role", thread_role_name(thread->role));
    json_string(out, "cpus", thread->location->cpus);
    json_number(out, "wall_s", thread_lifetime(thread));
    write_states(out, thread->seconds);
    json_number(out, "parallel_s", thread->parallel_s);
    json_number(out, "serial_s", thread->serial_s);
    json_end_object(out);
}

static void write_crowding(json out, const struct crowding *crowding)
{
    json_object(out, NULL);
    json_string(out, "kind", crowding->process_count > 1 ? "overlapping" : "oversubscribed");
    json_string(out, "host", crowding->host);
    json_string(out, "cpus", crowding->cpus);
    json_number(out, "threads", (double)crowding->thread_count);
    json_array(out, "ranks");
    ARRAY_EACH (span, crowding->ranks.spans)
        for (int64_t rank = span->first; rank <= span->last; rank++)
            json_number(out, NULL, (double)rank);
    json_end_array(out);
    json_end_object(out);
}

void threads_json(const struct report *report, json out)
{
    AUTO_THREADING threading;
    threading_analyse(&threading, report->profile);
    json_array(out, "threads");
    ARRAY_EACH (thread, threading.threads)
        write_thread(out, report->profile->run, thread);
    json_end_array(out);
    json_object(out, "threading");
    write_states(out, threading.seconds);
    json_number(out, "team_size", threading.team_size);
    json_number(out, "serial_s", threading.master_count ? threading.serial_s : NAN);
    json_number(out, "serial_saving_s", threading.master_count ? threading.serial_saving_s : NAN);
    json_array(out, "binding");
    ARRAY_EACH (crowding, threading.crowdings)
        write_crowding(out, crowding);
    json_end_array(out);
    json_end_object(out);
}
