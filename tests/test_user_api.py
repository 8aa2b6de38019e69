"""Regions, phases, values and the recording switch. test_cc.py has the Fortran side."""

import pytest

from harness import BUILD, execute, line_of


@pytest.fixture(params=["gcc -O0", "gcc -O2", "clang -O2"])
def program(request, build):
    compiler, level = request.param.split()
    return build("user_api.c", level, compiler=compiler)


def below(report, case):
    prefix = f"main;{case};"
    return {path.removeprefix(prefix): visits for path, visits in report.own_visits().items()
            if path.startswith(prefix)}


def repairs(report):
    assert report.problem_kinds() == {"region_repair"} and report.run["complete"]
    return " ".join(problem["message"] for problem in report.problems)


def test_nested_regions(program, measure):
    report = measure(program, "nested")
    assert below(report, "nested") == {"stage": 1, "stage;step 0": 2, "stage;step 0;work": 2,
                                       "stage;step 1": 2, "stage;step 1;work": 2}
    stage = report.regions["stage"]
    assert (stage["kind"], stage["line"]) == ("user", line_of("user_api.c", 'begin("stage")'))
    assert [phase["name"] for phase in report.json["phases"]] == ["stage"]
    assert not report.problems


def test_overlap_is_repaired_and_reported(program, measure):
    report = measure(program, "overlapping")
    assert [report.regions[name]["visits"] for name in ["first", "second", "work"]] == [1, 1, 2]
    assert below(report, "overlapping")["second;work"] == 1
    assert '"first" ended before' in repairs(report)


def test_an_end_without_a_beginning_is_ignored(program, measure):
    report = measure(program, "not_begun")
    assert "ghost" not in report.regions and report.regions["work"]["visits"] == 1
    assert '"ghost" was ended without being open' in repairs(report)


def test_helper_functions_may_begin_and_end_a_region(program, measure):
    report = measure(program, "helpers")
    visits = below(report, "helpers")
    assert (visits["timer"], visits["timer;work"]) == (3, 3)
    assert [report.regions[name]["visits"] for name in ["timer", "start_timer", "stop_timer"]] == [
        3, 3, 3]
    assert report.regions["work"]["visits"] == 4


def test_a_region_that_is_never_ended_does_not_deepen_the_tree(program, measure):
    report = measure(program, "not_ended")
    assert report.regions["timer"]["visits"] == 100
    assert max(map(len, report.paths)) <= 5
    assert '"timer" was never ended' in repairs(report)


def test_values(program, measure):
    report = measure(program, "values")
    assert report.json["values"][0] == {"name": "residual", "region": "values", "count": 3,
                                        "sum": 5.5, "min": -1, "max": 4}
    row = report.regions["values"]
    assert row["bytes_sent"] == 0 and sorted(row["metrics"].values()) == [5.5, 7]


def test_nothing_counts_while_recording_is_off(program, measure):
    report = measure(program, "paused")
    assert report.process.stdout == "01"
    assert report.regions["work"]["visits"] == 2
    assert "unseen" not in report.regions and not report.json["values"] and not report.problems
    assert 0.199 < report.regions["(recording off)"]["exclusive_s"] <= report.run["wall_s"]


def test_unmeasured_calls_do_nothing(program, tmp_path):
    assert execute(program, "paused", "name", cwd=tmp_path).stdout == "00"
    assert not list(tmp_path.iterdir())


def test_the_library_serves_without_stave_cc(build, measure):
    program = build("user_api.c", f"-I{BUILD}/include", f"-L{BUILD}/lib", "-lstave", probes=False)
    assert measure(program, "nested").own_visits() == {
        "stage": 1, "stage;step 0": 2, "stage;step 1": 2}


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_scopes_end_when_an_exception_passes(compiler, level, build, measure):
    report = measure(build("user_api.cpp", level, compiler=compiler))
    assert report.own_visits() == {"main": 1, "main;all": 1, "main;all;attempt(int)": 4,
                                   "main;all;attempt(int);try": 4, "main;all;recover": 2}
    assert report.regions["try"]["line"] == line_of("user_api.cpp", '"try"')
    assert not report.problems
