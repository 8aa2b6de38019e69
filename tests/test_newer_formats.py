"""A run or pack from a newer Stave is refused by all that reads it, and never salvaged."""

import shutil
import struct
import subprocess
import tarfile

import pytest

from dump import DUMP
from harness import ROOT, STAVE, execute, mpirun, refusal, stave

VERSION_OFFSET = 8
READERS = ["report IN", "report IN --salvage", "analyze IN --salvage", "diff old IN",
           "model old IN", "convert IN --salvage --to otf2 -o out", "pack IN --salvage -o out",
           "view IN", "top --once IN", "loops IN", "check IN", "feed PLUGIN IN"]
INPUTS = ["whole", "first-node", "last-node", "layout.stavez", "node.stavez"]


def add_node(run, name, version):
    data = bytearray(next(run.glob("*.stave")).read_bytes())
    struct.pack_into("I", data, VERSION_OFFSET, version)
    (run / name).write_bytes(data)


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    directory = tmp_path_factory.mktemp("newer")
    with tarfile.open(ROOT / "tests/stored/format-1.tar.xz") as archive:
        archive.extractall(directory)
    old = (directory / "trace").rename(directory / "old")
    [own] = [path.name for path in old.glob("*.stave")]
    for name, node in ("whole", own), ("first-node", "0.stave"), ("last-node", "~.stave"):
        add_node(shutil.copytree(old, directory / name), node, 1000)
    for name, layout, run in ("layout", 1000, old), ("node", 1, directory / "last-node"):
        (directory / "stave-pack").write_text(f"{layout}\n")
        subprocess.run(["tar", "--zstd", "-cf", f"{name}.stavez", "stave-pack", "-C", run,
                        *sorted(path.name for path in run.iterdir())], cwd=directory, check=True)
    execute("gcc", "-shared", "-fPIC", f"-I{ROOT}/include", ROOT / "examples/message_sizes.c", "-o",
            directory / "plugin.so")
    return directory


@pytest.mark.parametrize("name", INPUTS)
def test_every_reader_says_so(name, inputs):
    before = sorted(inputs.rglob("*"))
    for reader in READERS:
        words = reader.replace("PLUGIN", "./plugin.so").replace("IN", name).split()
        message = refusal(*words, cwd=inputs, timeout=30)
        assert "a newer Stave" in message and name in message, words
    assert "a newer Stave" in execute(DUMP, inputs / name, status=2).stderr
    assert sorted(inputs.rglob("*")) == before


def test_no_reader_is_left_out():
    commands = {line.split()[0] for line in stave("--help").stdout.split("\n\n")[2].splitlines()}
    assert commands - {reader.split()[0] for reader in READERS} == {
        "run", "attach", "cc", "counters", "doctor"}


def test_gathering_says_so(inputs, tmp_path):
    shutil.copytree(inputs / "last-node", tmp_path / "part")
    (tmp_path / "part" / next((inputs / "old").glob("*.stave")).name).unlink()
    assert "a newer Stave" in refusal("pack", inputs / "old", "part", "-o", "out", cwd=tmp_path)


@pytest.mark.parametrize("command", ["report", "analyze"])
def test_under_a_launcher(command, inputs):
    process = execute(*mpirun("mpich", 2), STAVE, command, inputs / "last-node", status=2)
    assert "a newer Stave" in process.stderr and not process.stdout
