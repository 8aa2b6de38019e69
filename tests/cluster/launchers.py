"""Jobs on several nodes, under Open MPI's and MPICH's mpirun."""

import os
import shutil

import pytest

from analysed import Analysis
from harness import EXACT, STAVE, Report, execute, started, stave
from nodes import NAMES, SHIFTS, across, check_steps, problem

FOUR = ["node1", "node1", "node2", "node3"]


def job(mpi, side, options, *program, counts=(2, 1, 1)):
    launcher, measurer = [*across(mpi, *counts), "-n", sum(counts)], [STAVE, "run", *options]
    return [*(measurer + launcher if side == "outside" else launcher + measurer), *program]


@pytest.fixture(params=["outside", "inside"])
def side(request):
    return request.param


def test_each_node_writes_one_file(mpi, side, steps, tmp_path):
    process = execute(*job(mpi, side, [], steps, 5), cwd=tmp_path)
    assert process.stdout.split() == list("12345")
    assert process.stderr.count("4 ranks on 3 nodes, complete") == 1, process.stderr
    [run] = tmp_path.iterdir()
    check_steps(Report(run), FOUR)
    assert {path.name.split("-")[0] for path in run.glob("*.stave")} == {
        *NAMES, *["login"] * (side == "outside")}
    assert len(list(run.glob("node*.stave"))) == 3


@pytest.mark.parametrize("clock", ["auto", "monotonic"])
def test_shifted_clocks_are_corrected(mpi, clock, steps, tmp_path):
    execute(*job(mpi, "outside", ["-o", "run", "--trace", "--clock", clock], steps, 20,
                 counts=(1, 1, 1)), cwd=tmp_path, env=EXACT)
    assert Analysis(tmp_path / "run", "--keep-clocks").json["clock_violations"] >= 20
    analysis = Analysis(tmp_path / "run").json
    assert analysis["clock_violations"] == 0
    assert analysis["messages"].items() >= {"matched": 60, "unmatched": 0}.items()
    # Both other ranks wait 40 ms for the last in each step. Uncorrected, it would seem early.
    cause = max(analysis["causes"], key=lambda each: each["seconds"])
    assert (cause["rank"], cause["path"][-1]) == (2, "work")
    assert [sum(wait["seconds"] for wait in analysis["waits"] if wait["rank"] == rank)
            for rank in range(3)] == pytest.approx([0.8, 0.8, 0], abs=0.15)


def test_shifted_clocks_do_not_mislead_a_profile(mpi, steps, tmp_path):
    execute(*job(mpi, "outside", ["-o", "run"], steps, 10, counts=(1, 1, 1)), cwd=tmp_path)
    stave("pack", "run", cwd=tmp_path)
    for run in tmp_path / "run", tmp_path / "run.stavez":
        kept, moved = ([each["locations"][0]["end_s"] for each in report.json["processes"]]
                       for report in (Report(run, "--keep-clocks"), Report(run)))
        assert [end - kept[0] for end in kept] == pytest.approx([*SHIFTS.values()], abs=0.08)
        assert max(moved) - min(moved) < 0.08
        words = " ".join(Report(run).text().split())
        assert "Load imbalance: rank 2" in words and "Cause work" in words
        assert "(node2)" in problem(Report(run), "clocks_corrected")["message"]


def test_analysers_on_several_nodes(mpi, steps, tmp_path):
    """They use Open MPI, whatever the program did; see connect_all in steps.c."""
    execute(*job(mpi, "outside", ["-o", "run", "--trace"], steps, 5), cwd=tmp_path, env=EXACT)
    for command in "report", "analyze":
        words = [command, "run", "--format", "json"]
        assert (execute(*across("openmpi", 1, 1, 1), "-n", 3, STAVE, *words, cwd=tmp_path).stdout ==
                stave(*words, cwd=tmp_path).stdout)


def test_two_programs_in_one_job(mpi, side, steps, tmp_path):
    other = shutil.copy(steps, tmp_path / "other")
    measurer = [STAVE, "run", "-o", "run"]
    front, inner = (measurer, []) if side == "outside" else ([], measurer)
    rest = ["--host", "node2,node3"] if mpi == "openmpi" else []
    execute(*front, *across(mpi, 2, 1, 1), "-n", 2, *inner, steps, 5,
            ":", *rest, "-n", 2, *inner, other, 5, cwd=tmp_path)
    report = Report(tmp_path / "run")
    check_steps(report, FOUR)
    assert [os.path.basename(each["command"].split()[0]) for each in report.json["processes"]] == [
        "steps", "steps", "other", "other"]


