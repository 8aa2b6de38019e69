/* The experiment directory. The ranks agree on it without talking: it appears whole, by a rename,
 * and an earlier one moves to a name that every rank works out alike, so only one rank's move
 * succeeds. */
#include "measuring/measuring.h"

#include "base/draft.h"
#include "model/load.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define PASSING_NAME "scorep-measurement-tmp"

static const char manifest[] =
    "# Experiment directory\n\n"
    "Stave " STAVE_VERSION " measured this run, in the place of Score-P.\n\n"
    "| File | Holds |\n|---|---|\n"
    "| `profile.cubex`, or `tau/` | The profile, unless it was switched off |\n"
    "| `traces.otf2`, `traces.def`, `traces/` | The trace, if one was asked for |\n"
    "| `scorep.cfg` | The settings |\n"
    "| `scorep.filter`, `scorep.selective` | Copies of those files, if there were any |\n"
    "| `" STORE_INNER_RUN
    "/` | Stave's own record, which `stave report` and `stave analyze` read |\n\n"
    "If the job was killed before it wrote the first two, `stave convert DIRECTORY` writes them.\n";

/* Bytes of the manifest that ranks hold locks on. The kernel drops a killed rank's. */
enum { ALIVE, WRITING };

static int open_manifest(const char *directory, int flags)
{
    AUTO_FREE char *path = format_string("%s/" EXPERIMENT_MANIFEST, directory);
    return open(path, flags | O_CLOEXEC, 0666);
}

static void hold(int fd, off_t byte, short type)
{
    fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = type, .l_start = byte, .l_len = 1});
}

static bool is_held(int fd, off_t byte)
{
    struct flock lock = {.l_type = F_WRLCK, .l_start = byte, .l_len = 1};
    return !fcntl(fd, F_OFD_GETLK, &lock) && lock.l_type != F_UNLCK;
}

static bool is_in_use(const char *directory)
{
    int fd = open_manifest(directory, O_RDONLY);
    bool in_use = is_held(fd, ALIVE);
    if (fd >= 0)
        close(fd);
    return in_use;
}

static char *stamped(const char *stem, struct timespec time)
{
    char minute[32] = "";
    struct tm local;
    strftime(minute, sizeof minute, "%Y%m%d_%H%M", localtime_r(&time.tv_sec, &local));
    return format_string("%s-%s_%jd%09ld", stem, minute, (intmax_t)time.tv_sec, time.tv_nsec);
}

static bool join(struct experiment *experiment, const char *path)
{
    AUTO_FREE char *inner = launcher_seat(environ).rank >= 0 ? run_inside(path) : NULL;
    struct error *error = inner ? run_directory_open(&experiment->run, inner, "") : NULL;
    error_free(error);
    if (!inner || error)
        return false;
    experiment->presence = open_manifest(path, O_RDONLY);
    hold(experiment->presence, ALIVE, F_RDLCK);
    return true;
}

static struct error *fill_draft(struct experiment *experiment, const char *draft)
{
    experiment->presence = open_manifest(draft, O_RDWR | O_CREAT);
    if (write(experiment->presence, manifest, strlen(manifest)) != (ssize_t)strlen(manifest))
        return error_new("%s", strerror(errno));
    hold(experiment->presence, ALIVE, F_RDLCK);
    AUTO_FREE char *inner = format_string("%s/" STORE_INNER_RUN, draft);
    return run_directory_open(&experiment->run, inner, "");
}

/* Leaves *is_made false if something is in the way. */
static struct error *make(struct experiment *experiment, const char *path, bool *is_made)
{
    AUTO_FREE char *copy = format_string("%s", path);
    AUTO_DRAFT draft = {0};
    TRY(draft_create(&draft, dirname(copy), DRAFT_DIRECTORY));
    struct error *error = fill_draft(experiment, draft.path);
    *is_made = !error && !rename(draft.path, path);
    if (!error && !*is_made && errno != ENOTEMPTY && errno != EEXIST && errno != ENOTDIR)
        error = error_new("%s", strerror(errno));
    run_directory_free(&experiment->run);
    AUTO_FREE char *inner = format_string("%s/" STORE_INNER_RUN, path);
    experiment->run.name = *is_made ? format_string("%s", inner) : NULL;
    experiment->run.path = *is_made ? realpath(inner, NULL) : NULL;
    if (!*is_made && experiment->presence >= 0)
        close(experiment->presence);
    return error;
}

