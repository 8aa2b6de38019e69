"""Jobs of very many ranks: reading their runs, and what each of their processes pays."""

import json
import os
import shutil
import statistics
from pathlib import Path

from bench.measure import PROGRAMS, Bench, Words, show

FORMS: dict[str, list[str]] = {
    "first screen": ["--view", "summary"], "text": [], "JSON": ["--format", "json"],
    "CSV": ["--format", "csv"], "HTML": ["--format", "html"]}
CONSTANT_CALLS = ["neighbour", "many_peers", "allreduce", "alltoall", "gatherv", "duplicate",
                  "split", "group_of_two"]
LISTING_CALLS = ["alltoallv", "alltoallw", "group_of_half"]


def write_crowd(bench: Bench, ranks: int, *options: str) -> Path:
    run = bench.scratch / "crowd"
    shutil.rmtree(run, ignore_errors=True)
    bench.output([bench.stave.parent.parent / "bench" / "stave-crowd", "--ranks", str(ranks),
                  *options, run])
    os.sync()
    return run


def stored_bytes(run: Path) -> int:
    return sum(path.stat().st_size for path in run.glob("*.stave"))


def report_cost(bench: Bench, run: Path, *options: str) -> tuple[float, float]:
    """Seconds and megabytes of a first reading, which has to find the functions' names."""
    (run / "names").unlink(missing_ok=True)
    seconds, _, megabytes = bench.cost([bench.stave, "report", run, "-o", "report", *options])
    return seconds, megabytes


def median_cost(bench: Bench, run: Path) -> tuple[float, float]:
    seconds, megabytes = zip(*(report_cost(bench, run) for _ in range(bench.rounds)))
    return statistics.median(seconds), statistics.median(megabytes)


def check_report(bench: Bench, ranks: int) -> None:
    report = json.loads((bench.scratch / "report").read_text())
    found = report["run"]["ranks"], len(report["paths"]), report["balance"]["cause"]
    if found != (ranks, 200, "kernel_007"):
        raise RuntimeError(f"the report is wrong: {found}")


def show_forms(bench: Bench, run: Path, ranks: int, judged: bool) -> tuple[float, float]:
    """Returns the medians of the text."""
    medians = {}
    for name, options in FORMS.items():
        seconds, megabytes = zip(*(report_cost(bench, run, *options) for _ in range(bench.rounds)))
        written = (bench.scratch / "report").stat().st_size
        show(f"{ranks} ranks, {name}", seconds, "s", 10 if judged else None,
             f"writes {written / 1e6:.3f} MB")
        show("  peak memory", [max(megabytes)], "MB", 1000 if judged else None)
        if name == "JSON":
            check_report(bench, ranks)
        medians[name] = statistics.median(seconds), statistics.median(megabytes)
    return medians["text"]


def show_shared(bench: Bench, run: Path, processes: int) -> None:
    report_cost(bench, run)
    seconds = bench.seconds(["mpirun.openmpi", "--oversubscribe", "-n", str(processes), "sh", "-c",
                             'exec time -o "cost$OMPI_COMM_WORLD_RANK" -f "%U %S %M" "$@"', "-",
                             bench.stave, "report", run, "--together", "-o", "shared"])
    if (bench.scratch / "shared").read_bytes() != (bench.scratch / "report").read_bytes():
        raise RuntimeError(f"{processes} processes wrote another report than one")
    costs = [[float(word) for word in (bench.scratch / f"cost{rank}").read_text().split()]
             for rank in range(processes)]
    notes = [f"{user + system:.1f} s of CPU and {kibibytes * 1024 / 1e6:.0f} MB"
             for user, system, kibibytes in (costs[0], max(costs[1:]))]
    show(f"  text on {processes} processes", [seconds], "s",
         note=f"first: {notes[0]}; another: {notes[1]}")


def drop_from_cache(run: Path) -> None:
    for path in run.glob("*.stave"):
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def show_slope(bench: Bench, label: str, base: tuple[int, float], option: str, more: int,
               step: int) -> None:
    """What one more of something adds to each of 10,000 ranks."""
    run = write_crowd(bench, 10_000, option, str(more))
    seconds, _ = median_cost(bench, run)
    show(label, [(seconds - base[1]) / 10_000 / step * 1e9], "ns",
         note=f"{(stored_bytes(run) - base[0]) / 10_000 / step:.0f} bytes stored")


