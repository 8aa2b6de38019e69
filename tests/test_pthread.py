"""POSIX and C11 threads."""

import errno
import os
import re

import pytest

from harness import PROGRAMS, execute

SOURCE = "posix_threads.c"


@pytest.fixture
def program(build):
    return build(SOURCE, "-O2", "-g", "-pthread", probes=False)


def test_each_kind_of_wait(program, measure):
    report = measure(program, "waits")
    calls = ["pthread_mutex_lock", "pthread_rwlock_rdlock", "pthread_cond_wait",
             "pthread_barrier_wait", "pthread_join"]
    truth = dict(zip(calls, map(float, report.process.stdout.split()), strict=True))
    for call in calls:
        assert report.regions[call]["kind"] == "pthread"
        assert report.regions[call]["exclusive_s"] == pytest.approx(truth[call], abs=0.07)
    main, other = report.json["threads"]
    assert other["lock_s"] == pytest.approx(truth[calls[0]] + truth[calls[1]], abs=0.1)
    assert other["blocked_s"] == pytest.approx(truth["pthread_cond_wait"], abs=0.07)
    assert main["blocked_s"] == pytest.approx(truth["pthread_join"], abs=0.07)
    (path,) = [path for path in report.paths if path[-1] == "pthread_rwlock_rdlock"]
    assert path[0] == "pthread_create" and path[1].startswith(f"thread @{SOURCE}:")
    assert "pthread_rwlock_wrlock" not in report.regions
    lines = (PROGRAMS / SOURCE).read_text().splitlines()
    line = re.search(rf"Lock threads wait .* under waiter \({SOURCE}:(\d+)\)",
                     " ".join(report.text().split()))[1]
    assert re.search("mutex_lock|rwlock_rdlock", lines[int(line) - 1])


def test_ten_thousand_short_threads(program, measure):
    report = measure(program, "many", exact=False)
    assert report.process.stdout == "10000"
    assert report.run["threads"] == 10001 and report.run["complete"]
    assert report.regions["pthread_create"]["visits"] == 10000
    assert report.regions["pthread_join"]["visits"] == 10000
    assert "pthread_mutex_lock" not in report.regions


def test_probed_functions_hang_under_the_creating_call(build, measure):
    report = measure(build(SOURCE, "-O2", "-g", "-pthread"), "cancel")
    (path,) = [path for path in report.paths if path[-1] == "pthread_cond_wait"]
    assert path[:2] == ("main", "cancel") and "pthread_create" in path and path[-2] == "sleeper"


@pytest.mark.parametrize("name, output", [
    ("cancel", "1 1"),
    ("errors", f"{errno.EOWNERDEAD} {errno.ENOTRECOVERABLE} {errno.ENOTRECOVERABLE} "
               f"{errno.EDEADLK} {errno.ETIMEDOUT} 77 {errno.EAGAIN}"),
    ("old_conditions", "1 4"),
    ("forks", "40"),
    ("c11", "-5"),
])
def test_results_are_unchanged(program, measure, name, output):
    report = measure(program, name, exact=False, timeout=60)
    assert report.process.stdout == execute(program, name).stdout == output
    assert report.run["complete"] and not report.problems
    assert any(region.startswith("thread @") for region in report.regions)


@pytest.mark.parametrize("name, crowded", [("spinning", True), ("napping", False),
                                           ("in_turn", False)])
def test_only_busy_threads_crowd_a_cpu(program, measure, name, crowded):
    report = measure("taskset", "-c", min(os.sched_getaffinity(0)), program, name)
    found = [(each["kind"], each["threads"]) for each in report.json["threading"]["binding"]]
    assert found == ([("oversubscribed", 2)] if crowded else [])


def test_a_thread_that_binds_itself(program, measure):
    report = measure(program, "binding")
    assert report.json["threads"][1]["cpus"] == report.process.stdout


@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_under_a_sanitizer(build, measure, sanitizer):
    program = build(SOURCE, "-O1", "-g", "-pthread", f"-fsanitize={sanitizer}", probes=False)
    report = measure("setarch", "-R", program, "cancel")
    assert report.process.stdout == "1 1" and "Sanitizer" not in report.process.stderr
    assert report.run["threads"] >= 2


def test_a_cpp_mutex_is_named_by_the_function_that_locks_it(build, measure):
    program = build("posix_mutex.cpp", "-O2", "-g", "-pthread", compiler="g++", probes=False)
    screen = " ".join(measure(program, exact=False).text().split())
    assert re.search(r"Lock threads wait .* in pthread_mutex_lock, under take_turn", screen)
