"""Measures Stave's speed and memory targets, each beside its baseline in the same run."""

import argparse
import tempfile
from pathlib import Path

from bench import (analysis, applications, attach, checking, comparing, counters, devices, events,
                   offload, predictions, profiles, python, resources, scale, scorep, shmem,
                   stacks, timelines, traced_mpi, tracing, viewer, watching)
from bench.measure import Bench

BENCHMARKS = {
    function.__name__: function
    for function in (events.visits, events.pingpong, events.polls, events.budget, events.openmp,
                     resources.memory, resources.io, events.startup, events.samples,
                     applications.lammps, applications.gromacs, applications.shares,
                     traced_mpi.traced_pingpong, traced_mpi.traced_lammps, traced_mpi.traced_hpcc,
                     tracing.traced_visits, tracing.traced_functions, tracing.traced_memory,
                     tracing.reading, tracing.converting, watching.watching, analysis.analysis_rate,
                     analysis.analysis_growth, analysis.analysis_memory, predictions.predictions,
                     viewer.viewer, viewer.html_size, attach.attaching, counters.counter_reads,
                     counters.counter_agreement, counters.counted_lammps, profiles.large_profiles,
                     python.python_hook, python.python_budget, timelines.timeline_rates,
                     timelines.disordered_chrome, offload.cuda_launches, offload.host_launches,
                     shmem.shmem_calls, comparing.law_recovery, comparing.ideal_recovery,
                     comparing.modelling, comparing.false_alarms, devices.opencl,
                     stacks.stack_formats, checking.checked_lammps, checking.deadlock_delay,
                     scorep.scorep_visits, scorep.scorep_wrapper, scorep.scorep_experiment,
                     scale.large_reports, scale.job_sizes, tracing.staging)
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
