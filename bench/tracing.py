"""What a trace costs to record, to read and to convert."""

import os
import shutil
import time
from pathlib import Path

from bench.analysis import synthetic
from bench.applications import MELT, MPIRUN, forget_runs, report
from bench.measure import PROGRAMS, Bench, Words, show, show_excess, show_ratio

TRACED = ("--trace", "--budget", "off")
VISITS = 101 * 16 * 1000  # in visits.c


def seconds_to_flush(directory: Path) -> float:
    start = time.perf_counter()
    for path in directory.iterdir():
        with path.open("rb") as file:
            os.fsync(file.fileno())
    return time.perf_counter() - start


def bytes_of_an_event(bench: Bench) -> float:
    """In the latest run: all that the trace takes, over its events."""
    run = report(bench)["run"]
    return float(run["trace"]["bytes"] / run["events"])


def traced_visits(bench: Bench) -> None:
    """A traced visit, with the making of its file, against two reads of the cycle counter"""
    probed = bench.build("visits", "visits.c", bench.stave, "cc", "gcc")
    for shape, label in ("flat", "one callee"), ("deep", "at depth 50"), ("wide", "1,000 callees"):
        show_ratio(label, *bench.paired([*bench.measured(*TRACED), probed, shape, "whole"]), "ns",
                   1.8)
        show("  bytes of an enter or leave", [bytes_of_an_event(bench)], "", 3)
        forget_runs(bench)

    def on_disk(words: Words) -> float:
        """Adds the wait until the disk has it all, which a program never sees."""
        output = bench.output(words)
        flushing = seconds_to_flush(bench.scratch / "out")
        shutil.rmtree(bench.scratch / "out")
        reads, visit = map(float, output.split()[-2:])
        return (visit + 1e9 * flushing / VISITS) / reads

    with_mcount = bench.build("visits-pg", "visits.c", "gcc", "-pg")
    results = bench.interleave({
        "stave": lambda: on_disk([*bench.measured("-o", "out", *TRACED), probed, "flat", "whole"]),
        "uftrace": lambda: on_disk(["uftrace", "record", "-d", "out", "--no-libcall", with_mcount,
                                    "flat", "whole"])})
    show("one callee, and fsync", results["stave"], "x", 1.8)
    show_ratio("  against uftrace", results["uftrace"], results["stave"], "x", 0.5)


def staging(bench: Bench) -> None:
    """The path for network file systems, forced on a local disk, against the mapped file"""
    probed = bench.build("visits", "visits.c", bench.stave, "cc", "gcc")
    brief = bench.build("resident", "resident.c", "gcc")

    def visit(setting: str) -> float:
        output = bench.output([*bench.measured(*TRACED, "--staging", setting), probed, "flat",
                               "whole"])
        forget_runs(bench)
        return float(output.split()[-1])

    def command(setting: str) -> float:
        return 1e3 * bench.seconds([*bench.measured("--staging", setting), brief])

    results = bench.interleave({"on": lambda: visit("on"), "off": lambda: visit("off")})
    show_ratio("a traced visit", results["off"], results["on"], "ns")
    results = bench.interleave({"on": lambda: command("on"), "off": lambda: command("off")})
    show_excess("a command of 50 ms", results["off"], results["on"], "ms")


def traced_functions(bench: Bench) -> None:
    """The size of a trace of LAMMPS's melt example, with probes in its own functions; one run"""
    bench.output([*bench.measured("--trace", "--probe", "LAMMPS_NS::*"), *MPIRUN, "lmp", "-in",
                  MELT, "-log", "none"])
    show("bytes of an event, MPI's included", [bytes_of_an_event(bench)], "", 3,
         f"{report(bench)['run']['events']} events")


def traced_memory(bench: Bench) -> None:
    """What --trace adds to the peak resident memory, for each of 4 threads; one run each"""
    program = bench.build("busy", "busy_threads.c", bench.stave, "cc", "gcc", "-pthread")
    untraced = bench.printed([*bench.measured("--budget", "off"), program, "4", "1000"])()
    rings = {"": ["--trace-keep", "first"],
             ", in a ring": ["--trace-keep", "last", "--trace-limit", "128M"]}
    for visits in 1_000_000, 30_000_000:
        for label, ring in rings.items():
            peak = bench.printed([*bench.measured(*TRACED, *ring), program, "4", str(visits)])()
            show(f"{visits:,} visits{label}", [(peak - untraced) / 4], "MB", 4)
            forget_runs(bench)


def reading(bench: Bench) -> None:
    """Millions of events that one core reads in a second, through the public API"""
    library = bench.stave.parents[1] / "lib"
    reader = bench.build("read", "read_events.c", "gcc", f"-I{PROGRAMS.parents[1] / 'include'}",
                         f"-L{library}", f"-Wl,-rpath,{library},--no-as-needed", "-lstave-read")
    program = bench.build("busy", "busy_threads.c", bench.stave, "cc", "gcc", "-pthread")
    bench.output([*bench.measured("-o", "calls", *TRACED), program, "4", "2000000"])
    synthetic(bench, "halo", "halo", 64, 10_000_000)
    cases = {"calls, a thread at a time": ("calls", "each"),
             "  4 threads in time order": ("calls", "merged"),
             "messages, a rank at a time": ("halo", "each"),
             "  64 ranks in time order": ("halo", "merged")}
    results = bench.interleave({label: bench.printed([reader, *words])
                                for label, words in cases.items()})
    for label, (_, order) in cases.items():
        show(label, results[label], "M/s", 50 if order == "each" else None, at_least=True)
    for name in "calls", "halo":
        shutil.rmtree(bench.scratch / name)


def converting(bench: Bench) -> None:
    """Converting 100 million events of 64 ranks to OTF2; one run"""
    events = synthetic(bench, "long", "halo", 64, 100_000_000)
    seconds, _, peak = bench.cost([bench.stave, "convert", "long", "--to", "otf2"])
    show("peak resident memory", [peak], "MB", 200)
    show("rate", [events / seconds / 1e6], "M/s", note=f"{events} events")
    for name in "long", "long-otf2":
        shutil.rmtree(bench.scratch / name)
