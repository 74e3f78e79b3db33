"""The page on the Redis back end, behind nginx under a path prefix."""

import socket
import zipfile
from contextlib import closing

from tests import needs
from tests.web.conftest import TOKEN
from tests.web.using import compile_pattern, downloaded, expect, verdict
from tests.workers.rig import SYNTH, Rig, free_port, until

# The `location` is the one that docs/service.md gives.
NGINX = """daemon off; master_process off; pid nginx.pid; events {{}}
http {{
    access_log off;
    {temporary}
    server {{
        listen 127.0.0.1:{port};
        location /tools/synth/ {{
            proxy_pass {service}/;
            proxy_set_header Host $http_host;
            client_max_body_size 4m;
        }}
    }}
}}"""


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def start_proxy(rig, service):
    port, kinds = free_port(), ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    temporary = " ".join(f"{kind}_temp_path {kind};" for kind in kinds)
    (rig.folder / "nginx.conf").write_text(NGINX.format(port=port, service=service, temporary=temporary))
    rig.start(needs.program("nginx", "/usr/sbin/nginx"), "-p", rig.folder, "-c", "nginx.conf", "-e", "stderr")
    until(lambda: listens(port))
    return f"http://127.0.0.1:{port}/tools/synth/"


def test_a_job_waits_for_a_worker_and_outlasts_a_restart_of_the_service(page, tmp_path):
    with closing(Rig(tmp_path)) as rig:
        rig.start_redis()
        service = rig.serve(SYNTH_API_TOKEN=TOKEN)
        url, asked = start_proxy(rig, service.url), []
        page.on("request", lambda request: asked.append(request.url))
        page.goto(url)
        page.get_by_label("This service needs its token").fill(TOKEN)
        page.keyboard.press("Enter")
        compile_pattern(page, "(ab)*")
        expect(page.locator("#status")).to_contain_text("no worker is running")
        rig.kill(service)
        expect(page.locator("#status")).to_contain_text("trying again")
        rig.start(*SYNTH, "serve", "--port", service.url.rpartition(":")[2], SYNTH_API_TOKEN=TOKEN)
        rig.worker()
        assert [verdict(page, word) for word in ("abab", "aba")] == ["accepted", "rejected"]
        assert (
            "model.safetensors" in zipfile.ZipFile(downloaded(page, "Download the model").path()).namelist()
        )
        assert all(address.startswith((url, "blob:", "data:")) for address in asked)
