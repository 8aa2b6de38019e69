"""Debian's unmodified LAMMPS and GROMACS, and the accuracy of samples."""

import json
import re
import shutil
import time
from pathlib import Path
from typing import Any

from bench.measure import Bench, Words, show, show_ratio

MELT = Path("/usr/share/lammps/examples/melt/in.melt")
MPIRUN = ["mpirun.openmpi", "-n", "2"]


def report(bench: Bench) -> Any:
    return json.loads(bench.output([bench.stave, "report", "--format", "json"]))


def share_in_runtime(bench: Bench, job: Words) -> float:
    """The percentage of perf's samples that fall in Stave's own code."""
    bench.output(["perf", "record", "-q", "-e", "cpu-clock", "-F", "5000", "-o", "perf.data",
                  *bench.measured(), *job])
    table = bench.output(["perf", "report", "-i", "perf.data", "--stdio", "--sort", "dso", "-n"])
    counts = {name: int(count) for count, name in re.findall(r"%\s+(\d+)\s+(\S+)", table)}
    return 100 * counts.get("libstave-runtime.so", 0) / sum(counts.values())


def compare(bench: Bench, label: str, job: Words, own_timer: str, target: float) -> None:
    """`own_timer` finds the seconds that the program reports for its main loop."""
    loops: dict[str, list[float]] = {"bare": [], "stave": []}

    def trial(name: str, words: Words) -> float:
        start = time.perf_counter()
        output = bench.output(["sh", "-c", 'exec "$@" 2>&1', "sh", *words])
        taken = time.perf_counter() - start
        loops[name].append(float(re.findall(own_timer, output)[0]))
        return taken

    whole = bench.interleave({"bare": lambda: trial("bare", job),
                              "stave": lambda: trial("stave", [*bench.measured(), *job])})
    show_ratio(label, loops["bare"], loops["stave"], "s", target)
    show_ratio("  the whole command", whole["bare"], whole["stave"], "s")
    show("  perf's share in the runtime", [share_in_runtime(bench, job)], "%")
    show("  events times their cost", [100 * report(bench)["run"]["overhead"]], "%")


def lammps(bench: Bench) -> None:
    """LAMMPS's melt example for 1,000 steps on two ranks, by its own timer"""
    (bench.scratch / "in.melt").write_text(re.sub(r"(?m)^run\s.*", "run 1000", MELT.read_text()))
    job = [*MPIRUN, "lmp", "-in", "in.melt", "-log", "none"]
    compare(bench, "default settings", job, r"Loop time of (\S+)", 1.01)

    bench.output([*bench.measured("--sample", "1000", "-o", "melt"), *job])
    show("samples unwound to the root", [100 * report(bench)["run"]["sampling"]["unwound"]], "%",
         99, at_least=True)

    def first_report() -> float:
        (bench.scratch / "melt" / "names").unlink()
        return bench.seconds([bench.stave, "report", "melt"])

    times = bench.interleave({"first": first_report})["first"]
    show("report, resolving names", times, "s", 0.3)
    show("report, names kept",
         [bench.seconds([bench.stave, "report", "melt"]) for _ in times], "s", 0.3)


def prepare_water(bench: Bench) -> None:
    """Eight copies of GROMACS's own equilibrated box, so that no molecules overlap."""
    (bench.scratch / "topol.top").write_text(
        '#include "oplsaa.ff/forcefield.itp"\n#include "oplsaa.ff/spce.itp"\n'
        "[ system ]\nwater\n[ molecules ]\n")
    (bench.scratch / "md.mdp").write_text(
        "integrator = md\ndt = 0.002\nnsteps = 500\ncoulombtype = PME\nrcoulomb = 0.9\n"
        "rvdw = 0.9\ngen-vel = yes\ngen-seed = 1\nnstlog = 0\nnstenergy = 0\n")
    bench.output(["gmx", "solvate", "-cs", "spc216", "-box", *["3.72412"] * 3, "-p", "topol.top",
                  "-o", "water.gro"])
    bench.output(["gmx", "grompp", "-f", "md.mdp", "-c", "water.gro", "-o", "water.tpr",
                  "-maxwarn", "2"])


def gromacs(bench: Bench) -> None:
    """GROMACS on a box of water, by its own timer"""
    prepare_water(bench)
    mdrun = ["mdrun", "-s", "water.tpr", "-nobackup", "-noconfout", "-notunepme", "-dlb", "no"]
    timer = r"Time: +\S+ +(\S+)"
    compare(bench, "two MPI ranks", [*MPIRUN, "gmx_mpi", *mdrun, "-ntomp", "1"], timer, 1.02)
    compare(bench, "two OpenMP threads", ["gmx", *mdrun, "-ntmpi", "1", "-ntomp", "2"], timer,
            1.02)


def shares(bench: Bench) -> None:
    """The largest error of a sampled share, in a 3 s run at 1 kHz"""
    program = bench.build("shares", "shares.c", "gcc")

    def largest_error() -> float:
        lines = bench.output([*bench.measured("--sample", "1000"), program]).splitlines()
        truth = {name: float(share) for name, share in map(str.split, lines)}
        times = {row["name"]: row["inclusive_s"] for row in report(bench)["regions"]}
        total = sum(times[name] for name in truth)
        return float(max(abs(100 * times[name] / total - share) for name, share in truth.items()))

    show("in points", [largest_error() for _ in range(max(3, bench.rounds // 4))], "", 3)


def forget_runs(bench: Bench) -> None:
    for directory in bench.scratch.glob("stave-*"):
        shutil.rmtree(directory)
