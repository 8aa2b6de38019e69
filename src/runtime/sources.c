#include "runtime/sources.h"

#include "base/launcher.h"
#include "base/programs.h"
#include "base/syscall.h"
#include "base/text.h"
#include "runtime/counting.h"
#include "runtime/devices.h"
#include "runtime/stack.h"
#include "runtime/values.h"
#include "stave/plugin.h"
#include "store/environment.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

enum { MOST_METRICS = 64, MOST_PLUGINS = 16 };

struct series {
    void *data;
    uint64_t due_ns;
    union stave_number last;
    bool is_open, has_last;
};

struct rt_sources {
    struct series series[MOST_METRICS];
};

static struct metric {
    struct stave_source_metric given;
    uint32_t id;
    struct series timed; /* under the lock */
} metrics[MOST_METRICS];
static int metric_count, plugin_count;
static void (*stops[MOST_PLUGINS])(void);
static int reading_pid; /* a forked child has lost the plug-ins' threads, and so reads nothing */
static int readers;

static bool takes(uint32_t scope)
{
    return scope == STAVE_PER_JOB    ? launcher_seat(environ).rank <= 0
           : scope == STAVE_PER_NODE ? !launcher_local_rank(environ)
                                     : scope <= STAVE_PER_PROCESS;
}

static void complain_of(const char *subject, const char *message)
{
    char problem[1024];
    struct text text = text_in(problem, sizeof problem);
    text_add(&text, "plugin ");
    text_add(&text, subject);
    text_add(&text, *subject ? ": " : "");
    text_add(&text, message ? message : "");
    rt_process_add_fact("problem", problem);
}

static void complain(const char *message)
{
    complain_of("", message);
}

static int add_metric(const struct stave_source_metric *given, size_t size)
{
    struct metric metric = {0};
    memcpy(&metric.given, given, MIN(size, sizeof metric.given));
    given = &metric.given;
    if (!given->name || !*given->name || !takes(given->scope) || reading_pid)
        return -1;
    if (metric_count == MOST_METRICS) {
        complain("plug-ins have more than 64 metrics; the rest are left out");
        return -1;
    }
    enum store_value_type type = given->is_total
                                     ? (given->is_real ? STORE_REAL_GAIN : STORE_INTEGER_GAIN)
                                 : given->is_real ? STORE_REAL
                                                  : STORE_INTEGER;
    metric.id = rt_named_metric((struct rt_name){given->name, strlen(given->name)}, type,
                                given->unit ? given->unit : "");
    if (!metric.id)
        return -1;
    metrics[metric_count] = metric;
    return metric_count++;
}

/* Turns a running total into its gain. False if there is nothing to record. */
ARCH_USES_FLOATS static bool take_value(const struct stave_source_metric *metric,
                                        struct series *series, union stave_number *value)
{
    if (metric->is_real && !rt_is_finite(value->integer))
        return false;
    if (!metric->is_total)
        return true;
    union stave_number last = series->has_last ? series->last : *value;
    series->last = *value;
    series->has_last = true;
    if (metric->is_real)
        value->real -= last.real;
    else
        value->integer = (int64_t)((uint64_t)value->integer - (uint64_t)last.integer);
    return value->integer;
}

static void add_reading(int number, uint64_t monotonic_ns, union stave_number value)
{
    if (number < 0 || number >= metric_count || !rt_process_own())
        return;
    struct metric *metric = &metrics[number];
    uint64_t mask = rt_lock();
    struct store_reading *record =
        take_value(&metric->given, &metric->timed, &value)
            ? store_begin(&rt_process.stream, STORE_READING, sizeof *record)
            : NULL;
    if (record) {
        *record = (struct store_reading){record->head, metric->id, monotonic_ns, value.integer};
        store_commit(&rt_process.stream, record);
    } else if (rt_process.stream.error) {
        rt_process_lost(rt_process.stream.error);
    }
    rt_unlock(mask);
}

static bool is_read_by(const struct metric *metric, const struct rt_thread *thread)
{
    return metric->given.read && (thread->is_first || metric->given.scope == STAVE_PER_THREAD);
}

static void read_all(void *argument)
{
    struct rt_thread *thread = argument;
    /* Values alone would bring a library's idle threads into the report. */
    enum { FIRST_NODES = 2 };
    bool records = !rt_is_paused() && (thread->is_first || thread->node_count > FIRST_NODES);
    for (int i = 0; i < metric_count; i++) {
        const struct stave_source_metric *metric = &metrics[i].given;
        struct series *series = &thread->sources->series[i];
        uint64_t now_ns = metric->interval_ns ? rt_monotonic_now() : 0;
        if (!is_read_by(&metrics[i], thread) || now_ns < series->due_ns)
            continue;
        series->due_ns = now_ns + metric->interval_ns;
        if (!series->is_open)
            series->data = metric->open ? metric->open(metric->data) : metric->data;
        series->is_open = true;
        union stave_number value = {0};
        if (metric->read(series->data, &value) && take_value(metric, series, &value) && records)
            rt_value_record(thread, metrics[i].id, metric->is_real, value.integer);
    }
}

