"""A pack is the run, on any machine, and several nodes' directories become one."""

import io
import json
import random
import shutil
import subprocess
import tarfile

import pytest

from harness import (PROGRAMS, SANITIZED_STAVE, STAVE, Report, execute, mpirun, refusal, started,
                     stave)


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("program") / "ranks"
    stave("cc", "mpicc.mpich", "-O2", PROGRAMS / "scorep" / "ranks.c", "-o", path)
    return path


@pytest.fixture
def packed(program, tmp_path):
    copy = shutil.copy(program, tmp_path)
    stave("run", "-o", "run", "--trace", *mpirun("mpich", 2), copy, cwd=tmp_path)
    (tmp_path / "ranks").unlink()
    stave("pack", cwd=tmp_path)
    return tmp_path / "run.stavez"


def test_every_command_opens_it(packed, tmp_path):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    env = {"TMPDIR": str(scratch)}
    for command in "report", "analyze":
        first, second = (json.loads(stave(command, source, "--format", "json", env=env).stdout)
                         for source in (tmp_path / "run", packed))
        first["run"].pop("directory", None), second["run"].pop("directory", None)
        assert first == second
    for words in (["convert", packed, "--to", "otf2", "-o", "run-otf2"], ["diff", packed, "run"],
                  ["top", "--once", packed]):
        stave(*words, cwd=tmp_path, env=env)
    assert Report(tmp_path / "run-otf2").regions["exchange"]["visits"] == 8
    assert "exchange" in execute("sh", "-c", '"$0" pack "$1" -o - | "$0" report -', STAVE, packed,
                                 env=env).stdout
    assert not list(scratch.iterdir())
    assert packed.stat().st_size < sum(path.stat().st_size for path in tmp_path.glob("run/*")) / 5
    assert "stave-pack" in execute("tar", "tf", packed).stdout


def test_a_checked_run_keeps_its_problems(tmp_path):
    (tmp_path / "a.c").write_text("#include <mpi.h>\nint main(void) { return MPI_Init(0, 0); }")
    execute("mpicc.mpich", "-g", "a.c", cwd=tmp_path)
    stave("check", "-o", "run", "./a.out", cwd=tmp_path, status=1)
    stave("pack", "run", cwd=tmp_path)
    assert "missing_finalize" in stave("check", "run.stavez", cwd=tmp_path, status=1).stdout


def test_nothing_is_overwritten(packed, program, tmp_path):
    assert "--force" in refusal("pack", "run", cwd=tmp_path)
    assert "part of the input" in refusal("pack", packed, "-o", packed, "--force")
    assert "part of the input" in refusal("convert", packed, "--to", "folded", "-o", packed,
                                          "--force")
    with started(STAVE, "run", "-o", "live", "sh", "-c", "echo; read x", cwd=tmp_path) as live:
        live.stdout.readline()
        assert "still being written" in refusal("pack", "live", cwd=tmp_path)


def test_damage_is_always_noticed(packed, tmp_path):
    whole, chooser = packed.read_bytes(), random.Random(5)
    truth = Report(packed).visits()
    for attempt in range(24):
        at = chooser.randrange(len(whole))
        damaged = whole[:at] + (bytes([whole[at] ^ 4]) + whole[at + 1:] if attempt % 2 else b"")
        (tmp_path / "bad").write_bytes(damaged)
        process = execute(SANITIZED_STAVE, "report", tmp_path / "bad", status=None)
        assert (process.returncode == 2 and process.stderr.count("\n") == 1
                or Report(tmp_path / "bad").visits() == truth), process.stderr


def test_only_a_runs_own_files_are_unpacked(packed, tmp_path):
    plain = subprocess.run(["zstd", "-dc", packed], capture_output=True, check=True).stdout
    (tmp_path / "odd.tar").write_bytes(plain)
    with tarfile.open(tmp_path / "odd.tar", "a") as archive:
        for name in "../escaped.stave", "engines/../../escaped", str(tmp_path / "escaped.stave"):
            archive.addfile(tarfile.TarInfo(name), io.BytesIO())
    (tmp_path / "scratch").mkdir()
    assert "exchange" in stave("report", tmp_path / "odd.tar",
                               env={"TMPDIR": str(tmp_path / "scratch")}).stdout
    assert not list(tmp_path.rglob("escaped*"))
    (tmp_path / "newer.tar").write_bytes(plain[:512] + b"2" + plain[513:])
    assert "newer Stave" in refusal("report", tmp_path / "newer.tar")


@pytest.fixture
def nodes(program, tmp_path):
    """Each rank has a host name and a directory of its own."""
    script = 'hostname "node$PMI_RANK" && exec "$0" run -q -o "part$PMI_RANK" "$1"'
    execute(*mpirun("mpich", 2), "unshare", "--map-root-user", "--uts", "sh", "-c", script, STAVE,
            program, cwd=tmp_path, env={"UCX_TLS": "self,tcp", "MPIR_CVAR_NOLOCAL": "1"})
    return [tmp_path / "part0", tmp_path / "part1"]


def test_the_nodes_directories_are_gathered(nodes, packed, tmp_path):
    assert "chosen_ranks" in Report(nodes[0]).problem_kinds()
    said = stave("pack", *nodes, "-o", tmp_path / "whole").stderr
    assert "2 processes on 2 nodes" in " ".join(said.split())
    report = Report(tmp_path / "whole")
    assert report.run["complete"] and report.regions["exchange"]["visits"] == 8
    assert "another job" in refusal("pack", nodes[0], tmp_path / "run")
    assert "that node's file too" in refusal("pack", nodes[0], nodes[0])


@pytest.mark.parametrize("kept", [0, 100, 5000])
def test_a_damaged_node_is_named_and_the_rest_reported(nodes, kept):
    [data] = nodes[1].glob("*.stave")
    (nodes[0] / data.name).write_bytes(data.read_bytes()[:kept] or b"\xff" * 8192)
    report = Report(nodes[0])
    assert report.of_ranks(0).regions["exchange"]["visits"] == 4 and not report.run["complete"]
    assert [each for each in report.problems if "node1-" in each["message"]]
