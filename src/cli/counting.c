#include "cli/counting.h"

#include "base/buffer.h"
#include "base/libraries.h"
#include "cli/installation.h"
#include "cli/topology.h"
#include "counters/papi.h"
#include "model/notices.h"
#include "store/environment.h"

#include <string.h>

#define PROBLEM_KIND "counter_unavailable"

struct error *machine_open_installed(struct machine *machine)
{
    AUTO_FREE char *definitions = NULL;
    TRY(installed_path(COUNTER_DEFINITIONS, &definitions));
    return machine_open(machine, definitions);
}

static struct error *check_sampling(const struct counter_plan *plan)
{
    const char *rate = getenv(STORE_ENV_SAMPLE_HZ);
    for (uint32_t i = 0; i < plan->source_count; i++)
        if (plan->sources[i].sampling == SAMPLED_BY_SIGNAL && rate && !strcmp(rate, "0"))
            return error_new("--counters: @PERIOD takes samples, so leave out --sample off");
    return NULL;
}

struct error *counting_prepare(struct counting *counting, const struct option_list *lists)
{
    unsetenv(STORE_ENV_COUNTERS);
    if (!lists->values.count)
        return NULL;
    AUTO_BUFFER list = {0};
    ARRAY_EACH (value, lists->values)
        buffer_add(&list, "%s,", *value);
    TRY(machine_open_installed(&counting->machine));
    TRY(error_wrap(request_make(&counting->request, &counting->machine, list.text), "--counters"));
    TRY(check_sampling(counting->request.plan));
    AUTO_FREE char *word = allocate(PLAN_TEXT_SIZE, 1);
    counter_plan_encode(counting->request.plan, word);
    if (counting->request.plan->counter_count)
        setenv(STORE_ENV_COUNTERS, word, 1);
    return NULL;
}

void counting_begin(struct counting *counting, struct store_stream *stream, bool warns)
{
    struct arena *strings = &counting->machine.strings;
    const struct request *request = &counting->request;
    ARRAY_EACH (wish, request->wishes) {
        const char *cause = cause_name(wish->obstacle.cause);
        if (wish->derived.formula && !cause)
            store_append_fact(stream, "derived", derived_encode(&wish->derived, strings));
        else
            store_append_fact(stream, "counter",
                              arena_format(strings, "%d %s %s %s",
                                           cause ? 0 : request->plan->counters[wish->counter].scope,
                                           wish->named_at ? "named" : "needed", cause ? cause : "-",
                                           wish->name));
    }
    struct screen screen = screen_on(stderr);
    for (const char **warning = request_warnings(request, &counting->machine); *warning;
         warning++) {
        store_append_fact(stream, "problem", arena_format(strings, PROBLEM_KIND " %s", *warning));
        if (warns)
            screen_say(&screen, STYLE_PLAIN, "stave: ", "%s", *warning);
    }
}

void counting_forget_warnings(struct run *run)
{
    run_forget_problems(run, PROBLEM_KIND);
}

void counting_free(struct counting *counting)
{
    request_free(&counting->request);
    machine_free(&counting->machine);
}

void counting_check(const struct screen *screen, const char *good, const char *note)
{
    static const char *const trials[][2] = {{"instructions", "the CPU's counters"},
                                            {"task-clock", "the kernel's software events"},
                                            {"energy-pkg", "energy"}};
    AUTO_MACHINE machine = {0};
    struct error *error = machine_open_installed(&machine);
    if (error)
        screen_say(screen, STYLE_PLAIN, note, "%s", error->message);
    for (size_t i = 0; i < COUNT_OF(trials) && !error; i++) {
        AUTO_RECIPE recipe = {0};
        struct obstacle obstacle =
            obstacle_in_words(&machine, machine_resolve(&machine, trials[i][0], &recipe));
        if (obstacle.cause)
            screen_say(screen, STYLE_PLAIN, note, "%s cannot be read: %s; %s", trials[i][1],
                       obstacle.reason, obstacle.remedy);
        else
            screen_say(screen, STYLE_PLAIN, good, "%s can be read", trials[i][1]);
    }
    error_free(error);
    const struct {
        bool is_usable, is_there;
        const char *name, *use;
    } libraries[] = {{library_is_built_in(LIBRARY_PFM), native_names_are_known(), "libpfm4",
                      "the CPU's native event names"},
                     {true, papi_load(), "libpapi", "the events of PAPI's components"},
                     {library_is_built_in(LIBRARY_HWLOC), topology_is_available(), "libhwloc",
                      "`stave counters --topology`"}};
    for (size_t i = 0; i < COUNT_OF(libraries); i++)
        if (libraries[i].is_usable)
            screen_say(screen, STYLE_PLAIN, libraries[i].is_there ? good : note, "%s is %s %s",
                       libraries[i].name,
                       libraries[i].is_there ? "there, for" : "missing; install it for",
                       libraries[i].use);
}