/* As in a device's driver, the files, locks and threads in there are not the program's. */
static void call_plugins(void (*function)(void *), void *argument)
{
    int saved = errno;
    bool was_inside = rt_in_device_call;
    rt_in_device_call = true;
    arch_call_out(function, argument);
    rt_in_device_call = was_inside;
    errno = saved;
}

void rt_sources_read(struct rt_thread *thread)
{
    /* A plug-in may take more stack than programs give their signal handlers. */
    if (rt_serves_device || rt_is_foreign_stack((int64_t)__builtin_frame_address(0)))
        return;
    __atomic_fetch_add(&readers, 1, __ATOMIC_SEQ_CST);
    if (__atomic_load_n(&reading_pid, __ATOMIC_SEQ_CST) == rt_process.pid)
        call_plugins(read_all, thread);
    __atomic_fetch_sub(&readers, 1, __ATOMIC_SEQ_CST);
}

void rt_sources_start(struct rt_thread *thread)
{
    for (int i = 0; OBSERVE(reading_pid) == rt_process.pid && i < metric_count && !thread->sources;
         i++)
        if (is_read_by(&metrics[i], thread))
            thread->sources = sys_pages(sizeof *thread->sources);
    if (thread->sources)
        rt_close_gate(thread);
}

void rt_sources_stop(struct rt_thread *thread)
{
    if (thread->sources)
        SYS(munmap, thread->sources, sizeof *thread->sources);
    thread->sources = NULL;
}

static void load(const char *path, const char *arguments)
{
    static const struct stave_source_host host = {sizeof host, takes, add_metric, add_reading,
                                                  complain};
    void *library = dlopen(path, RTLD_NOW);
    if (!library) {
        complain_of("a plug-in is left out", dlerror());
        return;
    }
    __typeof__(stave_source_start) *start = (__typeof__(start))dlsym(library, "stave_source_start");
    int earlier_metrics = metric_count;
    const char *failure = start ? start(&host, arguments) : "it defines no stave_source_start";
    if (failure) {
        metric_count = earlier_metrics;
        complain_of(path, failure);
    } else {
        stops[plugin_count++] = (void (*)(void))dlsym(library, "stave_source_stop");
    }
    dlerror(); /* the program must not find our error there */
}

static void load_all(void *list)
{
    for (char *rest = list, *line;
         plugin_count < MOST_PLUGINS && (line = strsep(&rest, "\n")) && *line;) {
        const char *path = strsep(&line, ":");
        load(path, line ? line : "");
    }
}

static void read_now(void)
{
    for (int i = 0; rt_self->sources && i < metric_count; i++)
        rt_self->sources->series[i].due_ns = 0;
    struct rt_thread *thread = rt_self->sources ? rt_claim_attached(ARCH_RETURN_SLOT()) : NULL;
    if (thread)
        rt_release(thread);
}

/* The budget and the report's estimate of the overhead go by this. */
static void measure_cost(struct rt_thread *thread)
{
    enum { ATTEMPTS = 3 };
    uint64_t shortest = UINT64_MAX;
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        uint64_t start = rt_now();
        rt_sources_read(thread);
        shortest = MIN(shortest, rt_now() - start);
    }
    rt_counting_add_cost(shortest);
}

__attribute__((constructor(220))) static void start_plugins(void)
{
    const char *list = text_variable(environ, STORE_ENV_SOURCES);
    if (!list || program_role(program_invocation_name) != PROGRAM_OTHER || !rt_process_attach())
        return;
    char *copy = sys_pages(strlen(list) + 1);
    if (!copy)
        return;
    call_plugins(load_all, memcpy(copy, list, strlen(list) + 1));
    PUBLISH(reading_pid, rt_process.pid);
    struct rt_thread *thread = rt_claim(ARCH_RETURN_SLOT());
    if (!thread)
        return;
    rt_sources_start(thread);
    if (thread->sources)
        measure_cost(thread);
    rt_release(thread);
}

static void stop_all(void *unused)
{
    (void)unused;
    for (int i = 0; i < plugin_count; i++)
        if (stops[i])
            stops[i]();
}

__attribute__((destructor)) static void stop_plugins(void)
{
    enum { PATIENCE_MS = 1000 };
    if (!reading_pid || reading_pid != SYS(getpid, 0))
        return;
    read_now();
    __atomic_store_n(&reading_pid, -1, __ATOMIC_SEQ_CST);
    for (int waited_ms = 0; OBSERVE(readers) && waited_ms < PATIENCE_MS; waited_ms++)
        SYS(nanosleep, &(struct timespec){.tv_nsec = 1000000}, 0);
    call_plugins(stop_all, NULL);
}
