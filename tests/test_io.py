"""`stave run --io`, on programs whose reads and writes are known."""

import csv
import json
import re
from collections import Counter
from pathlib import Path

import pytest

from harness import MPIS, SANITIZED_STAVE, Report, execute, line_of, mpirun, stave

GNU = ("-g", "-pthread", "-D_GNU_SOURCE", "-fno-optimize-sibling-calls")
IO = ["--io"]
KNOWN = {"posix.dat": (1800, 10700), "copy.dat": (0, 800), "stdio.txt": (20000, 20000),
         "(standard output)": (0, 11)}


@pytest.fixture
def program(build):
    return build("file_calls.c", "-O2", *GNU, probes=False)


def files(report):
    return {Path(row["name"]).name: row for row in report.json["io"]["files"]}


def moved(report):
    """From each file that had any to (bytes read, bytes written)."""
    return {name: (row["bytes_read"], row["bytes_written"]) for name, row in files(report).items()
            if row["bytes_read"] or row["bytes_written"]}


def metric(report, name):
    return sum(row["metrics"].get(name, 0) for row in report.regions.values())


@pytest.mark.parametrize("flags", [("-O0",), ("-O2", "-D_FORTIFY_SOURCE=2"),
                                   ("-O2", "-D_FORTIFY_SOURCE=2", "-D_FILE_OFFSET_BITS=64")])
def test_each_file_has_its_bytes_in_every_variant(measure, build, flags):
    report = measure(build("file_calls.c", *flags, *GNU, probes=False), "known", options=IO)
    assert report.process.stdout == "100.0\ndone\n"
    assert moved(report) == KNOWN
    assert (metric(report, "bytes_read"), metric(report, "bytes_written")) == (21800, 31511)
    assert [files(report)[name]["layers"] for name in ("posix.dat", "stdio.txt")] == [
        ["POSIX"], ["stdio"]]
    write = report.paths["main", "descriptors", "write"]
    assert (write["kind"], write["visits"], write["metrics"]) == (
        "io", 10, {"bytes_written": 10000})
    assert report.regions["pread"]["visits"] == 2 and report.regions["fscanf"]["visits"] == 1000
    [row] = [row for row in report.json["io"]["paths"] if row["path"][-1] == "write"]
    assert row["line"] == line_of("file_calls.c", "the large writes")
    assert row["seconds"] == pytest.approx(write["exclusive_s"]) and row["seconds"] > 0
    sizes = {row["min_bytes"]: row for row in report.json["io"]["sizes"]}
    assert (sizes[512]["writes"], sizes[512]["bytes_written"]) == (10, 10000)


def test_probes_samples_and_a_kill_change_nothing(measure, build):
    report = measure(build("file_calls.c", "-O2", *GNU), "killed", options=[*IO, "--memory"],
                     exact=False, status=None)
    assert not report.run["complete"] and moved(report) == KNOWN
    assert report.paths["main", "streams", "fprintf"]["visits"] == 1000


def test_descriptors_are_followed_and_only_files_count(measure, program):
    report = measure(program, "corners", options=IO)
    assert moved(report) == {"first.dat": (0, 19), "second.dat": (0, 12),
                             "=third\033[31m.dat": (0, 64)}
    assert "\033" not in report.text() + report.process.stderr


def test_a_file_that_is_opened_again_keeps_its_row(measure, program, tmp_path):
    rows = measure(program, "reopen", options=IO).json["io"]["files"]
    assert {row["name"]: (row["opens"], row["bytes_written"]) for row in rows} == {
        str(tmp_path / "log"): (9, 21), str(tmp_path / "inner" / "log"): (9, 2100)}


def test_threads_and_signal_handlers(measure, program):
    report = measure(program, "threads", options=IO, exact=False)
    assert moved(report) == {"shared.dat": (0, 240000)}


def test_names_past_the_limit_are_one_row(measure, program):
    rows = files(measure(program, "many", options=IO))
    assert len(rows) == 16385 and rows["(other files)"]["opens"] == 17000 - 16384


def kernels_counts(tmp_path, *command):
    """As moved(), for the files in the working directory, from strace."""
    execute("strace", "-y", "-s0", "-o", "calls", "-e",
            "trace=read,write,readv,writev,pread64,pwrite64", *command, cwd=tmp_path)
    counts = Counter()
    for call, name, size in re.findall(rf"(?m)^p?(read|write)\w*\(\d+<{tmp_path}/(.*?)>.* = (\d+)$",
                                       (tmp_path / "calls").read_text()):
        counts[name, call] += int(size)
    return {name: (counts[name, "read"], counts[name, "write"]) for name, _ in list(counts)}


@pytest.mark.parametrize("source, compiler, function, written", [
    ("file_streams.cpp", "g++", "save", {"lines.txt": 200000}),
    ("resources.f90", "gfortran", "checkpoint", {"field.bin": 2000000, "field.txt": 10000})])
def test_language_runtimes_agree_with_strace(measure, build, tmp_path, source, compiler, function,
                                             written):
    program = build(source, "-g", compiler=compiler, probes=False)
    report = measure(program, options=IO)
    ours = moved(report)
    assert ours.pop("(standard output)", (0, 0)) == (0, len(report.process.stdout))
    assert ours == kernels_counts(tmp_path, program)
    assert {name: figures[1] for name, figures in ours.items()} == written
    assert sum(row["bytes_written"] for row in report.json["io"]["paths"]
               if row["function"] == function) == sum(written.values())


