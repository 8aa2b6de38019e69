"""Builds the programs in tests/programs, measures them and reads the reports."""

import contextlib
import json
import os
import signal
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PROGRAMS = ROOT / "tests" / "programs"
SHARED = ROOT.parent / "shared"
BUILD = ROOT / os.environ.get("STAVE_TEST_BUILD", "build")
STAVE = BUILD / "bin" / "stave"
# What a program needs to link Stave's libraries, where scripts/test-sanitizers has made the build.
SANITIZER_FLAGS = [flag for file in BUILD.glob("sanitizer-flags")
                   for flag in file.read_text().splitlines()]
SANITIZED_BUILD = BUILD if SANITIZER_FLAGS else Path(f"{BUILD}-sanitized")
SANITIZED_STAVE = SANITIZED_BUILD / "bin" / "stave"
MPIS = ["openmpi", "mpich"]

# With these, a profile holds exactly the probes and the library calls.
EXACT = {"STAVE_SAMPLE": "off", "STAVE_BUDGET": "off"}

ENVIRONMENT = {
    **{name: value for name, value in os.environ.items() if not name.startswith("STAVE_")},
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    # With its default, treematch, Open MPI 4.1 now and then hangs in MPI_Dist_graph_create.
    "OMPI_MCA_topo": "basic",
    "UCX_LOG_LEVEL": "error",
}


def execute(*command, cwd=None, env=None, status=0, timeout=120, **options):
    """Runs a command to its end. `status` is the expected exit status, or None for any."""
    words = [str(word) for word in command]
    with subprocess.Popen(words, cwd=cwd, env={**ENVIRONMENT, **(env or {})}, text=True,
                          errors="replace", stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE, start_new_session=True, **options) as process:
        try:
            out, err = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            raise
    assert status in (None, process.returncode), f"{words}: {process.returncode}\n{out}\n{err}"
    return subprocess.CompletedProcess(words, process.returncode, out, err)


def stave(*arguments, **options):
    return execute(STAVE, *arguments, **options)


def mpirun(mpi, ranks):
    return [f"mpirun.{mpi}", "-n", str(ranks)]


class Report:
    """A run's JSON report, with its rows by name and by path."""

    def __init__(self, directory, *options, process=None):
        self.directory = directory
        self.process = process
        self.json = json.loads(stave("report", directory, "--format", "json", *options).stdout)
        self.run = self.json["run"]
        self.regions = {row["name"]: row for row in self.json["regions"]}
        self.paths = {tuple(row["path"]): row for row in self.json["paths"]}
        self.problems = self.json["problems"]

    def visits(self):
        """From each path, its names parted by ';', to its visits."""
        return {";".join(path): row["visits"] for path, row in self.paths.items()}

    def of_ranks(self, ranks):
        return Report(self.directory, "--rank", str(ranks))

    def text(self, *options):
        return stave("report", self.directory, *options).stdout

    def calls(self, under=None):
        """From each MPI call, anywhere below the region `under`, to (visits, sent, received)."""
        totals = {}
        for path, row in self.paths.items():
            if row["kind"] == "mpi" and (under is None or under in path[:-1]):
                figures = (row["visits"] or 0, row["bytes_sent"], row["bytes_received"])
                before = totals.get(row["name"], (0, 0, 0))
                totals[row["name"]] = tuple(a + b for a, b in zip(before, figures))
        return totals

    def own_visits(self):
        """As visits(), for the program's functions and regions only."""
        return {";".join(path): row["visits"] for path, row in self.paths.items()
                if row["kind"] in ("function", "user")}

    def problem_kinds(self):
        return {problem["kind"] for problem in self.problems}


def line_of(source, text):
    """The number of the one line of a test program that holds `text`."""
    lines = (PROGRAMS / source).read_text().splitlines()
    [number] = [number for number, line in enumerate(lines, 1) if text in line]
    return number


def refusal(*arguments, **options):
    """The one line with which `stave` turns these arguments down."""
    process = stave(*arguments, status=2, **options)
    assert process.stdout == ""
    assert process.stderr.startswith("stave: ") and process.stderr.count("\n") == 1, process.stderr
    return process.stderr


@contextlib.contextmanager
def started(*command, cwd=None, env=None, **options):
    """Runs a command in the background, in a process group of its own that ends with the block."""
    with subprocess.Popen([str(word) for word in command], cwd=cwd, text=True,
                          env={**ENVIRONMENT, **EXACT, **(env or {})}, stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True,
                          **options) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)


def eventually(condition, timeout=60):
    """The first true result of condition()."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.05)
    return result
