"""Reports, traces and exports are made once, outside the server, and cannot stall it."""

import io
import json
import select
import socket
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

import pytest

from tests.workers.rig import PATIENCE, Rig, connect, finish, is_gone, metrics, post, until


@pytest.fixture(scope="module")
def served(tmp_path_factory, shared_cluster):
    """A rig on the shared Redis with a `web` client, and the `id` of a job that is done."""
    with closing(Rig(tmp_path_factory.mktemp("artifacts"))) as rig:
        rig.settings = shared_cluster.settings
        rig.api = rig.serve("--max-backlog", 2, "--max-body-seconds", 1)
        rig.web = connect(rig.api)
        rig.id = finish(rig.web, post(rig.web, regex="(ab)*", reuse=False))["id"]
        yield rig


def test_fifty_requests_share_one_drawing_while_the_server_answers(served):
    web, path = served.web, f"/jobs/{served.id}/report"
    with ThreadPoolExecutor(51) as pool:
        same = [pool.submit(web.get, path, params={"title": "held-1"}) for _ in range(50)]
        other = pool.submit(web.get, path, params={"title": "held-2"})
        until(lambda: served.runs("held-1") and served.runs("held-2"))
        assert (web.get("/health").status_code, metrics(web)["synth_backlog"]) == (200, 2)
        assert web.get(f"/jobs/{served.id}/model").status_code == 200
        for refused in (web.get(path), web.post(f"/jobs/{served.id}/trace", json={"word": "ab"})):
            assert (refused.status_code, "--max-backlog" in refused.json()["error"]) == (429, True)
        served.release("held-1")
        served.release("held-2")
        [page] = {response.result().text for response in same}
    assert ("held-1" in page, "held-2" in other.result().text) == (True, True)
    assert web.get(path, params={"title": "held-1"}).text == page
    [(_, process)] = served.runs("held-1")
    assert process != served.api.pid


def test_a_report_is_held_to_the_job_limits_and_sigterm_does_not_wait_for_it(served):
    path = f"/jobs/{served.id}/report"
    response = connect(served.serve("--max-seconds", 0.2)).get(path, params={"title": "held-3"})
    assert (response.status_code, "--max-seconds" in response.json()["error"]) == (422, True)
    server = served.serve()
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(connect(server).get, path, params={"title": "held-4"})
        [(_, process)] = until(lambda: served.runs("held-4"))
        server.terminate()
        assert (server.wait(PATIENCE), waiting.result().status_code, is_gone(process)) == (0, 503, True)
    assert "Traceback" not in server.log.read_text()


def test_a_trace_gives_the_verdict_or_the_outputs(served):
    def trace(id, word):
        return served.web.post(f"/jobs/{id}/trace", json={"word": word}).json()

    assert [trace(served.id, word)["accepted"] for word in ("ab", ["a"], "abc")] == [True, False, False]
    id = finish(served.web, post(served.web, regex="ab", predict="next", reuse=False))["id"]
    assert trace(id, "a")["outputs"] == [["a"], ["b"]]
    assert [trace(id, word)["summary"] for word in ("a", "ab", "b")] == [
        "can come next: b",
        "can come next: the end of the word",
        "nothing can come next",
    ]


@pytest.mark.parametrize("classify_only", [False, True])
def test_a_job_without_a_model_has_a_report_and_no_export(served, classify_only):
    id = finish(served.web, post(served.web, regex="(aa)*", classify_only=classify_only))["id"]
    codes = [served.web.get(f"/jobs/{id}/{x}").status_code for x in ("report", "model", "export", "stock")]
    assert codes == [200, 409, 409, 409]
    assert served.web.post(f"/jobs/{id}/trace", json={"word": ""}).status_code == 409


@pytest.mark.parametrize(("kind", "has_code"), [("export", True), ("stock", False)])
def test_an_export_comes_as_a_zip(served, kind, has_code):
    response = served.web.get(f"/jobs/{served.id}/{kind}")
    assert response.headers["Content-Disposition"] == f'attachment; filename="ab-{served.id[:6]}-{kind}.zip"'
    with zipfile.ZipFile(io.BytesIO(response.content)) as archive:
        assert "model.safetensors" in archive.namelist()
        assert ("auto_map" in json.loads(archive.read("config.json"))) == has_code


def test_a_client_that_never_finishes_its_body_is_dropped(served):
    address = served.web.base_url.host, served.web.base_url.port
    with socket.create_connection(address, PATIENCE) as connection:
        connection.sendall(b"POST /jobs HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\n{")
        answer = connection.makefile("rb").read()
    assert (answer.startswith(b"HTTP/1.1 408"), b"--max-body-seconds" in answer) == (True, True)


@pytest.mark.parametrize("answered", [0, 1], ids=["first request", "second request"])
@pytest.mark.parametrize("trickle", [b"", b"X"], ids=["silent", "trickling"])
def test_a_client_that_never_finishes_its_headers_is_dropped(served, answered, trickle):
    with closing(HTTPConnection(served.web.base_url.host, served.web.base_url.port, PATIENCE)) as client:
        client.connect()
        for _ in range(answered):
            client.request("GET", "/health")
            assert json.load(client.getresponse())["status"] == "ok"
        client.sock.sendall(b"GET /health HTTP/1.1\r\nHost: localhost\r\n")

        def is_closed():
            try:
                client.sock.sendall(trickle)
                return select.select([client.sock], [], [], 0)[0] and client.sock.recv(1) == b""
            except ConnectionError:
                return True

        until(is_closed)
