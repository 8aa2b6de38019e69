"""Counters beside PAPI and perf. Hardware events take part wherever they can be counted."""

import json
import re

from bench.applications import MELT, MPIRUN, forget_runs, report
from bench.measure import PROGRAMS, Bench, Words, show, show_ratio

# Stave's names, then PAPI's for the same events.
EVENT_SETS = [
    ("page-faults:u", ["perf::PAGE-FAULTS"]),
    ("page-faults:u,minor-faults:u,major-faults:u",
     ["perf::PAGE-FAULTS", "perf::MINOR-FAULTS", "perf::MAJOR-FAULTS"]),
    ("PAPI_TOT_CYC,PAPI_TOT_INS", ["PAPI_TOT_CYC", "PAPI_TOT_INS"]),
]


def can_count(bench: Bench, names: str) -> bool:
    rows = json.loads(bench.output([bench.stave, "counters", "--format", "json", names]))
    missing = [row for row in rows["counters"] if not row["available"]]
    if missing:
        print(f"  {names}: not measured, since {missing[0]['reason']}")
    return not missing


def counter_reads(bench: Bench) -> None:
    """stave_counters_read against PAPI_read, on the same events"""
    bench.output([bench.stave, "cc", "--no-probes", "gcc", "-O2", PROGRAMS / "counter_reads.c",
                  "-o", "counter_reads", "-lstave-counters", "-lpapi"])
    bench.output(["gcc", PROGRAMS.parents[1] / "tests/programs/papi_obstacle.c", "-lpapi", "-o",
                  "obstacle"])
    if obstacle := bench.output(["./obstacle"]).strip():
        print(f"  not measured, since PAPI cannot count here: {obstacle}")
        return
    for ours, theirs in EVENT_SETS:
        if can_count(bench, ours):
            papi, stave = bench.paired(["./counter_reads", ours, *theirs])
            show_ratio(f"{len(theirs)} like {ours.split(',')[0]}", papi, stave, "ns", 1)


def difference_from_perf(bench: Bench, event: str, job: Words, in_one_run: bool) -> float:
    """In per cent. CPU time differs from run to run, so there perf watches the measured one."""
    perf = ["perf", "stat", "-x,", "-o", "perf.txt", "-e", event]
    measured = bench.measured("--counters", event)
    if in_one_run:
        bench.output([*measured, *perf, *job])
    else:
        bench.output([*perf, *job])
        bench.output([*measured, *job])
    count, unit = re.findall(r"(?m)^([\d.]+),(\w*),", (bench.scratch / "perf.txt").read_text())[0]
    measurement = report(bench)
    own = {process["pid"] for process in measurement["processes"]
           if not process["command"].startswith("perf")}
    ours = sum(thread["metrics"][event] for thread in measurement["counters"]["threads"]
               if thread["pid"] in own)
    forget_runs(bench)
    return float(100 * abs(ours / (float(count) * (1e6 if unit == "msec" else 1)) - 1))


def counter_agreement(bench: Bench) -> None:
    """A run's totals against `perf stat`, on four threads that fault and compute"""
    job = [bench.build("faults", "faults.c", "gcc", "-pthread")]
    for event in "page-faults", "task-clock", "instructions:u", "branches:u":
        if can_count(bench, event):
            show(f"{event}, difference",
                 [difference_from_perf(bench, event, job, event == "task-clock")
                  for _ in range(min(bench.rounds, 5))], "%", 1)


def counted_lammps(bench: Bench) -> None:
    """LAMMPS's melt example with counters against a run without, by its own timer"""
    job = [*MPIRUN, "lmp", "-in", str(MELT), "-log", "none"]

    def loop_time(*options: str) -> float:
        output = bench.output([*bench.measured(*options), *job])
        return float(re.findall(r"Loop time of (\S+)", output)[0])

    times = bench.interleave({"plain": loop_time,
                              "counted": lambda: loop_time("--counters", "software,ipc")})
    show_ratio("--counters software,ipc", times["plain"], times["counted"], "s")
