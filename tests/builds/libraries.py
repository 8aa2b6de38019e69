"""Without an optional library, Stave builds, loses only what needs it, and says what to install."""

import os
import pty
import re
import subprocess
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from harness import ENVIRONMENT, EXACT, PROGRAMS, ROOT, execute  # noqa: E402

TREE = ROOT / "build-libraries"
STAVE = TREE / "bin" / "stave"

# By option: what Stave tells users to install, a header, and the library if it is linked.
LIBRARIES = {
    "OTF2": ("libotf2-trace-dev", "/otf2/otf2.h", "otf2|open-trace-format2"),
    "EXPAT": ("libexpat1-dev", "/expat.h", "expat"),
    "ARCHIVE": ("libarchive-dev", "/archive.h", "archive"),
    "ZSTD": ("libzstd-dev", "/zstd.h", "zstd"),
    "PROTOBUF": ("libprotobuf-c-dev", "/protobuf-c.h", "protobuf-c"),
    "NCURSES": ("libncurses-dev", "/curses.h", "ncurses|tinfo"),
    "MICROHTTPD": ("libmicrohttpd-dev", "/microhttpd.h", "microhttpd"),
    "ZYDIS": ("libzydis-dev", "/Zydis.h", "Zydis"),
    "INIH": ("libinih-dev", "/ini.h", "inih"),
    "PFM": ("libpfm4-dev", "/pfmlib.h", None),
    "HWLOC": ("libhwloc-dev", "/hwloc.h", None),
    "FORTRAN": ("install gfortran", None, None),
    "CUDA": ("CUDA_HOME", "/cupti.h", None),
}

SCORE = TREE / "libexec/stave/scorep/bin/scorep-score"

# What each needs. It runs beside the files that `inputs` has made with the whole build.
USES = {
    "report trace": set(),
    "analyze trace": set(),
    "analyze trace -o new.html": set(),
    "top trace --once": set(),
    "convert trace --to chrome -o new.json.gz": set(),
    "run -o new --filter filter true": set(),
    "check -o new --engine none true": set(),
    "convert trace --to otf2 -o new": {"OTF2"},
    "report otf2/traces.otf2": {"OTF2"},
    "convert trace --to cube -o new.cubex": {"ARCHIVE"},
    "report profile.cubex": {"EXPAT"},
    "report tau": {"EXPAT"},
    "check -o new --engine memcheck true": {"EXPAT"},
    "pack trace -o new.stavez": {"ARCHIVE", "ZSTD"},
    "report trace.stavez": {"ARCHIVE", "ZSTD"},
    "convert trace --to chrome -o new.json.zst": {"ZSTD"},
    "report chrome.json.zst": {"ZSTD"},
    "convert trace --to perfetto -o new.pftrace": {"PROTOBUF"},
    "convert trace --to pprof -o new.pb.gz": {"PROTOBUF"},
    "report trace.pftrace": {"PROTOBUF"},
    "report profile.pb.gz": {"PROTOBUF"},
    "run -o new --probe exit true": {"ZYDIS"},
    "loops trace": {"ZYDIS"},
    "run -o new --counters task-clock true": {"INIH"},
    "counters --topology": {"HWLOC"},
}


def build(absent):
    """With the usual flags, so that ccache knows most objects already."""
    options = [f"-DSTAVE_WITH_{name}={'OFF' if name in absent else 'ON'}" for name in LIBRARIES]
    if "CUDA" not in absent:
        options.append("-DSTAVE_WITH_CUDA=AUTO")
    execute("cmake", "-S", ROOT, "-B", TREE, "-G", "Ninja", "-DCMAKE_C_COMPILER_LAUNCHER=ccache",
            "-DSTAVE_WERROR=ON", "-DCMAKE_EXE_LINKER_FLAGS=-s", "-DCMAKE_SHARED_LINKER_FLAGS=-s",
            *options, timeout=600)
    execute("cmake", "--build", TREE, "-j", os.cpu_count(), timeout=3600)


def run_job(directory, name):
    execute(STAVE, "cc", "mpicc.mpich", "-fopenmp", PROGRAMS / "stored.c", "-o", name + "-program",
            cwd=directory)
    execute(STAVE, "run", "-o", name, "--trace", "mpirun.mpich", "-n", 2, f"./{name}-program",
            cwd=directory)


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    build(())
    directory = tmp_path_factory.mktemp("inputs")
    run_job(directory, "trace")
    (directory / "filter").write_text(
        "SCOREP_REGION_NAMES_BEGIN EXCLUDE compute SCOREP_REGION_NAMES_END\n")
    for to, output in [("otf2", "otf2"), ("cube", "profile.cubex"), ("tau", "tau"),
                       ("chrome", "chrome.json.zst"), ("perfetto", "trace.pftrace"),
                       ("pprof", "profile.pb.gz")]:
        execute(STAVE, "convert", "trace", "--to", to, "-o", output, cwd=directory)
    execute(STAVE, "pack", "trace", cwd=directory)
    return directory


