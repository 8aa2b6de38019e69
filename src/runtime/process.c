#include "runtime/process.h"

#include "base/launcher.h"
#include "base/proc.h"
#include "base/programs.h"
#include "base/syscall.h"
#include "base/text.h"
#include "runtime/arch/arch.h"
#include "runtime/checking.h"
#include "runtime/definitions.h"
#include "runtime/devices.h"
#include "runtime/fork.h"
#include "runtime/loader.h"
#include "runtime/modules.h"
#include "runtime/run_queue.h"
#include "runtime/sampler.h"
#include "runtime/trace.h"
#include "runtime/unwind.h"
#include "store/check.h"
#include "store/staging.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct rt_process rt_process;
bool rt_clock_is_counter;

/* Read once, since the program may change its environment. A forked child keeps them. */
static struct {
    bool read, paused;
    char directory[PATH_MAX], copier[PATH_MAX];
    enum store_staging staging;
    struct store_stage_request store;
    int launch_pid;
    struct launcher_seat seat;
    uintptr_t first_thread; /* a child forked by another thread has none */
    struct stat standard_error;
    int (*fast_clock)(clockid_t, struct timespec *);
} settings;

uint64_t rt_block_signals(void)
{
    /* A blocked fault would kill the program without running its handler. */
    uint64_t blocked = ~(1UL << (SIGSEGV - 1) | 1UL << (SIGBUS - 1) | 1UL << (SIGSYS - 1)), old = 0;
    SYS(rt_sigprocmask, SIG_BLOCK, &blocked, &old, sizeof old);
    return old;
}

void rt_restore_signals(uint64_t mask)
{
    SYS(rt_sigprocmask, SIG_SETMASK, &mask, 0, sizeof mask);
}

bool rt_lock_if(bool may_wait, uint64_t *mask)
{
    *mask = rt_block_signals();
    while (__atomic_exchange_n(&rt_process.lock, 1, __ATOMIC_ACQUIRE)) {
        if (!may_wait) {
            rt_restore_signals(*mask);
            return false;
        }
        SYS(sched_yield, 0);
    }
    return true;
}

uint64_t rt_lock(void)
{
    uint64_t mask;
    rt_lock_if(true, &mask);
    return mask;
}

bool rt_is_on_first_stack(void)
{
    return arch_thread_pointer() == settings.first_thread;
}

void rt_unlock(uint64_t mask)
{
    PUBLISH(rt_process.lock, 0);
    rt_restore_signals(mask);
}

void *rt_keep(size_t size)
{
    enum { BLOCK = 64 << 10 };
    static struct block {
        size_t used;
    } * block;
    size = ROUND_UP(size, 8);
    if (size > BLOCK / 4)
        return sys_pages(size);
    if (!block || block->used + size > BLOCK - sizeof *block)
        block = sys_pages(BLOCK);
    if (!block)
        return NULL;
    block->used += size;
    return (char *)(block + 1) + block->used - size;
}

