import itertools

import pytest

from harness import EXACT, PROGRAMS, STAVE, Report, execute, stave


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """build("x.c", "-O2", compiler="gcc", probes=True) compiles tests/programs/x.c once."""
    built = {}

    def build_program(source, *flags, compiler="gcc", probes=True, name=None):
        key = (source, flags, compiler, probes, name)
        if key not in built:
            output = tmp_path_factory.mktemp("build") / (name or (PROGRAMS / source).stem)
            front = [STAVE, "cc"] if probes else []
            execute(*front, compiler, PROGRAMS / source, "-o", output, *flags, cwd=output.parent)
            built[key] = output
        return built[key]

    return build_program


@pytest.fixture
def measure(tmp_path):
    """measure(*command) runs `stave run` in a scratch directory, and returns its Report.

    Sampling and the budget are off unless exact=False. `options` go to `stave run`.
    """
    numbers = itertools.count()

    def measure_command(*command, options=(), exact=True, env=None, **more):
        directory = tmp_path / f"run{next(numbers)}"
        env = {**(EXACT if exact else {}), **(env or {})}
        process = stave("run", "-o", directory, *options, "--", *command, cwd=tmp_path, env=env,
                        **more)
        return Report(directory, process=process)

    return measure_command