@pytest.fixture(scope="module", params=[[], *([name] for name in LIBRARIES), list(LIBRARIES)],
                ids=lambda names: "all" if names[1:] else "".join(names) or "none")
def absent(request, inputs):
    build(request.param)
    return set(request.param)


def check(process, lacking):
    """It worked, or was refused in one line that names something to install."""
    if not lacking:
        assert process.returncode == 0, (process.args, process.stderr)
        return
    assert process.returncode and not process.stdout, process.args
    assert process.stderr.count("\n") == 1, (process.args, process.stderr)
    assert any(LIBRARIES[name][0] in process.stderr for name in lacking), process.stderr


def test_it_is_neither_included_nor_linked(absent):
    headers = [line.strip() for line in execute("ninja", "-C", TREE, "-t", "deps").stdout.split("\n")
               if line.strip().startswith("/")]
    links = execute("ninja", "-C", TREE, "-t", "commands").stdout
    libraries = re.findall(r"(?: -l:?|/usr/\S*/lib)([\w+-]+)(?=[. ])", links)
    for name, (_, header, library) in LIBRARIES.items():
        if header and (name != "CUDA" or name in absent):
            assert any(path.endswith(header) for path in headers) == (name not in absent), name
        if library:
            assert any(re.match(library, each) for each in libraries) == (name not in absent), name
    assert (TREE / "include/stave/stave.mod").exists() == ("FORTRAN" not in absent)


def test_the_main_job(absent, tmp_path):
    run_job(tmp_path, "run")
    table = execute(STAVE, "report", "run", "--format", "csv", "--view", "flat", cwd=tmp_path).stdout
    assert re.search(r"(?m)^MPI_Send,mpi,[^,]*,[^,]*,6,", table), table


def test_doctor_says_what_to_install(absent, tmp_path):
    said = " ".join(execute(STAVE, "doctor", cwd=tmp_path).stdout.split())
    assert "FAIL" not in said
    named = {name for name, (remedy, _, _) in LIBRARIES.items() if remedy in said}
    assert named - ({"CUDA"} - absent) == absent


def test_only_what_needs_it_is_refused(absent, inputs):
    for words, needs in USES.items():
        execute("sh", "-c", "rm -rf new*", cwd=inputs)
        check(execute(STAVE, *words.split(), cwd=inputs, env=EXACT, status=None), needs & absent)
        assert not (needs & absent and list(inputs.glob("new*"))), words
    check(execute(SCORE, "profile.cubex", cwd=inputs, status=None), {"OTF2", "EXPAT"} & absent)


def test_the_server(absent, inputs):
    with subprocess.Popen([STAVE, "view", "trace"], cwd=inputs, text=True, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE) as server:
        if server.stdout.readline():
            server.terminate()
        said = server.stderr.read()
    check(subprocess.CompletedProcess("view", server.returncode, "", said), {"MICROHTTPD"} & absent)


def test_the_full_screen(absent, inputs):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"q\n")
    process = subprocess.run([STAVE, "top", "trace"], cwd=inputs, text=True, stdin=terminal,
                             stdout=terminal, stderr=subprocess.PIPE, timeout=60,
                             env={**ENVIRONMENT, "TERM": "xterm"})
    os.close(keyboard)
    os.close(terminal)
    check(process, {"NCURSES"} & absent)


def test_libraries_that_are_not_installed_are_found_to_be_absent(tmp_path):
    for module in execute("sh", "-c", "pkg-config --list-all | cut -d' ' -f1").stdout.split():
        if module in ("libdw", "libelf", "yajl", "zlib", "liblzma", "bzip2"):
            folder = execute("pkg-config", "--variable=pcfiledir", module).stdout.strip()
            (tmp_path / f"{module}.pc").symlink_to(f"{folder}/{module}.pc")
    configure = ["cmake", "-S", ROOT, "-B", tmp_path / "build", "-DCMAKE_IGNORE_PATH=/usr/include;/include"]
    env = {"PKG_CONFIG_LIBDIR": str(tmp_path)}
    said = execute(*configure, env=env).stdout
    assert set(re.findall(r"Building without (\w+)", said)) >= set(LIBRARIES) - {"FORTRAN", "CUDA"}
    insisting = execute(*configure, "-DSTAVE_WITH_OTF2=ON", env=env, status=1)
    assert "STAVE_WITH_OTF2 is on, but it was not found" in insisting.stderr
