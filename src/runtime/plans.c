#include "runtime/plans.h"

#include "base/syscall.h"
#include "base/text.h"
#include "base/unseen.h"
#include "runtime/arch/arch.h"
#include "runtime/modules.h"
#include "runtime/process.h"
#include "store/environment.h"

#include <sys/stat.h>
#include <unistd.h>

/* Read once, since the program may change its environment. */
static struct {
    bool read;
    char directory[PATH_MAX], planner[PATH_MAX], library_path[4 * PATH_MAX];
    struct rules rules;
} settings;

static const struct rt_plan *plans;

/* The path is off the stack, which may be a signal handler's small one. */
static long open_in_directory(const char *name, int flags)
{
    long directory = sys_open(settings.directory, O_PATH);
    long fd = SYS(openat, directory, name, flags | O_CLOEXEC);
    SYS(close, directory);
    return fd;
}

/* A copy, since a mapping would fault if the file went from a network file system. */
static void *read_whole(const char *name, size_t *size)
{
    long fd = open_in_directory(name, O_RDONLY), got;
    struct stat status = {0};
    char *content = SYS(fstat, fd, &status) ? NULL : sys_pages((size_t)status.st_size);
    *size = 0;
    while (content && (got = SYS(read, fd, content + *size, (size_t)status.st_size - *size)) > 0)
        *size += (size_t)got;
    SYS(close, fd);
    if (content && *size != (size_t)status.st_size) {
        SYS(munmap, content, status.st_size);
        content = NULL;
    }
    return content;
}

static bool copy_variable(const char *name, const char *prefix, char *buffer, size_t capacity)
{
    const char *value = text_variable(environ, name);
    struct text text = text_in(buffer, capacity);
    text_add(&text, prefix);
    text_add(&text, value ? value : "");
    return value;
}

COLD static void read_settings(void)
{
    uint64_t mask = rt_lock();
    bool wanted =
        !settings.read && copy_variable(STORE_ENV_PLANS, "", settings.directory, PATH_MAX);
    if (wanted) {
        copy_variable(STORE_ENV_PLANNER, "", settings.planner, PATH_MAX);
        copy_variable("LD_LIBRARY_PATH", "LD_LIBRARY_PATH=", settings.library_path,
                      sizeof settings.library_path);
        settings.rules.start = read_whole(PLAN_RULES_FILE, &settings.rules.size);
    }
    PUBLISH(settings.read, true);
    rt_unlock(mask);
    if (wanted && !settings.rules.start && rt_process_attach())
        rt_process_add_fact("problem", "no_plan --filter and --probe were not applied, because "
                                       "their rules could not be read from the run's directory");
}

const struct rules *rt_rules(void)
{
    if (UNLIKELY(!OBSERVE(settings.read)))
        read_settings();
    return settings.rules.start ? &settings.rules : NULL;
}

void rt_rules_note_matches(const uint8_t *matched, size_t count)
{
    long fd = open_in_directory(PLAN_MATCHED_FILE, O_RDWR);
    for (size_t i = 0; i < count && fd >= 0; i++) {
        uint8_t known = 0;
        if (matched[i] && SYS(pread64, fd, &known, 1, i) == 1 && !known)
            SYS(pwrite64, fd, &matched[i], 1, i);
    }
    SYS(close, fd);
}

static void run_planner(void *binary)
{
    const char *words[] = {settings.planner, settings.directory, binary, NULL};
    const char *environment[] = {settings.library_path, NULL};
    uint64_t mask = rt_block_signals();
    unseen_run(words, environment, -1);
    rt_restore_signals(mask);
}

static const struct plan *read_plan(const struct store_module *module)
{
    char name[32];
    struct text text = text_in(name, sizeof name);
    text_add_number(&text, plan_identity(module), 16);
    text_add(&text, PLAN_SUFFIX);
    size_t size;
    const struct plan *plan = read_whole(name, &size);
    return plan && size >= sizeof *plan && size == plan_size(plan) ? plan : NULL;
}

void rt_plan_problem(const struct rt_plan *plan, const char *before, const char *after)
{
    char message[768];
    struct text text = text_in(message, sizeof message);
    text_add(&text, before);
    text_add(&text, plan->module->path);
    text_add(&text, after);
    rt_process_add_fact("problem", message);
}

static void report_problems(const struct rt_plan *entry)
{
    const struct plan *plan = entry->plan;
    if (!plan) {
        rt_plan_problem(
            entry, "no_plan --filter and --probe were not applied to ",
            ", because it has changed on disk, or because the planner cannot run or "
            "write on this node; see that `ldd lib/stave/stave-planner` finds all there");
        return;
    }
    const char *end = plan_problems(plan) + plan->problems_size;
    for (const char *at = plan_problems(plan); at < end; at += __builtin_strlen(at) + 1)
        rt_process_add_fact("problem", at);
}

static const struct rt_plan *plan_of(const struct store_module *module)
{
    const struct rt_plan *entry = OBSERVE(plans);
    while (entry && entry->module != module)
        entry = entry->next;
    return entry;
}

COLD static const struct rt_plan *load_plan(uintptr_t address)
{
    const struct store_module *module = rt_module_record(STORE_PLACE_MODULE(rt_place(address)));
    if (!module || plan_of(module))
        return plan_of(module);
    const struct plan *plan = read_plan(module);
    if (!plan) {
        arch_call_out(run_planner, (void *)module->path);
        plan = read_plan(module);
    }
    uint64_t mask = rt_lock();
    struct rt_plan *added = plan_of(module) ? NULL : rt_keep(sizeof *added);
    if (added) {
        *added = (struct rt_plan){plans, plan, module};
        PUBLISH(plans, added);
    }
    rt_unlock(mask);
    if (added)
        report_problems(added);
    else if (plan)
        SYS(munmap, plan, plan_size(plan));
    return plan_of(module);
}

const struct rt_plan *rt_plan_at(uintptr_t address)
{
    for (const struct rt_plan *entry = OBSERVE(plans); entry; entry = entry->next) {
        uint64_t offset = address - entry->module->bias;
        if (entry->plan && entry->plan->low <= offset && offset < entry->plan->high &&
            rt_module_is_loaded(entry->module->id))
            return entry;
    }
    return load_plan(address);
}
