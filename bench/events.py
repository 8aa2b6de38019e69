"""The cost of single events."""

import time

from bench.measure import Bench, Words, show, show_excess, show_ratio

EXACT = ("--budget", "off", "--sample", "off")


def visits(bench: Bench) -> None:
    """A probed visit, against two reads of the cycle counter"""
    unbudgeted = bench.measured("--budget", "off")
    probed = bench.build("visits", "visits.c", bench.stave, "cc", "gcc")
    for shape, label in ("flat", "one callee"), ("deep", "at depth 50"), ("wide", "1,000 callees"):
        show_ratio(label, *bench.paired([*unbudgeted, probed, shape]), "ns", 1.2)
    clang = bench.build("visits-clang", "visits.c", bench.stave, "cc", "clang")
    show_ratio("one callee, Clang's hooks", *bench.paired([*unbudgeted, clang]), "ns", 1.2)
    traced = bench.build("visits-pg", "visits.c", "gcc", "-pg")
    show_ratio("  uftrace", *bench.paired(["uftrace", "record", "--no-libcall", traced]), "ns")


def launchers() -> dict[str, list[str]]:
    return {"openmpi": ["mpirun.openmpi"], "mpich": ["mpirun.mpich", "-bind-to", "core"]}


def pingpong(bench: Bench) -> None:
    """An 8-byte message through shared memory, against unmeasured"""
    for mpi, launcher in launchers().items():
        program = bench.build(f"pingpong-{mpi}", "pingpong.c", f"mpicc.{mpi}")
        job = [*launcher, "-n", "2", program]
        traced = ["sh", "-c", 'rm -rf ./*_trace; exec "$@"', "sh", *job[:-1], "eztrace", "-t", mpi,
                  program]
        show_ratio(f"{mpi}, --sample off", *bench.paired([*bench.measured(*EXACT), *job]), "ns",
                   1.3)
        show_ratio(f"{mpi}, with call paths", *bench.paired([*bench.measured(), *job]), "ns", 1.4)
        show_ratio("  EZTrace", *bench.paired(traced), "ns")


def polls(bench: Bench) -> None:
    """What a fruitless MPI_Test costs more"""
    for mpi, launcher in launchers().items():
        job = [*launcher, "-n", "1", bench.build("poll", "pingpong.c", f"mpicc.{mpi}"), "poll"]
        show_excess(mpi, *bench.paired([*bench.measured(), *job]), "ns", 5)


def against_unprobed(bench: Bench, source: str, compiler: str) -> tuple[list[float], list[float]]:
    plain = bench.build("unprobed", source, compiler)
    probed = bench.build("probed", source, bench.stave, "cc", compiler)
    results = bench.interleave({"bare": bench.printed([plain]),
                                "stave": bench.printed([*bench.measured(), probed])})
    return results["bare"], results["stave"]


def budget(bench: Bench) -> None:
    """Probes under the default budget, against the same build without probes"""
    show_excess("a retired probe", *against_unprobed(bench, "retired_probe.c", "gcc"), "ns", 1)
    show_ratio("C++ functions of 50 ns", *against_unprobed(bench, "small_functions.cpp", "g++"),
               "ns", 1.03)


def openmp(bench: Bench) -> None:
    """What an empty parallel region on two threads costs more"""
    variables = {"OMP_NUM_THREADS": "2", "OMP_PROC_BIND": "true"}
    for compiler, runtime in ("gcc", "libgomp"), ("clang", "libomp"):
        program = bench.build("omp-region", "omp_region.c", compiler, "-fopenmp")
        results = bench.interleave({
            "bare": bench.printed([program], **variables),
            "stave": bench.printed([*bench.measured(), program], **variables),
        })
        show_excess(runtime, results["bare"], results["stave"], "ns", 300)


def startup(bench: Bench) -> None:
    """What starting under Stave adds"""
    wholes: dict[str, list[float]] = {"bare": [], "stave": []}

    def until_its_end(name: str, words: Words) -> float:
        time.sleep(1.2 if name == "stave" else 0)  # the kernel switches perf events off again
        start = time.monotonic_ns()
        output = bench.output(words)
        wholes[name].append((time.monotonic_ns() - start) / 1e6)
        return (float(output.split()[-1]) - start) / 1e6

    brief = bench.build("resident", "resident.c", "gcc")
    results = bench.interleave({
        "bare": lambda: until_its_end("bare", [brief]),
        "stave": lambda: until_its_end("stave", [*bench.measured(), brief]),
    })
    show_excess("until a 50 ms program ends", results["bare"], results["stave"], "ms", 20)
    show_excess("  until its run is read, too", wholes["bare"], wholes["stave"], "ms")
    rank = bench.build("resident-mpi", "resident.c", "mpicc.openmpi", "-DWITH_MPI")
    job = ["mpirun.openmpi", "-n", "2", rank]
    results = bench.interleave({"bare": bench.printed(job),
                                "stave": bench.printed([*bench.measured(), *job])})
    show_excess("resident memory of a rank", results["bare"], results["stave"], "MB", 4)


def samples(bench: Bench) -> None:
    """What one sample costs, kernel included, from a run at 10 kHz"""
    program = bench.build("small", "small_functions.cpp", "g++")
    results = bench.interleave({
        "bare": bench.printed([program]),
        "stave": bench.printed([*bench.measured("--sample", "10000"), program]),
    })
    show("each", [100 * (1 - a / b) for a, b in zip(results["bare"], results["stave"])], "us")
