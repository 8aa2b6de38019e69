"""OpenMP on libgomp, on libomp through OMPT, and GCC's code on libomp."""

import functools
import os
import re
from pathlib import Path

import pytest

from harness import MPIS, PROGRAMS, execute, mpirun

PASSIVE = {"OMP_WAIT_POLICY": "passive"}
FLAGS = ("-O2", "-g", "-fopenmp")
COMPILERS = ["gcc", "clang"]


@functools.cache
def libgomp():
    return Path(execute("gcc", "-print-file-name=libgomp.so.1").stdout.strip()).resolve()


def line_of(source, mark):
    lines = (PROGRAMS / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if f"/* {mark} */" in line)


def named(kind, source, mark):
    return f"!$omp {kind} @{source}:{line_of(source, mark)}"


def total(report, prefix, key="visits"):
    return sum(row[key] for name, row in report.regions.items() if name.startswith(prefix))


def about(seconds):
    """A loaded machine wakes threads late."""
    return pytest.approx(seconds, abs=0.07)


@pytest.fixture
def scenario(build, measure):
    """Returns the report, and the numbers that the program printed."""
    def run(compiler, name, front=(), env=None):
        program = build("omp_waits.c", *FLAGS, "-pthread", compiler=compiler, probes=False)
        report = measure(*front, program, name, env={**PASSIVE, **(env or {})})
        return report, [float(word) for word in report.process.stdout.split()]

    return run


@pytest.mark.parametrize("probes", [False, True])
@pytest.mark.parametrize("compiler", COMPILERS)
def test_constructs_are_counted_and_results_unchanged(build, measure, compiler, probes):
    source = "omp_constructs.c"
    program = build(source, *FLAGS, compiler=compiler, probes=probes)
    # With cancellation, libomp 14 hangs in this program even when it is not measured.
    env = {**PASSIVE, "OMP_CANCELLATION": str(compiler == "gcc")}
    report = measure(program, env=env)
    assert report.process.stdout == execute(program, env=env).stdout
    assert not report.problems
    visits = {name: row["visits"] for name, row in report.regions.items()}
    assert visits[named("parallel", source, "sharing")] == 3 * 2
    assert visits[named("parallel", source, "inner")] == 2 * 3
    assert visits[named("task", source, "first task")] == 232
    assert visits[named("task", source, "untied")] == 232
    assert total(report, "!$omp taskwait") == 232
    assert total(report, "!$omp critical") >= 3 * 2
    assert total(report, "!$omp ordered") == 3 * 6
    assert total(report, "!$omp for/do") >= 3 * 3 * 2
    assert not [name for name in visits if name.startswith("pthread_")]
    assert {row["kind"] for name, row in report.regions.items() if "$omp" in name} == {"openmp"}
    assert all(f"@{source}:" in name for name in visits if "$omp" in name)

    def parallel_regions(path):
        return [name for name in path if name.startswith("!$omp parallel")]

    inner = [path for path in report.paths if path[-1] == named("parallel", source, "inner")]
    assert [parallel_regions(path) for path in inner] == [
        [named("parallel", source, "outer"), named("parallel", source, "inner")]]
    tasks = [path for path in report.paths if path[-1] == named("task", source, "first task")]
    assert [path[-2] for path in tasks] == [named("parallel", source, "recursive")]
    if probes:
        assert inner[0][:2] == ("main", "nested")
        assert all(path[0] in ("main", "(idle)") for path in report.paths)


@pytest.mark.parametrize("compiler", COMPILERS)
def test_closing_barrier_is_told_from_idle_time(scenario, compiler):
    report, (master_wait, worker_wait, serial) = scenario(compiler, "closing")
    master, worker = report.json["threads"]
    assert (master["role"], worker["role"]) == ("main", "openmp")
    assert master["barrier_s"] == about(master_wait)
    assert worker["barrier_s"] == about(worker_wait)
    assert serial - 0.01 <= master["serial_s"] < serial + 0.2
    assert serial - 0.01 <= worker["idle_s"] < serial + 0.2
    for thread in master, worker:
        parts = ("work_s", "mpi_s", "barrier_s", "lock_s", "blocked_s", "idle_s", "left_out_s")
        assert sum(thread[part] for part in parts) == pytest.approx(thread["wall_s"], abs=1e-4)
    barrier = named("implicit barrier", "omp_waits.c", "uneven")
    assert report.regions[barrier]["visits"] == 3 * 2
    screen = " ".join(report.text().split())
    assert re.search(r"Serial .* is outside parallel regions", screen)
    assert re.search(r"Barrier threads wait .* in " + re.escape(barrier), screen)
    assert re.search(r"\b1 +openmp\b", report.text("--view", "threads"))


