"""Whichever allocation or write fails, a command gives the right output, or status 2 and one
message. It leaves the run and any earlier output as they were, and nothing else behind."""

import json
import os
import re
import resource
import shutil

import pytest

from harness import SANITIZER_FLAGS, STAVE, Report, execute, refusal, stave
from meddling import (FORMATS, THOROUGH, meddle, new_witness, profile_visits, some_of,
                      witnessed_bounds, witnessed_job)

WRITES = ["write", "writev", "pwrite64", "fallocate", "ftruncate", "fsync", "close", "openat",
          "mkdir", "mkdirat", "rename", "renameat", "renameat2", "link", "linkat", "symlink",
          "symlinkat", "pipe2", "clone", "clone3"]
COMMANDS = {
    "report": "report run",
    "report-json": "report run -o out.json",
    "report-html": "report run -o out.html",
    "report-pack": "report run.stavez -o out.csv",
    "first-report": "report nameless -o out.json",
    "analyze": "analyze run -o out.txt",
    "diff": "diff run other -o out.json",
    "pack": "pack run -o out --force",
    "new-directory": "convert run --to otf2 -o new",
    "compressed": "convert run --to chrome -o out.gz --force",
    **{name: f"convert run --to {name} -o out --force" for name in FORMATS},
}


@pytest.fixture(scope="module")
def inputs(build, tmp_path_factory):
    directory = new_witness(tmp_path_factory.mktemp("failing") / "inputs")
    for name, mode in ("other", "serial"), ("nameless", "serial"), ("run", "mpich"):
        execute(*witnessed_job(build, mode, "--trace", "--sample", "off"), cwd=directory,
                status=None)
        (directory / "run").rename(directory / name)
    stave("pack", "run", cwd=directory)
    (directory / "nameless" / "names").unlink()
    (directory / "scratch").mkdir()
    return directory


def contents(directory):
    """OTF2's anchor has a random id. A file of names has its time, and is judged by its use."""
    return {str(path.relative_to(directory)):
            path.is_dir() or (path.stat().st_size if path.suffix == ".otf2" else path.read_bytes())
            for path in directory.rglob("*") if path != directory / "nameless" / "names"}


class Trial:
    """One command, run again and again from the same state, which includes an earlier output."""

    def __init__(self, name, inputs, tmp_path):
        self.command = [STAVE, *COMMANDS[name].split()]
        self.start, self.directory = tmp_path / "start", tmp_path / "work"
        self.env = {"TMPDIR": str(self.directory / "scratch")}
        shutil.copytree(inputs, self.start)
        if "-o out" in COMMANDS[name]:
            stave(*[word if word not in ("run", "run.stavez", "nameless") else "other"
                    for word in COMMANDS[name].replace("run other", "other nameless").split()],
                  cwd=self.start)
        self.before = contents(self.start)
        self.reset()
        self.stdouts = [execute(*self.command, cwd=self.directory, env=self.env).stdout]
        if name == "report":
            # Without scratch files the summary rests on the profile alone.
            self.stdouts += [execute(*self.command, cwd=self.directory,
                                     env={"TMPDIR": str(tmp_path / "absent")}).stdout]
        self.after = contents(self.directory)
        assert self.stdouts[0] or self.after != self.before
        self.statuses = []

    def reset(self):
        shutil.rmtree(self.directory, ignore_errors=True)
        shutil.copytree(self.start, self.directory)
        (self.directory / "nameless" / "names").unlink(missing_ok=True)
        return self.directory

    def fault_of(self, process):
        """What is wrong with this outcome, or None."""
        self.statuses.append(process.returncode)
        found = contents(self.directory)
        messages = re.findall(r"^stave: .*", process.stderr, re.MULTILINE)
        if process.returncode not in (0, 2):
            return f"status {process.returncode}: {process.stderr}"
        if process.returncode and not (len(messages) == 1 and
                                       process.stderr.endswith(messages[0] + "\n")):
            return f"not one message: {process.stderr}"
        if found != self.after and (found != self.before or not process.returncode):
            expected = self.before if process.returncode else self.after
            return f"status {process.returncode}, and wrong files: " + " ".join(
                name for name in {*found, *expected} if found.get(name) != expected.get(name))
        if not process.returncode and process.stdout not in self.stdouts:
            return "wrong standard output"
        if (self.directory / "nameless" / "names").exists():
            execute(*self.command, cwd=self.directory)
            if contents(self.directory) != self.after:
                return "wrong names were kept"
        return None

    def conclude(self, what, faults):
        print(f"\n{what}: {len(self.statuses)} failed, {self.statuses.count(2)} with status 2")
        assert not {number: fault for number, fault in faults.items() if fault}


