/* Hands the parts' tasks to the processes that help, and their results back to the first. */
#include "model/parts/parts.h"

#include "base/parallel.h"
#include "model/load.h"

enum {
    MOST_PARTS = 4096,  /* each may take a mapping */
    MOST_AT_ONCE = 64,  /* the first process holds a result of each */
    MOST_AS_EQUALS = 4, /* among more processes, merging is work enough for the first */
    MOST_THREADS = 4,   /* each reads the program's debug information */
};

struct crew {
    struct stored_run *stored;
    const struct task_list *list;
    size_t files_each, parts, processes, workers;
};

static struct task task_of(const struct crew *crew, size_t part, bool is_first)
{
    size_t first = part * crew->files_each;
    return (struct task){crew->list->kind, first,
                         MIN(crew->files_each, crew->stored->file_count - first), is_first};
}

/* A part has the same one for both its tasks, whose cache may still hold the files. */
static size_t worker_of(const struct crew *crew, size_t part)
{
    return crew->processes - 1 - part % crew->workers;
}

static void ask(const struct crew *crew, size_t part, bool is_first, struct parcel *out)
{
    struct task task = task_of(crew, part, is_first);
    WIRE_PUT(out, task);
    wire_put_text(out, crew->stored->run->data_directory);
    for (size_t i = 0; i < task.file_count; i++)
        wire_put_text(out, crew->stored->files[task.first_file + i].name);
    if (crew->list->ask)
        crew->list->ask(crew->stored, &task, out);
}

static struct error *perform(struct helper *helper, const struct parcel *asked, struct parcel *out)
{
    struct wire in = {asked->bytes};
    struct task task = WIRE_TAKE(&in, struct task);
    AUTO_RUN *run = run_new();
    run->data_directory = wire_take_text(&in);
    struct stored_run part = {run, .files = allocate(task.file_count, sizeof *part.files),
                              task.file_count};
    for (size_t i = 0; i < task.file_count; i++)
        part.files[i].name = wire_take_text(&in);
    struct error *error = task.kind == TASK_SURVEY ? survey_perform(&part, out)
                                                   : contents_perform(helper, &part, &in, out);
    stored_free(&part);
    return error;
}

static void helper_free(struct helper *helper)
{
    if (helper->symbols)
        symbols_discard(helper->symbols);
    python_names_free(helper->python_names);
}

static void take(const struct crew *crew, size_t part, struct parcel *result)
{
    struct task task = task_of(crew, part, false);
    crew->list->take(crew->stored, &task, &(struct wire){result->bytes});
}

/* One exchange hands out new tasks and brings back the last ones' results, so that the helpers work
 * while the first process merges. */
static struct error *work_with_processes(const struct crew *crew, const struct transport *transport)
{
    CLEANUP(helper_free) struct helper own = {0};
    AUTO_PARCELS *out = parcels_new(transport);
    AUTO_PARCELS *in = parcels_new(transport);
    for (size_t taken = 0, asked = 0; taken < crew->parts;) {
        size_t until = MIN(asked + MIN(crew->workers, MOST_AT_ONCE), crew->parts);
        for (size_t part = asked; part < until; part++)
            if (worker_of(crew, part))
                ask(crew, part, part < crew->workers, &out[worker_of(crew, part)]);
        transport_exchange(transport, out, in);
        for (; taken < asked; taken++) {
            struct parcel *result = &in[worker_of(crew, taken)];
            take(crew, taken, result);
            if (crew->workers > MOST_AT_ONCE) {
                free(result->bytes);
                *result = (struct parcel){0};
            }
        }
        for (; asked < until; asked++) {
            if (worker_of(crew, asked))
                continue;
            in->size = 0;
            ask(crew, asked, asked < crew->workers, in);
            TRY(perform(&own, in, out));
        }
    }
    return NULL;
}

struct team {
    const struct crew *crew;
    struct error *error; /* of the first part that failed */
    bool has_failed;
    struct member {
        struct helper helper;
        struct parcel asked, result;
        struct error *error;
    } members[MOST_THREADS];
};

static void perform_on_thread(void *context, size_t thread, size_t part)
{
    struct team *team = context;
    struct member *member = &team->members[thread];
    bool is_first = !member->asked.bytes;
    member->asked.size = member->result.size = 0;
    if (OBSERVE(team->has_failed))
        return;
    ask(team->crew, part, is_first, &member->asked);
    member->error = perform(&member->helper, &member->asked, &member->result);
}

static void take_on_thread(void *context, size_t thread, size_t part)
{
    struct team *team = context;
    struct member *member = &team->members[thread];
    if (team->error)
        error_free(member->error);
    else if ((team->error = member->error))
        PUBLISH(team->has_failed, true);
    else
        take(team->crew, part, &member->result);
    member->error = NULL;
}

static struct error *work_with_threads(const struct crew *crew)
{
    struct team team = {crew};
    /* Opening a binary does this, and must not change the environment under other threads. */
    unsetenv("DEBUGINFOD_URLS");
    parallel_each(MIN(parallel_workers(), MOST_THREADS), crew->parts, perform_on_thread,
                  take_on_thread, &team);
    for (struct member *member = team.members; member < team.members + MOST_THREADS; member++) {
        helper_free(&member->helper);
        free(member->asked.bytes);
        free(member->result.bytes);
    }
    return team.error;
}

struct error *parts_work(struct stored_run *stored, const struct transport *helpers,
                         const struct task_list *list)
{
    size_t files_each = (stored->file_count - 1) / MOST_PARTS + 1,
           processes = helpers ? helpers->count : 1;
    struct crew crew = {stored,     list,
                        files_each, (stored->file_count - 1) / files_each + 1,
                        processes,  processes - (processes > MOST_AS_EQUALS)};
    return processes > 1 ? work_with_processes(&crew, helpers) : work_with_threads(&crew);
}

struct error *run_help_load(const struct transport *transport)
{
    CLEANUP(helper_free) struct helper helper = {0};
    AUTO_PARCELS *out = parcels_new(transport);
    AUTO_PARCELS *in = parcels_new(transport);
    for (;;) {
        transport_exchange(transport, out, in);
        if (!in->size)
            continue;
        if (((const struct task *)in->bytes)->kind == TASK_DISMISS)
            return NULL;
        TRY(perform(&helper, in, out));
    }
}

void run_dismiss_helpers(const struct transport *transport)
{
    AUTO_PARCELS *out = parcels_new(transport);
    AUTO_PARCELS *in = parcels_new(transport);
    for (uint32_t i = 1; i < transport->count; i++)
        WIRE_PUT(&out[i], (struct task){TASK_DISMISS});
    transport_exchange(transport, out, in);
}
