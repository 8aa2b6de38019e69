"""`stave cc`: compilers, linkers, build systems and names."""

import os
import shutil
from pathlib import Path

import pytest

from harness import PROGRAMS, STAVE, Report, execute, line_of, refusal, stave

CALLS = {"main": 1, "main;branch": 2, "main;branch;leaf": 5, "main;recurse": 1,
         "main;recurse;recurse": 1, "main;recurse;recurse;recurse": 1}


@pytest.mark.parametrize("command", [
    "gcc -O0", "gcc -O2", "gcc -O3 -flto", "gcc -O2 -no-pie -fno-pie", "gcc -O2 -fuse-ld=gold",
    "gcc -O2 -fuse-ld=lld", "gcc -O2 -pipe", "gcc -O2 -fcf-protection -fstack-protector-all",
    "gcc -O2 -ffunction-sections -Wl,--gc-sections",
    "gcc -O2 -Wl,--build-id=none", "gcc -O1 -fsanitize=address", "clang -O0", "clang -O2",
    "clang -O2 -flto -fuse-ld=lld", "clang -O2 -no-pie -fno-pie", "clang -O1 -fsanitize=address",
    "gcc -O2 -mcmodel=medium", "gcc -O2 -gdwarf-4 -gz", "gcc -O1 -fsanitize=thread",
    "gcc -O2 --coverage", "gcc -O2 -save-temps", "clang -O2 -flto=thin -fuse-ld=lld",
    "clang -O2 -pedantic", "clang -O2 -masm=intel", "clang -O2 -fno-integrated-as",
    "mpicc.openmpi -O2", "mpicc.mpich -O2"])
def test_visits_file_and_line(command, build, measure):
    compiler, *flags = command.split()
    report = measure(build("calls.c", "-Wall", "-Werror", *flags, compiler=compiler))
    assert report.own_visits() == CALLS
    leaf = report.regions["leaf"]
    assert (leaf["kind"], leaf["file"], leaf["line"]) == (
        "function", str(PROGRAMS / "calls.c"), line_of("calls.c", "static int leaf"))
    assert report.process.stdout == "8.000000000\n"
    assert report.run["complete"] and not report.problems


@pytest.mark.parametrize("library_compiler, compiler", [("gcc", "gcc"), ("clang", "gcc"),
                                                        ("gcc", "clang")])
def test_a_shared_library(library_compiler, compiler, build, measure):
    library = build("calls.c", "-O2", "-DLIBRARY_ONLY", "-shared", "-fPIC", "-Wl,-z,defs",
                    compiler=library_compiler)
    report = measure(build("calls.c", "-O2", "-DMAIN_ONLY", library, compiler=compiler))
    assert report.own_visits() == CALLS


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_probes_before_inlining_as_other_compilers_place_them(level, measure, tmp_path):
    source = (PROGRAMS / "calls.c").read_text().replace("__attribute__((noinline))", "")
    (tmp_path / "calls.c").write_text(source.replace("static int leaf", "static inline int leaf"))
    stave("cc", "--no-probes", "gcc", level, "-finstrument-functions", "calls.c", cwd=tmp_path)
    assert measure("./a.out").own_visits() == CALLS


