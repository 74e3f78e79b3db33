"""Real servers and workers for the tests, on free loopback ports."""

import contextlib
import os
import re
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx
import psutil
import redis
from prometheus_client.parser import text_string_to_metric_families

from tests import needs
from workers import Client, Settings

PATIENCE = 90  # seconds; only a failing test waits this long
LEASE = 600  # no lease runs out by itself, however loaded the machine is; see `Rig.age`
PASSWORD = "open-sesame"
DURABLE = ("--appendonly", "yes", "--appendfsync", "always")
SYNTH = (sys.executable, "-m", "synth")


def until(condition):
    """Return the condition's first true value. A costly one is asked seldom, to leave the processors free."""
    deadline = time.monotonic() + PATIENCE
    while True:
        before = time.thread_time()
        if value := condition():
            return value
        assert time.monotonic() < deadline, "the condition did not come true"
        time.sleep(min(0.03 + 10 * (time.thread_time() - before), 0.5))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def connect(server, **options):
    return httpx.Client(base_url=server.url, timeout=PATIENCE, trust_env=False, **options)


def post(web, **body):
    response = web.post("/jobs", json=body)
    assert response.status_code == 202, response.text
    return response.json()["id"]


def finish(web, id):
    until(lambda: web.get(f"/jobs/{id}").json()["status"] not in ("queued", "running"))
    return web.get(f"/jobs/{id}").json()


def metrics(web):
    """Return each sample of /metrics under its name, followed by its label's value if it has one."""
    families = text_string_to_metric_families(web.get("/metrics").text)
    return {" ".join([x.name, *x.labels.values()]): x.value for family in families for x in family.samples}


class Rig:
    """Starts processes, each with a folder and a log of its own, and ends them all when it is closed."""

    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.url = f"redis://:{PASSWORD}@127.0.0.1:{self.port}/0"
        self.redis = redis.Redis("127.0.0.1", self.port, password=PASSWORD, retry=None)
        self.settings = Settings(broker_url=self.url, lease_seconds=LEASE)
        paths = [str(Path(__file__).with_name("faults")), *filter(None, [os.environ.get("PYTHONPATH")])]
        self.faults = {"PYTHONPATH": os.pathsep.join(paths), "FAULTS": str(folder)}
        self._processes = []
        (folder / "stages").touch()

    def close(self):
        for process in reversed(self._processes):
            self.kill(process)
            print(process.args, process.log.read_text(), sep="\n")
        self.redis.close()

    def start(self, *command, **variables):
        own = self.folder / f"process-{len(self._processes)}"
        own.mkdir()
        environment = os.environ | self.settings.to_environment() | self.faults | {"SYNTH_HOME": str(own)}
        with open(own / "log", "w") as log:
            process = subprocess.Popen(
                [str(part) for part in command],
                cwd=own,
                env=environment | {name: str(value) for name, value in variables.items()},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        process.log = own / "log"
        self._processes.append(process)
        return process

    def kill(self, process):
        """Kill a process with its whole group, as the loss of its machine would."""
        if process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def start_redis(
        self,
        options=("--requirepass", PASSWORD, *DURABLE),
        bind="127.0.0.1",
    ):
        place = ("--bind", bind, "--port", self.port, "--dir", self.folder)
        self.server = self.start(needs.program("redis-server"), *options, *place)
        until(self._answers)

    def _answers(self):
        assert self.server.poll() is None, self.server.log.read_text()
        with contextlib.suppress(redis.ConnectionError):
            return self.redis.ping()

    def worker(self, *options, jobs=1, **variables):
        return self.start(*SYNTH, "worker", "--jobs", jobs, *options, **variables)

    def serve(self, *options, **variables):
        """Start `synth serve`, and return the process with its `url`."""
        process = self.start(*SYNTH, "serve", "--port", 0, "--jobs", 1, *options, **variables)
        until(lambda: "listening on" in process.log.read_text() or process.poll() is not None)
        assert process.poll() is None, process.log.read_text()
        process.url = re.search(r"listening on (\S+)", process.log.read_text())[1]
        return process

    def client(self, **terms):
        return Client(self.url, **terms)

    def age(self):
        """Make every lease overdue, and every job that waits an old one, as if hours had passed."""
        for key in ("synth:leases", *self.redis.keys("synth:waiting:*")):
            for id in self.redis.zrange(key, 0, -1):
                self.redis.zadd(key, {id: 0}, xx=True)

    def runs(self, alphabet):
        """Return the stage and process of every run on the language with this alphabet."""
        lines = map(str.split, (self.folder / "stages").read_text().splitlines())
        return [(line[1], int(line[2])) for line in lines if line[0] == alphabet]

    def stages(self, alphabet):
        return [stage for stage, _ in self.runs(alphabet)]

    def held(self, alphabet, times=1):
        """Wait until a job is held in `decompose` for this time, and return the process that runs it."""
        until(lambda: self.stages(alphabet).count("decompose") >= times)
        return self.runs(alphabet)[-1][1]

    def release(self, alphabet):
        (self.folder / f"release-{alphabet}").touch()
