/* stave doctor */
#include "attach/tap.h"
#include "base/buffer.h"
#include "base/libraries.h"
#include "cli/command.h"
#include "cli/compiler.h"
#include "cli/counting.h"
#include "cli/gpu.h"
#include "cli/installation.h"
#include "cli/program.h"
#include "model/load.h"
#include "store/clock.h"
#include "views/screen.h"

#include <elf.h>
#include <errno.h>
#include <ftw.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#define GOOD "  ok    "
#define NOTE "  note  "
#define FAULT "  FAIL  "

static const struct option_spec options[] = {{0}};

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

/* Only a real run shows that preloading and shared mappings work here. */
static struct error *try_run(char *directory)
{
    AUTO_FREE char *stave = NULL;
    TRY(installed_path(INSTALLED_COMMAND, &stave));
    AUTO_FREE char *runtime = NULL;
    TRY(installed_path(INSTALLED_RUNTIME, &runtime));
    AUTO_FREE char *output =
        program_output((char *[]){stave, "run", "-q", "-o", directory, "true", NULL});
    if (!output || *output)
        return error_new("%s", output ? output : "`stave run true` fails; run it to see why");
    AUTO_RUN *run = NULL;
    TRY(run_load(directory, false, &run));
    return run->complete && run->processes.count ? NULL
                                                 : error_new("the loader ignores LD_PRELOAD");
}

/* Through a shell, so that the runtime has to start the planner. */
static struct error *try_probe(char *directory)
{
    AUTO_FREE char *stave = NULL;
    TRY(installed_path(INSTALLED_COMMAND, &stave));
    AUTO_FREE char *output = program_output((char *[]){
        stave, "run", "-q", "-o", directory, "--probe", "exit", "sh", "-c", "sleep 0", NULL});
    if (!output)
        return error_new("`stave run --probe exit sleep 0` fails; run it to see why");
    AUTO_RUN *run = NULL;
    TRY(run_load(directory, false, &run));
    ARRAY_EACH (problem, run->problems)
        if (!strcmp(problem->kind, "no_plan") || !strcmp(problem->kind, "not_probed"))
            return error_new("%s%s", output, problem->message);
    return NULL;
}

static void check_patching(const struct screen *screen)
{
    if (CPU_ELF_MACHINE != EM_X86_64)
        screen_say(screen, STYLE_PLAIN, NOTE,
                   "code is patched on x86-64 only, so probes are never retired here, and one that "
                   "--filter leaves out still costs a call; OpenSHMEM is not measured");
    char directory[] = ".stave-doctor-XXXXXX";
    if (!library_is_built_in(LIBRARY_ZYDIS) || !mkdtemp(directory))
        return; /* another check says so */
    struct error *error = try_probe(directory);
    nftw(directory, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    if (error)
        screen_say(screen, STYLE_PLAIN, FAULT, "a trial of --probe failed: %s", error->message);
    else
        screen_say(screen, STYLE_PLAIN, GOOD,
                   "code can be patched, for --budget, --filter and --probe");
    error_free(error);
}

static void check_measuring(const struct screen *screen)
{
    char directory[] = ".stave-doctor-XXXXXX";
    if (!mkdtemp(directory)) {
        screen_say(
            screen, STYLE_PLAIN, FAULT,
            "this directory cannot be written (%s); work in another, or use `stave run -o DIR`",
            strerror(errno));
        return;
    }
    struct error *error = try_run(directory);
    nftw(directory, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    if (error)
        screen_say(screen, STYLE_PLAIN, FAULT, "a trial run failed: %s", error->message);
    else
        screen_say(screen, STYLE_PLAIN, GOOD,
                   "a trial run in this directory was measured and read back");
    error_free(error);
}

static void check_attaching(const struct screen *screen)
{
    struct tap tap;
    int error =
        tap_open(&tap, getpid(), &(struct tap_settings){1, STORE_PAGE, tap_ring_size(1, 0)});
    AUTO_FREE char *cause = error ? tap_explain(error, getpid()) : NULL;
    if (error)
        screen_say(screen, STYLE_PLAIN, NOTE, "`stave attach` does not work: %s", cause);
    else
        screen_say(screen, STYLE_PLAIN, GOOD, "running programs can be attached to");
    tap_close(&tap);
}

static void check_storage(const struct screen *screen)
{
    enum { LUSTRE = 0x0bd00bd0, GPFS = 0x47504653, BEEGFS = 0x19830326, LITTLE_ROOM = 100 << 20 };
    struct statfs system;
    if (statfs(".", &system))
        return;
    double room = (double)system.f_bavail * (double)system.f_bsize;
    screen_say(screen, STYLE_PLAIN, room < LITTLE_ROOM ? NOTE : GOOD,
               "%s free here; a rank needs about 100 KiB", as_bytes(room).text);
    if (system.f_type == NFS_SUPER_MAGIC || system.f_type == LUSTRE || system.f_type == GPFS ||
        system.f_type == BEEGFS)
        screen_say(screen, STYLE_PLAIN, NOTE,
                   "this is a network file system, where a mapped file can be slow; on one node, "
                   "prefer -o on a local disk");
    if (clock_best() == STORE_CLOCK_COUNTER)
        screen_say(screen, STYLE_PLAIN, GOOD,
                   "the cycle counter is steady, and serves as the clock");
    else
        screen_say(
            screen, STYLE_PLAIN, NOTE,
            "the cycle counter is not steady, so probes use the monotonic clock and cost more");
}

static void check_launchers(const struct screen *screen)
{
    static const char *const names[] = {"mpirun", "mpirun.openmpi", "mpirun.mpich", "srun"};
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        AUTO_FREE char *version = program_output((char *[]){(char *)names[i], "--version", NULL});
        if (!version)
            continue;
        found = true;
        const char *family = strstr(version, "open-mpi") ? "Open MPI"
                             : strstr(version, "HYDRA")  ? "MPICH's Hydra"
                             : strstr(version, "Intel")  ? "Intel MPI"
                             : strstr(version, "slurm")  ? "Slurm"
                                                         : NULL;
        const char *number = version + strcspn(version, "0123456789");
        if (family)
            screen_say(screen, STYLE_PLAIN, GOOD, "%s is %s %.*s", names[i], family,
                       (int)strspn(number, "0123456789."), number);
        else
            screen_say(screen, STYLE_PLAIN, NOTE,
                       "%s is a launcher that Stave does not know; put `stave run -o DIR` after it",
                       names[i]);
    }
    if (!found)
        screen_say(screen, STYLE_PLAIN, NOTE,
                   "no mpirun or srun is on the PATH; load your MPI module, or install openmpi-bin "
                   "or mpich");
}

static void check_compilers(const struct screen *screen)
{
    static const char *const names[] = {"gcc",     "g++",   "gfortran", "clang",
                                        "clang++", "mpicc", "mpicxx",   "mpif90"};
    AUTO_BUFFER known = {0};
    AUTO_BUFFER others = {0};
    AUTO_BUFFER absent = {0};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        enum compiler_family family = compiler_family(names[i]);
        buffer_add_word(family == COMPILER_UNUSABLE ? &absent
                        : family == COMPILER_OTHER  ? &others
                                                    : &known,
                        names[i]);
    }
    if (known.length)
        screen_say(screen, STYLE_PLAIN, GOOD, "probes %swith: %s",
                   CPU_ELF_MACHINE == EM_X86_64 ? "after inlining " : "", known.text);
    if (others.length)
        screen_say(screen, STYLE_PLAIN, NOTE,
                   "only -finstrument-functions, which costs more, with: %s", others.text);
    if (absent.length)
        screen_say(screen, STYLE_PLAIN, NOTE, "not on the PATH: %s", absent.text);
    static const char *const files[] = {INSTALLED_STUBS, INSTALLED_HOOKS_SOURCE,
                                        INSTALLED_HOOKS_HEADER, INSTALLED_FORTRAN_MODULE};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        AUTO_FREE char *path = NULL;
        struct error *error = installed_path(files[i], &path);
        if (error && !strcmp(files[i], INSTALLED_FORTRAN_MODULE))
            screen_say(screen, STYLE_PLAIN, NOTE,
                       "there is no Fortran module; compile include/stave/stave.f90 with your "
                       "program, or install gfortran and build Stave again");
        else if (error)
            screen_say(screen, STYLE_PLAIN, FAULT, "%s", error->message);
        error_free(error);
    }
}

