"""Under sampling at 2 kHz, nothing hangs, crashes or changes."""

import pytest

RAPID = ("--sample", "2000")


@pytest.mark.parametrize("by_timer", [False, True])
@pytest.mark.parametrize("case", ["malloc", "signals", "flags", "altstack", "blocking", "threads",
                                  "fork"])
def test_the_program_is_unharmed(build, measure, case, by_timer):
    front = [build("without_perf.c", probes=False)] if by_timer else []
    program = build("sampled_hazards.c", "-O2", "-Wl,-z,now", probes=False)
    report = measure(*front, program, case, options=RAPID)
    assert report.process.stdout == "unharmed\n"
    assert report.run["complete"] and report.run["sampling"]["samples"] > 0


@pytest.mark.parametrize("probes", [False, True])
def test_exceptions(build, measure, probes):
    program = build("sampled_exceptions.cpp", "-O2", compiler="g++", probes=probes)
    report = measure(program, options=RAPID)
    assert report.process.stdout == "400000\n"
    assert report.regions["main"]["inclusive_s"] > report.regions["descend(int)"]["inclusive_s"] > 0
    assert report.run["sampling"]["unwound"] > 0.9


def test_reused_addresses_get_the_right_names(build, measure):
    libraries = [build("sampled_library.c", "-O2", "-shared", "-fPIC", f"-DWORK=work_{name}",
                       probes=False, name=f"lib{name}.so") for name in "ab"]
    program = build("sampled_hazards.c", "-O2", "-Wl,-z,now", probes=False)
    report = measure(program, "reload", *libraries, options=RAPID)
    assert report.process.stdout == "unharmed\n"
    ratio = report.regions["work_b"]["exclusive_s"] / report.regions["work_a"]["exclusive_s"]
    assert ratio == pytest.approx(3, rel=0.3)
