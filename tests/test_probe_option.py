"""--probe: exact visits and times for functions of binaries that were not rebuilt."""

import random
import re
import shutil

import pytest

from harness import STAVE, Report, execute, mpirun, stave
from test_launchers import FAKE_SSH

MELT = "/usr/share/lammps/examples/melt/in.melt"
BUILDS = [("-O0",), ("-O2",), ("-Os",), ("-O3", "-fno-pie", "-no-pie"),
          ("-O2", "-fcf-protection", "-fno-plt", "-static-libstdc++")]


def probing(*patterns):
    return [word for pattern in patterns for word in ["--probe", pattern]]


def counted(output):
    return {name: int(count) for name, count in map(str.split, output.splitlines()[1:])}


def visits(report):
    return {name: row["visits"] for name, row in report.regions.items()
            if row["kind"] == "function" and row["visits"]}


def refused(report):
    found = (re.match(r"--probe left (\S+) in .* because (.*?);", problem["message"])
             for problem in report.problems)
    return dict(match.groups() for match in found if match)


@pytest.mark.parametrize("flags", BUILDS, ids=" ".join)
@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_every_way_in_and_out(build, measure, compiler, flags):
    program = build("probe_flows.cpp", "-std=c++17", "-pthread", *flags, compiler=compiler,
                    probes=False)
    report = measure(program, options=probing("flow_*"), env={"STAVE_BUDGET": "2"})
    assert not report.problems
    assert visits(report) == counted(report.process.stdout)
    assert report.process.stdout == execute(program).stdout
    assert report.visits()["flow_catcher;flow_passer;flow_thrower"] == 3000
    assert report.regions["flow_sleeper"]["inclusive_s"] >= 0.1
    # The program rests for 0.3 s after an exception, a long jump and a tail call.
    assert report.regions["flow_jumper"]["inclusive_s"] < 0.3
    assert report.paths["flow_passer", ]["inclusive_s"] < 0.3
    assert report.regions["flow_tail"]["inclusive_s"] < 0.3


def test_what_cannot_be_patched_is_named_and_left_alone(build, measure):
    program = build("probe_shapes.c", "-O2", probes=False)
    report = measure(program, options=probing("*_*_*", "too_short", "falls_on", "*_away", "*_jump"),
                     env={"STAVE_PROBE": "replaced"})
    assert report.process.stdout == execute(program).stdout
    patched = ["loops_to_entry", "calls_at_once", "returns_after_call", "branches_away",
               "shares_a_return", "has_side_door"]
    assert {name: visits(report).get(name) for name in patched} == dict.fromkeys(patched, 2000)
    reasons = refused(report)
    assert "no room" in reasons["too_short"]
    assert "runs on" in reasons["falls_on"]
    assert "middle of another function" in reasons["uses_side_door"]
    assert "computes" in reasons["computes_jump"]
    assert not set(reasons) & set(visits(report))
    assert "replaced" not in report.process.stderr


def test_samples_unwind_through_moved_instructions(build, measure):
    program = build("probe_shapes.c", "-O2", probes=False)
    report = measure(program, "spin", options=["--sample", "1000", *probing("spins")])
    path, row = max(report.paths.items(), key=lambda item: item[1]["exclusive_s"])
    assert (path[-3:], row["visits"]) == (("main", "spins_caller", "spins"), 1)
    # A stray sample may hit the program's other shapes, which have no unwind rules.
    unknown = sum(row["inclusive_s"] for name, row in report.regions.items() if "unknown" in name)
    assert unknown < 0.02 * row["exclusive_s"]


