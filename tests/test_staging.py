"""The path for network file systems, forced: processes write to memory, and a copier to the run."""

import os
import signal
from pathlib import Path

import pytest

import test_harmless
import test_tracing
from harness import (ENVIRONMENT, MPIS, STAVE, Report, eventually, execute, mpirun, started, stave)
from meddling import new_witness, profile_visits, trace_visits, witnessed_bounds, witnessed_job
from test_launchers import check_ring
from traces import Trace


@pytest.fixture(autouse=True)
def staged(monkeypatch):
    monkeypatch.setitem(ENVIRONMENT, "STAVE_STAGING", "on")


@pytest.fixture
def program(build):
    return build("traced.c", "-O2", "-pthread")


def copiers(run):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            words = (process / "cmdline").read_text(errors="replace").split("\0")
        except OSError:
            continue
        if words[0].endswith("stave-copier") and words[1] == str(run):
            found.append(int(process.name))
    return found


def steps_in(run):
    process = stave("report", run, status=None)
    return not process.returncode and Report(run).regions.get("step", {}).get("visits", 0)


def endless(program, directory, *options):
    """It would kill itself after more steps than it ever takes."""
    (directory / "progress").write_bytes(bytes(8))
    return started(STAVE, "run", "-o", "run", *options, program, "endless", 2**60, 1, cwd=directory)


@pytest.mark.parametrize("mode", ["serial", "threads", "forks", *MPIS])
def test_every_call_arrives(mode, build, tmp_path):
    directory = new_witness(tmp_path / "work")
    execute(*witnessed_job(build, mode, "--trace"), cwd=directory, status=0 if mode in MPIS else 3)
    report = Report(directory / "run")
    truth = {kind: most for kind, (_, most) in witnessed_bounds(directory).items()}
    assert profile_visits(report) == trace_visits(directory / "run") == truth
    assert report.run["complete"] and not report.problems
    assert len(list(report.directory.glob("*.stave"))) == 1
    eventually(lambda: not copiers(report.directory))


@pytest.mark.parametrize("setting, is_mapped", [("on", False), ("off", True), ("auto", True)])
def test_the_run_is_mapped_only_without_staging(setting, is_mapped, measure, tmp_path):
    report = measure("cat", "/proc/self/maps", options=["--staging", setting])
    assert (str(tmp_path) in report.process.stdout) == is_mapped


@pytest.mark.parametrize("mpi", MPIS)
def test_inside_a_launcher(mpi, build, tmp_path):
    ring = build("ring.c", compiler=f"mpicc.{mpi}", probes=False)
    process = execute(*mpirun(mpi, 3), STAVE, "run", "-o", "run", ring, cwd=tmp_path)
    assert process.stderr.count("3 ranks on 1 node, complete") == 1
    check_ring(Report(tmp_path / "run"), 3)


@pytest.mark.parametrize("test", [
    test_tracing.test_at_the_limit_the_trace_stops_and_the_profile_goes_on,
    test_tracing.test_the_processes_of_a_node_stop_together,
    test_tracing.test_a_ring_keeps_the_latest_events_of_every_process,
    test_tracing.test_a_ring_passes_from_old_threads_to_new_ones,
    test_tracing.test_a_file_size_limit_ends_only_the_trace])
def test_limits_hold_as_with_a_mapped_file(test, program, measure):
    test(program, measure)


@pytest.mark.parametrize("test", [test_tracing.test_a_full_disk_ends_only_the_trace,
                                  test_tracing.test_a_ring_turns_on_a_full_disk,
                                  test_tracing.test_the_default_leaves_half_of_the_disk])
def test_a_full_disk_is_met_as_with_a_mapped_file(test, program, tmp_path):
    test(program, tmp_path)


@pytest.mark.parametrize("keep", ["first", "last"])
def test_a_killed_program_loses_nothing(program, measure, tmp_path, keep):
    test_tracing.test_a_kill_loses_no_event(program, measure, tmp_path, keep)


@pytest.mark.parametrize("case", ["allocating", "descriptors", "signal_state"])
def test_the_program_sees_no_difference(case, build, measure):
    program = build("harmless.c", "-D_GNU_SOURCE", "-pthread")
    test_harmless.test_the_program_sees_no_difference(case, False, program, measure)


