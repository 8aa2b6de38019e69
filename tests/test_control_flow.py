"""Jumps, signals, forks and unloading leave both the program and the call tree right."""

import signal
from collections import Counter

import pytest

from harness import PROGRAMS, STAVE, execute, stave


@pytest.fixture(params=["gcc -O0", "gcc -O2 -D_FORTIFY_SOURCE=2", "clang -O2"])
def program(request, build):
    compiler, *flags = request.param.split()
    return build("control_flow.c", "-D_GNU_SOURCE", "-pthread", *flags, compiler=compiler)


def below(report, case):
    """The paths below the case's function, which must be all but main and that function."""
    visits = report.own_visits()
    assert (visits.pop("main"), visits.pop(f"main;{case}")) == (1, 1)
    assert report.run["complete"] and not report.problems
    return {path.removeprefix(f"main;{case};"): count for path, count in visits.items()}


def test_long_jumps(program, measure):
    report = measure(program, "long_jumps")
    assert below(report, "long_jumps") == {"jump_from": 3, "jump_from;jump_from": 3, "leaf": 1}
    assert report.regions["long_jumps"]["exclusive_s"] > 0.099


def test_tail_calls(program, measure):
    visits = below(measure(program, "tail_calls"), "tail_calls")
    # Where the call became a jump, the callee appears beside its caller.
    assert visits.pop("tail_callee", 0) + visits.pop("tail_caller;tail_callee", 0) == 1000
    assert visits == {"tail_caller": 1000, "tail_caller;leaf": 1000, "leaf": 1}


def test_deep_recursion(build, measure):
    program = build("control_flow.c", "-D_GNU_SOURCE", "-pthread", "-O0")
    report = measure(program, "deep_recursion")
    assert report.regions["descend"]["visits"] == 50000
    assert below(report, "deep_recursion")["leaf"] == 1
    assert report.regions["descend"]["inclusive_s"] <= report.regions["main"]["inclusive_s"]


def test_frames_that_grow(program, measure):
    assert below(measure(program, "variable_frames"), "variable_frames") == {
        "grows_its_frame": 4, "grows_its_frame;leaf": 4, "leaf": 1}


@pytest.mark.parametrize("stack", [[], ["alternate"]])
def test_signal_handlers_that_return_or_jump(stack, program, measure):
    assert below(measure(program, "signals", *stack), "signals") == {
        "interrupted": 4, "interrupted;handler": 4, "interrupted;handler;leaf": 4,
        "interrupted;leaf": 2, "leaf": 1}


def test_signals_inside_probes_lose_only_the_handlers_visits(program, measure):
    report = measure(program, "signal_storm")
    assert report.visits()["main;signal_storm;busy"] == int(report.process.stdout)
    assert report.regions["busy"]["visits"] == int(report.process.stdout)
    assert report.problem_kinds() <= {"interrupted_probes"}


def test_coroutines_keep_their_visits_and_spare_the_scheduler(program, measure):
    report = measure(program, "coroutines")
    assert [report.regions[name]["visits"] for name in ["coroutine", "busy", "yield"]] == [1, 3, 3]
    assert below(report, "coroutines")["leaf"] == 4


def test_threads_that_come_and_go(program, measure):
    report = measure(program, "many_threads")
    assert report.run["threads"] == 201 and report.run["complete"]
    assert [report.regions[name]["visits"] for name in ["thread_body", "leaf"]] == [200, 200]
    assert {path[-2] for path in report.paths if path[-1] == "leaf"} == {"thread_body"}


def test_a_forked_child_goes_on_under_its_parents_path(program, measure):
    report = measure(program, "forks", "fork")
    assert below(report, "forks") == {"leaf": 2, "in_child": 2, "in_child;leaf": 2}
    assert report.run["processes"] == 3 and report.process.stdout == "7\n7\n"


def test_a_fork_without_handlers_leaves_the_parents_counts_alone(program, measure):
    report = measure(program, "forks", "_Fork")
    assert report.visits()["main;forks;leaf"] == 2 and report.regions["main"]["visits"] == 1
    assert [report.regions[name]["visits"] for name in ["in_child", "leaf"]] == [2, 4]
    assert report.run["processes"] == 3 and report.run["complete"]
    assert report.process.stdout == "7\n7\n"


def test_a_vfork_child_does_not_end_its_parents_measurement(program, measure):
    assert below(measure(program, "vforks"), "vforks") == {"leaf": 2}
    killed = measure(program, "vforks", "then die", status=-signal.SIGKILL)
    assert [process["outcome"] for process in killed.json["processes"]] == ["killed"]


def test_exec(program, measure):
    report = measure(program, "execs")
    visits = report.visits()
    assert (visits["main"], visits["main;execs;leaf"], visits["main;variable_frames"]) == (2, 2, 1)
    assert report.run["complete"] and not report.problems


def test_system(program, measure):
    report = measure(program, "shells_out")
    assert below(report, "shells_out") == {"leaf": 2}
    assert report.process.stdout == "child\n3\n" and report.run["processes"] == 1


def test_a_library_at_an_unloaded_ones_address_has_its_own_names(program, build, measure):
    red, tan = (build("plug_in.c", f"-DNAME={name}", "-shared", "-fPIC") for name in ["red", "tan"])
    assert below(measure(program, "plug_ins", red, tan, red, red, tan), "plug_ins") == {
        "entry": 5, "entry;red": 3, "entry;tan": 2, "leaf": 1}


def test_exit_from_within_functions(program, measure):
    assert below(measure(program, "exits"), "exits") == {"leaf": 1}


@pytest.mark.parametrize("link", ["stave cc", "plain"])
@pytest.mark.parametrize("compiler, level", [("g++", "-O0"), ("g++", "-O2"), ("clang++", "-O0"),
                                             ("clang++", "-O2")])
def test_random_trees_with_throws_and_jumps(compiler, level, link, measure, tmp_path):
    """After a plain link nothing announces a catch or a jump, so the stack must heal alone."""
    stave("cc", compiler, level, "-c", PROGRAMS / "random_tree.cpp", cwd=tmp_path)
    execute(*([] if link == "plain" else [STAVE, "cc"]), compiler, "random_tree.o", cwd=tmp_path)
    for seed in range(3):
        report = measure("./a.out", seed)
        expected = {path: int(visits) for path, visits in
                    map(str.split, report.process.stdout.splitlines())}
        assert len(expected) > 200
        assert report.own_visits() == {"main": 1, **expected}, seed

    # Samples add functions without probes to the paths, and must change nothing else.
    sampled = measure("./a.out", seed, env={"STAVE_SAMPLE": "2000"})
    probed = Counter()
    for path, row in sampled.paths.items():
        probed[";".join(name for name in path if name in report.regions)] += row["visits"] or 0
    assert +probed == {"main": 1, **expected}
