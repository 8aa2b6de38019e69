"""--filter: files in Score-P's syntax."""

import fnmatch
import random

import pytest

from harness import mpirun, stave

REGIONS = "SCOREP_REGION_NAMES_BEGIN\n{}\nSCOREP_REGION_NAMES_END\n"
FILES = "SCOREP_FILE_NAMES_BEGIN\n{}\nSCOREP_FILE_NAMES_END\n"
CELL, MIDDLE = "physics::Cell::Cell(int)", "middle(int, double)"
PATHS = {("main", "set up", "outer", CELL): 1,
         ("main", "set up", "outer", MIDDLE, "step", "leaf"): 100}
VISITS = {"main": 1, "set up": 1, "outer": 1, CELL: 1, MIDDLE: 100, "step": 100, "leaf": 100}


@pytest.fixture
def filtered(build, measure, tmp_path):
    def measure_filtered(text, *command, compiler="g++", **more):
        path = tmp_path / "rules.filt"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        command = command or [build("filter_calls.cpp", "-O2", compiler=compiler)]
        return measure(*command, options=["--filter", path], **more)

    return measure_filtered


def without(*excluded):
    """The visits of each path when these names leave their callees to their callers."""
    kept = [[name for name in path if name not in excluded] for path in PATHS]
    return {";".join(path[:i + 1]): VISITS[name] for path in kept for i, name in enumerate(path)}


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
@pytest.mark.parametrize("text, excluded", [
    (REGIONS.format("EXCLUDE outer"), ["outer"]),
    (REGIONS.format(r"EXCLUDE middle(int,\ double) set\ up"), [MIDDLE, "set up"]),
    (REGIONS.format("EXCLUDE * INCLUDE main l[a-f]a?#outer"), set(VISITS) - {"main", "leaf"}),
    (REGIONS.format("EXCLUDE MANGLED _Z6middleid step DEMANGLED phys*"), [MIDDLE, "step", CELL]),
    (REGIONS.format("EXCLUDE MANGLED _ZN7physics4CellC1Ei"), [CELL]),
    (REGIONS.format("EXCLUDE MANGLED _ZN7physics4CellC2Ei"), [CELL]),
    (FILES.format("EXCLUDE */library/*") + REGIONS.format("INCLUDE leaf"), ["leaf"]),
    (FILES.format("EXCLUDE * INCLUDE *leaf.cpp"), set(VISITS) - {"leaf"}),
    (REGIONS.format("EXCLUDE leaf outer") + "SCOREP_REGION_NAMES_BEGIN INCLUDE leaf", ["outer"]),
])
def test_rules(filtered, compiler, text, excluded):
    report = filtered(text, compiler=compiler)
    assert report.visits() == without(*excluded)
    assert not set(excluded) & set(report.regions)
    assert not report.problems


@pytest.mark.parametrize("seed", range(10))
def test_the_last_matching_rule_wins(filtered, seed):
    chance = random.Random(seed)
    patterns = ["*", "m*", "*e*", "s*p", "*(*", "????", "[l-o]*", "*t*r", "step", "[!m]*"]
    rules = [(chance.choice(["INCLUDE", "EXCLUDE"]), chance.choice(patterns)) for _ in range(6)]
    last = {name: action for action, pattern in rules for name in fnmatch.filter(VISITS, pattern)}
    text = "".join(word + chance.choice([" ", "\t", "\n\n", "\r\n", " # EXCLUDE *\n"])
                   for rule in rules for word in rule)
    expected = without(*[name for name, action in last.items() if action == "EXCLUDE"])
    assert filtered(REGIONS.format(text)).visits() == expected


@pytest.mark.parametrize("save", [
    lambda text: text.replace("\n", "\r\n").encode(),
    lambda text: text.replace("\n", "\r").encode(),
    lambda text: text.encode("utf-8-sig"),
    lambda text: text.replace(" ", "\N{NO-BREAK SPACE}").encode(),
    lambda text: text.rstrip().encode("latin-1"),
])
def test_files_as_editors_save_them(filtered, save):
    text = "# gr\xf6\xdfte\n\n" + REGIONS.format("  EXCLUDE leaf\n  outer  ")
    assert filtered(save(text)).visits() == without("leaf", "outer")


