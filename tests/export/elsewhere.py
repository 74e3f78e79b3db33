"""A Python process that has neither this project nor a network."""

import os
import subprocess
import sys

_PRELUDE = """\
import sys
sys.modules.update(synth=None, workers=None)  # importing either now raises ImportError

def offline(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise RuntimeError("the network was used")

sys.addaudithook(offline)
"""


def run_elsewhere(code, folder, home):
    """Return what the code prints when run in `folder`, with the Hugging Face cache in `home`."""
    settings = {"HF_HOME": str(home), "HF_MODULES_CACHE": str(home / "modules"), "HF_HUB_OFFLINE": "1"}
    done = subprocess.run(
        [sys.executable, "-I", "-X", "utf8", "-c", _PRELUDE + code],
        cwd=folder,
        env=os.environ | settings | {"OMP_NUM_THREADS": "1"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stderr
    return done.stdout