def random_statement(chance, later, depth):
    def block():
        return "{ " + " ".join(random_statement(chance, later, depth + 1)
                               for _ in range(chance.randint(1, 2))) + " }"

    number, callee = chance.randint(1, 9), chance.choice(later)
    simple = [f"x = x * {number} + 1;", "sink = x;", f"x += f{callee}(x / 2);", "x ^= sink;"]
    if depth:
        simple += ["return x;", f"return {number};", f"return f{callee}(x + 1);",
                   f"return table[{callee}](x);", "{ if (x % 5 == 0) throw x; }",
                   "{ unlikely(); return x + sink; }"]
    if depth > 1 or chance.random() < 0.3:
        return chance.choice(simple)
    return chance.choice([
        lambda: f"if (x % {number + 1}) {block()} else {block()}",
        lambda: f"if (x & {number}) {block()}",
        lambda: f"for (unsigned i = x % 3; i--;) {block()}",
        lambda: f"try {block()} catch (unsigned y) {{ x += y; }}",
        lambda: "switch (x % 7) { " + " ".join(
            f"case {case}: {block()} {chance.choice(['break;', ''])}" for case in range(6)) + " }",
    ])()


def random_program(chance, count):
    """Each function counts its visits, calls only later ones, and stops when the fuel is gone."""
    lines = ['#include <cstdio>', 'static volatile unsigned sink; static int fuel;',
             f'static long counts[{count + 1}];',
             '#define KEEP extern "C" __attribute__((noinline))',
             '__attribute__((cold, noinline)) void unlikely() { sink = 9; }',
             *[f"KEEP unsigned f{i}(unsigned);" for i in range(count + 1)],
             "unsigned (*table[])(unsigned) = {", *[f"f{i}," for i in range(count + 1)], "};"]
    for i in range(count + 1):
        body = [random_statement(chance, range(i + 1, count + 1), 0)
                for _ in range(3 * (i < count))]
        lines.append(f"KEEP unsigned f{i}(unsigned x) {{ counts[{i}]++; if (--fuel < 0) return x; "
                     f"{' '.join(body)} return x; }}")
    lines.append(f"""int main() {{
        unsigned total = 0;
        for (unsigned x = 0; x < 100 * {count}; x++)
            try {{ fuel = 20; total += table[x % {count}](x / {count}); }}
            catch (unsigned y) {{ total += y; }}
        std::printf("total %u\\n", total);
        for (int i = 0; i <= {count}; i++) std::printf("f%d %ld\\n", i, counts[i]); }}""")
    return "\n".join(lines)


@pytest.mark.parametrize("seed", range(10))
def test_random_functions_keep_their_results_and_are_counted(tmp_path, measure, seed):
    source, program = tmp_path / "random.cpp", tmp_path / "random"
    source.write_text(random_program(random.Random(seed), 30))
    execute(["g++", "clang++"][seed % 2], *BUILDS[seed % 5], "-rdynamic", source, "-o", program)
    if seed % 3 == 1:
        execute("strip", program)
    report = measure(program, options=probing("f[0-9]", "f[0-9][0-9]"))
    assert report.process.stdout == execute(program).stdout
    left_alone = refused(report)
    assert len(left_alone) <= 3, left_alone
    expected = {name: count for name, count in counted(report.process.stdout).items()
                if count and name not in left_alone}
    assert visits(report) == expected
    # A function only calls later ones, so any other path is a frame that was not closed.
    numbers = [[int(name[1:]) for name in path] for path in report.paths]
    assert all(path == sorted(set(path)) for path in numbers)


def test_a_program_survives_probes_on_all_of_libc(build, measure):
    program = build("probe_flows.cpp", "-std=c++17", "-pthread", "-O2", compiler="g++",
                    probes=False)
    report = measure(program, options=probing("*"))
    assert report.process.stdout == execute(program).stdout
    assert counted(report.process.stdout).items() <= visits(report).items()
    assert visits(report)["usleep"] == 4


def test_a_chosen_function_with_a_compilers_probes_is_counted_once_and_kept(build, measure):
    program = build("budget_hot.c", "-O2", "-pthread")
    report = measure(program, env={"STAVE_PROBE": "tiny; rare", "STAVE_BUDGET": "2"})
    assert (visits(report)["tiny"], visits(report)["rare"]) == (3_000_000, 5000)
    assert report.regions["tiny_void"]["retired"] and not report.regions["tiny"]["retired"]