static void check_valgrind(const struct screen *screen)
{
    AUTO_FREE char *path = program_find("valgrind");
    if (path)
        screen_say(screen, STYLE_PLAIN, GOOD, "--memory and --engine use %s", path);
    else
        screen_say(screen, STYLE_PLAIN, NOTE,
                   "valgrind is not on the PATH, so invalid accesses and races are found only in a "
                   "program "
                   "built with a sanitizer (on Debian: apt install valgrind)");
}

static void check_libraries(const struct screen *screen)
{
    AUTO_BUFFER present = {0};
    for (enum library library = 0; library < LIBRARY_COUNT; library++) {
        struct error *error = library_require(library);
        if (error)
            screen_say(screen, STYLE_PLAIN, NOTE, "%s", error->message);
        else
            buffer_add(&present, "%s%s", present.length ? ", " : "", library_name(library));
        error_free(error);
    }
    if (present.length)
        screen_say(screen, STYLE_PLAIN, GOOD, "built with %s", present.text);
}

static struct error *execute(char **words, int *status)
{
    (void)status;
    if (words[0])
        return error_new("doctor takes no arguments, but got '%s'", words[0]);
    struct screen screen = screen_on(stdout);
    screen_say(&screen, STYLE_STRONG, "", "Measuring, with Stave " STAVE_VERSION);
    check_measuring(&screen);
    check_patching(&screen);
    check_attaching(&screen);
    check_storage(&screen);
    screen_say(&screen, STYLE_STRONG, "", "MPI");
    check_launchers(&screen);
    screen_say(&screen, STYLE_STRONG, "", "stave cc");
    check_compilers(&screen);
    screen_say(&screen, STYLE_STRONG, "", "stave check");
    check_valgrind(&screen);
    screen_say(&screen, STYLE_STRONG, "", "Counters");
    counting_check(&screen, GOOD, NOTE);
    screen_say(&screen, STYLE_STRONG, "", "GPUs");
    gpu_check(&screen, GOOD, NOTE);
    screen_say(&screen, STYLE_STRONG, "", "Optional libraries");
    check_libraries(&screen);
    return NULL;
}

const struct command doctor_command = {
    .name = "doctor",
    .arguments = "",
    .summary = "Say what works on this machine, and what to do about the rest",
    .description = "Run it where your jobs run, in the directory where they write.\n\n"
                   "Example:\n"
                   "  srun -n 1 stave doctor",
    .options = options,
    .execute = execute,
};
