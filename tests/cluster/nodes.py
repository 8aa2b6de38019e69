"""Three nodes on one machine. Each has its own name, boot id, address, processes, clocks and disk.

scripts/test-cluster has made this process the login node: the first of namespaces of its own.
"""

import os
import subprocess
import uuid

from harness import ENVIRONMENT, eventually, execute

# How far each node's real-time clock is ahead, in seconds.
SHIFTS = {"node1": 0.0, "node2": 0.3, "node3": -0.2}
NAMES = list(SHIFTS)

BOOT = """
hostname {name}
mount -t sysfs none /sys
mount -t tmpfs none /dev/shm
mount -t tmpfs none {local}
echo {boot_id} >{local}/boot_id
mount --bind {local}/boot_id /proc/sys/kernel/random/boot_id
ip link set lo up
echo up
while :; do sleep 1000 & wait; done
"""

# A login brings little environment.
SSH = """#!/bin/sh
while [ "${{1#-}}" != "$1" ]; do shift; done
read -r pid shift_ns <"{home}/$1"
shift
exec env -i PATH="$PATH" HOME={local} TMPDIR={local} nsenter --all --target "$pid" \\
    {shifted} "$shift_ns" sh -c "$*"
"""


def address(name):
    return f"10.77.0.{NAMES.index(name) + 2 if name in NAMES else 1}"


class Cluster:
    def __init__(self, home, shifted):
        assert os.getpid() == 1, "run this through scripts/test-cluster"
        self.home, self.local, self.nodes = home, home / "local", {}
        self.local.mkdir()
        (home / "ssh").write_text(SSH.format(home=home, local=self.local, shifted=shifted))
        (home / "ssh").chmod(0o755)
        (home / "hosts").write_text("127.0.0.1 localhost\n" + "".join(
            f"{address(name)} {name}\n" for name in ["login", *NAMES]))
        execute("sh", "-ec", f"""
            hostname login; mount --bind {home}/hosts /etc/hosts; mount -t sysfs none /sys
            ip link set lo up; ip link add switch type bridge
            ip address add {address("login")}/24 dev switch; ip link set switch up""")
        ENVIRONMENT.update(
            PATH=f"{home}:{os.environ['PATH']}", HYDRA_LAUNCHER_EXEC=f"{home}/ssh",
            OMPI_MCA_btl="self,vader,tcp", OMPI_MCA_pml="ob1", OMPI_MCA_rtc="^hwloc",
            OMPI_MCA_mpi_yield_when_idle="1", OMPI_MCA_hwloc_base_binding_policy="none")
        for name in NAMES:
            self.boot(name)

    def boot(self, name):
        uptime = str(100_000 * NAMES.index(name))
        node = self.nodes[name] = subprocess.Popen([
            "unshare", "--net", "--uts", "--ipc", "--time", "--monotonic", uptime, "--boottime",
            uptime, "--pid", "--fork", "--kill-child", "--mount-proc", "sh", "-ec",
            BOOT.format(name=name, local=self.local, boot_id=uuid.uuid4())], stdout=subprocess.PIPE)
        assert node.stdout.readline() == b"up\n"
        with open(f"/proc/{node.pid}/task/{node.pid}/children") as children:
            init = int(children.read())
        (self.home / name).write_text(f"{init} {round(SHIFTS[name] * 1e9)}\n")
        execute("sh", "-ec", f"ip link add {name} type veth peer name eth0 netns {init}; "
                             f"ip link set {name} master switch up")
        self.on(name, f"ip address add {address(name)}/24 dev eth0; ip link set eth0 up")

    def on(self, name, command):
        return execute("ssh", name, command).stdout

    def cut_power(self, name):
        """Whatever was in the node's memory or on its disk is lost. It then boots again."""
        execute("ip", "link", "delete", name)
        self.nodes[name].kill()
        self.nodes[name].communicate()
        self.boot(name)

    def collect(self, name, into):
        """Copies the run from the node's own disk, as a job's epilogue would."""
        self.on(name, f"mv {self.local}/run {into}")

    def await_idleness(self):
        eventually(lambda: not any("stave" in self.on(name, "cat /proc/[0-9]*/comm || true")
                                   for name in NAMES))


def across(mpi, *counts):
    """The launcher's words for so many ranks on each node in turn, without -n."""
    hosts = ",".join(f"{name}:{count}" for name, count in zip(NAMES, counts))
    return [f"mpirun.{mpi}", "--host" if mpi == "openmpi" else "-hosts", hosts]


def check_steps(report, hosts, steps=5):
    """`hosts` has the node of each rank."""
    calls = steps * len(hosts)
    places = [(each["rank"], each["host"]) for each in report.json["processes"]]
    assert places == [*enumerate(hosts)]
    assert report.calls()["MPI_Sendrecv_replace"] == (calls, 4 * calls, 4 * calls)
    assert report.regions["work"]["visits"] == calls
    assert report.run["complete"] and report.problem_kinds() <= {"clocks_corrected"}


def problem(report, kind):
    [found] = [each for each in report.problems if each["kind"] == kind]
    return found
