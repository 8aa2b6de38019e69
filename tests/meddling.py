"""Runs commands under tests/programs/reliability/meddle.c, and judges runs by a witness."""

import os
import random
import struct

from dump import DUMP
from harness import STAVE, execute, mpirun

# scripts/test-reliability sets it. Without it, each test tries a few of its cases.
THOROUGH = bool(os.environ.get("STAVE_TEST_THOROUGH"))
FORMATS = ["otf2", "cube", "tau", "paraver", "paje", "chrome", "perfetto", "pprof", "folded",
           "speedscope", "callgrind", "extrap"]
WITNESSED = {"tick": ["tick"], "branch": ["left", "right"], "exchange": ["MPI_Sendrecv_replace"]}


def some_of(cases, count):
    """All of them if thorough, and else the same few each time."""
    cases = list(cases)
    return cases if THOROUGH else random.Random(len(cases)).sample(cases, min(count, len(cases)))


def meddle(build, command, cwd, calls, caller="", action="fail", number=0, delay_us=0, **options):
    """The finished process. Its `calls` names each call that counted, in order."""
    log = cwd.with_name(cwd.name + ".calls")
    process = execute(build("reliability/meddle.c", "-O1", probes=False), log, ",".join(calls),
                      caller, action, number, delay_us, *command, cwd=cwd, status=None, **options)
    assert process.returncode != 125, process.stderr
    process.calls = log.read_text().split()
    return process


def witnessed_job(build, mode, *options):
    """The command that measures witnessed.c into `run`. `mode` is the program's, or an MPI."""
    if mode in ("mpich", "openmpi"):
        program = [*mpirun(mode, 2),
                   build("reliability/witnessed.c", "-DWITH_MPI", compiler=f"mpicc.{mode}"), "mpi"]
    else:
        program = [build("reliability/witnessed.c", "-pthread"), mode]
    return [STAVE, "run", "-o", "run", "--budget", "off", *options, *program]


def new_witness(directory):
    directory.mkdir()
    (directory / "witness").write_bytes(bytes(16 * len(WITNESSED)))
    return directory


def witnessed_bounds(directory):
    """From each kind of call to the least and the most visits that it can have had."""
    pairs = struct.iter_unpack("2q", (directory / "witness").read_bytes())
    return {kind: (inside, before) for kind, (before, inside) in zip(WITNESSED, pairs)}


def profile_visits(report):
    return {kind: sum(report.regions.get(name, {}).get("visits") or 0 for name in names)
            for kind, names in WITNESSED.items()}


def trace_visits(run):
    """The same from the events. A run whose program had not begun has no trace."""
    process = execute(DUMP, run, "events", status=None)
    assert not process.returncode or "has no trace" in process.stderr, process.stderr
    entered = [line.partition("\tregion=")[2].partition("\t")[0]
               for line in process.stdout.splitlines() if line.startswith("enter")]
    return {kind: sum(map(entered.count, names)) for kind, names in WITNESSED.items()}
