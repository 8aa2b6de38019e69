"""Builds the programs in tests/programs, measures them and reads the reports."""

import json
import os
import signal
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PROGRAMS = ROOT / "tests" / "programs"
SHARED = ROOT.parent / "shared"
BUILD = ROOT / os.environ.get("STAVE_TEST_BUILD", "build")
STAVE = BUILD / "bin" / "stave"
SANITIZED_STAVE = Path(f"{BUILD}-sanitized") / "bin" / "stave"
MPIS = ["openmpi", "mpich"]

# With these, a profile holds exactly the probes and the library calls.
EXACT = {"STAVE_SAMPLE": "off", "STAVE_BUDGET": "off"}

ENVIRONMENT = {
    **{name: value for name, value in os.environ.items() if not name.startswith("STAVE_")},
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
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
