"""Predictions against really making the fix."""

import json
import re

from bench.applications import MPIRUN, forget_runs
from bench.measure import PROGRAMS, Bench, Trial, Words, medians_of, show

SLAB = PROGRAMS.parent.parent / "examples" / "in.slab"


def compare(bench: Bench, label: str, job: Words, change: Words, fixed: Trial) -> None:
    """`fixed` gives the seconds that the changed program takes, unmeasured."""
    measured = []

    def predicted() -> float:
        forget_runs(bench)
        bench.output([*bench.measured("--trace"), *job])
        analysis = json.loads(bench.output([bench.stave, "analyze", "--format", "json", *change]))
        measured.append(analysis["what_if"]["measured_s"])
        return float(analysis["what_if"]["predicted_s"])

    results = bench.interleave({"predicted": predicted, "fixed": fixed})
    errors = [100 * abs(a / b - 1) for a, b in zip(results["predicted"], results["fixed"])]
    show(label, errors, "%", 10, f"really {medians_of(measured, results['fixed'], 's')}")


def predictions(bench: Bench) -> None:
    """The error of a predicted run time, against making the fix"""
    probed = bench.build("probed", "fixable.c", bench.stave, "cc", "mpicc.openmpi", "-fopenmp")
    plain = bench.build("plain", "fixable.c", "mpicc.openmpi", "-fopenmp")
    alone = ["mpirun.openmpi", "-n", "1", "--bind-to", "none"]
    for label, launcher, program, example, change in [
        ("a function balanced", MPIRUN, probed, "imbalance", ["--balance", "assemble"]),
        ("  known from samples", MPIRUN, plain, "imbalance", ["--balance", "assemble"]),
        ("a pipeline's stage made faster", MPIRUN, probed, "pipeline", ["--faster", "smooth=4"]),
        ("  known from samples", MPIRUN, plain, "pipeline", ["--faster", "smooth=4"]),
        ("threads balanced", alone, probed, "threads", ["--balance-threads", "sweep"]),
    ]:
        compare(bench, label, [*launcher, program, example], change,
                bench.printed([*launcher, plain, example, "fixed"]))

    (bench.scratch / "in.uneven").write_text(SLAB.read_text())
    (bench.scratch / "in.even").write_text(
        SLAB.read_text().replace("\nrun ", "\nbalance 1.0 shift x 20 1.0\nrun "))
    lammps = [*MPIRUN, "lmp", "-log", "none", "-in"]

    def loop_time() -> float:
        return float(re.findall(r"Loop time of (\S+)", bench.output([*lammps, "in.even"]))[0])

    compare(bench, "LAMMPS with its balance command", [*lammps, "in.uneven"], ["--balance", "all"],
            loop_time)
