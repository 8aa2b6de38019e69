"""The adapter is built without mpi.h, so its table and constants are checked against both."""

import re

import pytest

from harness import MPIS, ROOT, execute

# Too cheap to time, or not part of communication: the tool interface and language conversions.
LEFT_OUT = re.compile(r"MPI_(Wtime|Wtick|Aint_add|Aint_diff|T_\w+|\w+_(c|f|f08)2(c|f|f08)|"
                      r"[A-Z_]+_FN\w*)$")


@pytest.fixture(scope="module")
def table():
    """From each function to its number of arguments and its options."""
    text = execute("gcc", "-E", "-P", "-x", "c", ROOT / "src/adapters/mpi/functions.def").stdout
    rows = re.findall(r"CALL\((\w+), (\d+), \w+, \w+, (\(.*?\) \| LARGE|[^)]*)\)", text)
    assert len(rows) == len({name for name, _, _ in rows}) == text.count("CALL(")
    return {name: (int(arity), options) for name, arity, options in rows}


@pytest.fixture(scope="module", params=MPIS)
def prototypes(request):
    """From each function of the library's header to its parameters."""
    extension = ["-include", "mpi-ext.h"] if request.param == "openmpi" else []
    text = execute(f"mpicc.{request.param}", "-E", "-P", "-include", "mpi.h", *extension, "-x", "c",
                   "/dev/null").stdout
    found = re.findall(r"\bint\s+(MPIX?_\w+)\s*\(([^()]*)\)", text)
    assert len(found) > 350
    return {name: [] if text.strip() == "void" else text.split(",") for name, text in found}


def test_the_table_has_every_standard_function(table, prototypes):
    assert [name for name in prototypes if name.startswith("MPI_") and name not in table
            and not LEFT_OUT.match(name)] == []


def test_argument_counts(table, prototypes):
    shared = table.keys() & prototypes.keys()
    assert {name: table[name][0] for name in shared} == {
        name: len(prototypes[name]) for name in shared}


def test_exactly_the_calls_that_make_requests_are_marked(table, prototypes):
    takers = {"MPI_Start", "MPI_Startall", "MPI_Cancel", "MPI_Request_free"}
    shared = table.keys() & prototypes.keys()
    makers = {name for name in shared - takers
              if prototypes[name] and re.search(r"MPIO?_Request\s*\*", prototypes[name][-1])}
    assert {name for name in shared if re.search("IMMEDIATE|PERSISTENT", table[name][1])} == makers


@pytest.mark.parametrize("mpi", MPIS)
def test_constants(mpi, build):
    program = build("mpi_constants.c", f"-I{ROOT}/src", compiler=f"mpicc.{mpi}", probes=False)
    assert execute(program).stdout == ""
