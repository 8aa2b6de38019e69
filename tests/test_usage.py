"""Help, mistyped command lines and `stave doctor`."""

import os
import re

import pytest

from harness import refusal, stave


def test_every_command_has_help_with_an_example():
    overview = stave("--help").stdout
    commands = re.findall(r"^  (\w+) +[A-Z]", overview, re.M)
    assert set(commands) >= {"run", "cc", "report", "doctor"}
    for command in commands:
        text = stave(command, "--help").stdout
        assert text == stave("help", command).stdout
        assert re.search(rf"^Examples?:\n  .*stave {command}", text, re.M)
        assert max(map(len, (overview + text).splitlines())) <= 100
        options = re.findall(r"^  (?:-\w, |    )--.*", text, re.M)
        assert all(re.search(r"\(STAVE_\w+\)$", option) for option in options)


def test_no_arguments_show_the_overview_as_an_error():
    assert stave(status=2).stderr == stave("--help").stdout


def test_version():
    assert re.fullmatch(r"stave \d+\.\d+\.\d+\n", stave("--version").stdout)


@pytest.mark.parametrize("line, advice", [
    ("reprot", "did you mean 'report'"),
    ("mpirun -n 2 app", "stave run PROGRAM"),
    ("run --ouput x true", "did you mean --output"),
    ("run -output x true", "did you mean --output"),
    ("run --frobnicate true", "--help lists the options"),
    ("run -o", "-o needs a value"),
    ("run --clock sundial true", "auto|counter|monotonic"),
    ("report --fromat json", "did you mean --format"),
    ("report --format xml", "text|json|csv"),
    ("report --view tre", "tree"),
    ("report --top many", "whole number"),
    ("report --format csv --view flat,tree", "one table"),
    ("report one two", "one run"),
    ("report", "stave run"),
    ("doctor now", "no arguments")])
def test_a_mistake_gets_one_line_of_advice(line, advice, tmp_path):
    assert advice in refusal(*line.split(), cwd=tmp_path)
    assert not os.listdir(tmp_path)


def test_a_bad_variable_is_named(tmp_path):
    assert "STAVE_CLOCK" in refusal("run", "true", cwd=tmp_path, env={"STAVE_CLOCK": "sundial"})


def test_doctor_finds_what_the_tests_use_and_leaves_nothing(tmp_path):
    text = stave("doctor", cwd=tmp_path).stdout
    assert "FAIL" not in text and max(map(len, text.splitlines())) <= 100
    for finding in ["trial run", "mpirun.openmpi is Open MPI", "mpirun.mpich is MPICH", "clang++"]:
        assert re.search(rf"^  ok .*{re.escape(finding)}", text, re.M)
    assert not os.listdir(tmp_path)


def test_doctor_says_what_to_install(tmp_path):
    (tmp_path / "true").symlink_to("/bin/true")
    text = " ".join(stave("doctor", cwd=tmp_path, env={"PATH": tmp_path}).stdout.split())
    assert "install openmpi-bin or mpich" in text and "not on the PATH: gcc" in text
