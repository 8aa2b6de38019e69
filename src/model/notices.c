#include "model/notices.h"

#include <string.h>

void run_forget_problems(struct run *run, const char *kind)
{
    size_t kept = 0;
    ARRAY_EACH (problem, run->problems) {
        if (strcmp(problem->kind, kind) != 0)
            run->problems.items[kept++] = *problem;
        else
            rank_set_free(&problem->ranks);
    }
    if (kept == run->problems.count)
        return;
    run->problems.count = kept;
    map_free(&run->problem_index);
    run->problem_index = (struct map){0};
}

bool run_lacks_ranks(const struct run *run)
{
    ARRAY_EACH (problem, run->problems)
        if (!strcmp(problem->kind, "missing_ranks") || !strcmp(problem->kind, "chosen_ranks"))
            return true;
    return false;
}

void run_settle_cuda_notice(struct run *run)
{
    bool has_started = false;
    ARRAY_EACH (region, run->regions)
        has_started |= region->paradigm == STORE_PARADIGM_CUDA && region->kind == STORE_KIND_DEVICE;
    ARRAY_EACH (problem, run->problems)
        has_started |= !strcmp(problem->kind, "cupti");
    if (has_started)
        run_forget_problems(run, NO_CUDA_PROBLEM);
}
