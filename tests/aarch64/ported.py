"""Stave on aarch64, beside the native build. scripts/test-aarch64 runs this under the emulator."""

import json
import os

import pytest

from harness import EXACT, ROOT, STAVE, Report, execute, mpirun, refusal, stave
from test_stored_runs import TRUTH

NATIVE = ROOT / os.environ["STAVE_NATIVE_BUILD"] / "bin" / "stave"


def test_this_is_the_arm_build():
    assert "AArch64" in execute("readelf", "-h", STAVE).stdout


@pytest.fixture(scope="module")
def run(build, tmp_path_factory):
    directory = tmp_path_factory.mktemp("ported") / "run"
    stave("run", "-o", directory, "--trace", *mpirun("mpich", 2),
          build("stored.c", "-g", "-fopenmp", compiler="mpicc.mpich"), env=EXACT)
    return directory


def test_a_parallel_job_has_its_visits_and_bytes(run):
    report = Report(run)
    for path, figures in TRUTH.items():
        if "!$omp" not in path:
            row = report.paths[tuple(path.split(";"))]
            assert (row["visits"], row["bytes_sent"], row["bytes_received"]) == figures
    assert report.regions["in_task"]["visits"] == 4
    assert report.run["complete"] and report.run["threads"] == 4


@pytest.mark.parametrize("command", ["report", "analyze"])
def test_both_kinds_of_processor_read_a_run_alike(command, run):
    words = [command, run, "--format", "json"]
    assert json.loads(stave(*words).stdout) == json.loads(execute(NATIVE, *words).stdout)


@pytest.mark.parametrize("name", ["otf2", "cube", "chrome", "perfetto"])
def test_what_it_converts_opens_natively(name, run, tmp_path):
    stave("convert", run, "--to", name, "-o", tmp_path / name)
    rows = json.loads(execute(NATIVE, "report", tmp_path / name, "--format",
                              "json").stdout)["regions"]
    assert [row["visits"] for row in rows if row["name"] == "MPI_Send"] == [6]


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_samples_unwind(compiler, build, measure):
    program = build("sampled.c", "-O2", "-g", "-fomit-frame-pointer", compiler=compiler,
                    probes=False)
    report = measure(program, "shares", options=["--sample", "1000"])
    assert report.run["sampling"]["unwound"] >= 0.99
    seconds = [
        report.paths["main", "first_caller", name]["inclusive_s"] for name in ("heavy", "light")]
    assert seconds[0] / seconds[1] == pytest.approx(3, rel=0.3)


@pytest.mark.parametrize("words", ["run --probe exit true", "loops", "attach 1"])
def test_what_needs_x86_64_is_refused(words, tmp_path):
    assert "x86-64" in refusal(*words.split(), cwd=tmp_path)
