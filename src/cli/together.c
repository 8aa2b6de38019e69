#include "cli/together.h"

#include "base/launcher.h"
#include "base/proc.h"
#include "base/text.h"

#include <dirent.h>
#include <string.h>
#include <unistd.h>

static bool is_launcher(int pid)
{
    static const char *const names[] = {"mpirun", "mpiexec",         "orterun",   "orted",
                                        "prte",   "hydra_pmi_proxy", "slurmstepd"};
    char name[32];
    proc_read(pid, "comm", name, sizeof name);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (text_after(name, names[i]))
            return true;
    return false;
}

/* From a list like 32(x4),16. */
static long tasks_on_node(const char *list, long node)
{
    for (char *end; *list; list = end + strspn(end, "),")) {
        long tasks = strtol(list, &end, 10);
        if (end == list)
            break;
        node -= text_after(end, "(x") ? strtol(end + 2, &end, 10) : 1;
        if (node < 0)
            return tasks;
    }
    return 1;
}

/* The innermost launcher first, as for the rank. */
static long ranks_on_this_node(void)
{
    const char *count = getenv("OMPI_COMM_WORLD_LOCAL_SIZE");
    count = count ? count : getenv("MPI_LOCALNRANKS");
    const char *list = getenv("SLURM_STEP_TASKS_PER_NODE"), *node = getenv("SLURM_NODEID");
    return count ? atol(count) : list && node ? tasks_on_node(list, atol(node)) : 1;
}

static uint64_t command_of(int pid)
{
    char words[8192];
    return hash_bytes(HASH_SEED, words, proc_read(pid, "cmdline", words, sizeof words));
}

static long count_alike(int parent, uint64_t command)
{
    long count = 0;
    DIR *processes = opendir("/proc");
    for (const struct dirent *entry; processes && (entry = readdir(processes));) {
        int pid = atoi(entry->d_name);
        struct proc_status status;
        count += pid > 0 && proc_status(pid, &status) && status.parent == parent &&
                 command_of(pid) == command;
    }
    if (processes)
        closedir(processes);
    return count;
}

bool launched_together(void)
{
    enum { FIRST_NAP_US = 5000, LAST_NAP_US = 3000000 };
    if (launcher_seat(environ).size < 2 || !is_launcher(getppid()))
        return false;
    for (useconds_t nap = FIRST_NAP_US;; nap *= 2) {
        if (count_alike(getppid(), command_of(getpid())) >= ranks_on_this_node())
            return true;
        if (nap > LAST_NAP_US)
            return false;
        usleep(nap);
    }
}

bool have_same_command(const struct transport *transport)
{
    int64_t own = (int64_t)(command_of(getpid()) >> 1), bounds[] = {own, -own};
    transport_max(transport, bounds, COUNT_OF(bounds));
    return bounds[0] == -bounds[1];
}
