"""Only some fast polls are timed, but all are counted."""

import pytest

from harness import MPIS, mpirun


@pytest.mark.parametrize("probes", [False, True])
@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("mpi", MPIS)
def test_a_million_polls_of_each_form(mpi, exact, probes, build, measure):
    program = build("polling.c", compiler=f"mpicc.{mpi}", probes=probes)
    report = measure(*mpirun(mpi, 1), program, exact=exact)
    expected = {name: (int(polls), 0, int(size))
                for name, polls, size in map(str.split, report.process.stdout.splitlines())}
    calls = report.calls()
    assert len(expected) == 5 and {name: calls[name] for name in expected} == expected
    assert sum(sent - received for _, sent, received in calls.values()) == 0
    assert 0 < sum(report.regions[name]["exclusive_s"] for name in expected) < report.run["wall_s"]


@pytest.mark.parametrize("exact, probes", [(True, True), (False, True), (False, False)])
@pytest.mark.parametrize("mpi", MPIS)
def test_polls_keep_their_paths_and_survive_a_kill(mpi, exact, probes, build, measure):
    program = build("polling.c", compiler=f"mpicc.{mpi}", probes=probes)
    report = measure(*mpirun(mpi, 1), program, "paths", exact=exact, status=None,
                     env={"OMPI_MCA_odls_base_sigkill_timeout": "0"})
    assert [report.calls(under).get("MPI_Iprobe") for under in ["first", "second", None]] == [
        (30000, 0, 0), (70000, 0, 0), (112345, 0, 0)]
