"""What a process stores, holds and asks of MPI does not grow with its job."""

import struct

import pytest

from harness import EXACT, ROOT, Report, execute, mpirun, stave

PROGRAM = ROOT / "bench" / "programs" / "job_size.c"
CALLS = 4
KINDS = ["neighbour", "many_peers", "allreduce", "alltoall", "gatherv", "alltoallv", "alltoallw",
         "duplicate", "split", "group_of_two", "group_of_half"]
MILLION = 1_000_000
PADDING, COMMUNICATOR, NODE, PARTNERS = 1, 12, 13, 45


def stored_records(run, *types):
    """The bytes in records of these types, as docs/format.md lays them out."""
    [data] = [path.read_bytes() for path in run.glob("*.stave")]
    total, chunk = 0, 4096
    while chunk < len(data):
        size, used = struct.unpack_from("2I", data, chunk + 12)
        at = 64
        while at < used:
            [head] = struct.unpack_from("I", data, chunk + at)
            total += (head >> 8) * 8 if head & 0xff in types else 0
            at += (head >> 8) * 8
        chunk += size
    return total


def file_size(run):
    return sum(path.stat().st_size for path in run.glob("*.stave"))


def printed(process):
    """By the first word of each line: its nanoseconds or kilobytes, and its steps."""
    return {name: (float(figure), int(steps))
            for name, figure, steps in map(str.split, process.stdout.splitlines())}


@pytest.fixture(scope="module")
def stand_in(build):
    flags = execute("mpicc.openmpi", "--showme:compile").stdout.split()
    return [*flags, build(PROGRAM.with_name("pretend_mpi.c"), *flags, "-O2", "-shared", "-fPIC",
                          probes=False, name="libpretend.so")]


@pytest.fixture(scope="module", params=[[], ["--trace"]], ids=["profile", "trace"])
def pretended(request, build, stand_in, tmp_path_factory):
    """By the job's size: the run, what the program printed in it, and what it did alone."""
    command = [build(PROGRAM, *stand_in, "-O2", probes=False), CALLS, *KINDS]
    jobs = {}
    for size in 16, 1000, MILLION:
        run, env = tmp_path_factory.mktemp("sized") / "run", {**EXACT, "PRETEND_SIZE": str(size)}
        measured = stave("run", "-q", "-o", run, *request.param, *command, env=env)
        jobs[size] = run, printed(measured), printed(execute(*command, env=env))
    return jobs


def test_a_process_stores_as_much_among_a_million_as_among_sixteen(pretended):
    runs = [run for run, _, _ in pretended.values()]
    assert len({file_size(run) for run in runs}) == 1
    [records] = {stored_records(run, NODE, COMMUNICATOR) for run in runs}
    assert records > 64 * len(KINDS)


def test_its_memory_does_not_grow(pretended):
    added = {size: measured["resident"][0] - alone["resident"][0]
             for size, (_, measured, alone) in pretended.items()}
    # One byte for each rank would be a megabyte. The heap and the stack fall on pages by chance.
    assert 0 < added[MILLION] < added[16] + 100


def test_its_questions_to_mpi_do_not_grow_but_with_a_listed_group(pretended):
    steps = {size: {kind: measured[kind][1] for kind in KINDS}
             for size, (_, measured, _) in pretended.items()}
    # Open MPI's search of the world would take 250 billion steps for these members.
    assert MILLION // 2 < steps[MILLION].pop("group_of_half") < 40 * MILLION // 2
    del steps[16]["group_of_half"]
    assert steps[MILLION] == steps[16] and all(steps[16].values())


def test_what_it_stored_among_a_million_is_right(pretended):
    report = Report(pretended[MILLION][0])
    assert [process["rank"] for process in report.json["processes"]] == [MILLION - 1]
    for name in "MPI_Alltoall", "MPI_Alltoallv", "MPI_Alltoallw":
        assert report.calls()[name] == (CALLS + 1, *[(CALLS + 1) * 4 * MILLION] * 2)
    members = {tuple(part[key] for key in ("first", "count", "stride"))
               for made in report.json["communicators"] for part in made["members"]
               if made["name"] == "MPI_Comm_create_group"}
    assert members == {(MILLION - 2, 2, 1), (1, MILLION // 2, 2)}


def test_a_pe_stores_its_partners_and_not_the_job(build, stand_in, measure):
    program = build("pretend_pes.c", *stand_in, probes=False)
    small, large = (measure(program, env={"PRETEND_SIZE": str(size)}) for size in (100, MILLION))
    assert [stored_records(job.directory, PARTNERS) for job in (small, large)] == [2 * 776] * 2
    padding = [stored_records(job.directory, PADDING) for job in (small, large)]
    assert padding[1] < padding[0] + 4096
    rows = large.text("--view", "partners", "--format", "csv").splitlines()[1:]
    assert [row.split(",")[1:3] for row in rows] == [["0", "3"], [str(MILLION - 2), "1"]]


@pytest.mark.parametrize("mpi, sizes", [("openmpi", [2, 8, 16]), ("mpich", [2, 4])])
def test_each_rank_of_a_real_job_stores_the_same(build, measure, mpi, sizes):
    program = build(PROGRAM, "-O2", compiler=f"mpicc.{mpi}", probes=False)
    each = set()
    for size in sizes:
        report = measure(*mpirun(mpi, size), program, 1, *KINDS)
        assert report.calls()["MPI_Alltoallw"] == (2 * size, *[2 * 4 * size * size] * 2)
        halves = [made["members"] for made in report.json["communicators"]
                  if made["name"] == "MPI_Comm_create_group" and made["size"] == size // 2 > 2]
        assert all(members[0]["count"] == size // 2 and members[0]["stride"] == 2
                   for members in halves) and len(halves) == (4 if size > 4 else 0)
        # The libraries' own threads have two nodes each, and MPICH's come and go.
        each.add((stored_records(report.directory, COMMUNICATOR) / size,
                  sum(row["kind"] == "mpi" for row in report.paths.values()),
                  round(stored_records(report.directory, NODE) / size / 1024)))
    assert len(each) == 1
