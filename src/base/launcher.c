#include "base/launcher.h"

#include "base/proc.h"
#include "base/syscall.h"
#include "base/text.h"

#include <string.h>

static int number_in(char *const *environment, const char *name, int absent)
{
    const char *start = text_variable(environment, name), *end = start;
    if (!start)
        return absent;
    uint64_t number = text_take_number(&end, 10);
    return end == start || *end || number > INT32_MAX ? absent : (int)number;
}

/* A batch script has SLURM_PROCID too, but is no rank: it has no step, or a reserved one. */
static bool in_slurm_step(char *const *environment)
{
    return number_in(environment, "SLURM_STEP_ID", -1) >= 0;
}

struct launcher_seat launcher_seat(char *const *environment)
{
    /* Innermost launcher first: mpirun's ranks inherit the variables of the srun around it. */
    int rank = number_in(environment, "OMPI_COMM_WORLD_RANK", -1);
    if (rank >= 0)
        return (struct launcher_seat){rank, number_in(environment, "OMPI_COMM_WORLD_SIZE", 0)};
    rank = number_in(environment, "PMI_RANK", -1);
    if (rank >= 0)
        return (struct launcher_seat){rank, number_in(environment, "PMI_SIZE", 0)};
    if (in_slurm_step(environment))
        return (struct launcher_seat){number_in(environment, "SLURM_PROCID", -1),
                                      number_in(environment, "SLURM_STEP_NUM_TASKS", 0)};
    return (struct launcher_seat){number_in(environment, "PMIX_RANK", -1), 0};
}

int launcher_local_rank(char *const *environment)
{
    int in_slurm = in_slurm_step(environment) ? number_in(environment, "SLURM_LOCALID", 0) : 0;
    return number_in(environment, "OMPI_COMM_WORLD_LOCAL_RANK",
                     number_in(environment, "MPI_LOCALRANKID",
                               number_in(environment, "PALS_LOCAL_RANKID", in_slurm)));
}

bool launcher_has_one_node(char *const *environment)
{
    int local_size = number_in(environment, "OMPI_COMM_WORLD_LOCAL_SIZE",
                               number_in(environment, "MPI_LOCALNRANKS", 0));
    return local_size ? local_size == launcher_seat(environment).size
                      : number_in(environment, "SLURM_STEP_NUM_NODES", 0) == 1;
}

static uint64_t hash_string(uint64_t hash, const char *string)
{
    return string ? hash_bytes(hash, string, strlen(string) + 1) : hash;
}

uint64_t launcher_step(char *const *environment)
{
    if (!in_slurm_step(environment))
        return 0;
    uint64_t hash = hash_string(HASH_SEED, text_variable(environment, "SLURM_JOB_ID"));
    hash = hash_string(hash, text_variable(environment, "SLURM_STEP_ID"));
    return hash_string(hash, text_variable(environment, "SLURM_RESTART_COUNT"));
}

/* Hydra puts no job identity in the environment, but each proxy's command line names mpiexec. */
static uint64_t hydra_job(int parent)
{
    struct proc_status status = {.parent = parent};
    do {
        char words[1024];
        const char *end = words + proc_read(status.parent, "cmdline", words, sizeof words);
        if (!text_after(text_base_name(words), "hydra_pmi_proxy"))
            continue;
        uint64_t hash = HASH_SEED;
        const char *previous = "";
        for (const char *word = words; word < end; previous = word, word += strlen(word) + 1)
            if (!strcmp(previous, "--control-port") || !strcmp(previous, "--pgid"))
                hash = hash_string(hash, word);
        return hash == HASH_SEED ? 0 : hash;
    } while (proc_status(status.parent, &status) && status.parent > 1);
    return 0;
}

uint64_t launcher_job(char *const *environment)
{
    return launcher_job_under(environment, (int)SYS(getppid, 0));
}

uint64_t launcher_job_under(char *const *environment, int parent)
{
    const char *key = text_variable(environment, "OMPI_MCA_orte_precondition_transports");
    const char *name_space = text_variable(environment, "PMIX_NAMESPACE");
    if (key || name_space)
        return hash_string(hash_string(HASH_SEED, key), name_space);
    uint64_t hydra = text_variable(environment, "PMI_RANK") ? hydra_job(parent) : 0;
    return hydra ? hydra : launcher_step(environment);
}