def test_a_probed_library_under_a_plain_program(build, measure):
    library = build("calls.c", "-O2", "-DLIBRARY_ONLY", "-shared", "-fPIC")
    report = measure(build("calls.c", "-DMAIN_ONLY", library, probes=False))
    assert report.own_visits() == {"branch": 2, "branch;leaf": 5}


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_cmake_needs_only_the_compiler_launcher(compiler, measure, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.18)
        project(calls C)
        add_library(half SHARED {PROGRAMS}/calls.c)
        target_compile_definitions(half PRIVATE LIBRARY_ONLY)
        add_executable(calls {PROGRAMS}/calls.c)
        target_compile_definitions(calls PRIVATE MAIN_ONLY)
        target_link_libraries(calls half)""")
    execute("cmake", "-B", "out", f"-DCMAKE_C_COMPILER={compiler}",
            f"-DCMAKE_C_COMPILER_LAUNCHER={STAVE};cc", cwd=tmp_path)
    execute("cmake", "--build", "out", cwd=tmp_path)
    assert measure("out/calls").own_visits() == CALLS


@pytest.mark.parametrize("compiler", ["g++", "clang++", "mpicxx.mpich"])
def test_cxx_names_are_demangled(compiler, build, measure):
    report = measure(build("names.cpp", "-O2", compiler=compiler))
    assert report.own_visits() == {
        "main": 1, "main;scale(int)": 1, "main;scale(double)": 1,
        "main;physics::Grid<double>::step(double) const": 1,
        "main;physics::Grid<double>::operator()(int)": 1}
    assert report.regions["scale(double)"]["line"] == line_of("names.cpp", "void scale(double")


def test_identical_functions_keep_their_names(measure, tmp_path):
    (tmp_path / "twins.c").write_text("""
        static volatile int sink;
        __attribute__((noinline)) static void left(void) { sink++; }
        __attribute__((noinline)) static void right(void) { sink++; }
        int main(void) { left(); right(); right(); }""")
    stave("cc", "gcc", "-O2", "twins.c", cwd=tmp_path)
    assert measure("./a.out").own_visits() == {"main": 1, "main;left": 1, "main;right": 2}


@pytest.mark.parametrize("compiler", ["gfortran", "mpif90.openmpi"])
def test_fortran_names_and_user_api(compiler, build, measure):
    report = measure(build("names.f90", compiler=compiler))
    assert report.own_visits() == dict.fromkeys([
        "main", "main;heat", "main;heat;solve", "main;heat;solve;sweep",
        "main;heat;solve;sweep;solver::relax", "main;heat;outside", "main;heat;inner",
        "main;heat;inner;solver::relax"], 1)
    assert report.regions["solver::relax"]["line"] == line_of("names.f90", "subroutine relax")
    assert report.regions["sweep"]["metrics"] == {"residual": 0.25}
    assert [phase["name"] for phase in report.json["phases"]] == ["solve"]
    assert report.process.stdout == "F\nT\n" and not report.problems


@pytest.mark.parametrize("clock", ["auto", "monotonic"])
@pytest.mark.parametrize("command", ["gcc -O0", "gcc -O2", "clang -O2"])
def test_probes_keep_every_register(command, clock, build, measure):
    compiler, *flags = command.split()
    has_avx = "avx" in Path("/proc/cpuinfo").read_text().split()
    program = build("registers.c", "-pthread", *flags, *["-mavx"] * has_avx, compiler=compiler)
    report = measure(program, options=["--clock", clock])
    assert report.process.stdout == ""
    names = ["doubles", "integers", "extended", "pair", "variadic", "nesting"]
    for name in names + ["vectors"] * has_avx:
        assert report.regions[name]["visits"] == 16
    if compiler == "gcc":
        assert {path[-2:] for path in report.paths if "nested" in path} == {("nesting", "nested")}
        assert report.regions["nested"]["visits"] == 32


@pytest.mark.parametrize("flags", [["-O2"], ["-O2", "-static"]])
def test_an_unmeasured_run_writes_nothing(flags, build, tmp_path):
    process = execute(build("calls.c", *flags), cwd=tmp_path)
    assert (process.stdout, process.stderr) == ("8.000000000\n", "")
    assert not list(tmp_path.iterdir())


def test_names_outlive_the_binary(build, measure, tmp_path):
    program = Path(shutil.copy(build("calls.c", "-O2"), tmp_path))
    report = measure(program, options=["-q"])
    shutil.copy(build("names.cpp", "-O2", compiler="g++"), program)
    assert Report(report.directory).own_visits() == CALLS
    program.unlink()
    moved = Report(report.directory.rename(tmp_path / "moved"))
    assert moved.own_visits() == CALLS and not moved.problems


def test_a_rebuilt_binary_lends_no_wrong_names(build, measure, tmp_path):
    program = Path(shutil.copy(build("calls.c", "-O2"), tmp_path))
    other = build("names.cpp", "-O2", compiler="g++")
    report = measure("sh", "-c", f"{program} && cp {other} {program}")
    assert report.problem_kinds() == {"missing_binary"}
    assert all(name.startswith("calls+0x") for name in report.regions)
    shutil.copy(build("calls.c", "-O2"), program)
    assert Report(report.directory).own_visits() == CALLS


def test_a_stripped_binary_is_named_by_offsets(build, measure):
    report = measure(build("calls.c", "-O2", "-s"))
    assert sorted(report.own_visits().values()) == sorted(CALLS.values())
    assert all(name.startswith("calls[0x") for name in report.regions)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_questions_and_errors_are_the_compilers_own(compiler, tmp_path):
    (tmp_path / "bad.c").write_text("int main(void) { return missing; }\n")
    for arguments in [["--version"], ["-dumpversion"], ["-c", "bad.c"], ["-fsyntax-only", "bad.c"]]:
        plain = execute(compiler, *arguments, cwd=tmp_path, status=None)
        wrapped = stave("cc", compiler, *arguments, cwd=tmp_path, status=plain.returncode)
        assert (wrapped.stdout, wrapped.stderr) == (plain.stdout, plain.stderr)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_preprocessing_adds_no_code(compiler, tmp_path):
    """Builds preprocess linker scripts and Fortran with the C compiler."""
    (tmp_path / "script.in").write_text("SECTIONS\n")
    output = stave("cc", compiler, "-E", "-P", "-x", "c", "script.in", cwd=tmp_path).stdout
    assert output.split() == ["SECTIONS"]


@pytest.mark.parametrize("arguments", [
    "-c empty.s", "-c -g empty.S", "-MM calls.c", "-S calls.c", "header.h", "@compile_only",
    "-x c calls.c", "-I . -v", "-c -std=c89 -pedantic-errors header.c"])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_other_jobs_of_the_compiler_make_the_same_files(compiler, arguments, tmp_path):
    files = {"empty.s": "ret\n", "empty.S": "ret\n", "header.h": "int f(void);\n",
             "header.c": "int f(void);\n", "compile_only": "-c calls.c",
             "calls.c": (PROGRAMS / "calls.c").read_text()}
    results = []
    for front in [[], [STAVE, "cc"]]:
        folder = tmp_path / str(len(front))
        folder.mkdir()
        for name, text in files.items():
            (folder / name).write_text(text)
        process = execute(*front, compiler, *arguments.split(), cwd=folder)
        results.append((sorted(os.listdir(folder)), process.stderr))
    assert results[0] == results[1]


def test_separate_objects_link_with_lto(measure, tmp_path):
    for compiler, linker in [("gcc", "bfd"), ("clang", "lld")]:
        for half in ["MAIN_ONLY", "LIBRARY_ONLY"]:
            stave("cc", compiler, "-O2", "-flto", f"-D{half}", "-c", PROGRAMS / "calls.c", "-o",
                  f"{half}.o", cwd=tmp_path)
        stave("cc", compiler, "-O2", "-flto", f"-fuse-ld={linker}", "MAIN_ONLY.o", "LIBRARY_ONLY.o",
              cwd=tmp_path)
        assert measure("./a.out").own_visits() == CALLS


def test_a_missing_compiler_is_named():
    assert "compiler not found: gxx" in refusal("cc", "gxx", "a.c")
    assert "stave cc mpicc" in refusal("cc")
