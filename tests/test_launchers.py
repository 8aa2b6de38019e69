"""`stave run` before and after both launchers, and ranks on other nodes."""

import os

import pytest

from harness import EXACT, MPIS, STAVE, Report, execute, mpirun, started, stave

# Runs the remote command here, with as little environment as a login has.
FAKE_SSH = """#!/bin/sh
while [ "${1#-}" != "$1" ]; do shift; done
host=$1
shift
echo "$host" >> "%(home)s/logins"
mkdir -p "%(home)s/$host"
cd /
exec env -i PATH="$PATH" HOME="%(home)s" TMPDIR="%(home)s/$host" sh -c "$*"
"""


@pytest.fixture(params=MPIS)
def mpi(request):
    return request.param


@pytest.fixture
def ring(mpi, build):
    return build("ring.c", compiler=f"mpicc.{mpi}", probes=False)


def check_ring(report, ranks):
    assert [process["rank"] for process in report.json["processes"]] == list(range(ranks))
    assert report.calls()["MPI_Sendrecv_replace"] == (3 * ranks, 12 * ranks, 12 * ranks)
    assert report.run["complete"] and not report.problems


def test_outside_the_launcher(mpi, ring, tmp_path):
    process = stave("run", *mpirun(mpi, 2), ring, cwd=tmp_path, env=EXACT)
    report = Report(tmp_path / "stave-ring-001")
    check_ring(report, 2)
    assert process.stdout == "token 1\n"
    assert mpi in report.run["mpi_library"].lower().replace(" ", "")
    assert len(list(report.directory.glob("*.stave"))) == 1


def test_inside_the_launcher_each_job_gets_one_directory(mpi, ring, tmp_path):
    command = [*mpirun(mpi, 3), STAVE, "run", ring]
    first = execute(*command, cwd=tmp_path, env=EXACT)
    assert first.stdout == "token 0\n" and first.stderr.count("More: stave report") == 1
    assert "3 ranks on 1 node, complete" in first.stderr
    with started(*command, cwd=tmp_path) as one, started(*command, cwd=tmp_path) as other:
        for process in [one, other]:
            assert process.communicate(timeout=120)[0] == "token 0\n"
    assert sorted(os.listdir(tmp_path)) == [f"stave-ring-00{number}" for number in [1, 2, 3]]
    for directory in tmp_path.iterdir():
        check_ring(Report(directory), 3)


def test_a_second_job_may_not_join_a_named_directory(mpi, ring, tmp_path):
    command = [*mpirun(mpi, 2), STAVE, "run", "-o", "run", ring]
    execute(*command, cwd=tmp_path, env=EXACT)
    again = execute(*command, cwd=tmp_path, env=EXACT, status=None)
    assert again.returncode and "already exists" in again.stderr
    check_ring(Report(tmp_path / "run"), 2)


def test_on_both_sides_of_the_launcher(mpi, ring, measure, tmp_path):
    check_ring(measure(*mpirun(mpi, 2), STAVE, "run", ring), 2)
    assert os.listdir(tmp_path) == ["run0"]


def test_several_programs_in_one_job(mpi, ring, measure):
    check_ring(measure(*mpirun(mpi, 1), ring, ":", "-n", "1", "sh", "-c", ring), 2)


def test_two_jobs_in_one_script(mpi, ring, measure):
    job = " ".join([*mpirun(mpi, 2), str(ring)])
    report = measure("sh", "-c", f"{job}; {job}")
    assert (report.run["jobs"], report.run["processes"], report.run["ranks"]) == (2, 4, 2)
    assert report.run["complete"] and not report.problems


def test_a_job_runs_when_only_some_ranks_are_measured(mpi, ring, tmp_path):
    process = execute(*mpirun(mpi, 1), ring, ":", "-n", "1", STAVE, "run", "-o", "run", ring, ":",
                      "-n", "1", ring, cwd=tmp_path, env=EXACT)
    report = Report(tmp_path / "run")
    assert process.stdout == "token 0\n" and "rank 1: only these of the job's 3" in process.stderr
    assert report.calls()["MPI_Sendrecv_replace"] == (3, 12, 12)
    assert [(each["kind"], each["ranks"]) for each in report.problems] == [("chosen_ranks", [1])]


def test_a_launcher_that_drops_the_environment_is_explained(build, measure):
    ring = build("ring.c", compiler="mpicc.mpich", probes=False)
    report = measure(*mpirun("mpich", 2), "env", "-u", "LD_PRELOAD", ring)
    assert report.problem_kinds() == {"missing_ranks"}
    assert "inside the launcher" in report.problems[0]["message"]


def test_ranks_behind_a_remote_shell(mpi, ring, tmp_path):
    ssh = tmp_path / "ssh"
    ssh.write_text(FAKE_SSH % {"home": tmp_path})
    ssh.chmod(0o755)
    # Loopback addresses, so that no name is looked up; only the script ever sees them.
    hosts = "127.0.0.2,127.0.0.3"
    remote = {
        "openmpi": ["--mca", "plm_rsh_agent", ssh, "--mca", "plm_rsh_no_tree_spawn", "1",
                    "--mca", "btl", "self,tcp", "--mca", "btl_tcp_if_include", "lo",
                    "--mca", "oob_tcp_if_include", "lo", "--mca", "rtc", "^hwloc",
                    "-x", "OMP_NUM_THREADS=1", "--host", hosts],
        "mpich": ["-launcher", "ssh", "-launcher-exec", ssh, "-localhost", "127.0.0.1",
                  "-hosts", hosts],
    }
    directory = tmp_path / "a run; it's 100% $odd"
    stave("run", "-o", directory, *mpirun(mpi, 2), *remote[mpi], ring, cwd=tmp_path, env=EXACT)
    assert sorted((tmp_path / "logins").read_text().split()) == hosts.split(",")
    check_ring(Report(directory), 2)


def test_slurm_steps_are_told_apart(tmp_path):
    for step in [0, 1]:
        script = 'for n in 0 1 2; do SLURM_PROCID=$n "$0" run sleep 0.1 & done; wait'
        execute("sh", "-c", script, STAVE, cwd=tmp_path, env={
            **EXACT, "SLURM_JOB_ID": "7", "SLURM_STEP_ID": str(step), "SLURM_STEP_NUM_TASKS": "3"})
    assert [[process["rank"] for process in Report(directory).json["processes"]]
            for directory in tmp_path.iterdir()] == [[0, 1, 2]] * 2


@pytest.mark.parametrize("side", ["outside", "inside"])
def test_chosen_ranks_do_not_speak_for_the_job(mpi, side, build, tmp_path):
    steps = build("cluster/steps.c", compiler=f"mpicc.{mpi}")
    words = [STAVE, "run", "-o", "run", "--rank", "0"], mpirun(mpi, 2)
    process = execute(*words[side == "inside"], *words[side == "outside"], steps, 10, cwd=tmp_path)
    report, screen = Report(tmp_path / "run"), " ".join(process.stderr.split())
    assert report.calls()["MPI_Sendrecv_replace"] == (10, 40, 40)
    assert [(each["kind"], each["ranks"]) for each in report.problems] == [("chosen_ranks", [0])]
    assert "may be waiting for the other ranks" in screen and "of the measured ranks" in screen
