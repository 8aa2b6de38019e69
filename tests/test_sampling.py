"""Samples, and how they join probes and MPI calls in one tree."""

import csv
import io

import pytest

from harness import MPIS, PROGRAMS, execute, mpirun, stave

FAST = ("--sample", "1000")


def on_cpu(report, *path):
    """Inclusive seconds, without what a loaded machine adds."""
    rows = [row for key, row in report.paths.items() if key[:len(path)] == path]
    assert rows, f"{path} is not among {list(report.paths)}"
    return sum(row["exclusive_s"] - row["off_cpu_s"] for row in rows)


@pytest.mark.parametrize("probes", [False, True])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_shares_match_the_truth(build, measure, compiler, probes):
    program = build("sampled.c", "-O2", "-g", "-fomit-frame-pointer", compiler=compiler,
                    probes=probes)
    report = measure(program, "shares", options=FAST)
    truth = {("first_caller", "heavy"): 0.6, ("first_caller", "light"): 0.2,
             ("second_caller", "folded"): 0.2, ("second_caller", "light"): 0.2}
    for path, seconds in truth.items():
        assert on_cpu(report, "main", *path) == pytest.approx(seconds, abs=0.06)
    assert report.regions["heavy"]["visits"] == (1 if probes else None)
    assert report.regions["folded"]["visits"] is None
    assert report.run["sampling"]["unwound"] >= 0.99
    total = sum(row["exclusive_s"] for row in report.paths.values())
    assert total + report.run["outside_regions_s"] == pytest.approx(report.run["wall_s"], rel=1e-3)


def test_hot_lines_callers_and_callees(build, measure):
    report = measure(build("sampled.c", "-O2", "-g", probes=False), "shares", options=FAST)
    lines = (PROGRAMS / "sampled.c").read_text().splitlines()
    hottest = report.json["lines"][0]
    assert hottest["function"] == "heavy" and "the hot line" in lines[hottest["line"] - 1]
    assert f"sampled.c:{hottest['line']}" in report.text("--view", "lines")

    def neighbours(view, function):
        table = report.text("--format", "csv", "--view", view, "--function", function)
        rows = csv.DictReader(io.StringIO(table))
        return {row["name"]: float(row["inclusive_s"]) for row in rows}

    assert neighbours("callers", "light") == pytest.approx(
        {"first_caller": 0.2, "second_caller": 0.2}, abs=0.06)
    assert list(neighbours("callees", "first_*"))[:2] == ["heavy", "light"]
    refusal = stave("report", report.directory, "--function", "nothing", status=2).stderr
    assert "matches no region" in refusal and "--view flat" in refusal


@pytest.mark.parametrize("probes", [False, True])
def test_time_off_the_cpu_is_shown_and_not_given_to_work(build, measure, probes):
    report = measure(build("sampled.c", "-O2", probes=probes), "sleep", options=FAST)
    assert on_cpu(report, "main", "light") == pytest.approx(0.2, abs=0.05)
    holder = "sleeper" if probes else "(off CPU)"
    assert report.regions[holder]["off_cpu_s"] >= 0.45
    assert holder in report.text("--view", "offcpu")


def test_signal_frames_and_realigned_stacks_unwind(build, measure):
    report = measure(build("sampled.c", "-O2", probes=False), "frames", options=FAST)
    path = max(report.paths, key=lambda key: (key[-1] == "light", report.paths[key]["exclusive_s"]))
    assert path[0] == "main" and path[-3:] == ("on_signal", "odd_frame", "light")
    assert report.run["sampling"]["unwound"] >= 0.99


def test_a_probed_callback_hangs_under_the_library_that_calls_it(build, measure):
    report = measure(build("sampled.c", "-O2"), "callback", options=FAST)
    (path,) = [key for key in report.paths if key[-1] == "compare_slowly"]
    assert path[0] == "main" and "qsort" in path[1]
    assert report.paths[path]["visits"] == 1