def test_every_format_is_tried():
    listed = re.findall(r"^(\w+) +[^;]*;[^.]*\bwritten", stave("convert", "--list").stdout,
                        re.MULTILINE)
    assert sorted(listed) == sorted(FORMATS)


@pytest.fixture(scope="module")
def starved(build, tmp_path_factory):
    """starved(command, number) fails that allocation. With 0 it gives the first of each kind,
    which is the innermost five callers. The long form tries each kind in only one command."""
    if SANITIZER_FLAGS:
        pytest.skip("a sanitizer has its own allocator")
    library = build("reliability/starve.c", "-O1", "-shared", "-fPIC", probes=False)
    log, seen = tmp_path_factory.mktemp("starved") / "log", set()

    def run_starved(command, number, env, **options):
        process = execute(*command, status=None, **options, env={
            **env, "LD_PRELOAD": library, "STARVE_LOG": log, "STARVE_AT": str(number)})
        if number:
            return process
        if not THOROUGH:
            seen.clear()
        return [number for number, kind in enumerate(log.read_text().split(), 1)
                if kind not in seen and not seen.add(kind)]

    return run_starved


@pytest.mark.parametrize("name", COMMANDS)
def test_an_allocation_fails(name, inputs, starved, tmp_path):
    trial = Trial(name, inputs, tmp_path)
    numbers = starved(trial.command, 0, trial.env, cwd=trial.reset())
    trial.conclude(f"allocations of {name}", {
        number: trial.fault_of(starved(trial.command, number, trial.env, cwd=trial.reset()))
        for number in some_of(numbers, 3)})
    assert 2 in trial.statuses or THOROUGH and not numbers


@pytest.mark.parametrize("name", COMMANDS)
def test_a_write_fails(name, inputs, build, tmp_path):
    """The store makes its own calls, and all others come through the C library."""
    trial, faults = Trial(name, inputs, tmp_path), {}
    own = [("bin/stave", ["fallocate", "mmap", "openat"])] if name == "first-report" else []
    for caller, calls in [("libc.so", WRITES), *own]:
        made = meddle(build, trial.command, trial.reset(), calls, caller, env=trial.env).calls
        assert made
        for number, call in some_of(enumerate(made, 1), 3):
            faults[caller, number, call] = trial.fault_of(meddle(
                build, trial.command, trial.reset(), calls, caller, "fail", number, env=trial.env))
    trial.conclude(f"writes of {name}", faults)


@pytest.mark.parametrize("name", ["report-json", "report-html", "analyze", "otf2", "pack"])
def test_a_write_is_cut_short(name, inputs, tmp_path):
    trial = Trial(name, inputs, tmp_path)
    trial.conclude(f"limits of {name}", {limit: trial.fault_of(execute(
        *trial.command, cwd=trial.reset(), env=trial.env, status=None,
        preexec_fn=lambda size=limit: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))))
        for limit in (100, 5000)})
    assert trial.statuses[0] == 2


@pytest.mark.parametrize("words", ["--help", "--version", "report --help", "convert --list",
                                   "report run", "top --once run", "convert run --to folded -o -"])