@pytest.mark.parametrize("text, message", [
    ("EXCLUDE leaf", ":1: EXCLUDE is outside a block"),
    ("\r\n\r\nmy filter", ":3: 'my' is outside a block"),
    (REGIONS.format("leaf"), ":2: 'leaf' has no INCLUDE or EXCLUDE"),
    (REGIONS.format("EXCLUDE *\ninclude main"), ":3: keywords are upper case, so write INCLUDE"),
    (REGIONS.lower(), ":1: keywords are upper case"),
    (REGIONS.format("EXCLUDE a \\\n b"), ":2: the line ends in a backslash"),
    (REGIONS.format("EXCLUDE a\nSCOREP_FILE_NAMES_BEGIN"), ":3: SCOREP_FILE_NAMES_BEGIN is inside"),
    (REGIONS.format("EXCLUDE a\nSCOREP_FILE_NAMES_END"), ":3: SCOREP_FILE_NAMES_END has no"),
    (REGIONS.format("EXCLUDE a\nSCOREP_REGION_NAME_END"), ":3: 'SCOREP_REGION_NAME_END' is no key"),
    (FILES.format("EXCLUDE MANGLED a"), ":2: MANGLED must follow"),
    (REGIONS.encode("utf-16"), " holds zero bytes, as UTF-16"),
])
def test_a_syntax_error_stops_the_run_before_it_starts(tmp_path, text, message):
    (tmp_path / "bad.filt").write_bytes(text if isinstance(text, bytes) else text.encode())
    process = stave("run", "touch", "started", cwd=tmp_path, env={"STAVE_FILTER": "bad.filt"},
                    status=2)
    assert "bad.filt" + message in " ".join(process.stderr.split())
    assert [path.name for path in tmp_path.iterdir()] == ["bad.filt"]


@pytest.mark.parametrize("path, cause", [("absent", "No such file"), (".", "Is a directory")])
def test_an_unreadable_filter_is_named(tmp_path, path, cause):
    assert cause in stave("run", "--filter", path, "true", cwd=tmp_path, status=2).stderr


def test_an_empty_filter_is_reported(filtered):
    report = filtered("")
    assert report.visits() == without()
    assert ["has no patterns" in problem["message"] for problem in report.problems] == [True]


def test_patterns_that_match_nothing_are_reported_with_the_remedy(filtered):
    report = filtered(REGIONS.format('EXCLUDE step\nmiddle\n"leaf"') + FILES.format("EXCLUDE a.c"))
    assert report.visits() == without("step")
    assert {problem["kind"] for problem in report.problems} == {"unmatched_pattern"}
    middle, leaf, file = (problem["message"] for problem in report.problems)
    assert "rules.filt:3: 'middle'" in middle and "parameters" in middle
    assert "rules.filt:4:" in leaf and "quotes" in leaf
    assert "rules.filt:7: 'a.c'" in file and "whole path" in file
    assert "matches nothing" in " ".join(report.process.stderr.split())


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_libraries_that_are_opened_later(build, filtered, compiler):
    busy, calm = (build("budget_plugin.c", "-O2", "-shared", "-fPIC", f"-DNAME={name}",
                        compiler=compiler, name=f"{name}.so") for name in ["busy", "calm"])
    report = filtered(REGIONS.format("EXCLUDE busy"), build("budget_loader.c"),
                      *[busy, 1000, calm, 300] * 2)
    assert report.visits() == {"main": 1, "main;plugin_run": 4, "main;plugin_run;calm": 600}
    assert not report.problems


def test_code_that_cannot_be_changed_is_filtered_too(build, filtered):
    program = build("budget_hot.c", "-O2", "-pthread")
    report = filtered(REGIONS.format("EXCLUDE * INCLUDE rare work"), program, "read-only")
    assert report.visits() == {"rare": 5000, "work": 1}


def test_mpi_calls_are_never_filtered(build, filtered):
    program = build("budget_mpi.c", "-O2", compiler="mpicc.openmpi")
    report = filtered(REGIONS.format("EXCLUDE *"), *mpirun("openmpi", 2), program)
    assert report.visits() == {"MPI_Init": 2, "MPI_Barrier": 8, "MPI_Finalize": 2}
