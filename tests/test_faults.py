"""A run that ends badly keeps every completed call, and shows where each thread was."""

import os
import signal
import struct

import pytest

from harness import MPIS, STAVE, Report, eventually, line_of, mpirun, started, stave

PLACES = [["main", "await", "MPI_Wait"], ["main", "fail"]]


def open_calls(report):
    return [process["locations"][0]["open"] for process in report.json["processes"]]


def live_report(directory):
    """The report of a run in which both ranks have reached their places, or None."""
    if stave("report", directory, status=None).returncode:
        return None
    report = Report(directory)
    return report if [call and call["path"] for call in open_calls(report)] == PLACES else None


def check_kept(report):
    assert not report.run["complete"]
    assert report.calls("step") == {"MPI_Sendrecv_replace": (20, 80, 80)}
    waiting = open_calls(report)[0]
    assert (waiting["path"], waiting["line"]) == (PLACES[0], line_of("faults.c", "MPI_Wait"))
    # The program names rank 0 of a reversed communicator.
    assert [(each["kind"], each["peer"], each["tag"]) for each in waiting["operations"]] == [
        ("receive", 1, 42)]
    text = " ".join(report.text("--view", "summary").split())
    assert "incomplete" in text and "main > await > MPI_Wait" in text and "main > fail" in text
    assert "waiting for a message from rank 1 with tag 42" in text


@pytest.mark.parametrize("way, outcome, kind", [
    ("kill", "killed", "killed"), ("terminate", "killed", "killed"),
    ("segfault", "killed", "killed"), ("abort", "aborted", "aborted"),
    ("exit", "unfinalized", "missing_finalize")])
@pytest.mark.parametrize("mpi", MPIS)
def test_one_rank_fails(mpi, way, outcome, kind, build, tmp_path):
    program = build("faults.c", compiler=f"mpicc.{mpi}")
    with started(STAVE, "run", "-o", "run", *mpirun(mpi, 2), program, way, cwd=tmp_path,
                 env={"OMPI_MCA_odls_base_sigkill_timeout": "0"}) as process:
        eventually(lambda: live_report(tmp_path / "run"))
        (tmp_path / "go").touch()
        _, summary = process.communicate(timeout=60)
    report = Report(tmp_path / "run")
    check_kept(report)
    assert "The run is incomplete" in summary
    assert report.run["exit_status"] == process.returncode
    assert report.json["processes"][1]["outcome"] == outcome
    assert any(problem["kind"] == kind and 1 in problem["ranks"] for problem in report.problems)
    assert open_calls(report)[1]["path"][:2] == PLACES[1]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("mpi", MPIS)
def test_a_hung_job_is_read_live_and_after_its_end(mpi, number, build, tmp_path):
    program = build("faults.c", compiler=f"mpicc.{mpi}")
    with started(STAVE, "run", "-o", "run", *mpirun(mpi, 2), program, "hang", cwd=tmp_path,
                 env={"OMPI_MCA_odls_base_sigkill_timeout": "0"}) as process:
        live = eventually(lambda: live_report(tmp_path / "run"))
        check_kept(live)
        assert live.problem_kinds() == {"still_running"}
        os.killpg(process.pid, number)
        # The ranks have groups of their own, which a batch system would kill too.
        for rank in live.json["processes"] if number == signal.SIGKILL else []:
            try:
                os.kill(rank["pid"], number)
            except ProcessLookupError:
                pass
        _, summary = process.communicate(timeout=60)
    assert ("incomplete" in summary) == (number == signal.SIGTERM)
    eventually(lambda: [rank["outcome"] for rank in Report(tmp_path / "run").json["processes"]]
               == ["killed"] * 2)
    check_kept(Report(tmp_path / "run"))


@pytest.mark.parametrize("attempt", range(3))
def test_a_kill_at_any_instant_loses_no_call(attempt, build, tmp_path):
    counts = tmp_path / "counts"
    counts.write_bytes(bytes(16))
    with started(STAVE, "run", "-o", "run", build("spin.c", "-pthread"), cwd=tmp_path) as process:
        eventually(lambda: all(struct.unpack("2q", counts.read_bytes())))
        os.kill(Report(tmp_path / "run").json["processes"][0]["pid"], signal.SIGKILL)
        assert process.wait(timeout=60) == -signal.SIGKILL
    report = Report(tmp_path / "run")
    # Each thread may have entered one more call than it had counted.
    counted = sum(struct.unpack("2q", counts.read_bytes()))
    assert counted <= report.regions["tick"]["visits"] <= counted + 2
    threads = report.json["processes"][0]["locations"]
    assert len(threads) == 2 and all("spin" in thread["open"]["path"] for thread in threads)
    assert (report.run["signal"], report.run["complete"]) == (signal.SIGKILL, False)
    lifetimes = sum(thread["end_s"] - thread["start_s"] for thread in threads)
    assert (sum(row["exclusive_s"] for row in report.regions.values())
            + report.run["outside_regions_s"]) == pytest.approx(lifetimes, rel=1e-3)
