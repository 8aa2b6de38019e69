/* Preloaded by `stave check --memory`. Before any other library has started, it starts the program
 * again: under valgrind, or with the options that send a sanitizer's reports to the run's
 * directory. So it does not matter which launcher or script started the program, or on which node.
 */
#include "adapters/watch/module/subject.h"
#include "base/launcher.h"
#include "base/syscall.h"
#include "base/text.h"
#include "store/watch.h"

#include <limits.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/utsname.h>

/* "PID PROGRAM", while that process is on its way to that program. */
#define RESTARTING "STAVE_RESTARTING"

enum { LONGEST_WORD = 128 << 10, MOST_OWN_WORDS = 32 };

struct engine {
    const char *name;
    const char *symbol, *variable; /* of a sanitizer */
    const char *options[4];
};

/* A leak must not fail a rank, since the launcher would end the others before they report theirs.
 */
static const struct engine engines[] = {
    {"asan",
     "__asan_init",
     "ASAN_OPTIONS",
     {"exitcode=0:abort_on_error=1:halt_on_error=0:fast_unwind_on_malloc=0:verify_asan_link_order="
      "0"}},
    {"tsan",
     "__tsan_init",
     "TSAN_OPTIONS",
     {"exitcode=0:abort_on_error=1:detect_deadlocks=0:report_signal_unsafe=0:report_thread_leaks="
      "0"}},
    {"memcheck", .options = {"--tool=memcheck", "--leak-check=full",
                             "--show-leak-kinds=definite,indirect", "--track-origins=yes"}},
    {"helgrind", .options = {"--tool=helgrind", "--track-lockorders=no"}},
};

struct words {
    char **items;
    size_t count;
};

struct restart {
    char *const *arguments, *const *environment;
    const char *program, *stem; /* what the engine's files are called, but for their ends */
    struct words new_arguments, new_environment;
};

#define JOIN(...) join((const char *const[]){__VA_ARGS__, NULL})
static char *join(const char *const *parts)
{
    char *room = sys_pages(LONGEST_WORD);
    if (!room)
        return (char *)"";
    struct text text = text_in(room, LONGEST_WORD);
    while (*parts)
        text_add(&text, *parts++);
    return room;
}

static const char *digits(long number)
{
    char room[24];
    struct text text = text_in(room, sizeof room);
    text_add_number(&text, (uint64_t)number, 10);
    return JOIN(room);
}

static bool equals(const char *a, const char *b)
{
    const char *rest = a ? text_after(a, b) : NULL;
    return rest && !*rest;
}

static struct words room_for(char *const *words)
{
    size_t count = MOST_OWN_WORDS;
    while (*words++)
        count++;
    return (struct words){sys_pages(count * sizeof *words)};
}

static void add(struct words *words, const char *word)
{
    words->items[words->count++] = (char *)word;
}

static void set_variable(struct words *environment, const char *name, const char *value)
{
    const char *start = JOIN(name, "=");
    size_t at = 0;
    while (at < environment->count && !text_after(environment->items[at], start))
        at++;
    environment->items[at] = JOIN(start, value);
    environment->count = MAX(environment->count, at + 1);
}

/* The user's options may change ours, but not where and how reports are written. */
static void set_up_sanitizer(struct restart *restart, const struct engine *engine)
{
    const char *own = text_variable(restart->environment, engine->variable), *quote = "'";
    for (const char *at = restart->stem; *at; at++)
        quote = *at == '\'' ? "\"" : quote;
    set_variable(&restart->new_environment, engine->variable,
                 JOIN(engine->options[0], ":", own ? own : "",
                      ":color=never:log_exe_name=0:symbolize=1:",
                      "stack_trace_format='#%n\t%m\t%s\t%l\t%f':log_path=", quote, restart->stem,
                      ".log", quote));
    add(&restart->new_arguments, restart->arguments[0]);
}

static const char *without_patterns(const char *path)
{
    char *escaped = JOIN(""), *end = escaped;
    for (; *path; *end++ = *path++)
        if (*path == '%')
            *end++ = '%';
    return escaped;
}

