"""The members of communicators are rebuilt from what each rank noted alone."""

import pytest

from harness import MPIS, mpirun


def members(parts):
    return [part["first"] + i * part["stride"] for part in parts for i in range(part["count"])]


def rebuilt(report):
    """As communicators.c prints them: an inter-communicator once from each side."""
    lines = []
    for communicator in report.json["communicators"]:
        near, far = members(communicator["members"]), members(communicator["remote_members"])
        for ranks in [near + ["/"] + far, far + ["/"] + near] if far else [near]:
            lines.append(" ".join(map(str, [communicator["name"], *ranks])))
    return sorted(lines)


@pytest.mark.parametrize("mpi", MPIS)
def test_members_are_those_that_the_library_names(mpi, build, measure):
    program = build("communicators.c", compiler=f"mpicc.{mpi}", probes=False)
    report = measure(*mpirun(mpi, 4), program)
    assert rebuilt(report) == sorted(report.process.stdout.splitlines())
    assert not report.problems


def test_sessions_need_no_mpi_init(build, measure):
    report = measure(*mpirun("mpich", 2), build("sessions.c", compiler="mpicc.mpich", probes=False))
    plain = ["Session_init", "Group_from_session_pset", "Comm_create_from_group", "Group_free",
             "Comm_free", "Session_finalize"]
    assert report.calls() == {"MPI_Allreduce": (2, 16, 16),
                              **{f"MPI_{name}": (2, 0, 0) for name in plain}}
    assert rebuilt(report) == ["MPI_Comm_create_from_group 0 1"]
    assert report.run["complete"] and report.run["ranks"] == 2 and not report.problems
