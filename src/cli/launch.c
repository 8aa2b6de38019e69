#include "cli/launch.h"

#include "base/proc.h"
#include "base/processor.h"
#include "base/secrets.h"
#include "base/text.h"
#include "store/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

/* Only these are stored. Anything else in an environment may be private. */
static bool bears_on_speed(const char *setting)
{
    static const char *const prefixes[] = {"OMP_",
                                           "GOMP_",
                                           "KMP_",
                                           "MKL_",
                                           "OPENBLAS_",
                                           "BLIS_",
                                           "OMPI_MCA_",
                                           "MPICH_",
                                           "MPIR_CVAR_",
                                           "I_MPI_",
                                           "MV2_",
                                           "MVP_",
                                           "UCX_",
                                           "FI_",
                                           "PSM2_",
                                           "NCCL_",
                                           "MALLOC_",
                                           "GLIBC_TUNABLES=",
                                           "CUDA_VISIBLE_DEVICES=",
                                           "ROCR_VISIBLE_DEVICES=",
                                           "LOADEDMODULES=",
                                           "SLURM_JOB_ID=",
                                           "SLURM_JOB_PARTITION=",
                                           "SLURM_JOB_NUM_NODES=",
                                           "SLURM_NTASKS",
                                           "SLURM_CPUS_PER_TASK=",
                                           "SLURM_CPU_BIND=",
                                           "SLURM_DISTRIBUTION=",
                                           "PBS_JOBID=",
                                           "LSB_JOBID="};
    /* What launchers tell their ranks under the same prefixes: addresses, keys and plumbing. */
    static const char *const plumbing[] = {"OMPI_MCA_orte_",
                                           "OMPI_MCA_ess",
                                           "OMPI_MCA_pmix",
                                           "OMPI_MCA_initial_wdir",
                                           "OMPI_MCA_mca_base_env_list",
                                           "I_MPI_HYDRA_",
                                           "I_MPI_INFO_"};
    for (size_t i = 0; i < COUNT_OF(plumbing); i++)
        if (text_after(setting, plumbing[i]))
            return false;
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_after(setting, prefixes[i]))
            return !setting[secret_safe_length("", setting)];
    return false;
}

static void describe(struct store_stream *stream, const struct launched *command,
                     bool with_environment)
{
    char *const *words = command->words;
    for (char *const *word = words; *word; word++)
        store_append_argument(stream, word == words ? "" : word[-1], *word);
    if (command->working_directory)
        store_append_fact(stream, "directory", command->working_directory);
    store_append_fact(stream, "version", STAVE_VERSION);
    AUTO_FREE char *processor = processor_name();
    store_append_fact(stream, "cpu", processor);
    store_append_fact(stream, "vector_unit", processor_vector_unit());
    for (char *const *setting = command->environment; with_environment && *setting; setting++) {
        const char *equals = strchr(*setting, '=');
        if (equals && bears_on_speed(*setting)) {
            AUTO_FREE char *name = format_string("$%.*s", (int)(equals - *setting), *setting);
            store_append_fact(stream, name, equals + 1);
        }
    }
}

static uint64_t now(const struct launch *launch)
{
    return clock_ticks(launch->file.header->clock);
}

/* `error` is that of opening the file. */
static struct error *begin(struct launch *launch, int error, const char *directory, int rank,
                           bool is_first, const struct launched *command)
{
    if (!error) {
        store_stream_open(&launch->stream, &launch->file);
        launch->record = store_begin(&launch->stream, STORE_LAUNCH, sizeof *launch->record);
        error = launch->stream.error;
    }
    if (!launch->record)
        return error_new("cannot write in %s: %s; make room, or choose another place with -o DIR",
                         directory, strerror(error ? error : EMFILE));
    struct proc_status status = {0};
    proc_status(getpid(), &status);
    *launch->record = (struct store_launch){launch->record->head,   getpid(),
                                            status.birth,           rank,
                                            .started = now(launch), .alive = now(launch)};
    store_commit(&launch->stream, launch->record);
    describe(&launch->stream, command, is_first);
    return NULL;
}