/* `aside` starts the name that an earlier one gets; if it is null, that stays. */
static struct error *take(struct experiment *experiment, const char *path, const char *aside)
{
    enum { ATTEMPTS = 8 };
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        struct stat earlier;
        bool exists = !lstat(path, &earlier), in_use = is_in_use(path),
             is_taken = join(experiment, path);
        if (!is_taken && (!exists || !rmdir(path)))
            TRY(make(experiment, path, &is_taken));
        else if (!is_taken && (in_use || !aside))
            return error_new(in_use
                                 ? "another job is writing there"
                                 : "it exists, and SCOREP_OVERWRITE_EXPERIMENT_DIRECTORY is off");
        else if (!is_taken && !S_ISDIR(earlier.st_mode))
            return error_new("a file or a link has that name");
        if (is_taken) {
            experiment->path = format_string("%s", path);
            return NULL;
        }
        AUTO_FREE char *moved = exists && aside ? stamped(aside, earlier.st_mtim) : NULL;
        if (moved && rename(path, moved) && errno != ENOENT && errno != ENOTEMPTY &&
            errno != EEXIST)
            return error_new("it cannot be moved aside: %s", strerror(errno));
    }
    return error_new("it cannot be moved aside");
}

struct error *experiment_open(struct experiment *experiment)
{
    AUTO_FREE char *wanted = format_string("%s", variable_text("SCOREP_EXPERIMENT_DIRECTORY"));
    for (size_t length = strlen(wanted); length > 1 && wanted[length - 1] == '/';)
        wanted[--length] = '\0';
    bool is_rank = launcher_seat(environ).rank >= 0;
    /* For when another job has the usual name. A rank that comes late must find the others there.
     */
    AUTO_FREE char *second = format_string(PASSING_NAME "-%" PRIx64,
                                           is_rank ? launcher_job(environ) : (uint64_t)getpid());
    experiment->is_passing = true;
    if (join(experiment, second)) {
        experiment->path = format_string("%s", second);
        return NULL;
    }
    struct error *error =
        *wanted ? take(experiment, wanted,
                       variable_is_on("SCOREP_OVERWRITE_EXPERIMENT_DIRECTORY") ? wanted : NULL)
                : take(experiment, PASSING_NAME, "scorep-failed");
    experiment->is_passing = error || !*wanted;
    if (error && *wanted && launcher_seat(environ).rank <= 0)
        note("SCOREP_EXPERIMENT_DIRECTORY: cannot use %s: %s; the results go to "
             "scorep-DATE_TIME_NUMBER",
             wanted, error->message);
    error_free(error);
    return error ? error_wrap(take(experiment, second, "scorep-failed"),
                              "cannot make an experiment directory here")
                 : NULL;
}

bool experiment_leave(struct experiment *experiment)
{
    bool is_last = run_directory_leave(&experiment->run, false);
    if (is_last)
        hold(experiment->presence, WRITING, F_RDLCK);
    return is_last;
}

void experiment_settle(struct experiment *experiment)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    char *final = stamped("scorep", now);
    if (experiment->is_passing && !rename(experiment->path, final)) {
        free(experiment->path);
        experiment->path = final;
    } else {
        free(final);
    }
}

void experiment_await_others(struct experiment *experiment)
{
    enum { PATIENCE_MS = 1000, STEP_MS = 10 };
    hold(experiment->presence, ALIVE, F_UNLCK);
    for (int waited_ms = 0; is_held(experiment->presence, WRITING) ||
                            (waited_ms < PATIENCE_MS && is_held(experiment->presence, ALIVE));
         waited_ms += STEP_MS)
        usleep(STEP_MS * 1000);
}

void experiment_free(struct experiment *experiment)
{
    if (experiment->path)
        close(experiment->presence);
    run_directory_free(&experiment->run);
    free(experiment->path);
}
