"""Runs of many nodes, read part by part and by several processes. bench/synthetic/crowd/rank.h says
what is true of them."""

import json
import re
import resource
import shutil
import struct

import pytest

from harness import BUILD, EXACT, MPIS, SANITIZED_STAVE, STAVE, Report, execute, mpirun, stave

VIEWS = ("summary,phases,flat,tree,callers,callees,lines,offcpu,mpi,sites,sizes,partners,devices,"
         "kernels,transfers,files,io,iosizes,memory,peak,allocations,unfreed,values,counters,"
         "threadcounters,ranks,threads,stacks,run")
EVERY_VIEW = ["--view", VIEWS, "--function", "stage_01", "--top", "0"]
RANKS, SLOW = 200, [100, 101]


def write_crowd(run, ranks, ranks_per_node, *options):
    execute(BUILD / "bench" / "stave-crowd", "--ranks", ranks, "--ranks-per-node", ranks_per_node,
            *options, run)
    return run


@pytest.fixture(scope="module")
def crowd(tmp_path_factory):
    """Seven nodes, whose ranks alternate."""
    return write_crowd(tmp_path_factory.mktemp("crowd") / "run", RANKS, 30, "--cyclic")


def kernel_seconds(kernel, rank):
    slowness = 500000 if kernel == 7 and rank in SLOW else 0
    return 1e-6 * (4000 * (1 + kernel % 3) + (7 * rank + 13 * kernel) % 32 + slowness)


def shared(mpi, processes, *arguments, **options):
    return execute(*mpirun(mpi, processes), STAVE, "report", *arguments, env={"NO_COLOR": "1"},
                   **options)


def assert_same(first, second, where=""):
    """But for the rounding of sums that were taken in another order."""
    if isinstance(first, dict):
        assert first.keys() == second.keys(), where
        for key in first:
            assert_same(first[key], second[key], f"{where}.{key}")
    elif isinstance(first, list):
        assert len(first) == len(second), where
        for one, other in zip(first, second):
            assert_same(one, other, where)
    else:
        # A condensed row has its time off the CPU in single precision.
        tolerance = 1e-6 if "off_cpu" in where else 1e-9
        assert first == pytest.approx(second, rel=tolerance, abs=1e-12), where


def test_the_report_has_the_planted_truth(crowd):
    report = Report(crowd)
    assert report.run["complete"] and not report.problems and len(report.run["hosts"]) == 7
    assert len(report.paths) == 200
    assert [(each["rank"], each["host"]) for each in report.json["processes"]] == [
        (rank, f"node{rank % 7}") for rank in range(RANKS)]
    for kernel in range(135):
        row = report.regions[f"kernel_{kernel:03}"]
        assert row["visits"] == 1000 * RANKS and row["file"].endswith("code.c")
        assert row["inclusive_s"] == pytest.approx(
            sum(kernel_seconds(kernel, rank) for rank in range(RANKS)), rel=1e-9)
    assert report.regions["kernel_007"]["ranks"]["max_rank"] in SLOW
    assert report.regions["interpolate"]["visits"] is None
    assert report.calls()["MPI_Isend"] == (20000 * RANKS, 10000 * 4104 * RANKS, 0)
    assert report.json["balance"]["cause"] == "kernel_007"
    rows = sorted([part["first"] + i * part["stride"] for part in made["members"]
                   for i in range(part["count"])]
                  for made in report.json["communicators"] if made["name"] == "MPI_Comm_split")
    assert rows == [list(range(first, min(first + 16, RANKS))) for first in range(0, RANKS, 16)]
    assert re.search(r"Cause +kernel_007.*ranks 100-101", " ".join(report.text().split()))
    assert report.of_ranks(57).regions["kernel_003"]["exclusive_s"] == pytest.approx(
        kernel_seconds(3, 57))


@pytest.mark.parametrize("mpi, processes, options", [
    ("openmpi", 2, EVERY_VIEW), ("mpich", 3, EVERY_VIEW), ("openmpi", 9, ["--format", "json"]),
    ("mpich", 5, ["--format", "html"]), ("openmpi", 3, ["--format", "csv", "--view", "tree"]),
    ("mpich", 2, ["--rank", "3,99-120"]), ("openmpi", 2, ["--metric", "bytes_sent"])])