struct error *launch_open(struct launch *launch, const char *directory, enum store_clock clock,
                          int rank, char *const *words)
{
    AUTO_FREE char *here = getcwd(NULL, 0);
    return launch_open_for(launch, directory, clock, rank,
                           &(struct launched){words, environ, here});
}

struct error *launch_open_for(struct launch *launch, const char *directory, enum store_clock clock,
                              int rank, const struct launched *command)
{
    *launch = (struct launch){0};
    return begin(launch, store_file_open_node(&launch->file, directory, clock), directory, rank,
                 rank <= 0, command);
}

struct error *launch_open_staged(struct launch *launch, const struct run_directory *directory,
                                 enum store_clock clock, enum store_staging staging,
                                 const char *copier, char *const *words)
{
    *launch = (struct launch){0};
    int rank = directory->seat.rank;
    struct store_stage_request request = {directory->path,
                                          copier,
                                          clock,
                                          launcher_step(environ),
                                          rank >= 0 ? launcher_job(environ) : 0,
                                          rank};
    AUTO_FREE char *here = getcwd(NULL, 0);
    return begin(launch, store_file_open_staged(&launch->file, staging, &request), directory->path,
                 rank, run_directory_is_first(directory), &(struct launched){words, environ, here});
}

static bool read_process(int fd, uint64_t offset, struct store_process *process)
{
    return pread(fd, process, sizeof *process, (off_t)offset) == sizeof *process &&
           STORE_HEAD_TYPE(process->head) == STORE_PROCESS;
}

static void find_new_processes(struct launch *launch, int fd, uint64_t newest)
{
    struct store_process process;
    for (uint64_t at = newest; at && at != launch->newest_seen && read_process(fd, at, &process);
         at = process.previous)
        if (process.launch_pid == launch->record->pid)
            ARRAY_PUSH(launch->watched, (struct watched_process){at, process.pid});
    launch->newest_seen = newest;
}

static void note_death(struct launch *launch, int fd, uint64_t offset)
{
    struct store_process process;
    if (!read_process(fd, offset, &process) || process.state != STORE_RUNNING)
        return;
    struct store_gone *gone = store_begin(&launch->stream, STORE_GONE, sizeof *gone);
    if (gone) {
        gone->process = process.id;
        gone->ticks = now(launch);
        store_commit(&launch->stream, gone);
    }
}

static void watch_processes(void *context)
{
    struct launch *launch = context;
    /* Opened only when there is news, since that is a round trip on a network file system. */
    int fd = -1;
    uint64_t newest = OBSERVE(launch->file.header->newest_process);
    if (newest != launch->newest_seen)
        find_new_processes(launch, fd = open(launch->file.path, O_RDONLY | O_CLOEXEC), newest);
    for (size_t i = launch->watched.count; i--;) {
        struct watched_process *process = &launch->watched.items[i];
        if (!kill(process->pid, 0) || errno != ESRCH)
            continue;
        if (fd < 0)
            fd = open(launch->file.path, O_RDONLY | O_CLOEXEC);
        note_death(launch, fd, process->offset);
        *process = launch->watched.items[--launch->watched.count];
    }
    if (fd >= 0)
        close(fd);
}

/* A lack of memory must not end the command's parent. */
void launch_watch(struct launch *launch)
{
    PUBLISH(launch->record->alive, now(launch));
    memory_attempt(watch_processes, launch);
}

void launch_await_stragglers(struct launch *launch)
{
    enum { PATIENCE_MS = 1000, STEP_MS = 5 };
    int waited_ms = 0;
    launch_watch(launch);
    ARRAY_EACH (process, launch->watched)
        for (struct proc_status status;
             waited_ms < PATIENCE_MS && proc_status(process->pid, &status) && !status.zombie;
             waited_ms += STEP_MS)
            poll(NULL, 0, STEP_MS);
}

void launch_end(struct launch *launch, int wait_status)
{
    launch_watch(launch);
    store_append_anchor(&launch->stream);
    launch->record->wait_status = wait_status;
    PUBLISH(launch->record->ended, now(launch));
}

void launch_close(struct launch *launch)
{
    store_stream_close(&launch->stream);
    if (store_is_staged(&launch->file))
        store_stage_close(&launch->file);
    else
        store_file_close(&launch->file);
    free(launch->watched.items);
}
