"""Whatever Stave writes obeys the umask, and holds no secret from the environment."""

import gzip
import os
import re
import signal
import subprocess

import pytest

from harness import BUILD, STAVE, Report, execute, mpirun, started, stave
from meddling import FORMATS, new_witness, witnessed_job
from scorep import LAYER, built
from viewer import Server

# Each has a value of its own, so that a failure names the way by which it came.
SECRETS = {name: f"planted{number}secret" for number, name in enumerate([
    "UNREMARKABLE", "AWS_SECRET_ACCESS_KEY", "DB_PASS", "SLURM_JWT", "GITHUB_TOKEN",
    "UCX_AUTH_TOKEN", "OMPI_MCA_oob_password", "I_MPI_HYDRA_UUID", "SCOREP_API_KEY",
    "STAVE_LICENSE_KEY"])}
ARGUMENTS = [SECRETS["GITHUB_TOKEN"], f"Authorization: Bearer {SECRETS['SLURM_JWT']}",
             f"--login=me:{SECRETS['DB_PASS']}", "--password", "planted-option-secret"]
ENVIRONMENT = {**SECRETS, "UCX_PROXY": "https://me:planted-url-secret@proxy.invalid/",
               "OMP_NOTE": f"see {SECRETS['AWS_SECRET_ACCESS_KEY']}", "OMP_NUM_THREADS": "2"}


@pytest.fixture(scope="module")
def written(build, tmp_path_factory):
    """A directory in which each kind of file has been written, under the umask 027."""
    scratch = tmp_path_factory.mktemp("privacy")
    annotated, directory = built(scratch, "annotated.c", "--user"), new_witness(scratch / "all")
    (directory / "witness").chmod(0o600)
    options = {"cwd": directory, "umask": 0o027,
               "env": {**ENVIRONMENT, "XDG_CACHE_HOME": str(directory / "cache")}}
    *_, serial, _ = witnessed_job(build, "serial")
    *_, parallel, _ = witnessed_job(build, "mpich")
    stave("run", "-o", "run", "--trace", "--io", "--memory", "--probe", "tick", "--param", "n=1",
          *mpirun("mpich", 2), "-genv", "OTHER_TOKEN", "planted-launcher-secret", parallel,
          *ARGUMENTS, "mpi", **options)
    stave("check", "-o", "checked", *mpirun("mpich", 2), parallel, *ARGUMENTS, "mpi", **options)
    stave("check", "-o", "engines", "--memory", serial, *ARGUMENTS, "child", **options)
    with started("sh", "-c", "while :; do :; done", *ARGUMENTS, env=ENVIRONMENT) as busy:
        stave("attach", "-o", "attached", "--duration", "0.1", busy.pid, **options)
    execute(annotated, **{**options, "env": {
        **ENVIRONMENT, "SCOREP_EXPERIMENT_DIRECTORY": "scorep", "SCOREP_ENABLE_TRACING": "true"}})
    execute(LAYER / "bin/scorep-score", "-g", "scorep/profile.cubex", **options)
    for words in ["pack run", "pack engines", "report run -o report.html",
                  "report run -o report.json", "analyze run -o analysis.json",
                  "check --report check.html checked",
                  *[f"convert run --to {name} -o {name}" for name in FORMATS]]:
        stave(*words.split(), **options)
    # Only a long trace gets an index that is kept.
    execute(BUILD / "bench/stave-synthetic", "--pattern", "ring", "--ranks", 2, "--events",
            220_000, "long", **options)
    stave("pack", "long", **options)
    for run in "long", "long.stavez":
        with started(STAVE, "view", run, **options) as process:
            Server(process).analysed()
            process.send_signal(signal.SIGINT)
            process.wait(timeout=60)
    return directory


def test_every_file_obeys_the_umask(written):
    paths = {str(path.relative_to(written)): path.stat().st_mode for path in written.rglob("*")}
    for kind in (r"run/.*\.stave", "run/names", "run/job", "run/plans-.*/.*",
                 r"long/view-.*\.index", r"cache/stave/.*\.index", "engines/engines/.*",
                 "scorep/scorep.cfg", "scorep/traces/.*", "initial_scorep.filter",
                 r"attached/.*\.stave"):
        assert any(re.fullmatch(kind, path) for path in paths), kind
    assert not {path: oct(mode) for path, mode in paths.items() if mode & 0o027}
    # The group may read a run, since this umask lets it.
    assert all(paths[path] & 0o040 for path in ("run/names", "run.stavez", "report.html", "otf2"))


def plain_bytes(path):
    data = path.read_bytes()
    if path.suffix == ".stavez":
        return subprocess.run(["zstd", "-dc", path], capture_output=True, check=True).stdout
    return gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data


def test_no_file_holds_a_secret(written):
    files = {path: plain_bytes(path) for path in written.rglob("*") if path.is_file()}
    assert b"OMP_NUM_THREADS" in files[written / "run.stavez"]
    assert not {(str(path.relative_to(written)), secret) for path, data in files.items()
                for secret in re.findall(rb"planted[-\w]+secret", data)}
    assert "--login=me:(hidden)" in Report(written / "run").run["command"]


def test_harmless_words_stay(measure):
    words = ["key", "value", "--bypass", "1", "/opt/tokens/input", "results", "sort_by_key", "1000",
             "-x", "API_TOKEN", "./app"]
    report = measure("true", *words, env={"TOKEN_DIR": "/opt/tokens", "SORT_KEY": "results"})
    assert report.run["command"].split()[1:] == words


@pytest.mark.parametrize("words", ["report run.stavez", "pack run.stavez -o -",
                                   "convert run --to cube -o -", "analyze run"])
def test_scratch_files_are_private_from_their_first_instant(words, written, tmp_path):
    """TMPDIR is shared, so there even a generous umask must let nobody in."""
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    execute("strace", "-f", "-o", tmp_path / "calls", "-e", "trace=%file,umask,fchmod", STAVE,
            *words.split(), cwd=written, umask=0,
            env={"TMPDIR": str(scratch), "LSAN_OPTIONS": "detect_leaks=0"})
    calls = (tmp_path / "calls").read_text()
    # The first call that gives a path a mode is the one that creates it.
    modes = dict(reversed(re.findall(rf'"({scratch}/[^/"]*)", (?:[A-Z_|]*, )?(0\d+)', calls)))
    assert modes and set(modes.values()) <= {"0600", "0700"}
    assert not re.search(r"\b(umask|f?chmod(at)?)\(", calls)
    assert not os.listdir(scratch)
