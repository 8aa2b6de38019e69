"""Code that runs before main and after it, and threads that end in unusual ways."""

import signal

import pytest


@pytest.fixture(params=["gcc", "clang"])
def program(request, build):
    return build("life_cycle.c", "-pthread", compiler=request.param)


def test_constructors_destructors_and_resolvers(program, measure):
    visits = measure(program, "indirect").own_visits()
    visits.pop("resolve", None)
    assert visits == dict.fromkeys(["before_main", "main", "main;implementation", "after_main"], 1)


@pytest.mark.parametrize("case, caller", [
    ("cancelled_thread", "clean_up"), ("smallest_stack", "call_leaf"),
    ("main_thread_leaves", "outlive")])
def test_a_threads_last_calls_count(case, caller, program, measure):
    report = measure(program, case)
    assert [(path[-2], row["visits"]) for path, row in report.paths.items()
            if path[-1] == "leaf"] == [(caller, 1)]
    assert report.run["threads"] == 2 and report.run["complete"] and not report.problems


def test_forks_while_another_thread_records(program, measure):
    report = measure(program, "forks_beside_a_thread")
    visits = report.visits()
    assert visits["main;forks_beside_a_thread;around"] == 20
    assert visits["main;forks_beside_a_thread;around;child;leaf"] == 20
    assert report.run["processes"] == 21 and report.run["complete"] and not report.problems


def test_recording_is_switched_while_another_thread_records(program, measure):
    report = measure(program, "switches_beside_a_thread")
    assert 0 < report.regions["leaf"]["visits"] <= int(report.process.stdout)
    assert all(len(set(path)) == len(path) for path in report.paths)
    assert all(0 <= row["exclusive_s"] <= 2 * report.run["wall_s"] for row in report.paths.values())


def test_exit_while_another_thread_records(program, measure):
    report = measure(program, "exits_beside_a_thread")
    assert report.regions["leaf"]["visits"] > 0 and report.run["complete"] and not report.problems


def test_a_stack_overflow(program, measure):
    report = measure(program, "overflows_its_stack", status=-signal.SIGSEGV)
    assert report.regions["descend"]["visits"] > 10000 and report.regions["leaf"]["visits"] == 1
    assert report.problems[0]["message"].endswith("crashed in descend")


def test_a_coroutine_above_its_threads_stack(program, measure):
    report = measure(program, "coroutine_in_a_thread")
    assert [(path[-3:], row["visits"]) for path, row in report.paths.items()
            if path[-1] == "leaf"] == [(("schedule", "resume", "leaf"), 3)]