/* The kernel's own routine uses no vector registers, and no other tool stands in front of it. */
ARCH_ALIGNS_STACK uint64_t rt_monotonic_now(void)
{
    struct timespec time;
    if (!settings.fast_clock || settings.fast_clock(CLOCK_MONOTONIC, &time))
        return clock_nanoseconds(CLOCK_MONOTONIC);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

void rt_warn(const char *message, const char *detail)
{
    struct stat now = {0};
    if (SYS(fstat, STDERR_FILENO, &now) || now.st_dev != settings.standard_error.st_dev ||
        now.st_ino != settings.standard_error.st_ino)
        return;
    char line[512];
    struct text text = text_in(line, sizeof line - 1);
    text_add(&text, "stave: ");
    text_add(&text, message);
    text_add(&text, detail);
    line[text.length] = '\n';
    /* Past the file size limit, or into a closed pipe, the write raises a signal: swallow it. */
    uint64_t mask = rt_block_signals();
    long written = SYS(write, STDERR_FILENO, line, text.length + 1);
    if (written == -EPIPE || written == -EFBIG) {
        uint64_t raised = 1UL << ((written == -EPIPE ? SIGPIPE : SIGXFSZ) - 1);
        SYS(rt_sigtimedwait, &raised, 0, &(struct timespec){0}, sizeof raised);
    }
    rt_restore_signals(mask);
}

void rt_warn_no_room(int error)
{
    if (__atomic_exchange_n(&rt_process.warned, true, __ATOMIC_RELAXED))
        return;
    if (rt_process.record)
        rt_process.record->error = error;
    const char *message = "the program goes on, but its run directory cannot be written: ";
    if (error == ENOSPC || error == EDQUOT)
        message = "the disk is full; the program goes on, but new call paths are missing from ";
    else if (error == EFBIG)
        message =
            "file size limit reached; the program goes on, but new call paths are missing from ";
    rt_warn(message, settings.directory);
}

void rt_process_lost(int error)
{
    if (rt_process.record)
        ATOMIC_ADD(rt_process.record->lost, 1);
    rt_warn_no_room(error);
}

static int number_setting(const char *name)
{
    const char *value = text_variable(environ, name);
    return value ? (int)text_take_number(&value, 10) : 0;
}

static bool is_chosen(int rank)
{
    const char *list = text_variable(environ, STORE_ENV_RANKS);
    if (!list || rank < 0)
        return true;
    while (*list) {
        uint64_t first = text_take_number(&list, 10);
        list += *list != '\0';
        uint64_t last = text_take_number(&list, 10);
        list += *list != '\0';
        if (first <= (uint64_t)rank && (uint64_t)rank <= last)
            return true;
    }
    return false;
}

static void read_store_settings(const char *directory)
{
    struct text text = text_in(settings.directory, sizeof settings.directory);
    text_add(&text, directory);
    text = text_in(settings.copier, sizeof settings.copier);
    text_add(&text, text_variable(environ, STORE_ENV_COPIER) ?: "");
    settings.staging = number_setting(STORE_ENV_STAGING);
    settings.store = (struct store_stage_request){
        settings.directory,
        settings.copier,
        MIN(number_setting(STORE_ENV_CLOCK), STORE_CLOCK_MONOTONIC),
        launcher_step(environ),
        settings.seat.rank >= 0 ? launcher_job(environ) : 0,
        settings.seat.rank,
    };
}

static void read_settings(void)
{
    settings.read = true;
    const char *directory = text_variable(environ, STORE_ENV_DIRECTORY);
    settings.seat = launcher_seat(environ);
    if (!directory || !is_chosen(settings.seat.rank))
        return;
    read_store_settings(directory);
    settings.launch_pid = number_setting(STORE_ENV_LAUNCH_PID);
    if (SYS(gettid, 0) == SYS(getpid, 0))
        settings.first_thread = arch_thread_pointer();
    if (program_role(program_invocation_name) == PROGRAM_OTHER) {
        rt_sample_rate = (unsigned)number_setting(STORE_ENV_SAMPLE_HZ);
        rt_check_start(number_setting(STORE_ENV_CHECK), number_setting(STORE_ENV_CHECK_JOB));
    }
    SYS(fstat, STDERR_FILENO, &settings.standard_error);
    SYS(madvise, &rt_process, sizeof rt_process, MADV_WIPEONFORK);
}

static void note_command(int pid)
{
    enum { LONGEST = 32 << 10 };
    char *words = sys_pages(LONGEST);
    if (!words)
        return;
    const char *end = words + proc_read(pid, "cmdline", words, LONGEST), *previous = "";
    for (const char *word = words; word < end; previous = word, word += strlen(word) + 1)
        store_append_argument(&rt_process.stream, previous, word);
    SYS(munmap, words, LONGEST);
}

/* As a list such as 0-3,8, after the id if it is a thread's. The caller holds the lock. */
static void note_binding(uint32_t thread_id)
{
    static uint64_t allowed[128];
    static char list[1024];
    long size = SYS(sched_getaffinity, thread_id, sizeof allowed, allowed);
    struct text text = text_in(list, sizeof list);
    if (thread_id) {
        text_add_number(&text, thread_id, 10);
        text_add(&text, " ");
    }
    size_t start = text.length;
    long first = -1;
    for (long cpu = 0; cpu <= size * 8; cpu++) {
        bool set = cpu < size * 8 && allowed[cpu / 64] >> cpu % 64 & 1;
        if (set && first < 0) {
            first = cpu;
            text_add(&text, text.length > start ? "," : "");
            text_add_number(&text, (uint64_t)cpu, 10);
        } else if (!set && first >= 0) {
            if (cpu - 1 > first) {
                text_add(&text, "-");
                text_add_number(&text, (uint64_t)cpu - 1, 10);
            }
            first = -1;
        }
    }
    store_append_fact(&rt_process.stream, thread_id ? "thread_cpus" : "cpus", list);
}

static uint32_t measure_read_cost(void)
{
    enum { READS = 64, RECORDED_READS = 256 };
    uint64_t shortest = UINT32_MAX / RECORDED_READS;
    for (int attempt = 0; attempt < 3; attempt++) {
        uint64_t start = rt_now(), end = start;
        for (int i = 0; i < READS; i++)
            end = rt_now();
        shortest = MIN(shortest, end - start);
    }
    return (uint32_t)shortest * (RECORDED_READS / READS);
}

static int start_record(void)
{
    int error = store_file_open_staged(&rt_process.file, settings.staging, &settings.store);
    if (error)
        return error;
    struct store_header *header = rt_process.file.header;
    rt_clock_is_counter = header->clock == STORE_CLOCK_COUNTER;
    rt_trace_start_process();
    store_stream_open(&rt_process.stream, &rt_process.file);
    struct store_process *record = store_begin(&rt_process.stream, STORE_PROCESS, sizeof *record);
    if (!record) {
        ATOMIC_ADD(header->lost_processes, 1);
        return rt_process.stream.error ? rt_process.stream.error : EMFILE;
    }
    struct proc_status status = {0};
    record->id = rt_process.stream.id;
    rt_process.pid = record->pid = (int)SYS(getpid, 0);
    proc_status(record->pid, &status);
    record->parent_pid = status.parent;
    record->birth = status.birth;
    record->launch_pid = settings.launch_pid;
    record->job = settings.store.job;
    record->rank = settings.seat.rank;
    record->size = settings.seat.size;
    record->read_cost = measure_read_cost();
    rt_process.cpu_origin_ns = clock_nanoseconds(CLOCK_THREAD_CPUTIME_ID);
    record->started = rt_now();
    record->pause = settings.paused ? record->started << 1 | 1 : 0;
    store_commit(&rt_process.stream, record);
    uint64_t offset = store_offset(&rt_process.stream, record);
    while (!ATOMIC_REPLACE(header->newest_process, &record->previous, offset))
        continue;

    note_command(record->pid);
    note_binding(0);
    store_append_anchor(&rt_process.stream);
    PUBLISH(rt_process.record, record);
    rt_definitions_replay();
    return 0;
}

struct store_process *rt_process_attach(void)
{
    if (OBSERVE(rt_process.record) || rt_process.unmeasured)
        return rt_process.record;
    uint64_t mask = rt_lock();
    if (!settings.read)
        read_settings();
    if (!rt_process.record && !rt_process.unmeasured) {
        int error = settings.directory[0] ? start_record() : 0;
        if (error)
            rt_warn_no_room(error);
        rt_process.unmeasured = !rt_process.record;
    }
    rt_unlock(mask);
    return rt_process.record;
}

struct store_process *rt_process_own(void)
{
    struct store_process *record = OBSERVE(rt_process.record);
    return record && record->pid == SYS(getpid, 0) ? record : NULL;
}

void rt_process_end(enum store_process_state state)
{
    struct store_process *record = rt_process_own();
    if (!record)
        return;
    if (state != STORE_RUNNING) {
        rt_thread_flush();
        rt_device_settle(UINT64_MAX);
        uint64_t mask = rt_lock();
        for (const struct rt_thread *thread = rt_process.threads; thread; thread = thread->next) {
            if (!thread->location)
                continue;
            note_binding(thread->location->system_id);
            rt_run_queue_note(thread, RT_QUEUE_UNTIL);
        }
        store_append_anchor(&rt_process.stream);
        rt_unlock(mask);
    }
    record->ended = state == STORE_RUNNING ? 0 : rt_now();
    PUBLISH(record->state, state);
    if (state == STORE_EXITED && store_is_staged(&rt_process.file) &&
        !store_stage_leave(&rt_process.file))
        rt_warn("this node's stave-copier was killed, so the last of this process is missing from ",
                settings.directory);
}

void rt_process_set_rank(int rank, int size)
{
    settings.seat = (struct launcher_seat){rank, size};
    rt_process.record->rank = rank;
    rt_process.record->size = size;
}

void rt_process_set_paused(bool paused)
{
    struct store_process *record = rt_process_attach();
    if (!record)
        return;
    uint64_t mask = rt_lock();
    if (paused != settings.paused) {
        settings.paused = paused;
        uint64_t now = rt_now(), total = store_paused_until(record->pause, now);
        if (!paused)
            rt_process.resumed = now;
        PUBLISH(record->pause, paused ? (now - total) << 1 | 1 : total << 1);
        rt_threads_alert();
    }
    rt_unlock(mask);
}

void rt_process_add_fact(const char *name, const char *value)
{
    uint64_t mask = rt_lock();
    store_append_fact(&rt_process.stream, name, value);
    rt_unlock(mask);
}

void rt_process_note_thread_binding(uint32_t thread_id)
{
    uint64_t mask = rt_lock();
    note_binding(thread_id);
    rt_unlock(mask);
}

void rt_process_note_binding(void)
{
    rt_process_note_thread_binding(0);
}

/* A probed library's constructor may run before this one, and attaches the process itself. */
__attribute__((constructor(101))) static void process_starts(int argc, char **argv)
{
    (void)argc;
    if (!rt_process_attach())
        return;
    settings.first_thread = arch_thread_pointer();
    rt_unwind_start(argv);
    rt_modules_start();
    if (!rt_clock_is_counter)
        settings.fast_clock = (int (*)(clockid_t, struct timespec *))rt_find_symbol(
                                  "__vdso_clock_gettime", RT_FROM_START)
                                  .address;
    rt_threads_start();
    rt_fork_start();
}

/* Nothing is unmapped: later destructors and other threads go on recording. */
__attribute__((destructor)) static void process_exits(void)
{
    rt_process_end(STORE_EXITED);
}

/* AddressSanitizer refuses to start behind another preloaded library unless told otherwise. */
EXPORT const char *__asan_default_options(void) // NOLINT(bugprone-reserved-identifier)
{
    return "verify_asan_link_order=0";
}
