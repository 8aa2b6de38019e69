/* Why something cannot be counted, and what to do about it. */
#include "base/cpu.h"
#include "base/libraries.h"
#include "base/options.h"
#include "counters/lookup.h"

#include <errno.h>
#include <string.h>

#define SEE_THE_LIST "`stave counters` lists what can be counted here"
#define INSTALL_LIBPFM(purpose)                                        \
    (library_is_built_in(LIBRARY_PFM)                                  \
         ? purpose "install libpfm4, or name its file in STAVE_LIBPFM" \
         : purpose "build Stave again with libpfm4 (on Debian: libpfm4-dev)")

const char *cause_name(enum obstacle_cause cause)
{
    static const char *const names[] = {
        NULL,         "unknown_name", "no_pmu", "not_permitted", "not_on_this_machine",
        "no_library", "too_many",     "refused"};
    return names[cause];
}

struct obstacle obstacle_without_pmu(void)
{
    if (cpu_is_virtual())
        return (struct obstacle){CAUSE_NO_PMU, "this virtual machine has no PMU",
                                 "use a physical node, or have the host pass its counters on; "
                                 "`--counters software` works without"};
    return (struct obstacle){
        CAUSE_NO_PMU, "the kernel has found no PMU",
        "use a kernel that knows this CPU; `--counters software` works without"};
}

static struct obstacle forbidden(struct machine *machine, const struct counter_source *source)
{
    if (source->kind == SOURCE_POWERCAP)
        return (struct obstacle){
            CAUSE_NOT_PERMITTED, "only root may read the energy counters",
            "ask for `sysctl kernel.perf_event_paranoid=0`, or for read access to "
            "/sys" POWERCAP_DIRECTORY "*/energy_uj"};
    int needed = source->scope == SCOPE_NODE ? 0 : source->excludes_kernel ? 2 : 1;
    if (machine->paranoid <= needed)
        return (struct obstacle){
            CAUSE_NOT_PERMITTED, "a container or a security policy forbids perf_event_open",
            "start the container with --cap-add PERFMON; `--counters rusage` works without"};
    static const char *const what[] = {"counting for the whole node", "counting in the kernel",
                                       "all counting"};
    return (struct obstacle){
        CAUSE_NOT_PERMITTED,
        arena_format(&machine->strings, "perf_event_paranoid is %d, which forbids %s",
                     machine->paranoid, what[needed]),
        arena_format(&machine->strings, "ask for `sysctl kernel.perf_event_paranoid=%d`", needed)};
}

struct obstacle obstacle_of_error(struct machine *machine, const struct counter_source *source,
                                  int error)
{
    if (source->kind == SOURCE_PAPI)
        return (struct obstacle){CAUSE_REFUSED, "PAPI knows the event, but cannot count it here",
                                 "`papi_component_avail` may tell why"};
    if (error == EACCES || error == EPERM || error == ENOSYS)
        return forbidden(machine, source);
    if (error == ENOENT || error == ENODEV || error == EOPNOTSUPP || error == EINVAL)
        return (struct obstacle){CAUSE_NOT_ON_THIS_MACHINE,
                                 "this CPU has no such event, or not in this mode", SEE_THE_LIST};
    return (struct obstacle){
        CAUSE_REFUSED, arena_format(&machine->strings, "the kernel refuses: %s", strerror(error)),
        error == EBUSY ? "end the other tool that holds the counters" : SEE_THE_LIST};
}

struct search {
    struct machine *machine;
    const char *typed, *nearest;
    size_t distance;
};

static void consider(void *context, enum name_origin origin, const char *name, const char *about)
{
    (void)origin, (void)about;
    struct search *search = context;
    size_t distance = 2 * options_distance(search->typed, name);
    /* TOT_CYC is nearer to PAPI_TOT_CYC than to anything of its own length. */
    if (strlen(search->typed) > 3 && strcasestr(name, search->typed))
        distance = MIN(distance, 3 + (strlen(name) - strlen(search->typed)) / 4);
    if (distance < search->distance) {
        search->distance = distance;
        search->nearest = arena_copy(&search->machine->strings, name);
    }
}

struct obstacle obstacle_in_words(struct machine *machine, struct obstacle obstacle)
{
    if (!obstacle.unknown_name)
        return obstacle;
    struct search search = {machine, obstacle.unknown_name, NULL, SIZE_MAX};
    ARRAY_EACH (definition, machine->catalog.definitions)
        consider(&search, 0, definition->derived.name, "");
    machine_list_names(machine, consider, &search);
    return (struct obstacle){
        CAUSE_UNKNOWN_NAME,
        arena_format(&machine->strings, "the name %s is unknown, and the nearest is %s",
                     search.typed, search.nearest),
        native_names_are_known() ? "`stave counters --all` lists the names"
                                 : INSTALL_LIBPFM("for the CPU's native names, ")};
}

struct obstacle obstacle_worse(struct obstacle first, struct obstacle second)
{
    bool is_foreign = second.cause == CAUSE_UNKNOWN_NAME && first.cause != CAUSE_UNKNOWN_NAME;
    return !first.cause || is_foreign ? second : first;
}

struct obstacle obstacle_more_telling(struct obstacle first, struct obstacle second)
{
    bool is_own = first.cause == CAUSE_UNKNOWN_NAME && second.cause != CAUSE_UNKNOWN_NAME;
    return !first.cause || is_own ? second : first;
}

struct obstacle obstacle_of_definition(struct machine *machine, const struct definition *definition,
                                       struct obstacle best)
{
    /* In a user's file, a name that is unknown is more likely a slip than another CPU's. */
    if (!definition->is_built_in &&
        (best.cause == CAUSE_UNKNOWN_NAME || best.cause == CAUSE_REFUSED)) {
        best = obstacle_in_words(machine, best);
        best.reason = arena_format(&machine->strings, "%s:%u: %s", definition->file,
                                   definition->line, best.reason);
        return best;
    }
    if (best.cause != CAUSE_UNKNOWN_NAME)
        return best;
    if (!machine->core_kinds)
        return obstacle_without_pmu();
    if (!native_names_are_known())
        return (struct obstacle){CAUSE_NO_LIBRARY,
                                 "libpfm4 is missing, which knows the CPU's events",
                                 INSTALL_LIBPFM("")};
    return (struct obstacle){
        CAUSE_NOT_ON_THIS_MACHINE, "Stave knows no event for it on this CPU",
        "define it in a file of your own, from the events that `stave counters --all` lists"};
}
