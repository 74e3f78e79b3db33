"""Workers on two networks, one of which is cut off in the middle of a job and joined again.

The test runs this module inside a network namespace of its own, so it touches no network of the machine.
"""

import os
import subprocess
import sys
from collections import Counter
from contextlib import closing
from pathlib import Path

from synth.driver.pipeline import STAGES
from tests import needs
from tests.workers.rig import PASSWORD, PATIENCE, SYNTH, Rig, until


def test_every_job_ends_once_when_a_worker_is_cut_off_and_joined_again(tmp_path):
    for program in ("ip", "nsenter", "redis-server"):
        needs.program(program)
    private = [needs.program("unshare"), "--map-root-user", "--net"]
    probe = [*private, "ip", "link", "add", "name", "one", "type", "veth", "peer", "name", "two"]
    if subprocess.run(probe, capture_output=True).returncode:
        needs.missing("needs the right to make network namespaces")
    done = subprocess.run([*private, sys.executable, "-m", __name__, tmp_path], cwd=Path(__file__).parents[2])
    assert done.returncode == 0


def ip(command, *inside):
    subprocess.run([*inside, "ip", *command.split()], check=True)


def start_host(rig, number, **variables):
    """Start a worker in a namespace of its own, whose one link leads to this one."""
    holder = rig.start("unshare", "--net", "sleep", "infinity")
    namespace = f"/proc/{holder.pid}/ns/net"
    until(lambda: os.readlink(namespace) != os.readlink("/proc/self/ns/net"))
    inside = ("nsenter", f"--net={namespace}")
    ip(f"link add name link{number} type veth peer name uplink netns {holder.pid}")
    ip(f"address add 10.0.{number}.1/24 dev link{number}")
    ip(f"link set link{number} up")
    ip(f"address add 10.0.{number}.2/24 dev uplink", *inside)
    ip("link set uplink up", *inside)
    url = f"redis://:{PASSWORD}@10.0.{number}.1:{rig.port}/0"
    return rig.start(*inside, *SYNTH, "worker", "--jobs", 1, SYNTH_BROKER_URL=url, **variables)


def endings(worker):
    return [
        line.split()[-2].rstrip(":")
        for line in worker.log.read_text().splitlines()
        if line.endswith(": done")
    ]


def scale_out(rig):
    ip("link set lo up")
    rig.start_redis(bind="0.0.0.0")  # which is this namespace's three addresses
    client, first = rig.client(), start_host(rig, 1, SYNTH_LEASE_SECONDS=4)
    cut_off = client.submit("H+")
    rig.held("H")
    second = start_host(rig, 2)
    until(lambda: len(client.health().workers) == 2)

    ip("link set link1 down")
    ids = [cut_off, *(client.submit(f"a{{{n}}}") for n in range(1, 4))]
    rig.held("H", times=2)
    rig.release("H")
    jobs = [client.status(id, PATIENCE) for id in ids]
    assert [(job.status, job.tries) for job in jobs] == [("done", 1), *[("done", 0)] * 3]
    until(lambda: len(client.health().workers) == 1)

    ip("link set link1 up")
    until(lambda: len(client.health().workers) == 2)
    later = [client.submit(f"H{n}") for n in (1, 2)]
    assert rig.held("1H") != rig.held("2H")  # so both workers take jobs
    for alphabet in ("1H", "2H"):
        rig.release(alphabet)
    assert [client.status(id, PATIENCE).status for id in later] == ["done", "done"]

    assert [client.status(id) for id in ids] == jobs
    assert Counter(rig.stages("H")) == Counter([*STAGES, "decompose"])
    assert client.health().counts["finished:done"] == 6
    until(lambda: len(endings(first) + endings(second)) == 6)
    assert sorted(endings(first) + endings(second)) == sorted(ids + later)
    assert cut_off in endings(second)


if __name__ == "__main__":
    with closing(Rig(Path(sys.argv[1]))) as own_rig:
        scale_out(own_rig)
