"""Callbacks, partial failures, pauses and further processes in an MPI program."""

import pytest

from harness import MPIS, mpirun


@pytest.fixture(params=MPIS)
def mpi(request):
    return request.param


@pytest.fixture
def run(mpi, build, measure):
    def run_case(case):
        report = measure(*mpirun(mpi, 2), build("mpi_corners.c", compiler=f"mpicc.{mpi}"), case)
        assert report.run["complete"] and not report.problems
        return report

    return run_case


def test_a_callback_appears_under_the_call(run):
    visits = run("callback").visits()
    assert (visits["main;callback;MPI_Reduce_local;add"], visits["main;callback;leaf"]) == (2, 2)


def test_a_failed_wait_counts_the_requests_that_succeeded(run):
    assert run("one_of_two_fails").calls()["MPI_Waitall"] == (1, 0, 12)


def test_requests_across_a_pause(run):
    assert run("across_a_pause").calls("across_a_pause") == {
        "MPI_Wait": (4, 0, 16), "MPI_Ibcast": (2, 0, 0), "MPI_Ibarrier": (2, 0, 0)}


def test_a_ranks_child_is_no_further_rank(run):
    report = run("children")
    assert [process["rank"] for process in report.json["processes"]] == [0, 0, 1, 1]
    visits = report.visits()
    assert (visits["main;children;leaf"], visits["main;children;MPI_Barrier"]) == (2, 2)


# Debian's MPICH is built on UCX, with which it cannot spawn.
@pytest.mark.parametrize("mpi", ["openmpi"])
def test_spawned_ranks_are_a_job_of_their_own(run):
    report = run("spawns")
    assert (report.run["jobs"], report.run["processes"]) == (2, 3)
    assert (report.calls()["MPI_Send"], report.calls()["MPI_Recv"]) == ((1, 20, 0), (1, 0, 20))
