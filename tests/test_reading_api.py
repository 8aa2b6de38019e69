"""The public API for reading a run, as programs in C and C++ see it."""

import re
from collections import Counter

import pytest

from dump import dump, events
from harness import (BUILD, EXACT, PROGRAMS, ROOT, SANITIZED_BUILD, SANITIZER_FLAGS, Report,
                     execute, mpirun, stave)
from profiles import DATA, needs_data

SANITIZED_DUMP = SANITIZED_BUILD / "examples" / "dump"


@pytest.fixture(scope="module")
def run(build, tmp_path_factory):
    directory = tmp_path_factory.mktemp("api") / "run"
    stave("run", "--trace", "-o", directory, *mpirun("mpich", 3),
          build("ring.c", compiler="mpicc.mpich"), env=EXACT)
    return directory


def compiled(source, compiler, prefix, output, *flags):
    execute(*compiler.split(), source, "-Wall", "-Wextra", "-Werror", f"-I{prefix}/include",
            f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-lstave-read", "-o", output, *flags,
            *SANITIZER_FLAGS)
    return output


def test_only_the_header_is_exported():
    declared = set(re.findall(r"\b(stave_\w+)\(", (ROOT / "include/stave/read.h").read_text()))
    symbols = execute("nm", "-D", "--defined-only", BUILD / "lib/libstave-read.so.1").stdout
    assert {line.split()[2].split("@")[0] for line in symbols.splitlines()
            if " A " not in line} == declared


def test_the_example_builds_against_an_installation(run, tmp_path):
    prefix = tmp_path / "prefix"
    execute("cmake", "--install", BUILD, "--prefix", prefix)
    for compiler in "gcc -std=c99 -pedantic", "g++ -std=c++11 -pedantic -x c++":
        program = compiled(prefix / "share/doc/stave/examples/dump.c", compiler, prefix,
                           tmp_path / "dump")
        assert str(prefix) in execute("ldd", program).stdout
        assert dump(run, "events", program=program) == events(run)


def test_the_guides_example_lists_the_messages(run, tmp_path):
    [source] = re.findall(r"```c\n(.*?)```", (ROOT / "docs/reading.md").read_text(), re.DOTALL)
    (tmp_path / "sends.c").write_text(source)
    program = compiled(tmp_path / "sends.c", "gcc", BUILD, tmp_path / "sends")
    assert Counter(execute(program, run).stdout.splitlines()) == {
        f"{rank} -> {(rank + 1) % 3}: 4 bytes": 3 for rank in range(3)}


@pytest.mark.parametrize("compiler", ["gcc", "g++ -x c++"])
def test_errors_versions_and_threads(compiler, run, tmp_path):
    with open(tmp_path / "profile.0.0.0", "w") as large:
        large.truncate(2**30)
    program = compiled(PROGRAMS / "reading_api.c", compiler, BUILD, tmp_path / "check", "-pthread")
    process = execute(program, run, tmp_path / "profile.0.0.0")
    assert (process.stdout, process.stderr) == ("good\n", "")


def test_nothing_leaks(run, tmp_path):
    program = compiled(PROGRAMS / "reading_api.c", "gcc -fsanitize=address,undefined",
                       SANITIZED_BUILD, tmp_path / "check", "-pthread")
    assert execute(program, run).stdout == "good\n"


def test_the_profile_is_that_of_the_report(run):
    lines, report = dump(run, program=SANITIZED_DUMP), Report(run)
    assert {line["region"]: line["visits"] for line in lines if line["is"] == "path"} == \
        {name: row["visits"] for name, row in report.regions.items()}
    assert {line["region"]: line["inclusive_s"] for line in lines if line["is"] == "path"} == \
        pytest.approx({name: row["inclusive_s"] for name, row in report.regions.items()}, abs=1e-9)
    assert [line["rank"] for line in lines if line["is"] == "location"] == [0, 1, 2]
    assert ("MPI_COMM_WORLD", "0,1,2") in [(line.get("name"), line.get("members"))
                                           for line in lines]
    assert sum(line["sum"] for line in lines if line.get("metric") == "bytes_sent") == 36


def test_merged_events_are_those_of_the_locations_in_time_order(run):
    merged = events(run)
    apart = [event for location in range(3) for event in events(run, location)]
    assert merged == sorted(apart, key=lambda event: event["time_ps"])
    assert Counter((e["location"], e["peer"], e["tag"], e["bytes"], e["region"])
                   for e in merged if e["is"] == "send") == \
        {(rank, (rank + 1) % 3, 0, 4, "MPI_Sendrecv_replace"): 3 for rank in range(3)}


def test_seeking_supplies_the_open_regions(run):
    whole = events(run)
    sends = [event["time_ps"] for event in whole if event["is"] == "send"]
    start, end = sends[2], sends[-2]
    part = dump(run, "events", "all", start, end, program=SANITIZED_DUMP)
    assert [e for e in part if not e["flags"] & 1] == \
        [e for e in whole if start <= e["time_ps"] < end]
    assert (part[0]["is"], part[0]["region"], part[0]["time_ps"]) == ("enter", "main", start)
    kinds = Counter(event["is"] for event in part)
    assert kinds["enter"] == kinds["leave"]


def test_names_are_utf8_whatever_the_locale_of_the_program(build, measure):
    report = measure(build("odd_names.c"), "caf\u00e9")
    assert "caf\u00e9" in [line.get("region") for line in dump(report.directory)]
    failure = execute(SANITIZED_DUMP, report.directory, "events", status=2)
    assert "has no trace" in failure.stderr


@needs_data
def test_a_score_p_experiment_gives_its_profile_or_its_trace():
    assert dump(DATA / "scorep/halo")[0]["format"] == "Cube4"
    assert sum(event["is"] == "enter" and event["region"] == "work"
               for event in events(DATA / "scorep/halo")) == 46