def test_spawned_processes(build, tmp_path):
    """Debian's MPICH cannot spawn."""
    steps = build("cluster/steps.c", compiler="mpicc.openmpi")
    stave("run", "-o", "run", "--trace", *across("openmpi", 1, 1, 2), "-n", 2, steps, 5, "spawn",
          cwd=tmp_path)
    report = Report(tmp_path / "run")
    assert (report.run["jobs"], report.run["processes"], report.run["complete"]) == (2, 4, True)
    assert sorted(each["host"] for each in report.json["processes"]) == [*NAMES, "node3"]
    assert report.calls()["MPI_Sendrecv_replace"] == (20, 80, 80)
    assert Analysis(tmp_path / "run").json["messages"]["matched"] == 20


def test_two_jobs_start_at_once_in_one_directory(mpi, side, steps, tmp_path):
    with (started(*job(mpi, side, [], steps, 4, counts=(1, 1)), cwd=tmp_path) as one,
          started(*job(mpi, side, [], steps, 6, counts=(1, 1)), cwd=tmp_path) as other):
        assert (one.wait(120), other.wait(120)) == (0, 0)
    reports = sorted(map(Report, tmp_path.iterdir()), key=lambda run: run.regions["step"]["visits"])
    assert len(reports) == 2
    for report, count in zip(reports, [4, 6]):
        check_steps(report, NAMES[:2], count)


def test_only_chosen_ranks_are_measured(mpi, side, steps, tmp_path):
    process = execute(*job(mpi, side, ["-o", "run", "--rank", "1,3"], steps, 5), cwd=tmp_path)
    assert process.stderr.count("More: stave report") == 1, process.stderr
    report = Report(tmp_path / "run")
    assert [each["host"] for each in report.json["processes"]] == ["node1", "node3"]
    assert report.calls()["MPI_Sendrecv_replace"] == (10, 40, 40)
    assert report.problem_kinds() == {"chosen_ranks", "clocks_corrected"}
    assert problem(report, "chosen_ranks")["ranks"] == [1, 3]
    assert not list((tmp_path / "run").glob("node2*"))


def test_runs_on_the_nodes_own_disks_are_gathered(mpi, steps, cluster, tmp_path):
    execute(*job(mpi, "inside", ["-o", cluster.local / "run", "--trace"], steps, 5), cwd=tmp_path)
    for name in NAMES:
        cluster.collect(name, tmp_path / name)
    assert problem(Report(tmp_path / "node1"), "missing_ranks")["ranks"] == [2, 3]
    stave("pack", *NAMES, "-o", "whole.stavez", cwd=tmp_path)
    check_steps(Report(tmp_path / "whole.stavez"), FOUR)


@pytest.mark.parametrize("fate, kind", [("removed", "missing_ranks"), ("emptied", "missing_ranks"),
                                        ("cut", "damaged_file")])
def test_a_node_without_its_data_is_named(side, fate, kind, build, tmp_path):
    steps = build("cluster/steps.c", compiler="mpicc.openmpi")
    execute(*job("openmpi", side, ["-o", "run"], steps, 5), cwd=tmp_path)
    [file] = (tmp_path / "run").glob("node2*.stave")
    if fate == "removed":
        file.unlink()
    else:
        os.truncate(file, 0 if fate == "emptied" else file.stat().st_size // 2)
    report = Report(tmp_path / "run")
    assert "node2" in problem(report, kind)["message"]
    assert report.of_ranks("0,1,3").calls()["MPI_Sendrecv_replace"] == (15, 60, 60)


def test_a_network_file_system_is_not_mapped(mpi, side, steps, network_disk):
    run = network_disk / f"{mpi}-{side}"
    maps = ["sh", "-c", f'! grep {run} /proc/$$/maps && exec "$@"', "-"]
    process = execute(*job(mpi, side, ["-o", run, "--trace"], *maps, steps, 5), cwd=network_disk)
    assert "4 ranks on 3 nodes, complete" in process.stderr
    check_steps(Report(run), FOUR)
    assert Analysis(run).json["messages"]["matched"] == 20


def test_a_node_that_loses_power_costs_only_its_last_interval(build, cluster, network_disk):
    steps, run = build("cluster/steps.c", compiler="mpicc.openmpi"), network_disk / "power"
    endless = job("openmpi", "outside", ["-o", run], steps, 10 ** 6, counts=(1, 1, 1))
    with started(*endless) as running:
        while running.stdout.readline() != "100\n":
            assert running.poll() is None
        cluster.cut_power("node2")
        running.communicate(timeout=120)
    cluster.await_idleness()
    report = Report(run)
    assert "node2" in problem(report, "lost_interval")["message"]
    visits = [report.of_ranks(rank).regions["step"]["visits"] for rank in range(3)]
    assert min(visits[0], visits[2]) >= 100 and visits[1] >= 100 - 2 / 0.05 - 10
