from contextlib import closing

import pytest

from tests.workers.rig import Rig, free_port
from workers import Settings


@pytest.fixture(autouse=True)
def dead_broker(private_home, monkeypatch):
    """No test may reach a Redis that its user runs on the default port."""
    for name in (*Settings().to_environment(), "SYNTH_API_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("SYNTH_BROKER_URL", f"redis://127.0.0.1:{free_port()}/0")


@pytest.fixture
def rig(tmp_path):
    with closing(Rig(tmp_path)) as rig:
        yield rig


@pytest.fixture
def broker(rig, dead_broker, monkeypatch):
    """A Redis of this test's own, with no worker yet."""
    rig.start_redis()
    monkeypatch.setenv("SYNTH_BROKER_URL", rig.url)
    return rig


@pytest.fixture(scope="session")
def shared_cluster(tmp_path_factory):
    with closing(Rig(tmp_path_factory.mktemp("cluster"))) as rig:
        rig.start_redis()
        rig.log = rig.worker().log
        yield rig


@pytest.fixture
def cluster(shared_cluster, dead_broker, monkeypatch):
    """Redis and one Celery process, shared by the tests that break neither."""
    monkeypatch.setenv("SYNTH_BROKER_URL", shared_cluster.url)
    return shared_cluster
