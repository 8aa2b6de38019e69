"""A job that is killed at a random moment leaves a run that opens and holds every call."""

import random
import shutil
from collections import Counter

import pytest

from harness import Report, refusal, stave
from meddling import (THOROUGH, meddle, new_witness, profile_visits, witnessed_bounds, trace_visits,
                      witnessed_job)

# Where processes and threads begin and end, chunks are claimed, nodes are added and files finished.
MOMENTS = ["execve", "clone", "clone3", "fallocate", "madvise", "munmap", "rt_sigprocmask", "exit",
           "exit_group", "wait4", "pwrite64", "write", "mkdir", "link", "rename", "unlink"]

# The program's mode, the options, and the kills in `make test` and in the long form.
JOBS = [("serial", "", 5, 160), ("serial", "--trace", 5, 160),
        ("threads", "--sample 5000 --io --memory", 5, 160), ("threads", "--trace", 5, 160),
        ("forks", "", 5, 150), ("forks", "--trace --sample 5000", 5, 150),
        ("mpich", "--trace", 2, 40), ("openmpi", "", 0, 20)]


def check_kept(directory, is_traced):
    """Returns how far the job had come."""
    truth, run = witnessed_bounds(directory), directory / "run"
    if not any(most for _, most in truth.values()) and stave("report", run, status=None).returncode:
        refusal("report", run)
        return "before the run existed"
    report = Report(run)
    assert "damaged_file" not in report.problem_kinds()
    for visits in [profile_visits(report)] + ([trace_visits(run)] if is_traced else []):
        assert all(least <= visits[kind] <= most for kind, (least, most) in truth.items()), (
            visits, truth)
    return ("after the program" if report.run["complete"]
            else "in the program" if truth["tick"][1] else "before the first call")


@pytest.mark.parametrize("mode, options, kills", [
    (mode, options, counts[THOROUGH]) for mode, options, *counts in JOBS if counts[THOROUGH]])
def test_a_kill_at_any_moment_loses_nothing(mode, options, kills, build, tmp_path):
    job = witnessed_job(build, mode, *options.split())
    whole = meddle(build, job, new_witness(tmp_path / "whole"), MOMENTS)
    assert check_kept(tmp_path / "whole", "--trace" in options) == "after the program"
    # MPI's own start-up makes most calls of a parallel job, and the runtime's matter more.
    caller = "libstave-runtime" if "mpi" in mode else ""
    if caller:
        whole = meddle(build, job, new_witness(tmp_path / "again"), MOMENTS, caller)
    calls, stages = Counter(whole.calls), Counter()
    names = sorted(calls)
    for seed in range(3 * kills):
        chance = random.Random(f"{mode} {options} {seed}")
        [call] = chance.choices(names, [calls[name] ** 0.5 for name in names])
        action = "kill-all" if caller else chance.choice(["kill", "kill-all"])
        delay_us = chance.choice([0, 1, 1, 1]) * int(2000 ** chance.random())
        directory = new_witness(tmp_path / str(seed))
        # A killed Open MPI leaves its files behind.
        process = meddle(
            build, job, directory, [call], caller, action, chance.randint(1, calls[call]), delay_us,
            env={"TMPDIR": directory, "OMPI_MCA_btl_vader_backing_directory": directory})
        stage = check_kept(directory, "--trace" in options)
        # The job may have ended first.
        if process.returncode != whole.returncode or stage != "after the program":
            stages[stage] += 1
        shutil.rmtree(directory)
        if sum(stages.values()) - stages["before the run existed"] == kills:
            break
    else:
        pytest.fail(f"too few kills have hit: {stages}")
    print(f"\n{mode} {options}: {dict(stages)}")
    assert not THOROUGH or stages["in the program"] > kills / 4
