"""`synth serve`, as a real process on loopback."""

import io
import json
import socket
import zipfile
from contextlib import closing

import pytest

from synth.algebra import classify
from synth.base.options import Options
from synth.batch.keys import KEYS
from synth.driver.pipeline import STAGES
from synth.driver.result import Compiled
from synth.language import read_pattern, write_automaton
from tests.workers.rig import PASSWORD, PATIENCE, Rig, connect, finish, is_gone, metrics, post, until
from workers.http.schemas import Submission

MAX_BODY = 100_000
AUTOMATON = write_automaton(read_pattern("a+b").dfa, "json")


def model(web, id):
    with zipfile.ZipFile(io.BytesIO(web.get(f"/jobs/{id}/model").content)) as archive:
        return Compiled.from_files({name: archive.read(name) for name in archive.namelist()})


@pytest.fixture(scope="module")
def web(tmp_path_factory):
    with closing(Rig(tmp_path_factory.mktemp("http"))) as rig:
        server = rig.serve("--max-body-bytes", MAX_BODY, "--max-queue", 2, SYNTH_BROKER_URL="")
        with connect(server) as web:
            yield web


@pytest.mark.parametrize(
    ("body", "member", "other"),
    [
        ({"regex": "(ab)*", "attention": "soft", "dtype": "float16", "layer_norm": True}, "ab", "aba"),
        ({"regex": "a+b", "syntax": "textbook", "dtype": None, "file": None}, "b", "ab"),
        ({"regex": "a*", "alphabet": "ab", "complement": True}, "ab", "aa"),
        ({"automaton": AUTOMATON}, "aab", "b"),
        ({"automaton": json.loads(AUTOMATON), "reuse": False}, "aab", "b"),
        ({"name": "tomita-2"}, "10", "01"),
        ({"regex": "a*b", "reverse": True, "up_to": 2, "require_proof": True}, "ba", "baa"),
        ({"regex": "p U q", "syntax": "ltl", "propositions": True}, ["{p}", "{q}"], ["{}", "{q}"]),
        ({"regex": "a{9}", "shallow": True}, "a" * 9, "a" * 8),
        ({"regex": "(aa)*", "period": 2}, "aaaa", "aaa"),
        ({"regex": "(aa)*", "scratchpad": True}, ["a", "q1", "a", "q0"], ["a", "q0"]),
        ({"automaton": "0 1 a\n1 2 b\n2\n", "format": "att", "start": "1"}, "b", "ab"),
    ],
)
def test_a_posted_language_comes_back_as_a_zip(web, body, member, other):
    job = finish(web, post(web, **body))
    compiled = model(web, job["id"])
    assert (compiled.accepts(member), compiled.accepts(other)) == (True, False)
    assert job["report"] == compiled.report | classify(compiled.dfa, period=compiled.model.period).to_json()
    assert (compiled.model.dtype, job["report"]["reused"]) == (body.get("dtype") or "bfloat16", False)


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ({"regex": "(aa)*"}, "inexpressible"),
        ({"regex": r"(\ud800\ud800)*"}, "inexpressible"),
        ({"regex": "("}, "invalid"),
        ({"automaton": __file__}, "invalid"),
    ],
    ids=["parity", "surrogate", "pattern", "path"],
)
def test_a_job_without_a_model_says_why(web, body, status):
    job = finish(web, post(web, **body))
    assert (job["status"], "report" in job, "error" in job) == (status, status == "inexpressible", True)
    assert web.get(f"/jobs/{job['id']}/model").status_code == 409


