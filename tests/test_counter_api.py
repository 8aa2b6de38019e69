"""The public counter API, without `stave run`."""

import math
import os
import re

import pytest
from pytest import approx

from counting import TWO_CPUS, add_core
from harness import BUILD, ROOT, SANITIZER_FLAGS, execute

LINKING = ["-I", str(BUILD / "include"), "-L", str(BUILD / "lib"), f"-Wl,-rpath,{BUILD / 'lib'}",
           *SANITIZER_FLAGS]


@pytest.fixture
def program(build):
    return build("counter_api.c", "-O2", "-pthread", *LINKING, "-lstave-counters", probes=False)


def rows_of(process):
    assert process.stderr == ""
    return {line.split("|")[0]: line.split("|")[1:] for line in process.stdout.splitlines()}


def numbers(row):
    return [float(field) for field in row]


@pytest.mark.parametrize("with_papi", [False, True])
def test_start_read_and_stop(program, tmp_path, request, with_papi):
    third = request.getfixturevalue("papi_faults") if with_papi else "minor-faults"
    names = f"fault_rate,cycles,page-faults,ru_minflt,{third},task-clock"
    rows = rows_of(execute(program, names, env={"STAVE_SYSFS": str(tmp_path)}))
    assert list(rows)[:6] == names.split(",")
    assert "no PMU" in rows["cycles"][1] and rows["task-clock"] == ["ns", ""]
    for moment, faults in ("read", 2000), ("stop", 4000), ("stopped", 4000), ("again", 1000):
        status, rate, cycles, *counts, nanoseconds = numbers(rows[moment])
        assert status == 0 and math.isnan(cycles) and counts == approx(3 * [faults], abs=30)
        assert 0 < rate <= 1.05 * counts[0] / (nanoseconds / 1e6)
    assert rows["stop"] == rows["stopped"] and rows["estimate"] == ["0"]
    assert all(rows[moment][0] == "-1" for moment in ("early", "foreign", "forked"))
    assert all(math.isnan(value) for value in numbers(rows["foreign"][1:]))


@pytest.mark.parametrize("page", ["include/stave/counters.h", "docs/counters.md"])
def test_the_example_has_room_for_its_values(page, tmp_path):
    names, room = re.search(r'create\((".*")\);\W*double values\[(\d+)\]',
                            (ROOT / page).read_text()).groups()
    (tmp_path / "size.c").write_text(
        "#include <stave/counters.h>\n"
        f"int main(void) {{ return stave_counters_size(stave_counters_create({names})); }}\n")
    execute("gcc", "size.c", *LINKING, "-lstave-counters", cwd=tmp_path)
    execute(tmp_path / "a.out", status=int(room), env={"LSAN_OPTIONS": "detect_leaks=0"})


def test_a_malformed_list_gives_no_set(program):
    assert rows_of(execute(program, " "))["refused"][0] == "-1"
    assert "the list is empty" in execute(program).stdout


@pytest.mark.skipif(len(TWO_CPUS) < 2, reason="this machine has one CPU")
def test_a_counter_without_a_turn_has_no_value(program, tmp_path):
    rows = rows_of(execute(program, "instructions", env=add_core(tmp_path, cpus=TWO_CPUS[0]),
                           preexec_fn=lambda: os.sched_setaffinity(0, TWO_CPUS[1:])))
    assert math.isnan(float(rows["again"][1])) and rows["estimate"] == ["1"]


def test_it_works_under_stave_run_too(measure, program):
    report = measure(program, "page-faults", options=["-q", "--counters", "page-faults"])
    assert numbers(rows_of(report.process)["again"]) == approx([0, 1000], abs=30)


def test_fortran_through_stave_cc(build):
    lines = execute(build("counter_api.f90", "-lstave-counters",
                          compiler="gfortran")).stdout.splitlines()
    # Besides the sleep, a page of code may have to come from the disk.
    assert re.fullmatch("0 2 ru_nvcsw [1-9] F", lines[0]) and lines[2] == "0"
    assert lines[1].startswith("T the name page-fault is unknown, and the nearest is page-faults")