def test_several_processes_write_the_same_bytes(crowd, mpi, processes, options):
    (crowd / "names").unlink(missing_ok=True)
    together = shared(mpi, processes, crowd, *options)
    names = (crowd / "names").read_bytes()
    assert (together.stdout, together.stderr) == (stave("report", crowd, *options).stdout, "")
    assert (crowd / "names").read_bytes() == names  # the first had been told them all


def test_each_process_reads_only_its_share(crowd, tmp_path):
    traced = 'exec strace -e trace=openat -o "opened$PMI_RANK" "$@"'
    execute(*mpirun("mpich", 3), "sh", "-c", traced, "-", STAVE, "report", crowd, "--together",
            cwd=tmp_path)
    shares = [set(re.findall(r"node(\d)\.stave", (tmp_path / f"opened{rank}").read_text()))
              for rank in range(3)]
    assert shares == [{"0", "2", "5"}, {"1", "4"}, {"0", "3", "6"}]  # node 0 has the command


@pytest.mark.parametrize("mpi", MPIS)
def test_a_damaged_node_is_named_and_a_failure_ends_all(crowd, tmp_path, mpi):
    run = shutil.copytree(crowd, tmp_path / "run")
    with open(run / "node3.stave", "r+b") as file:
        file.truncate(1 << 20)
    (run / "node5.stave").unlink()
    alone = stave("report", run, "--format", "json").stdout
    assert shared(mpi, 3, run, "--format", "json").stdout == alone
    problems = {problem["kind"]: problem for problem in json.loads(alone)["problems"]}
    assert "node3.stave" in problems["damaged_file"]["message"]
    assert set(problems["missing_ranks"]["ranks"]) > set(range(5, RANKS, 7))
    for name in "node0.stave", "node1.stave":  # each of another process
        with open(run / name, "r+b") as file:
            file.seek(8)
            file.write(b"\x09")
    failed = shared(mpi, 3, run, "-o", tmp_path / "report", status=2)
    assert failed.stderr.count("stave: ") == 1 and "use a newer Stave" in failed.stderr
    assert not (tmp_path / "report").exists()


@pytest.mark.parametrize("mpi, script", [
    ("openmpi", 'test "$OMPI_COMM_WORLD_RANK" != 1 || { "$@"; exit; }'),
    ("mpich", 'test "$PMI_RANK" != 0 || exec "$@"')])
def test_one_rank_may_report_by_itself(crowd, mpi, script):
    process = execute(*mpirun(mpi, 2), "sh", "-c", script, "-", STAVE, "report", crowd,
                      "--mpi-library", "no-such-library", env={"NO_COLOR": "1"})
    assert process.stdout == stave("report", crowd).stdout


@pytest.mark.parametrize("step", [{}, {"SLURM_STEP_ID": "0", "SLURM_STEP_NUM_TASKS": "8"}])
def test_a_batch_script_or_a_step_s_shell_starts_no_mpi(crowd, step):
    env = {"SLURM_JOB_ID": "7", "SLURM_PROCID": "0", "SLURM_NTASKS": "8", **step}
    assert "kernel_007" in stave("report", crowd, "--mpi-library", "missing", env=env).stdout


def test_the_summary_inside_a_launcher_starts_no_mpi(tmp_path):
    process = execute(*mpirun("mpich", 2), STAVE, "run", "-o", "run", "sleep", "0", cwd=tmp_path,
                      env={"STAVE_MPI_LIBRARY": "missing", "STAVE_TOGETHER": "1"})
    assert "stave report run" in process.stderr


def test_different_commands_each_do_their_own(crowd, tmp_path):
    script = 'exec "$@" --rank "$PMI_RANK" -o "rank$PMI_RANK"'
    execute(*mpirun("mpich", 2), "sh", "-c", script, "-", STAVE, "report", crowd, "--together",
            cwd=tmp_path)
    for rank in 0, 1:
        assert (tmp_path / f"rank{rank}").read_text() == Report(crowd).text("--rank", str(rank))


@pytest.fixture(scope="module")
def traced(tmp_path_factory):
    run = tmp_path_factory.mktemp("traced") / "run"
    execute(BUILD / "bench" / "stave-synthetic", "--ranks", 6, "--nodes", 3, run)
    return run


@pytest.mark.parametrize("options", [[], ["--format", "json"], ["--format", "html"]])
def test_a_trace_is_used_as_by_one_process(traced, options):
    alone = stave("report", traced, *options).stdout
    assert shared("mpich", 2, traced, *options).stdout == alone
    assert "this screen is from the profile" not in " ".join(alone.split())
    assert options != ["--format", "json"] or json.loads(alone)["run"]["trace"]["whole"]