@pytest.mark.parametrize(
    ("content", "code", "says"),
    [
        (b"", 400, "the body"),
        (b'{"regex": ', 400, "column 11"),
        (b'{"regex": "a", "regex": "b"}', 400, "regex"),
        (b'{"regex": "\xff"}', 400, "UTF-8"),
        (b"[" * 50_000, 400, "the body"),
        (b"[]", 400, "JSON object"),
        (b"{}", 422, "name one language"),
        (b'{"regex": "a", "name": "dyck-1"}', 422, "regex and name"),
        (b'{"regex": 1}', 422, "regex"),
        (b'{"regex": "a", "layer_norm": "yes"}', 422, "layer_norm"),
        (b'{"regex": "a", "period": 0}', 422, "period"),
        (b'{"regex": "a", "dtype": "int8"}', 422, "bfloat16"),
        (b'{"regex": "a", "compliment": true}', 422, "compliment: unknown key"),
        (b'{"regex": "a", "\\ud800": true}', 422, ""),
        (b'{"file": "language.json"}', 422, '"automaton"'),
        (b'{"name": "../jobs/jobs"}', 422, "no entry"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_body_is_refused_and_makes_no_job(web, content, code, says):
    before = web.get("/jobs").json()
    response = web.post("/jobs", content=content, headers={"Content-Type": "application/json"})
    assert (response.status_code, says in response.json()["error"]) == (code, True)
    assert web.get("/jobs").json() == before


@pytest.mark.parametrize(
    ("method", "path", "code"),
    [
        ("GET", "/jobs/" + "0" * 24, 404),
        ("GET", "/jobs/nothing/model", 404),
        ("DELETE", "/jobs/nothing", 404),
        ("GET", "/jobs/..%2F..%2Fjobs/model", 404),
        ("GET", "/jobs?status=pending", 422),
        ("PUT", "/jobs", 405),
    ],
)
def test_every_refusal_is_json_with_an_error(web, method, path, code):
    response = web.request(method, path)
    assert (response.status_code, list(response.json())) == (code, ["error"])


@pytest.mark.parametrize(
    "rest",
    [
        b"Content-Length: 1000000000000\r\n\r\n",
        b"Transfer-Encoding: chunked\r\n\r\n" + (b"1000\r\n" + b" " * 0x1000 + b"\r\n") * 30,
    ],
    ids=["declared", "chunked"],
)
def test_an_oversized_body_is_refused_before_it_ends(web, rest):
    with socket.create_connection((web.base_url.host, web.base_url.port), PATIENCE) as connection:
        connection.sendall(b"POST /jobs HTTP/1.1\r\nHost: localhost\r\n" + rest)
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_a_sender_that_does_not_stop_still_reads_the_refusal(web):
    response = web.post("/jobs", content=b" " * 100 * MAX_BODY, headers={"Connection": "close"})
    assert (response.status_code, "--max-body-bytes" in response.json()["error"]) == (413, True)
    assert finish(web, web.post("/jobs", content=b'{"regex": "a"}'.ljust(MAX_BODY)).json()["id"])["report"]


def test_a_full_queue_is_refused_until_jobs_are_cancelled(web):
    ids = [post(web, regex="H+"), post(web, regex="H*")]
    refused = web.post("/jobs", json={"regex": "a"})
    assert (refused.status_code, "Retry-After" in refused.headers) == (429, True)
    assert [job["id"] for job in web.get("/jobs?limit=2").json()] == ids[::-1]
    assert [web.delete(f"/jobs/{id}").json()["status"] for id in ids] == ["cancelled", "cancelled"]
    assert [job["id"] for job in web.get("/jobs?status=cancelled").json()] == ids[::-1]
    assert finish(web, post(web, regex="a"))["status"] == "done"


@pytest.mark.parametrize(
    ("headers", "code"),
    [
        ({"Host": "rebound.example"}, 403),
        ({"Host": "localhost.example:80"}, 403),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "localhost:80", "Origin": "http://localhost:81"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Host": "localhost:80", "Origin": "http://localhost:80", "Sec-Fetch-Site": "same-origin"}, 422),
        ({"Host": "[::1]:80"}, 422),
        ({"Host": "localhost:80", "Origin": "https://localhost:80"}, 422),
    ],
)
def test_without_a_token_other_sites_are_refused(web, headers, code):
    assert web.post("/jobs", content="{}", headers=headers).status_code == code


def test_the_catalog_health_and_openapi(web, cli):
    assert web.get("/catalog").json() == cli("catalog", "list", "--json").json
    assert web.get("/health").json().items() >= {"status": "ok", "backend": "local"}.items()
    schema = web.get("/openapi.json").json()
    assert set(schema["paths"]) >= {"/jobs", "/jobs/{id}", "/jobs/{id}/model", "/catalog", "/health"}
    body = schema["paths"]["/jobs"]["post"]["requestBody"]["content"]["application/json"]["schema"]
    assert "sharp" in body["properties"]["attention"]["enum"]
    job = finish(web, post(web, regex="(aa)*"))
    assert set(job) <= set(schema["components"]["schemas"]["JobState"]["properties"])


def test_an_upload_takes_the_options_of_a_job(web):
    query = {"file_name": "mine.json", "reverse": True, "predict": "next", "period": 2}
    job = finish(web, web.post("/uploads", params=query, content=AUTOMATON.encode("utf-16")).json()["id"])
    assert (job["title"], job["request"]) == ("reverse of mine.json", query)
    compiled = model(web, job["id"])
    assert (compiled.dfa, compiled.model.output.kind) == (read_pattern("ba+").dfa, "next")
    disposition = web.get(f"/jobs/{job['id']}/model").headers["Content-Disposition"]
    assert disposition == (
        f'attachment; filename="reverse-of-mine-json-predict-next-period-2-{job["id"][:6]}-model.zip"'
    )


def test_every_option_and_key_of_a_batch_line_can_be_posted():
    assert {*KEYS, *Options().to_json()} - Submission.model_fields.keys() == {"file"}


def test_the_meanings_of_a_pattern_do_not_tell_which_files_the_server_has(web):
    def meanings(text):
        return [x["keys"] for x in web.post("/meanings", json={"regex": text}).json()]

    assert (meanings("(ab)*"), meanings("parity")[0]) == ([], {"name": "parity"})
    assert len(meanings("log")) == len(meanings("lug"))  # the server's folder holds its log


def test_the_manual_names_the_routes_and_loads_nothing_from_elsewhere(web):
    page = web.get("/docs").text
    assert ("POST /jobs" in page, "scratchpad" in page, "//" in page, "<script" in page) == (
        True,
        True,
        False,
        False,
    )


def test_a_request_with_an_idempotency_key_is_safe_to_repeat(web):
    def send(regex):
        return web.post("/jobs", json={"regex": regex}, headers={"Idempotency-Key": "first"})

    before = len(web.get("/jobs").json())
    id = finish(web, send("ab").json()["id"])["id"]
    assert (send("ab").json()["id"], send("ba").status_code) == (id, 422)
    assert len(web.get("/jobs").json()) == before + 1


def test_metrics_count_the_local_queue(web):
    before = metrics(web)
    finish(web, post(web, regex="a+", reuse=False))
    grown = {name for name, value in metrics(web).items() if value == before[name] + 1 and "sum" not in name}
    assert grown == {"synth_jobs_finished_total done", *(f"synth_stage_seconds_count {x}" for x in STAGES)}


def test_jobs_outlive_the_server_and_unfinished_ones_resume(rig):
    def start():
        server = rig.serve(SYNTH_BROKER_URL="", SYNTH_HOME=rig.folder / "home")
        return server, connect(server)

    server, web = start()
    done = finish(web, post(web, regex="a+"))
    running, queued = post(web, regex="H+"), post(web, regex="b+")
    rig.held("H")
    server.terminate()
    assert server.wait(PATIENCE) == 0
    server, _ = start()
    process = rig.held("H", times=2)
    server.kill()
    until(lambda: is_gone(process))
    rig.release("H")
    _, web = start()
    assert [(finish(web, id)["status"], finish(web, id)["tries"]) for id in (running, queued)] == [
        ("done", 1),
        ("done", 0),
    ]
    assert (finish(web, done["id"]), model(web, done["id"]).accepts("aa")) == (done, True)


def test_with_a_token_and_a_broker_that_goes_away(broker, cli):
    server = broker.serve(SYNTH_API_TOKEN="right")
    stranger, web = connect(server), connect(server, headers={"Authorization": "Bearer right"})
    id = post(web, regex="a")
    assert cli("status", id).out == "queued\n"
    for given in (b"", b"Bearer wrong", b"Bearer righ", b"Basic right", b"right", b"Bearer \xe9"):
        for method, path in [
            ("POST", "/jobs"),
            ("GET", "/jobs"),
            ("DELETE", f"/jobs/{id}"),
            ("GET", "/catalog"),
        ]:
            assert stranger.request(method, path, headers={"Authorization": given}).status_code == 401
    assert web.get(f"/jobs/{id}", headers={"Host": "synth.example"}).json()["status"] == "queued"
    assert stranger.get("/health").json()["unfinished"] == 1
    assert stranger.get("/openapi.json").json()["security"] == [{"token": []}]
    broker.kill(broker.server)
    for response in (web.post("/jobs", json={"regex": "a"}), stranger.get("/health")):
        assert (response.status_code, PASSWORD in response.text) == (503, False)
    broker.start_redis()
    assert web.get(f"/jobs/{id}").json()["status"] == "queued"


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "synth.example"])
def test_another_address_needs_a_token(cli, monkeypatch, host):
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("it went on to listen"))
    outcome = cli("serve", "--host", host)
    assert (outcome.code, "SYNTH_API_TOKEN" in outcome.err) == (2, True)


def test_a_port_in_use_is_named(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        outcome = cli("serve", "--port", taken.getsockname()[1])
    assert (outcome.code, "in use" in outcome.err) == (2, True)