def test_python(measure):
    script = ("import subprocess; open('a.txt', 'w').write('x' * 123456); "
              "subprocess.run('true', stdout=open('b.txt', 'w')); print(len(open('a.txt').read()))")
    ours = moved(measure("/usr/bin/python3", "-c", script, options=[*IO, "--memory"]))
    assert ours["a.txt"] == (123456, 123456) and ours["(standard output)"] == (0, 7)


def otf2_operations(directory):
    """From otf2-print: bytes by (file, paradigm, mode), and summed ticks. Then Stave's reading."""
    stave("convert", directory, "--to", "otf2", "-o", f"{directory}-otf2")
    anchor = f"{directory}-otf2/traces.otf2"
    printed = execute("otf2-print", "-A", "--warnings-as-errors", anchor)
    assert printed.stderr == ""
    assert re.search(r'(?m)^REGION .*"(MPI_File_)?open".*Role: FILE_IO_METADATA', printed.stdout)
    handles = {number: (Path(name).name, paradigm) for number, name, paradigm in re.findall(
        r'(?m)^IO_HANDLE +(\d+) .*File: "(.*?)" <\d+>, I/O Paradigm: "(.*?)"', printed.stdout)}
    counts, ticks = Counter(), 0
    for tick, handle, mode, size in re.findall(
            r"(?m)^IO_OPERATION_BEGIN +\d+ +(\d+) .*?<(\d+)>, Mode: (\w+),.* Request: (\d+)",
            printed.stdout):
        counts[(*handles[handle], mode)] += int(size)
        ticks -= int(tick)
    ticks += sum(map(int, re.findall(r"(?m)^IO_OPERATION_COMPLETE +\d+ +(\d+)", printed.stdout)))
    return counts, ticks, Report(anchor)


def test_a_trace_has_each_operation_on_its_file(measure, program):
    report = measure(program, "known", options=[*IO, "--trace"])
    counts, ticks, read_back = otf2_operations(report.directory)
    assert counts == {
        (name, "POSIX I/O" if name.endswith(".dat") else "ISO C I/O", mode): size
        for name, sizes in KNOWN.items() for mode, size in zip(("READ", "WRITE"), sizes) if size}
    io = report.json["io"]
    assert ticks * 1e-9 == pytest.approx(io["read_s"] + io["write_s"], rel=0.02)
    assert (metric(read_back, "bytes_read"), metric(read_back, "bytes_written")) == (21800, 31511)
    assert read_back.regions["write"]["kind"] == "io"


@pytest.mark.parametrize("mpi", MPIS)
def test_mpi_io_counts_once_and_on_its_file(measure, build, mpi):
    program = build("mpi_files.c", "-g", compiler=f"mpicc.{mpi}", probes=False)
    report = measure(*mpirun(mpi, 2), program, options=[*IO, "--trace"])
    # The rest is what libraries read before main.
    assert {name: sizes for name, sizes in moved(report).items()
            if not files(report)[name]["name"].startswith(("/proc/", "/sys/"))} == {
        "field.dat": (8000, 14000), "log.dat": (0, 1000)}
    assert metric(report, "bytes_read") == report.json["io"]["bytes_read"]
    assert metric(report, "bytes_written") == 15000
    field = files(report)["field.dat"]
    assert (field["layers"], field["ranks"], field["opens"], field["writes"]) == (
        ["MPI-IO"], [0, 1], 2, 6)
    assert field["seconds"] + files(report)["log.dat"]["seconds"] == pytest.approx(sum(
        row["exclusive_s"] for name, row in report.regions.items()
        if name.startswith(("MPI_File", "MPI_Wait"))), rel=0.05)
    assert moved(report.of_ranks(1))["log.dat"] == (0, 500)
    assert {key: size for key, size in otf2_operations(report.directory)[0].items()
            if key[0].endswith(".dat")} == {
        ("field.dat", "MPI I/O", "READ"): 8000, ("field.dat", "MPI I/O", "WRITE"): 14000,
        ("log.dat", "MPI I/O", "WRITE"): 1000}


def test_slow_io_is_a_finding(measure, program):
    report = measure(program, "slow", options=IO, exact=False)
    findings = json.loads(stave("analyze", report.directory, "--format", "json").stdout)["findings"]
    [finding] = [each for each in findings if each["kind"] == "file_io"]
    assert finding["line"] == line_of("file_calls.c", "the small writes")
    assert "steps.log" in finding["title"] and "larger" in finding["advice"]
    assert "File I/O: " in report.process.stderr


def test_tables_in_every_format(measure, program):
    report = measure(program, "known", options=IO)
    assert "I/O: 21.3 KiB read and 30.8 KiB written" in report.process.stderr
    rows = csv.DictReader(report.text("--view", "io", "--format", "csv").splitlines())
    assert ("main;streams;fwrite", "stdio.txt", "4958") in [
        (row["path"], Path(row["name"]).name, row["bytes_written"]) for row in rows]
    for text in report.text(), report.text("--format", "html", "-o", "-"):
        assert "Sizes of reads and writes" in text and "posix.dat" in text
    assert execute(SANITIZED_STAVE, "report", report.directory).stdout == report.text()


def test_no_io_differs_from_not_looking(measure, program):
    assert "I/O: no file was used" in measure(program, options=IO).process.stderr
    report = measure(program, "known")
    assert report.json["io"] is None and "I/O" not in report.text()
    assert "only by `stave run --io`" in report.text("--view", "files")


def test_a_scripts_helpers_do_not_name_the_run(measure, program):
    report = measure("sh", "-c", f"cat {program} > copy; {program} threads", options=IO)
    assert report.process.stderr.lstrip().startswith("file_calls threads: 2 processes")
    assert moved(report)["copy"] == (0, program.stat().st_size)
