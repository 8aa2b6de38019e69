"""Measures Stave's speed and memory targets, each beside its baseline in the same run."""

import argparse
import tempfile
from pathlib import Path

from bench import applications, events
from bench.measure import Bench

BENCHMARKS = {
    function.__name__: function
    for function in (events.visits, events.pingpong, events.polls, events.budget, events.openmp,
                     events.startup, events.samples, applications.lammps, applications.gromacs,
                     applications.shares)
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(BENCHMARKS)}; default: all")
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--rounds", type=int, default=21, help="runs of each rival")
    arguments = parser.parse_args()
    for name in set(arguments.names) - set(BENCHMARKS):
        parser.error(f"there is no benchmark '{name}'")
    print(f"Medians of {arguments.rounds} interleaved pairs, with 95 % intervals.")
    build = arguments.build.resolve()
    with tempfile.TemporaryDirectory(dir=build) as scratch:
        bench = Bench(build / "bin" / "stave", Path(scratch), arguments.rounds)
        for name in arguments.names or BENCHMARKS:
            print(f"\n{name}: {BENCHMARKS[name].__doc__}", flush=True)
            BENCHMARKS[name](bench)
            applications.forget_runs(bench)


main()
