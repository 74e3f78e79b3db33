"""Who may use the HTTP service, and how much they may send."""

from __future__ import annotations

import ipaddress
import re
from dataclasses import dataclass, field

from synth.base.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Access:
    """Without a `token`, the service answers programs on this machine and its own pages alone."""

    token: str | None = field(default=None, repr=False)
    max_body_bytes: int = 4 * 2**20
    max_queue: int = 1000  # unfinished jobs
    max_body_seconds: float = 30.0
    max_backlog: int = 16  # unfinished reports, traces and exports

    def __post_init__(self) -> None:
        if self.token is not None and not re.fullmatch("[!-~]+", self.token):
            raise InputError(
                "SYNTH_API_TOKEN must consist of ASCII letters, digits and signs, with no spaces"
            )
        for name in ("max_body_bytes", "max_queue", "max_backlog"):
            if getattr(self, name) < 1:
                raise InputError(f"--{name.replace('_', '-')} must be 1 or more, not {getattr(self, name)}")
        if not self.max_body_seconds > 0:
            raise InputError(f"--max-body-seconds must be above 0, not {self.max_body_seconds}")


DEFAULT_ACCESS = Access()


def is_loopback(host: str) -> bool:
    """Return whether a host is this machine beyond doubt. No name is looked up: its owner decides that.

    >>> [is_loopback(host) for host in ("localhost", "127.0.0.1", "::1", "0.0.0.0", "localhost.example")]
    [True, True, True, False, False]
    """
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
