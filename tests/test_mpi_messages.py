"""Point-to-point calls: exact visits and bytes."""

import pytest

from harness import MPIS, line_of, mpirun


def once(*names):
    return {f"MPI_{name}": (1, 0, 0) for name in names}


def both(calls):
    return [calls, calls]


# For each case of point_to_point.c and each rank: (visits, bytes sent, bytes received).
CASES = {
    "blocking_modes": [
        {"MPI_Send": (2, 4, 0), "MPI_Ssend": (1, 8, 0), "MPI_Bsend": (1, 12, 0)},
        {"MPI_Recv": (4, 0, 24)}],
    "immediate_modes": [
        {"MPI_Isend": (1, 4, 0), "MPI_Issend": (1, 8, 0), "MPI_Ibsend": (1, 12, 0),
         "MPI_Irsend": (1, 16, 0), "MPI_Rsend": (1, 20, 0), **once("Barrier", "Waitall")},
        {"MPI_Irecv": (5, 0, 0), "MPI_Waitall": (1, 0, 60), **once("Barrier")}],
    "wildcards": [
        {"MPI_Send": (1, 28, 0)},
        {"MPI_Recv": (1, 0, 28), **once("Probe", "Get_count")}],
    "strided_type": [
        {"MPI_Isend": (1, 48, 0), **once("Type_vector", "Type_commit", "Type_free", "Wait")},
        {"MPI_Wait": (1, 0, 48), **once("Type_vector", "Type_commit", "Type_free", "Irecv")}],
    "null_peer": both(once("Send", "Recv", "Sendrecv", "Isend", "Irecv", "Send_init", "Start",
                           "Waitall", "Request_free", "Mprobe", "Mrecv")),
    "cancelled": both(once("Irecv", "Cancel", "Wait")),
    "matched_probes": [
        {"MPI_Send": (2, 32, 0)},
        {"MPI_Mprobe": (2, 0, 0), "MPI_Mrecv": (1, 0, 12), "MPI_Wait": (1, 0, 20),
         **once("Imrecv")}],
    "exchanges": [
        {"MPI_Sendrecv": (1, 8, 12), "MPI_Sendrecv_replace": (1, 24, 0)},
        {"MPI_Sendrecv": (1, 12, 8), "MPI_Sendrecv_replace": (1, 0, 24)}],
    "persistent": [
        {"MPI_Startall": (3, sent, 0), "MPI_Waitall": (3, 0, received),
         "MPI_Request_free": (2, 0, 0), **once("Send_init", "Recv_init", "Wait")}
        for sent, received in [(24, 36), (36, 24)]],
    "freed_while_active": both(
        {"MPI_Isend": (1, 16, 0), "MPI_Recv": (1, 0, 16), **once("Request_free")}),
    "many_requests": both(
        {"MPI_Irecv": (3000, 0, 0), "MPI_Isend": (3000, 12000, 0), "MPI_Waitall": (1, 0, 12000)}),
    # A request that is complete from the start counts in the call that made it.
    "shared_handles": both({"MPI_Ibcast": (2, 12, 12), **once("Isend", "Waitall")}),
    "failed_calls": both(
        {"MPI_Comm_set_errhandler": (2, 0, 0), "MPI_Send": (2, 0, 0), **once("Bcast")}),
}

MPI_4_CASES = {
    "immediate_exchanges": [
        {"MPI_Isendrecv": (1, sent, 0), "MPI_Isendrecv_replace": (1, 24, 0),
         "MPI_Wait": (2, 0, received + 24)} for sent, received in [(8, 12), (12, 8)]],
    "partitioned": [
        {"MPI_Start": (2, 96, 0), "MPI_Pready_range": (2, 0, 0), "MPI_Wait": (2, 0, 0),
         **once("Psend_init", "Request_free")},
        {"MPI_Start": (2, 0, 0), "MPI_Wait": (2, 0, 96), **once("Precv_init", "Request_free")}],
    "large_counts": [
        {"MPI_Send_c": (1, sent, 0), "MPI_Wait": (1, 0, received), **once("Irecv_c")}
        for sent, received in [(8, 12), (12, 8)]],
}


@pytest.fixture
def report(mpi, build, measure_once):
    return measure_once(*mpirun(mpi, 2), build("point_to_point.c", compiler=f"mpicc.{mpi}"))


@pytest.mark.parametrize("mpi, case", [(mpi, case) for mpi in MPIS for case in CASES]
                         + [("mpich", case) for case in MPI_4_CASES])
def test_visits_and_bytes(report, case):
    assert [rank.calls(case) for rank in report.by_rank] == {**CASES, **MPI_4_CASES}[case]


@pytest.mark.parametrize("mpi", MPIS)
def test_every_completing_call_counts_what_arrived(report):
    forms = ["Wait", "Test", "Waitany", "Testany", "Waitall", "Testall", "Waitsome", "Testsome"]
    attempts = map(int, report.process.stdout.split())
    expected = {f"MPI_{form}": (count, 0, 2 * 4 * (1 + 4 + 9))
                for form, count in zip(forms, attempts, strict=True)}
    assert report.by_rank[1].calls("attempt") == expected


@pytest.mark.parametrize("mpi", MPIS)
def test_a_call_site_has_its_function_and_line(report):
    [site] = [site for site in report.json["sites"] if site["name"] == "MPI_Ssend"]
    assert (site["function"], site["line"]) == (
        "blocking_modes", line_of("point_to_point.c", "MPI_Ssend"))
    assert report.run["complete"] and not report.problems


@pytest.mark.parametrize("mpi", MPIS)
def test_sizes_up_to_gigabytes_fall_in_their_classes(mpi, build, measure):
    sizes = [0, 1, 2, 3, 1023, 1024, 1025, 2**31 + 8]
    program = build("message_sizes.c", "-D_GNU_SOURCE", compiler=f"mpicc.{mpi}", probes=False)
    report = measure(*mpirun(mpi, 2), program, *sizes)
    assert report.calls()["MPI_Send"] == (len(sizes) + 2, sum(sizes), 0)
    assert report.calls()["MPI_Recv"] == (len(sizes), 0, sum(sizes))
    classes = report.json["message_sizes"]
    assert [row["min_bytes"] for row in classes] == [0, 1, 2, 512, 1024, 2**31]
    for row in classes:
        inside = [size for size in sizes if row["min_bytes"] <= size <= row["max_bytes"]]
        assert (row["messages_sent"], row["bytes_sent"]) == (len(inside), sum(inside))
        assert (row["messages_received"], row["bytes_received"]) == (len(inside), sum(inside))
