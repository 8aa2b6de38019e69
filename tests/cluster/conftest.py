import pytest

from harness import MPIS, execute
from nodes import Cluster


@pytest.fixture(scope="session")
def network_disk(tmp_path_factory):
    """FUSE stands in for a network file system. The nodes boot with it mounted."""
    behind, mounted = tmp_path_factory.mktemp("server"), tmp_path_factory.mktemp("network")
    execute("bindfs", behind, mounted)
    yield mounted
    execute("umount", "--lazy", mounted)


@pytest.fixture(scope="session", autouse=True)
def cluster(build, network_disk, tmp_path_factory):
    return Cluster(tmp_path_factory.mktemp("cluster"), build("cluster/shifted.c", probes=False))


@pytest.fixture(params=MPIS)
def mpi(request):
    return request.param


@pytest.fixture
def steps(mpi, build):
    return build("cluster/steps.c", compiler=f"mpicc.{mpi}")
