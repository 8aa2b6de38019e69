"""Builds and runs programs as a user of Score-P does."""

import os

from harness import BUILD, PROGRAMS, SANITIZED_BUILD, Report, execute

SOURCES = PROGRAMS / "scorep"
LAYER = BUILD / "libexec" / "stave" / "scorep"
SANITIZED_SCORE = SANITIZED_BUILD / "libexec/stave/scorep/bin/scorep-score"


def command(*words, env=None, **options):
    path = f"{LAYER / 'bin'}:{os.environ['PATH']}"
    return execute(*words, env={"PATH": path, **(env or {})}, **options)


def built(directory, source, *options, compiler="gcc", flags=()):
    program = directory / "app"
    command("scorep", *options, compiler, "-O2", *flags, SOURCES / source, "-o", program,
            cwd=directory)
    return program


def measured(directory, *words, status=0, env=None, **variables):
    """The report on a run into `results`. Keywords are variables without their SCOREP_."""
    settings = {f"SCOREP_{name}": str(value) for name, value in variables.items()}
    process = command(*words, cwd=directory, status=status,
                      env={"SCOREP_EXPERIMENT_DIRECTORY": "results", **settings, **(env or {})})
    return Report(directory / "results", process=process)


def names_in(directory):
    return sorted(path.name for path in directory.iterdir())
