"""--budget: short, frequent functions lose their probes, and nothing else changes."""

import pytest

from harness import execute, mpirun, stave

CALLS = 3_000_000
HOT = ["tiny", "tiny_void", "split", "fibonacci"]
ON = {"STAVE_BUDGET": "2"}


def hot_program(build, compiler="gcc", *flags):
    return build("budget_hot.c", "-O2", "-pthread", *flags, compiler=compiler)


def functions_with_live_probes(program, output):
    sites = [line.split()[1] for line in output.splitlines() if line.startswith("site")]
    symbols = sorted((int(words[0], 16), words[2]) for words in
                     map(str.split, execute("nm", "--defined-only", program).stdout.splitlines()))
    return {max(each for each in symbols if each[0] <= int(site, 16))[1].split(".")[0]
            for site in sites}


@pytest.mark.parametrize("mode", ["plain", "threads", "no-proc", "fork"])
@pytest.mark.parametrize("compiler", [("gcc",), ("gcc", "-fPIC", "-fno-plt"), ("clang",)])
def test_hot_functions_lose_all_their_probes(build, measure, compiler, mode):
    program = hot_program(build, *compiler)
    report = measure(program, mode, env=ON)
    threads = 4 if mode == "threads" else 1
    total = threads * (CALLS + 832040)
    assert report.process.stdout.startswith(f"total {total}, writable code 0\n")
    for name in HOT:
        assert report.regions[name]["retired"], name
        assert 0 < report.regions[name]["visits"] < threads * CALLS / 2
    live = functions_with_live_probes(program, report.process.stdout)
    assert not live & set(HOT)
    assert {"rare", "slow", "work", "with_region"} <= live
    for name, visits in [("rare", 5000), ("slow", 2500), ("with_region", CALLS // 10)]:
        assert (report.regions[name]["visits"], report.regions[name]["retired"]) == (visits, False)
    # The rest after the hot loop belongs to the caller, in every thread.
    assert report.regions["work"]["exclusive_s"] >= threads * 0.5
    assert not report.problems


def test_code_that_cannot_be_changed_is_measured_and_reported(build, measure):
    report = measure(hot_program(build), "read-only", env=ON)
    assert report.regions["tiny"]["visits"] == CALLS
    assert not any(row["retired"] for row in report.regions.values())
    assert [problem["kind"] for problem in report.problems] == ["budget_not_held"]


def test_the_budget_is_on_by_default_and_can_be_turned_off(build, measure):
    program = hot_program(build)
    assert measure(program, exact=False).regions["tiny"]["retired"]
    tiny = measure(program, exact=False, options=["--budget", "off"]).regions["tiny"]
    assert (tiny["visits"], tiny["retired"]) == (CALLS, False)


def test_an_inlined_function_does_not_take_its_caller_with_it(build, measure):
    program = build("budget_plugin.c", "-O2", "-shared", "-fPIC", "-DNAME=inner",
                    "-Dnoinline=always_inline", "-finstrument-functions", "-fno-profile",
                    "-fno-semantic-interposition", "-include", "stave/stave.h", name="inlined.so")
    report = measure(build("budget_loader.c"), program, CALLS, program, 5, env=ON)
    assert report.process.stdout == f"{CALLS}\n5\n"
    assert report.regions["inner"]["retired"]
    assert not report.regions["plugin_run"]["retired"]


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_retiring_follows_libraries_and_not_their_addresses(build, measure, compiler):
    hot, calm = (build("budget_plugin.c", "-O2", "-shared", "-fPIC", f"-DNAME={name}",
                       compiler=compiler, name=f"{name}.so") for name in ["busy", "calm"])
    report = measure(build("budget_loader.c"), *[hot, 10 * CALLS, calm, 300] * 3, env=ON)
    assert report.process.stdout == f"{10 * CALLS}\n300\n" * 3
    assert report.regions["busy"]["retired"] and report.regions["busy"]["visits"] < CALLS
    assert (report.regions["calm"]["visits"], report.regions["calm"]["retired"]) == (900, False)


@pytest.mark.parametrize("sample", ["off", "100"])
def test_a_function_that_has_called_mpi_keeps_its_probes(build, measure, sample):
    program = build("budget_mpi.c", "-O2", compiler="mpicc.openmpi")
    report = measure(*mpirun("openmpi", 2), program, env={**ON, "STAVE_SAMPLE": sample})
    assert report.regions["computes"]["retired"]
    assert report.regions["communicates"]["visits"] == 2_000_000
    barriers = [row for path, row in report.paths.items() if path[-1] == "MPI_Barrier"]
    assert [(row["path"][-2], row["visits"]) for row in barriers] == [("communicates", 8)]


def test_samples_go_on_attributing_a_retired_functions_time(build, measure):
    program = build("budget_plugin.c", "-O2", "-shared", "-fPIC", "-DNAME=busy", "-DSTEPS=40",
                    name="sampled.so")
    report = measure(build("budget_loader.c"), program, 2 * CALLS,
                     env={**ON, "STAVE_SAMPLE": "1000"})
    busy = report.paths["main", "plugin_run", "busy"]
    assert busy["retired"] and busy["visits"] < CALLS / 5
    # Each call takes 120 cycles, so all take at least 0.12 s; the probes saw under a tenth of that.
    assert busy["exclusive_s"] > 0.06


@pytest.mark.parametrize("value", ["0", "-1", "101", "nan", "2,5", "fast"])
def test_a_bad_budget_is_refused(tmp_path, value):
    error = stave("run", "--budget", value, "true", cwd=tmp_path, status=2).stderr
    assert f"--budget: '{value}'" in error and "`off`" in error
    assert not list(tmp_path.iterdir())
