"""One-sided communication and MPI-IO."""

import pytest

from harness import MPIS, mpirun


@pytest.fixture(params=MPIS)
def report(request, build, measure_once):
    mpi = request.param
    return measure_once(*mpirun(mpi, 2), build("transfers.c", compiler=f"mpicc.{mpi}"))


def test_one_sided_bytes_count_at_the_origin(report):
    expected = {
        "MPI_Put": (2, 4, 0), "MPI_Get": (1, 0, 8), "MPI_Accumulate": (1, 12, 0),
        "MPI_Get_accumulate": (2, 16, 20), "MPI_Fetch_and_op": (2, 4, 8),
        "MPI_Compare_and_swap": (1, 8, 4), "MPI_Rput": (1, 20, 0), "MPI_Rget": (1, 0, 24),
        "MPI_Raccumulate": (1, 28, 0), "MPI_Rget_accumulate": (1, 32, 32), "MPI_Wait": (4, 0, 0),
        **{f"MPI_Win_{name}": (1, 0, 0) for name in ["allocate", "lock_all", "unlock_all", "free"]},
    }
    assert [rank.calls("one_sided") for rank in report.by_rank] == [expected] * 2


def test_file_bytes_are_those_that_were_moved(report):
    written = {"write": 4, "write_all": 8, "write_at": 12, "write_at_all": 16, "write_shared": 20,
               "write_ordered": 24, "write_all_end": 28}
    read = {"read": 36, "read_all": 40, "read_at_all_end": 44, "read_at": 8}
    expected = {
        **{f"MPI_File_{name}": {"bytes_written": size} for name, size in written.items()},
        **{f"MPI_File_{name}": {"bytes_read": size} for name, size in read.items()},
        "MPI_Wait": {"bytes_written": 32, "bytes_read": 48},
    }
    for rank in report.by_rank:
        assert {name: row["metrics"] for name, row in rank.regions.items()
                if row["metrics"]} == expected


def test_the_calls_that_mpi_io_makes_itself_are_not_counted(report):
    others = {name: figures for name, figures in report.calls("files").items()
              if not name.startswith("MPI_File_")}
    assert others == {"MPI_Wait": (4, 0, 0), "MPI_Barrier": (2, 0, 0)}
