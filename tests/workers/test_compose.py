"""docker-compose.yml, as Compose reads it and with its commands run as plain processes."""

import json
import os
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import httpx
import pytest

from tests import needs
from tests.workers.rig import PASSWORD, PATIENCE, SYNTH, free_port, until
from workers import Settings

ROOT = Path(__file__).parents[2]
SECRETS = {"REDIS_PASSWORD": PASSWORD, "SYNTH_API_TOKEN": "token"}


def configure(variables):
    command = [needs.program("docker-compose"), "--env-file", os.devnull, "config", "--format", "json"]
    environment = {"PATH": os.environ["PATH"], "HOME": os.environ["SYNTH_HOME"]} | variables
    return subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)


@pytest.fixture
def services():
    outcome = configure(SECRETS)
    assert (outcome.returncode, outcome.stderr) == (0, "")
    return json.loads(outcome.stdout)["services"]


@pytest.mark.parametrize("missing", SECRETS)
def test_there_is_no_default_secret(missing):
    outcome = configure(SECRETS | {missing: ""})
    assert outcome.returncode != 0
    assert f"put {missing} in .env" in outcome.stderr


def test_the_settings_have_the_products_defaults_and_can_be_changed(services, monkeypatch):
    changed = json.loads(configure(SECRETS | {"SYNTH_KEEP_SECONDS": "5", "REDIS_MAXMEMORY": "7mb"}).stdout)
    assert "7mb" in changed["services"]["redis"]["command"]
    for name in ("worker", "api"):
        assert changed["services"][name]["environment"]["SYNTH_KEEP_SECONDS"] == "5"
        for variable, value in services[name]["environment"].items():
            monkeypatch.setenv(variable, value)
        assert replace(Settings.from_environment(), broker_url=None) == Settings()


def test_only_the_api_is_published_and_nothing_runs_as_root(services):
    published = {name: [port["host_ip"] for port in it.get("ports", ())] for name, it in services.items()}
    assert published == {"api": ["127.0.0.1"], "redis": [], "worker": []}
    assert all(it["restart"] == "unless-stopped" and "container_name" not in it for it in services.values())
    assert [volume["target"] for volume in services["redis"]["volumes"]] == ["/data"]
    assert services["redis"]["user"] == "redis"
    assert re.findall("^USER (.*)", (ROOT / "Dockerfile").read_text(), re.MULTILINE) == ["synth"]


def test_the_commands_and_health_checks_work_as_plain_processes(services, rig):
    port = free_port()
    here = {
        "redis:6379": f"127.0.0.1:{rig.port}",
        "redis-cli": f"redis-cli -h 127.0.0.1 -p {rig.port}",
        "0.0.0.0": "127.0.0.1",
        "8000": str(port),
    }
    programs = {"synth": SYNTH, "python": [sys.executable], "CMD": [], "CMD-SHELL": ["sh", "-c"]}

    def moved(text):
        return re.sub("|".join(map(re.escape, here)), lambda found: here[found[0]], text)

    def start(name, command):
        words = [word for part in command for word in programs.get(part, [moved(part)])]
        variables = {key: moved(value) for key, value in services[name]["environment"].items()}
        return rig.start(*words, **variables, no_proxy="*")

    def healthy(name):
        return start(name, services[name]["healthcheck"]["test"]).wait(PATIENCE) == 0

    assert not healthy("redis")
    rig.start_redis(services["redis"]["command"][1:])
    assert rig.redis.config_get("appendonly") == {"appendonly": "yes"}
    assert rig.redis.config_get("maxmemory") == {"maxmemory": str(2**30)}
    assert [healthy(name) for name in ("redis", "worker", "api")] == [True, False, False]
    _, api = (start(name, services[name]["command"]) for name in ("worker", "api"))
    until(lambda: "listening on" in api.log.read_text() and rig.client().health().workers)
    assert healthy("api") and healthy("worker")
    token = {"Authorization": "Bearer token"}
    with httpx.Client(
        base_url=f"http://127.0.0.1:{port}", headers=token, trust_env=False, timeout=PATIENCE
    ) as web:
        id = web.post("/jobs", json={"regex": "(ab)*"}).json()["id"]
        until(lambda: web.get(f"/jobs/{id}/model").status_code == 200)