def test_real_runs_read_the_same_by_parts(build, tmp_path):
    """A second node's file, even without processes, is what makes a run load by parts."""
    script = tmp_path / "work.py"
    script.write_text("def work():\n    return sum(i * i for i in range(900000))\nwork()\n")
    program = build("communicators.c", compiler="mpicc.openmpi")
    for name, command in {"mpi": ["--io", "--memory", "--counters", "page-faults",
                                  *mpirun("openmpi", 4), program],
                          "python": ["--python", "/usr/bin/python3", script]}.items():
        run = tmp_path / name
        stave("run", "-q", "-o", run, *command, cwd=tmp_path)
        whole = Report(run).json
        (run / "zzz.stave").write_bytes(bytes(4096))
        assert len(whole["paths"]) > 3
        assert execute(SANITIZED_STAVE, "report", run, "--format", "json").stdout
        assert_same(Report(run).json, whole)


def test_a_deadlock_of_all_ranks_is_told_in_brief(tmp_path):
    run = write_crowd(tmp_path / "run", 64, 16, "--hangs", "--paths", 20)
    assert {each["locations"][0]["open"]["operations"][0]["peer"] - each["rank"]
            for each in Report(run).json["processes"]} == {1, -63}
    screen = stave("report", run, "--view", "summary").stdout
    assert "MPI_Recv" in screen and len(screen.splitlines()) < 30


def test_rows_leave_memory_and_come_back_the_same(tmp_path):
    run = write_crowd(tmp_path / "run", 3000, 100, "--paths", 400, "--helpers", 0)

    def report(**options):
        process = execute("time", "-f", "%M", STAVE, "report", run, **options)
        return process.stdout, int(process.stderr) / 1024

    def forbid_large_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20 << 20, 20 << 20))

    text, megabytes = report()
    text_without_scratch, more_megabytes = report(env={"TMPDIR": str(tmp_path / "absent")})
    assert text == text_without_scratch == report(preexec_fn=forbid_large_files)[0]
    assert "ranks 1500-1529" in " ".join(text.split())
    assert megabytes < more_megabytes - 10
    shutil.rmtree(run)


@pytest.mark.parametrize("ahead_s, options, is_moved", [
    (0.3, [], True), (-3600, [], True), (0.005, [], False), (0.3, ["--hangs"], False),
    (5, ["--hangs"], True)])
def test_a_node_with_a_wrong_clock_is_moved(ahead_s, options, is_moved, tmp_path):
    def starts(*more):
        report = Report(tmp_path / "run", *more)
        times = [each["locations"][0]["start_s"] for each in report.json["processes"]]
        return [time - times[0] for time in times], "clocks_corrected" in report.problem_kinds()

    file = write_crowd(tmp_path / "run", 6, 2, "--paths", 20, *options) / "node1.stave"
    (truth, _), wall_s = starts(), Report(tmp_path / "run").run["wall_s"]
    data, chunk = bytearray(file.read_bytes()), 4096
    while chunk < len(data):
        [size], [real_ns] = (struct.unpack_from(form, data, chunk + at)
                             for form, at in (("I", 12), ("q", 56)))
        struct.pack_into("q", data, chunk + 56, real_ns + round(ahead_s * 1e9))
        chunk += size
    file.write_bytes(data)
    if is_moved:
        # A second file of the node, as another step's copier writes, moves with the first.
        other = bytearray(data[:4096 + struct.unpack_from("I", data, 4096 + 12)[0]])
        struct.pack_into("2Q", other, 24, len(other), 0)
        file.with_name("node1.2.stave").write_bytes(other)
        assert Report(tmp_path / "run").run["wall_s"] == pytest.approx(wall_s, abs=0.01)
        file.with_name("node1.2.stave").unlink()
    recorded = [time + ahead_s * (rank in (2, 3)) for rank, time in enumerate(truth)]
    assert starts("--keep-clocks") == (pytest.approx(recorded, abs=1e-4), False)
    assert starts() == (pytest.approx(truth if is_moved else recorded, abs=2e-3), is_moved)


def test_more_nodes_than_descriptors(tmp_path):
    run = write_crowd(tmp_path / "run", 100, 1, "--paths", 20, "--samples", 0, "--helpers", 0)
    process = stave("report", run, "--format", "json", env=EXACT,
                    preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (16, 16)))
    assert len(json.loads(process.stdout)["run"]["hosts"]) == 100
