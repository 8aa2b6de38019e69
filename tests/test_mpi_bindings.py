"""Each call counts once, whatever language, thread or other library it comes through."""

import pytest

from harness import MPIS, PROGRAMS, line_of, mpirun


@pytest.mark.parametrize("binding", ["HEADER", "MODULE", "F08"])
@pytest.mark.parametrize("mpi", MPIS)
def test_fortran(mpi, binding, build, measure):
    program = build("bindings.F90", f"-D{binding}", "-g", compiler=f"mpif90.{mpi}", probes=False)
    report = measure(*mpirun(mpi, 2), program)
    plain = ["Init", "Comm_rank", "Comm_size", "Irecv", "Cart_create", "Cart_rank", "Comm_free",
             "Comm_create_keyval", "Comm_set_attr", "Comm_get_attr", "Finalize"]
    assert report.calls() == {
        "MPI_Isend": (2, 24, 0), "MPI_Waitall": (2, 0, 24), "MPI_Send": (1, 32, 0),
        "MPI_Recv": (1, 0, 32), "MPI_Allreduce": (2, 32, 32), "MPI_Gatherv": (2, 16, 16),
        "MPI_Alltoallw": (2, 32, 32), **{f"MPI_{name}": (2, 0, 0) for name in plain}}
    assert report.run["complete"] and not report.problems


@pytest.mark.parametrize("mpi", MPIS)
def test_fortran_calls_hang_under_their_procedure(mpi, build, measure):
    report = measure(*mpirun(mpi, 2), build("bindings.F90", "-DF08", compiler=f"mpif90.{mpi}"))
    assert {path[:-1] for path, row in report.paths.items() if row["kind"] == "mpi"} == {
        ("main", "bindings")}
    assert report.visits()["main;bindings;MPI_Comm_size"] == 2


def test_mpi4py(measure):
    report = measure(*mpirun("openmpi", 2), "/usr/bin/python3", PROGRAMS / "bindings.py")
    expected = {"MPI_Send": (5, 500, 0), "MPI_Recv": (5, 0, 500), "MPI_Bcast": (2, 32, 32),
                "MPI_Init_thread": (2, 0, 0), "MPI_Finalize": (2, 0, 0)}
    assert {name: report.calls()[name] for name in expected} == expected
    assert report.run["complete"] and report.run["processes"] == 2


@pytest.mark.parametrize("mpi", MPIS)
def test_threads_in_mpi_at_once(mpi, build, measure):
    program = build("mpi_threads.c", "-pthread", compiler=f"mpicc.{mpi}")
    report = measure(*mpirun(mpi, 2), program)
    size = 2 * 200 * (4 + 8 + 12)
    assert report.calls("exchange") == {
        "MPI_Irecv": (1200, 0, 0), "MPI_Isend": (1200, size, 0), "MPI_Waitall": (120, 0, size)}
    assert report.run["threads"] >= 8


@pytest.mark.parametrize("probes", [False, True])
@pytest.mark.parametrize("mpi", MPIS)
def test_an_error_handler_may_throw(mpi, probes, build, measure):
    program = build("error_handler.cpp", "-DOMPI_SKIP_MPICXX", compiler=f"mpicxx.{mpi}",
                    probes=probes)
    report = measure(*mpirun(mpi, 1), program)
    expected = {"main;fail();MPI_Send": 3, "main;go_deeper();MPI_Bcast": 3,
                "main;MPI_Finalize": 1}
    if not probes:
        expected = {path.split(";")[-1]: visits for path, visits in expected.items()}
    assert {path: report.visits().get(path) for path in expected} == expected


@pytest.mark.parametrize("way", ["preloaded", "linked in"])
@pytest.mark.parametrize("mpi", MPIS)
def test_another_pmpi_tool_sees_the_same_calls(mpi, way, build, measure, tmp_path):
    options = {"compiler": f"mpicc.{mpi}", "probes": False}
    if way == "preloaded":
        tool = build("call_counter.c", "-shared", "-fPIC", **options)
        report = measure(*mpirun(mpi, 2), build("ring.c", **options), env={"LD_PRELOAD": tool})
    else:
        report = measure(*mpirun(mpi, 2), build("ring.c", PROGRAMS / "call_counter.c", **options))
    assert (tmp_path / "counted").read_text().count("MPI_Sendrecv_replace 3 12\n") == 2
    assert report.calls()["MPI_Sendrecv_replace"] == (6, 24, 24)
    assert report.calls()["MPI_Finalize"] == (2, 0, 0)


@pytest.mark.parametrize("flags", [["-no-pie", "-fno-pic"], ["-fno-plt", "-Wl,-z,now"]])
@pytest.mark.parametrize("mpi", MPIS)
def test_other_ways_to_link(mpi, flags, build, measure):
    program = build("ring.c", "-g", *flags, compiler=f"mpicc.{mpi}", probes=False)
    report = measure(program)
    assert report.calls()["MPI_Sendrecv_replace"] == (3, 12, 12)
    assert [row["name"] for row in report.json["communicators"]] == [
        "MPI_COMM_WORLD", "MPI_COMM_SELF"]
    [site] = [site for site in report.json["sites"] if site["name"] == "MPI_Comm_size"]
    assert site["line"] == line_of("ring.c", "MPI_Comm_size")


def test_a_stub_library_is_passed_through_with_one_warning(build, measure):
    library = build("stub_mpi.c", "-DLIBRARY", "-shared", "-fPIC", probes=False)
    report = measure(build("stub_mpi.c", library, probes=False), options=["-q"])
    assert report.process.stdout == "size 42\n"
    assert report.process.stderr.count("\n") == 1 and "not measured" in report.process.stderr
    assert report.problem_kinds() == {"unsupported_mpi"} and not report.calls()


def test_a_serial_program_finds_mpi_not_started(build, measure):
    report = measure(build("weak_mpi.c", probes=False), options=["-q"])
    assert (report.process.stdout, report.process.stderr) == ("0 0\n", "")
    assert report.run["complete"] and not report.problems
