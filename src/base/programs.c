#include "base/programs.h"

#include "base/text.h"

static const char *const names[] = {
    [PROGRAM_MPI_LAUNCHER] =
        "mpirun mpiexec orterun prterun oshrun srun aprun jsrun ibrun mpirun_rsh ",
    [PROGRAM_WRAPPER] =
        "env time timeout nice nohup numactl taskset setarch stdbuf setsid hwloc-bind ",
    [PROGRAM_HELPER] = "sh bash dash zsh ksh csh tcsh ssh rsh orted prted prte hydra_pmi_proxy "
                       "hydra_bstrap_proxy slurmstepd stave stave-agent ",
};

static bool is_listed(const char *name, const char *list)
{
    while (*list) {
        const char *at = name;
        while (*at && *at == *list && *list != ' ')
            at++, list++;
        if (*list == ' ' && (!*at || (*at == '.' && text_after(name, "mpi"))))
            return true;
        while (*list++ != ' ')
            continue;
    }
    return false;
}

enum program_role program_role(const char *path)
{
    for (enum program_role role = PROGRAM_MPI_LAUNCHER; role <= PROGRAM_HELPER; role++)
        if (is_listed(text_base_name(path), names[role]))
            return role;
    return PROGRAM_OTHER;
}