def test_a_thread_that_blocks_all_signals_is_sampled(build, measure):
    report = measure(build("sampled.c", "-O2", probes=False), "thread", options=FAST)
    assert report.run["threads"] == 2
    assert report.regions["heavy"]["inclusive_s"] == pytest.approx(0.6, abs=0.06)


def test_a_thread_that_a_library_starts_before_main_is_sampled(build, measure):
    library = build("sampled_library.c", "-O2", "-shared", "-fPIC", "-DEARLY_THREAD", probes=False)
    program = build("sampled.c", "-O2", "-Wl,--no-as-needed", library, probes=False)
    assert measure(program, "sleep", options=FAST).regions["work"]["exclusive_s"] > 0.05


def test_a_thread_unwinds_after_main_has_exited(build, measure):
    report = measure(build("sampled.c", "-O2", probes=False), "orphan", options=FAST)
    assert report.run["sampling"]["unwound"] >= 0.99 and "heavy" in report.regions


def test_a_forked_child_is_sampled(build, measure):
    report = measure(build("sampled.c", "-O2", probes=False), "fork", options=FAST)
    assert report.run["processes"] == 2 and report.run["complete"]
    assert on_cpu(report, "main", "heavy") == pytest.approx(0.6, abs=0.06)
    assert on_cpu(report, "main", "light") == pytest.approx(0.2, abs=0.06)


def test_stripped_code_is_named_by_range_until_its_debug_file_is_there(build, measure, tmp_path):
    program = build("sampled.c", "-O2", "-g", probes=False)
    start, size = next((int(line.split()[0], 16), int(line.split()[1], 16))
                       for line in execute("nm", "-S", program).stdout.splitlines()
                       if line.endswith(" heavy"))
    execute("objcopy", "--only-keep-debug", program, "kept.debug", cwd=tmp_path)
    execute("objcopy", "--strip-all", program, "bare", cwd=tmp_path)
    execute("objcopy", "--strip-all", "--add-gnu-debuglink=kept.debug", program, "linked",
            cwd=tmp_path)

    bare = measure("./bare", "shares")
    assert not bare.run["sampling"]["samples"] and not bare.regions
    bare = measure("./bare", "shares", options=FAST)
    assert f"bare[{start:#x}-{start + size:#x}]" in bare.regions
    assert "bare has no debug information; build with -g" in " ".join(bare.process.stderr.split())
    linked = measure("./linked", "shares", options=FAST)
    assert linked.regions["folded"]["file"].endswith("sampled.c")
    assert "linked has no debug" not in linked.process.stderr


def test_timers_take_over_where_perf_event_is_forbidden(build, measure):
    report = measure(build("without_perf.c", probes=False), build("sampled.c", "-O2", probes=False),
                     "shares", options=("--sample", "2000"))
    sampling = report.run["sampling"]
    assert sampling["method"] == "timer" and sampling["asked_hz"] == 2000
    assert sampling["achieved_hz"] == pytest.approx(sampling["samples"] / 1.2, rel=0.15)
    assert f"at {sampling['achieved_hz']:.0f} Hz" in report.process.stderr
    assert on_cpu(report, "main", "first_caller", "heavy") == pytest.approx(0.6, abs=0.08)


@pytest.mark.parametrize("rate", ["fast", "-1", "10001", "1.5"])
def test_a_bad_rate_is_refused(tmp_path, rate):
    assert rate in stave("run", "--sample", rate, "true", cwd=tmp_path, status=2).stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("mpi", MPIS)
def test_mpi_calls_get_their_callers_and_the_cause_is_named(build, measure, mpi):
    program = build("sampled_mpi.c", "-O2", "-g", compiler=f"mpicc.{mpi}", probes=False)
    report = measure(*mpirun(mpi, 2), program, exact=False)
    barriers = {path: visits for path, visits in report.visits().items() if "MPI_Barrier" in path}
    assert barriers == {"main;often;meet;MPI_Barrier": 40, "main;seldom;meet;MPI_Barrier": 20}
    assert report.run["threads"] == 2
    assert report.json["balance"]["cause"] == "extra_work"
    assert "Cause    extra_work (sampled_mpi.c:" in report.process.stderr
