"""Whichever system call of the runtime fails, the program is unharmed and any loss is reported."""

import re
import shutil

import pytest

from harness import Report
from meddling import (meddle, new_witness, profile_visits, some_of, witnessed_bounds, trace_visits,
                      witnessed_job)

CALLS = ["mmap", "mremap", "mprotect", "madvise", "fallocate", "ftruncate", "openat", "write",
         "pwrite64", "read", "pread64", "readlink", "readlinkat", "statfs", "fstatfs",
         "timer_create", "perf_event_open"]
JOBS = [("serial", "--trace"), ("threads", "--io --memory"), ("threads", "--trace --sample off"),
        ("forks", "--trace"), ("serial", "--counters page-faults"), ("mpich", "--trace")]


def fault_of(process, whole, directory, is_traced):
    """What is wrong with this outcome, or None."""
    if (process.returncode, sorted(process.stdout.splitlines())) != (
            whole.returncode, sorted(whole.stdout.splitlines())):
        return f"status {process.returncode}: {process.stdout} {process.stderr}"
    report = Report(directory / "run")
    truth = {kind: most for kind, (_, most) in witnessed_bounds(directory).items()}
    counted = [profile_visits(report)] + ([trace_visits(directory / "run")] if is_traced else [])
    if any(visits[kind] > truth[kind] for visits in counted for kind in truth):
        return f"too many visits: {counted}, {truth}"
    # A process that cannot open the run has only standard error for its news.
    is_told = report.problems or re.search("^stave: .*the program", process.stderr, re.MULTILINE)
    if any(visits != truth for visits in counted) and not is_told:
        return f"a silent loss: {counted}, {truth}"
    return None


@pytest.mark.parametrize("mode, options", JOBS)
def test_a_system_call_fails(mode, options, build, tmp_path):
    job = witnessed_job(build, mode, *options.split())
    whole = meddle(build, job, new_witness(tmp_path / "whole"), CALLS, "libstave-runtime")
    assert not Report(tmp_path / "whole" / "run").problems
    assert not fault_of(whole, whole, tmp_path / "whole", "--trace" in options)
    assert {"mmap", "fallocate", "openat"} <= set(whole.calls)
    # Advice is taken or not, and every new mapping gets some. Every probe reads the counters.
    cases = [(call, action, number) for call in sorted(set(whole.calls))
             for number in range(1, min(whole.calls.count(call), 100) + 1)
             for action in ("fail", "fail-on")
             if number == 1 or action == "fail" and call != "madvise" or number % 8 == 0]
    faults = {}
    for call, action, number in some_of(cases, 1 if mode == "mpich" else 6):
        directory = new_witness(tmp_path / "work")
        process = meddle(build, job, directory, [call], "libstave-runtime", action, number)
        faults[call, action, number] = fault_of(process, whole, directory, "--trace" in options)
        shutil.rmtree(directory)
    print(f"\n{mode} {options}: {len(faults)} failures")
    assert not {case: fault for case, fault in faults.items() if fault}