def test_the_copier_outlives_the_whole_job(program, tmp_path):
    with endless(program, tmp_path) as job:
        eventually(lambda: steps_in(tmp_path / "run"))
        assert "delayed_copy" in Report(tmp_path / "run").problem_kinds()
        os.killpg(job.pid, signal.SIGKILL)
    eventually(lambda: not copiers(tmp_path / "run"))
    progress = int.from_bytes((tmp_path / "progress").read_bytes(), "little")
    assert steps_in(tmp_path / "run") - progress in (0, 1)
    assert Report(tmp_path / "run").problem_kinds() == {"killed"}


def test_a_copier_that_dies_with_the_job_loses_the_last_interval_and_says_so(program, tmp_path):
    with endless(program, tmp_path, "--trace", "--trace-keep", "last", "--trace-limit",
                 "1M") as job:
        seen = eventually(lambda: steps_in(tmp_path / "run"))
        [copier] = copiers(tmp_path / "run")
        os.kill(copier, signal.SIGKILL)
        os.killpg(job.pid, signal.SIGKILL)
    eventually(lambda: "killed" in Report(tmp_path / "run").problem_kinds())
    report = Report(tmp_path / "run")
    assert report.problem_kinds() >= {"killed", "lost_interval"}
    assert "damaged_file" not in report.problem_kinds() and report.regions["step"]["visits"] >= seen
    assert "copied from memory every 2 s" in " ".join(report.text().split())


def test_a_program_outlives_its_copier(measure, build, tmp_path):
    with started(STAVE, "run", "-o", "run", "/usr/bin/python3", "-c",
                 "print(1, flush=True); print(input())", cwd=tmp_path) as job:
        assert job.stdout.readline() == "1\n"
        os.kill(*copiers(tmp_path / "run"), signal.SIGKILL)
        eventually(lambda: not copiers(tmp_path / "run"))
        out, err = job.communicate("more\n", timeout=60)
    assert (job.returncode, out) == (0, "more\n") and "stave-copier was killed" in err


def test_a_program_that_no_copy_has_seen_is_said_to_be_missing(program, tmp_path):
    with started(STAVE, "run", "-o", "run", "sh", "-c", f"{program} steps 5; read never",
                 cwd=tmp_path) as job:
        eventually(lambda: steps_in(tmp_path / "run") == 5)
        os.kill(*copiers(tmp_path / "run"), signal.SIGKILL)
        os.killpg(job.pid, signal.SIGKILL)
    assert "lost_interval" in Report(tmp_path / "run").problem_kinds()


FILL = "cat /dev/zero >disk/other 2>/dev/null"


def test_recording_resumes_when_the_disk_has_room_again(program, tmp_path):
    script = (f"{FILL}; {program} steps 1 2>/dev/null; sleep 0.6; rm disk/other; "
              f"while {program} steps 7 2>&1 | grep 'is full'; do sleep 0.3; done")
    report, _ = test_tracing.on_small_disk(tmp_path, "8m", "sh", "-c", script)
    assert report.regions["step"]["visits"] >= 7


def test_a_disk_that_stays_full_is_not_taken_for_a_crash(program, tmp_path):
    report, _ = test_tracing.on_small_disk(tmp_path, "4m", "sh", "-c",
                                           f"sleep 0.3; {FILL}; {program} steps 100")
    assert "lost_data" in report.problem_kinds()
    assert not {"killed", "still_running"} & report.problem_kinds()


def test_a_long_trace_does_not_stay_in_memory(program, tmp_path):
    with endless(program, tmp_path, "--trace", "--trace-limit", "300M"):
        [copier] = eventually(lambda: copiers(tmp_path / "run"))
        held = []
        while sum(path.stat().st_blocks for path in tmp_path.glob("run/*.stave")) * 512 < 200 << 20:
            held.append(os.stat(f"/proc/{copier}/fd/3").st_blocks * 512)
    assert 0 < max(held) < 80 << 20
    eventually(lambda: not copiers(tmp_path / "run"))
    execute("rm", "-r", tmp_path / "run")


def test_programs_one_after_another_share_a_file(program, measure):
    report = measure("sh", "-c", f"{program} steps 5; {program} steps 7", options=["--trace"])
    assert Trace(report).values("step") == [*range(1, 6), *range(1, 8)]
    assert len(list(report.directory.glob("*.stave"))) == 1