@pytest.mark.parametrize("compiler", COMPILERS)
def test_worker_left_out_of_smaller_teams_is_idle(scenario, compiler):
    report, (waited,) = scenario(compiler, "shrinking")
    # Workers are numbered as they start. The one that is in every team waits longest.
    *sometimes, _ = sorted(thread["barrier_s"] for thread in report.json["threads"][1:])
    assert sum(sometimes) == about(waited)


@pytest.mark.parametrize("compiler", COMPILERS)
def test_lock_time(scenario, compiler):
    report, (critical, locked) = scenario(compiler, "locks")
    assert total(report, "!$omp critical", "exclusive_s") == about(critical)
    assert total(report, "omp_set_lock", "exclusive_s") == about(locked)
    assert report.json["threads"][1]["lock_s"] == about(critical + locked)
    assert re.search(r"Lock threads wait .* in omp_set_lock", " ".join(report.text().split()))


@pytest.mark.parametrize("compiler", COMPILERS)
def test_task_at_the_closing_barrier_is_work(scenario, compiler):
    report, (task, waited) = scenario(compiler, "late_task")
    worker = report.json["threads"][1]
    assert total(report, "!$omp task ", "exclusive_s") == about(task)
    assert worker["work_s"] == about(task)
    assert worker["barrier_s"] == about(waited)


@pytest.mark.parametrize("compiler", COMPILERS)
def test_teams_of_short_lived_pthreads(scenario, compiler):
    report, (waited,) = scenario(compiler, "under_pthreads")
    (path,) = [path for path in report.paths if path[-1].startswith("!$omp parallel")]
    assert path[0] == "pthread_create" and path[1].startswith("thread @omp_waits.c")
    assert report.paths[path]["visits"] == 3 * 2
    workers = [thread for thread in report.json["threads"] if thread["role"] == "openmp"]
    assert sum(thread["barrier_s"] for thread in workers) == pytest.approx(waited, abs=0.12)


@pytest.mark.parametrize("compiler", COMPILERS)
def test_fork_between_regions(scenario, compiler):
    report, (child_status,) = scenario(compiler, "forking")
    assert child_status == 0 and report.run["complete"]
    assert total(report, "!$omp parallel") == 2 + 1 + 2


@pytest.mark.parametrize("compiler", COMPILERS)
def test_program_goes_on_without_room(build, measure, compiler):
    program = build("omp_constructs.c", *FLAGS, compiler=compiler, probes=False)
    report = measure("prlimit", "--fsize=28672", program, env=PASSIVE)
    assert report.process.stdout == execute(program, env=PASSIVE).stdout
    assert "file size limit reached" in report.process.stderr


def test_gcc_code_on_libomp_is_counted_once(scenario, build, tmp_path):
    with_libomp = build("omp_waits.c", *FLAGS, "-pthread", compiler="clang", probes=False)
    libomp = re.search(r"=> (\S*libomp\S*)", execute("ldd", with_libomp).stdout)[1]
    (tmp_path / "libgomp.so.1").symlink_to(libomp)
    report, (_, worker_wait, _) = scenario("gcc", "closing", env={"LD_LIBRARY_PATH": tmp_path})
    (region,) = [row for name, row in report.regions.items() if name.startswith("!$omp parallel")]
    assert region["visits"] == 3 * 2 and "@omp_waits.c:" in region["name"]
    assert report.json["threads"][1]["barrier_s"] == about(worker_wait)


def test_fortran(build, measure):
    report = measure(build("omp_fortran.f90", *FLAGS, compiler="gfortran", probes=False))
    assert report.process.stdout.split() == ["5050", "2"]
    assert report.regions["!$omp parallel @omp_fortran.f90:9"]["visits"] == 2
    assert total(report, "!$omp for/do") == 2


def test_old_abi(build, measure):
    report = measure(build("omp_old_abi.c", *FLAGS, probes=False))
    assert report.process.stdout.split() == ["2", "2", "12345"]
    assert total(report, "!$omp parallel") == total(report, "!$omp implicit barrier") == 2