def large_reports(bench: Bench) -> None:
    """`stave report` on 200 call paths and 100 samples a rank, 128 ranks a node; needs 14 GB"""
    run = write_crowd(bench, 10_000)
    small_bytes = stored_bytes(run)
    small_s, small_mb = show_forms(bench, run, 10_000, judged=False)
    show_slope(bench, "one more call path, a rank", (small_bytes, small_s), "--paths", 400, 200)
    show_slope(bench, "one more sample, a rank", (small_bytes, small_s), "--samples", 1100, 1000)
    run = write_crowd(bench, 100_000)
    large_s, large_mb = show_forms(bench, run, 100_000, judged=True)
    show("time, 100000 against 10000 ranks", [large_s / small_s], "x", 12)
    show("memory, likewise", [large_mb / small_mb], "x", 10)
    show("one more rank: time", [(large_s - small_s) / 90_000 * 1e6], "us")
    show("one more rank: memory", [(large_mb - small_mb) / 90_000 * 1e3], "kB")
    show("one more rank: stored", [stored_bytes(run) / 100_000 / 1e3], "kB")
    for processes in 2, 8:
        show_shared(bench, run, processes)
    drop_from_cache(run)
    show("text, from the disk", [report_cost(bench, run)[0]], "s")
    shutil.rmtree(run)


def figures_of(bench: Bench, words: Words, **variables: str) -> dict[str, float]:
    lines = [line.split() for line in bench.output(words, **variables).splitlines()]
    return {name: float(figure) for name, figure, _ in lines}


def added_by_stave(bench: Bench, launcher: Words, program: Words,
                   **variables: str) -> dict[str, float]:
    """The medians of what the program prints when measured less what it does alone, and `stored`"""
    rounds = []
    for _ in range(bench.rounds):
        shutil.rmtree(bench.scratch / "sized", ignore_errors=True)
        bare = figures_of(bench, [*launcher, *program], **variables)
        measured = figures_of(bench, [*bench.measured("-o", "sized", "--sample", "off"), *launcher,
                                      *program], **variables)
        rounds.append({**{name: measured[name] - bare[name] for name in bare},
                       "stored": stored_bytes(bench.scratch / "sized") / 1024})
    return {name: statistics.median(each[name] for each in rounds) for name in rounds[0]}


def show_by_size(label: str, figures: dict[int, float], unit: str) -> None:
    show(label, [figures[max(figures)]], unit,
         note=", ".join(f"{figure:.0f} at {size}" for size, figure in figures.items()))


def job_sizes(bench: Bench) -> None:
    """What Stave adds to one process, by the number of ranks in its job"""
    flags = bench.output(["mpicc.openmpi", "--showme:compile"]).split()
    bench.build("libpretend.so", "pretend_mpi.c", "gcc", "-shared", "-fPIC", *flags)
    bench.output(["gcc", "-O2", *flags, PROGRAMS / "job_size.c", "./libpretend.so", "-o", "alone"])
    print("  A stand-in for MPI")
    for calls, kinds in (20_000, CONSTANT_CALLS), (10, LISTING_CALLS):
        added = {size: added_by_stave(bench, [], ["./alone", str(calls), *kinds],
                                      PRETEND_SIZE=str(size)) for size in (2, 1000, 1_000_000)}
        for name in [*kinds, "resident", "stored"]:
            show_by_size(f"  {name}", {size: added[size][name] for size in added},
                         "ns" if name in kinds else "KiB")
    print("  Open MPI")
    program = bench.build("sized-job", "job_size.c", "mpicc.openmpi")
    launchers = {size: ["mpirun.openmpi", "--oversubscribe", "-n", str(size)]
                 for size in (2, 8, 32)}
    added = {size: added_by_stave(bench, launcher, [program, "20", *CONSTANT_CALLS, *LISTING_CALLS])
             for size, launcher in launchers.items()}
    show_by_size("  resident", {size: added[size]["resident"] for size in added}, "KiB")
    show_by_size("  stored, a rank", {size: added[size]["stored"] / size for size in added}, "KiB")
    show_by_size("  a message to itself",
                 {size: added_by_stave(bench, launcher, [program, "200000", "self"])["self"]
                  for size, launcher in launchers.items()}, "ns")