/* Valgrind makes this the first argument, by which Python finds its environment. */
static const char *name_to_run(const struct restart *restart)
{
    const char *const names[] = {(const char *)getauxval(AT_EXECFN), restart->arguments[0]};
    struct stat real = {0}, named = {0};
    SYS(newfstatat, AT_FDCWD, restart->program, &real, 0);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (!SYS(newfstatat, AT_FDCWD, names[i], &named, 0) && named.st_ino == real.st_ino &&
            named.st_dev == real.st_dev)
            return *names[i] == '/' || *names[i] == '.' ? names[i] : JOIN("./", names[i]);
    return restart->program;
}

static void set_up_valgrind(struct restart *restart, const struct engine *engine)
{
    struct words *words = &restart->new_arguments;
    const char *stem = without_patterns(restart->stem);
    const char *const common[] = {text_variable(restart->environment, STORE_ENV_VALGRIND),
                                  "--xml=yes",
                                  JOIN("--xml-file=", stem, ".xml"),
                                  JOIN("--log-file=", stem, ".log"),
                                  "--child-silent-after-fork=yes",
                                  "--trace-children=no",
                                  "--error-limit=no",
                                  "--num-callers=24",
                                  "--keep-debuginfo=yes",
                                  "--fair-sched=try",
                                  "--vgdb=no"};
    for (size_t i = 0; i < COUNT_OF(common); i++)
        add(words, common[i]);
    for (size_t i = 0; i < COUNT_OF(engine->options) && engine->options[i]; i++)
        add(words, engine->options[i]);
    add(words, name_to_run(restart));
    restart->program = common[0];
}

/* An empty file says that the engine was to run, in case it leaves nothing else. */
static const char *announce(const struct engine *engine, char *const *environment)
{
    const char *directory =
        JOIN(text_variable(environment, STORE_ENV_DIRECTORY), "/" STORE_ENGINES_DIRECTORY);
    struct utsname system = {0};
    SYS(uname, &system);
    const char *stem =
        JOIN(directory, "/", engine->name, ".", digits(MAX(launcher_seat(environment).rank, 0)),
             ".", system.nodename, ".", digits(SYS(getpid, 0)));
    SYS(mkdirat, AT_FDCWD, directory, 0777);
    SYS(close, sys_open(JOIN(stem, STORE_ENGINE_STARTED), O_WRONLY | O_CREAT));
    return stem;
}

/* Then the mark is spoilt, so that the next program that the process becomes is checked too. */
static bool is_restarting(char *const *environment, const char *program)
{
    const char *mark = text_variable(environment, RESTARTING), *rest = mark;
    if (!mark || (long)text_take_number(&rest, 10) != SYS(getpid, 0))
        return false;
    if (*rest && equals(rest + 1, program))
        *(char *)mark = '0';
    return true;
}

static const struct engine *choose_engine(char *const *environment)
{
    const char *wanted = text_variable(environment, STORE_ENV_ENGINE);
    for (const struct engine *engine = engines; engine < engines + COUNT_OF(engines); engine++)
        if (engine->symbol ? watch_has_symbol(engine->symbol) : equals(wanted, engine->name))
            return engine;
    return NULL;
}

__attribute__((constructor)) static void restart_under_engine(int count, char **arguments,
                                                              char **environment)
{
    static char program[PATH_MAX];
    const struct engine *engine = count ? choose_engine(environment) : NULL;
    if (!engine || !text_variable(environment, STORE_ENV_DIRECTORY) ||
        SYS(readlinkat, AT_FDCWD, "/proc/self/exe", program, sizeof program - 1) <= 0 ||
        is_restarting(environment, program) || !watch_is_subject(arguments[0], environment))
        return;
    struct restart restart = {
        arguments,           environment,          program, announce(engine, environment),
        room_for(arguments), room_for(environment)};
    if (!restart.new_arguments.items || !restart.new_environment.items)
        return;
    for (char **setting = environment; *setting; setting++)
        add(&restart.new_environment, *setting);
    set_variable(&restart.new_environment, RESTARTING, JOIN(digits(SYS(getpid, 0)), " ", program));
    (engine->symbol ? set_up_sanitizer : set_up_valgrind)(&restart, engine);
    for (int i = 1; i < count; i++)
        add(&restart.new_arguments, arguments[i]);
    SYS(execve, restart.program, restart.new_arguments.items, restart.new_environment.items);
}
