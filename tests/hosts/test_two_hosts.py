"""Two host names in network namespaces of this test's own, joined by a virtual cable that leads nowhere else."""

import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from conftest import COMMAND, Startile

ADDRESSES = {"alpha": "10.99.0.1", "beta": "10.99.0.2"}
ON_CPUS = {"STARPU_NCUDA": "0", "STARPU_NCPU": "1"}


def space_of(host):
    return f"startile-{os.getpid()}-{host}"


def ip(*arguments):
    return subprocess.run(["ip", *arguments], check=True, capture_output=True, text=True, timeout=20).stdout


def on_host(host):
    """Words that run the command after them there."""
    rename = f'hostname {host} && exec "$@"'
    return ["ip", "netns", "exec", space_of(host), "unshare", "--uts", "sh", "-c", rename, "sh"]


class TwoHosts(Startile):
    def __init__(self, agent):
        self.agent = str(agent)

    def command(self, *arguments, ranks=2):
        launcher = [os.environ.get("MPIEXEC", "mpirun"), "-np", "2", "-host", ",".join(ADDRESSES.values())]
        return [*on_host("alpha"), *launcher, COMMAND, *map(str, arguments)]

    def environment(self, extra=None):
        open_mpi = {"OMPI_MCA_btl": "self,tcp"}
        open_mpi |= {"OMPI_MCA_plm_rsh_agent": self.agent, "PRTE_MCA_plm_ssh_agent": self.agent}
        # Each host would put its rank on the machine's first core.
        open_mpi |= {"OMPI_MCA_hwloc_base_binding_policy": "none", "PRTE_MCA_hwloc_default_binding_policy": "none"}
        open_mpi |= {"PRTE_MCA_rmaps_default_mapping_policy": "node"}
        mpich = {"HYDRA_LAUNCHER": "rsh", "HYDRA_LAUNCHER_EXEC": self.agent}
        mpich |= {"HYDRA_IFACE": "cable", "UCX_TLS": "tcp,self"}
        return super().environment(open_mpi | mpich | ON_CPUS | (extra or {}))


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    if not shutil.which("ip"):
        pytest.skip("two hosts need the ip command")
    made = []
    try:
        try:
            for host in ADDRESSES:
                ip("netns", "add", space_of(host))
                made.append(host)
            other_end = ("peer", "cable", "netns", space_of("beta"))
            ip("-n", space_of("alpha"), "link", "add", "cable", "type", "veth", *other_end)
            subprocess.run([*on_host("beta"), "true"], check=True, capture_output=True, text=True, timeout=20)
        except subprocess.CalledProcessError as error:
            pytest.skip(f"two hosts need the right to make network namespaces: {error.stderr.strip()}")
        for host, address in ADDRESSES.items():
            ip("-n", space_of(host), "address", "add", f"{address}/30", "dev", "cable")
            for link in "lo", "cable":
                ip("-n", space_of(host), "link", "set", link, "up")
        # The kernel may take a second to mark a link as running, and UCX passes over it until then.
        deadline = time.monotonic() + 20
        while not all("state UP" in ip("-n", space_of(host), "link", "show", "cable") for host in ADDRESSES):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        # In place of ssh: it gets an address, and a command for a shell there.
        agent = tmp_path_factory.mktemp("cluster") / "agent"
        agent.write_text(
            f'#!/bin/sh\n[ "$1" = {ADDRESSES["beta"]} ] && host=beta || host=alpha\nshift\n'
            f'exec ip netns exec {space_of("$host")} unshare --uts sh -c "hostname $host; $*"\n'
        )
        agent.chmod(0o755)
        yield TwoHosts(agent)
    finally:
        for host in made:
            ip("netns", "delete", space_of(host))


def test_the_ranks_are_on_two_hosts(startile, cluster):
    workers = cluster.report("info")["workers"]
    assert " of alpha," in workers[0] and " of beta," in workers[1]


@pytest.mark.parametrize(
    "job",
    [
        "gemm random:300x200 random:200x250 --tile 64 -o x.npz",
        "cg spd:300 --tile 64 -o x.npy",
        "cg laplace27:12 --tile 500 -o x.csv",
        "cholesky spd:300 random:300x3 --tile 64 -o x.npy",
    ],
)
def test_results_have_the_bits_of_one_rank(startile, cluster, job):
    result = Path(job.split()[-1])
    assert cluster.report(*job.split(), "--check")["bytes_sent"] > 0
    spread = result.read_bytes()
    result.unlink()
    startile.run(*job.split(), env=ON_CPUS)
    assert spread == result.read_bytes()


@pytest.mark.parametrize("job", ["cg laplace7:8 --tile 200 --rtol 1e-3", "cholesky spd:200 --tile 64"])
def test_a_checkpoint_moves_between_two_hosts_and_one(startile, cluster, job):
    startile.run(*job.split(), "-o", "whole.npy", env=ON_CPUS)
    for folder, writer, reader in ("down", cluster, startile), ("up", startile, cluster):
        writer.run(*job.split(), "--checkpoint", folder, "--checkpoint-every", 0, env=ON_CPUS)
        assert reader.report(*job.split(), "--checkpoint", folder, "-o", "x.npy", env=ON_CPUS)["resumed_from"] > 0
        assert Path("x.npy").read_bytes() == Path("whole.npy").read_bytes()