@pytest.mark.parametrize("mode", ["now", "lazy", "now-global", "lazy-global", "lazy-close"])
def test_each_library_keeps_its_own_runtime(build, measure, tmp_path, mode):
    """As in Python's wheels, one library has a renamed copy of libgomp."""
    shared = (*FLAGS, "-shared", "-fPIC")
    ordinary = build("omp_plugin.c", *shared, probes=False)
    renamed = tmp_path / "renamed.so"
    for source, copy in (libgomp(), tmp_path / "libgomq.so.1"), (ordinary, renamed):
        copy.write_bytes(source.read_bytes().replace(b"libgomp.so.1\0", b"libgomq.so.1\0"))
    libraries = [ordinary, renamed, ordinary]
    kept = [libgomp(), tmp_path / "libgomq.so.1"] if "close" in mode else []
    if "-" not in mode:
        libraries.append(build("omp_plugin.c", *shared, compiler="clang", probes=False))
    report = measure(build("omp_host.c", probes=False), mode, *kept, *libraries,
                     env={**PASSIVE, "LD_LIBRARY_PATH": tmp_path})
    assert report.process.stdout.split() == ["0"] + ["3"] * len(libraries)
    assert total(report, "!$omp parallel") == 2 * len(libraries)


@pytest.mark.parametrize("linked", [False, True])
def test_users_tool_comes_first(build, measure, linked):
    tool = build("omp_tool.c", "-shared", "-fPIC", compiler="clang", probes=False, name="tool.so")
    program = build("omp_constructs.c", *FLAGS, *(["-Wl,--no-as-needed", tool] if linked else []),
                    compiler="clang", probes=False)
    report = measure(program, env={**PASSIVE, **({} if linked else {"OMP_TOOL_LIBRARIES": tool})})
    assert report.process.stdout.count("tool started") == 1
    assert [problem["kind"] for problem in report.problems] == ["openmp_tool"]
    assert not report.regions


def test_disabled_tool_interface_is_reported(scenario):
    report, _ = scenario("clang", "late_task", env={"OMP_TOOL": "disabled"})
    assert [problem["kind"] for problem in report.problems] == ["openmp_tool"]
    assert not report.regions and report.run["complete"]


def test_declarations_match_the_runtimes(build):
    assert execute(build("omp_abi_check.c", compiler="clang", probes=False)).returncode == 0
    exported = set(execute("nm", "-D", "--defined-only", libgomp()).stdout.split())
    table = (PROGRAMS.parent.parent / "src/adapters/openmp/gomp.def").read_text()
    wrapped = {f"{name}@@{version}" for name, version in re.findall(r'GOMP\((\w+), "(.+?)"', table)}
    assert len(wrapped) > 70 and wrapped <= exported
    assert {name for name in exported if name.startswith("GOMP_parallel")} <= wrapped


@pytest.mark.parametrize("mpi", MPIS)
def test_with_mpi_on_overlapping_cpus(build, measure, mpi):
    program = build("omp_hybrid.c", *FLAGS, compiler=f"mpicc.{mpi}", probes=False)
    cpu = min(os.sched_getaffinity(0))
    report = measure(*mpirun(mpi, 2), "taskset", "-c", cpu, program, env=PASSIVE)
    region = named("parallel", "omp_hybrid.c", "hybrid")
    assert report.run["processes"] == 2
    assert report.paths[(region,)]["visits"] == 4
    assert report.paths[region, "MPI_Barrier"]["visits"] == 2
    assert report.paths[("MPI_Barrier",)]["visits"] == 2
    assert not [name for name in report.regions if name.startswith(("pthread_", "thread"))]
    (crowding,) = report.json["threading"]["binding"]
    assert (crowding["kind"], crowding["cpus"]) == ("overlapping", str(cpu))
    assert (crowding["threads"], crowding["ranks"]) == (4, [0, 1])


@pytest.mark.parametrize("compiler", COMPILERS)
def test_binding(scenario, compiler):
    first, second = sorted(os.sched_getaffinity(0))[:2]
    bound, _ = scenario(compiler, "late_task",
                        env={"OMP_PLACES": f"{{{first}}},{{{second}}}", "OMP_PROC_BIND": "close"})
    assert [thread["cpus"] for thread in bound.json["threads"]] == [str(first), str(second)]
    assert not bound.json["threading"]["binding"]
    crowded, _ = scenario(compiler, "late_task", front=("taskset", "-c", first))
    assert f"oversubscribed: 2 busy threads share 1 CPU ({first})" in crowded.text()


@pytest.mark.parametrize("compiler", COMPILERS)
def test_workers_hang_under_the_sampled_path(build, measure, compiler):
    program = build("omp_constructs.c", *FLAGS, compiler=compiler, probes=False)
    report = measure(program, exact=False, env=PASSIVE)
    region = named("parallel", "omp_constructs.c", "sharing")
    (path,) = [path for path in report.paths if path[-1] == region]
    assert path[-3:] == ("main", "sharing", region)
    assert report.paths[path]["visits"] == 3 * 2
