"""Jobs under Slurm: srun, mpirun in a batch script, and the end of a job's time."""

import re

import pytest

from analysed import Analysis
from harness import ENVIRONMENT, STAVE, Report, eventually, execute
from nodes import NAMES, check_steps, problem

CONFIGURATION = """
ClusterName=test
SlurmctldHost=login
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SlurmdParameters=config_overrides
ReturnToService=2
KillWait=3
StateSaveLocation={home}
SlurmctldPidFile={home}/slurmctld.pid
SlurmctldLogFile={home}/slurmctld.log
SlurmdSpoolDir={local}/spool
SlurmdPidFile={local}/slurmd.pid
SlurmdLogFile={home}/%n.log
TmpFS={local}
NodeName=node[1-3] CPUs=4
PartitionName=all Nodes=ALL Default=YES State=UP
"""
WIRE_UP = {"openmpi": "--mpi=pmix", "mpich": "--mpi=pmi2"}
SIX = sorted(2 * NAMES)


@pytest.fixture(scope="module", autouse=True)
def slurm(cluster):
    path = cluster.home / "slurm.conf"
    path.write_text(CONFIGURATION.format(home=cluster.home, local=cluster.local))
    # The first version leaves the machine's control groups alone unless it is used.
    path.with_name("cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
    del ENVIRONMENT["HYDRA_LAUNCHER_EXEC"]
    ENVIRONMENT["SLURM_CONF"] = str(path)
    execute("/usr/sbin/slurmctld")
    for name in NAMES:
        cluster.on(name, f"SLURM_CONF={path} /usr/sbin/slurmd")
    eventually(lambda: execute("sinfo", "-ho", "%D %t").stdout == "3 idle\n")


def batch(directory, script, *options):
    """The job's output, once it has ended."""
    execute("sbatch", "--wait", "-N", 3, "-o", "output", *options, "--wrap", script, cwd=directory,
            status=None, timeout=240)
    return (directory / "output").read_text()


@pytest.mark.parametrize("side", ["outside", "inside"])
def test_srun(mpi, side, steps, tmp_path):
    launcher = ["srun", WIRE_UP[mpi], "-N", 3, "--ntasks-per-node=2"]
    measurer = [STAVE, "run", "--trace"]
    process = execute(*(measurer + launcher if side == "outside" else launcher + measurer), steps,
                      5, cwd=tmp_path)
    assert process.stderr.count("6 ranks on 3 nodes, complete") == 1, process.stderr
    check_steps(Report(tmp_path / "stave-steps-001"), SIX)
    assert Analysis(tmp_path / "stave-steps-001").json["messages"]["matched"] == 30


def test_mpirun_in_a_batch_script(mpi, steps, tmp_path):
    output = batch(tmp_path, f"{STAVE} run -o run mpirun.{mpi} {steps} 5", "--ntasks-per-node=1")
    assert "3 ranks on 3 nodes, complete" in output, output
    check_steps(Report(tmp_path / "run"), NAMES)


def test_steps_of_one_job_at_once_get_a_run_each(mpi, steps, tmp_path):
    step = f"srun {WIRE_UP[mpi]} --overlap -n 3 {STAVE} run {steps} 5"
    output = batch(tmp_path, f"{step} & {step}; wait")
    runs = list(tmp_path.glob("stave-*"))
    assert len(runs) == 2, output
    for run in runs:
        check_steps(Report(run), NAMES)


def test_several_programs(mpi, steps, tmp_path):
    (tmp_path / "programs").write_text(f"0 {STAVE} run -o run {steps} 5\n"
                                       f"1-2 {STAVE} run -o run sh -c '{steps} 5'\n")
    execute("srun", WIRE_UP[mpi], "-N", 3, "--multi-prog", "programs", cwd=tmp_path)
    check_steps(Report(tmp_path / "run"), NAMES)


def test_analysers_under_srun(build, tmp_path):
    steps = build("cluster/steps.c", compiler="mpicc.openmpi")
    launcher = ["srun", "--mpi=pmix", "-N", 3, STAVE]
    execute(*launcher, "run", "-o", "run", "--trace", steps, 5, cwd=tmp_path)
    for command in "report", "analyze":
        words = [command, "run", "--format", "json"]
        assert (execute(*launcher, *words, cwd=tmp_path).stdout ==
                execute(STAVE, *words, cwd=tmp_path).stdout)


def test_a_node_that_wrote_elsewhere_is_named(build, cluster, tmp_path):
    steps = build("cluster/steps.c", compiler="mpicc.openmpi")
    execute("srun", "--mpi=pmix", "-N", 3, STAVE, "run", "-o", cluster.local / "run", steps, 5)
    for name in NAMES:
        cluster.collect(name, tmp_path / name)
    missing = problem(Report(tmp_path / "node1"), "missing_ranks")
    assert "no data from node2, node3" in missing["message"]


def test_a_job_that_reaches_its_time_limit(build, cluster, network_disk, tmp_path):
    """Slurm's least limit is a minute, so both kinds of file system share one job."""
    steps = build("cluster/steps.c", compiler="mpicc.openmpi")
    runs = {"mapped": tmp_path / "run", "copied": network_disk / "limit"}
    output = batch(tmp_path, "".join(
        f"srun --mpi=pmix --overlap -n 3 -o {name} {STAVE} run -o {run} --trace {steps} 1000000 & "
        for name, run in runs.items()) + "wait", "--time=1")
    assert "DUE TO TIME LIMIT" in output
    cluster.await_idleness()
    for name, run in runs.items():
        done = int(re.findall(r"(?m)^\d+$", (tmp_path / name).read_text())[-1])
        report = Report(run)
        assert not report.run["complete"] and "killed" in report.problem_kinds()
        assert "lost_interval" not in report.problem_kinds()
        assert all(
            report.of_ranks(rank).regions["step"]["visits"] >= done > 100 for rank in range(3))
        assert Analysis(run).json["messages"]["matched"] >= 3 * done