def test_a_full_standard_output_is_an_error(words, inputs):
    process = execute("sh", "-c", f'"$0" {words} >/dev/full', STAVE, cwd=inputs, status=2)
    assert re.fullmatch("stave: cannot write .*\n", process.stderr)


def test_a_replaced_report_keeps_its_place_and_permissions(inputs, tmp_path):
    (tmp_path / "real.json").write_text("earlier")
    (tmp_path / "real.json").chmod(0o600)
    (tmp_path / "link.json").symlink_to("real.json")
    stave("report", inputs / "run", "-o", tmp_path / "link.json")
    assert json.loads((tmp_path / "real.json").read_text())["schema"] == 1
    assert (tmp_path / "real.json").stat().st_mode & 0o777 == 0o600
    assert sorted(os.listdir(tmp_path)) == ["link.json", "real.json"]
    execute("sh", "-c", '{ "$0" report "$1" -o /dev/stdout; echo more; } >>log', STAVE,
            inputs / "run", cwd=tmp_path)
    assert (tmp_path / "log").read_text() == stave("report", inputs / "run").stdout + "more\n"
    assert "cannot write" in refusal("report", inputs / "run", "-o", tmp_path / "absent" / "x")


def test_a_report_may_go_to_a_mounted_file(inputs, tmp_path):
    execute("unshare", "--map-root-user", "--mount", "sh", "-ec",
            'touch real shown; mount --bind real shown; "$0" report "$1" -o shown', STAVE,
            inputs / "run", cwd=tmp_path)
    assert (tmp_path / "real").read_text() == stave("report", inputs / "run").stdout


def check_end_of_run(process, directory, whole):
    """The command's output and status come through, and the run is whole."""
    assert (process.returncode, process.stdout) == (whole.returncode, whole.stdout), process.stderr
    assert "stave report run" in process.stderr
    report = Report(directory / "run")
    assert report.run["complete"] and not report.problems
    assert profile_visits(report) == {
        kind: most for kind, (_, most) in witnessed_bounds(directory).items()}


def test_an_allocation_fails_at_the_end_of_a_run(build, starved, tmp_path):
    job, env = witnessed_job(build, "serial", "--sample", "off"), {"STARVE_AFTER_WAIT": "1"}
    whole = execute(*job, cwd=new_witness(tmp_path / "whole"), status=3)
    numbers, refusals = starved(job, 0, env, cwd=new_witness(tmp_path / "counted")), 0
    for number in some_of(numbers, 8):
        directory = new_witness(tmp_path / str(number))
        process = starved(job, number, env, cwd=directory)
        check_end_of_run(process, directory, whole)
        refusals += "out of memory" in process.stderr
    print(f"\nallocations at the end of a run: {len(numbers)} kinds")
    assert refusals


def test_a_write_of_stave_run_fails(build, tmp_path):
    """Before the command starts, it refuses. After that, the command's result stands."""
    job, outcomes = witnessed_job(build, "serial", "--sample", "off"), []
    for caller, calls in ("libc.so", WRITES), ("bin/stave", ["fallocate", "mmap", "openat"]):
        # The program's own opening of its witness and its line of output are left alone.
        whole = meddle(build, job, new_witness(tmp_path / f"whole{len(outcomes)}"), calls,
                       f"stave:{caller}")
        for number, call in some_of(enumerate(whole.calls, 1), 5):
            directory = new_witness(tmp_path / str(len(outcomes)))
            process = meddle(build, job, directory, calls, f"stave:{caller}", "fail", number)
            outcomes.append(process.returncode)
            if witnessed_bounds(directory)["tick"][1]:
                check_end_of_run(process, directory, whole)
            else:
                assert process.returncode == 2, (number, call, process.stderr)
                assert re.fullmatch("stave: .*\n", process.stderr), (number, call)
    print(f"\nwrites of stave run: {len(outcomes)} failed, {outcomes.count(2)} with status 2")
    assert {2, 3} <= set(outcomes)