def test_a_program_that_a_script_starts(build, measure):
    program = build("probe_shapes.c", "-O2", "-Wl,--build-id=none", probes=False)
    report = measure("sh", "-c", f"{program}; {program}", options=probing("calls_at_once"))
    assert visits(report) == {"calls_at_once": 4000}
    assert not report.problems


def test_a_planner_that_cannot_run_is_reported(build, tmp_path):
    for folder in ["bin", "lib"]:
        shutil.copytree(STAVE.parent.parent / folder, tmp_path / folder)
    (tmp_path / "lib/stave/stave-planner").chmod(0o644)
    program = build("probe_shapes.c", "-O2", probes=False)
    process = execute(tmp_path / "bin/stave", "run", "-o", "run", *probing("helper"), "sh", "-c",
                      program, cwd=tmp_path)
    assert process.stdout == execute(program).stdout
    assert any(problem["kind"] == "no_plan" and str(program) in problem["message"]
               for problem in Report(tmp_path / "run").problems)


def test_a_pattern_that_matches_nothing_is_reported(build, measure):
    report = measure(build("probe_shapes.c", "-O2", probes=False), options=probing("Helper"))
    assert [problem["kind"] for problem in report.problems] == ["unmatched_pattern"]
    assert "'Helper'" in report.problems[0]["message"] and "nm -C" in report.problems[0]["message"]


def test_a_command_that_cannot_start_leaves_no_plans(tmp_path):
    script = tmp_path / "script"
    script.write_text("#!/absent\n")
    script.chmod(0o755)
    stave("run", *probing("main"), script, cwd=tmp_path, status=2)
    assert list(tmp_path.iterdir()) == [script]


@pytest.mark.parametrize("inside", [False, True])
@pytest.mark.parametrize("mpi", ["openmpi", "mpich"])
def test_inside_and_outside_the_launcher(build, tmp_path, mpi, inside):
    program = build("budget_mpi.c", "-O2", compiler=f"mpicc.{mpi}", probes=False)
    run = [STAVE, "run", "-o", "run", *probing("communicates")]
    execute(*(mpirun(mpi, 2) + run if inside else run + mpirun(mpi, 2)), program, cwd=tmp_path)
    report = Report(tmp_path / "run")
    assert visits(report) == {"communicates": 2_000_000}
    assert [path[-3:] for path in report.paths if path[-1] == "MPI_Barrier"] == [
        ("main", "communicates", "MPI_Barrier")]


def test_ranks_behind_a_remote_shell(build, measure, tmp_path):
    ssh = tmp_path / "ssh"
    ssh.write_text(FAKE_SSH % {"home": tmp_path})
    ssh.chmod(0o755)
    remote = ["--mca", "plm_rsh_agent", ssh, "--mca", "plm_rsh_no_tree_spawn", "1",
              "--mca", "btl", "self,tcp", "--mca", "btl_tcp_if_include", "lo",
              "--mca", "oob_tcp_if_include", "lo", "--mca", "rtc", "^hwloc",
              "--host", "127.0.0.2,127.0.0.3"]
    program = build("budget_mpi.c", "-O2", compiler="mpicc.openmpi", probes=False)
    # The shell hides the program from `stave run`, so the ranks have to get their own plan.
    report = measure(*mpirun("openmpi", 2), *remote, "sh", "-c", program,
                     options=probing("communicates"))
    assert len((tmp_path / "logins").read_text().split()) == 2
    assert visits(report) == {"communicates": 2_000_000}


def test_lammps(measure):
    report = measure(*mpirun("openmpi", 2), "lmp", "-log", "none", "-in", MELT, exact=False,
                     options=probing("*PairLJCut::compute*"))
    row = report.regions["LAMMPS_NS::PairLJCut::compute(int, int)"]
    assert row["visits"] == 2 * 251
    # LAMMPS's own timer encloses the 250 steps, and leaves out the call that sets up.
    mean_s = float(re.search(r"^Pair +\| \S+ +\| (\S+)", report.process.stdout, re.M).group(1))
    assert row["inclusive_s"] == pytest.approx(2 * mean_s, rel=0.25)
    assert not report.problems
