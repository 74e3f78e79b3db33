"""Where the broker is, and what the service keeps for how long."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from urllib.parse import quote, unquote, urlsplit

from synth.base.errors import InputError
from synth.system.processors import usable_processors
from synth.text.tables import FLAGS

DEFAULT_BROKER_URL = "redis://localhost:6379/0"
LOG_FORMAT = "%(asctime)s %(message)s"

# By the type of a setting's default: how its variable is read, and what that must hold.
_READERS: dict[type, tuple[Callable[[str], object], str]] = {
    type(None): (str, "text"),
    int: (int, "a whole number"),
    float: (float, "a number"),
    bool: (lambda text: FLAGS[text.strip().lower()], "1 or 0"),
}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The service's settings. The field `lease_seconds` is the variable `SYNTH_LEASE_SECONDS`, and so on."""

    broker_url: str | None = field(default=None, repr=False)
    lease_seconds: float = 15.0  # how long a silent worker keeps its job
    keep_seconds: float = 7 * 24 * 3600.0  # the lifetime of a finished job and its result
    result_bytes: int = 64 * 2**20  # the largest result, compressed
    allow_volatile: bool = False  # use a Redis that may lose jobs

    def __post_init__(self) -> None:
        for name in ("lease_seconds", "keep_seconds", "result_bytes"):
            if not 0 < getattr(self, name) < 10**10:
                raise InputError(
                    f"{_variable(name)} must be above 0 and below 10¹⁰, not {getattr(self, name)}"
                )

    @classmethod
    def from_environment(cls) -> Settings:
        """Read the variables. One that is missing or empty has its default."""
        given: dict = {}
        for setting in fields(cls):
            if text := os.environ.get(_variable(setting.name)):
                read, wanted = _READERS[type(setting.default)]
                try:
                    given[setting.name] = read(text)
                except (ValueError, KeyError):
                    raise InputError(f"{_variable(setting.name)} must be {wanted}, not {text!r}") from None
        return cls(**given)

    def to_environment(self) -> dict[str, str]:
        """Return the variables that give these settings to another process."""
        return {_variable(setting.name): str(getattr(self, setting.name) or "") for setting in fields(self)}

    @property
    def pulse_seconds(self) -> float:
        """The time between two renewals of a lease, and between two sweeps."""
        return min(self.lease_seconds / 5, 0.5)

    @property
    def keep_milliseconds(self) -> int:
        return math.ceil(self.keep_seconds * 1000)

    @property
    def broker(self) -> Broker:
        """The Redis server: by default the one on this machine's usual port."""
        return Broker.parse(self.broker_url or DEFAULT_BROKER_URL)


def process_count(wanted: int | None) -> int:
    """Return how many jobs run at a time: `wanted`, or one for each processor that this process may use."""
    if wanted is None:
        return usable_processors()
    if wanted < 1:
        raise InputError(f"--jobs must be 1 or more, not {wanted}")
    return wanted


def _variable(name: str) -> str:
    return f"SYNTH_{name.upper()}"


@dataclass(frozen=True)
class Broker:
    """A Redis server's address. It prints without its credentials.

    >>> print(Broker.parse("redis://:secret@queue:7000/2"))
    redis://queue:7000/2
    """

    host: str
    port: int
    database: int
    tls: bool
    username: str | None = field(repr=False)
    password: str | None = field(repr=False)

    @classmethod
    def parse(cls, url: str) -> Broker:
        """Read a URL. The error never quotes it: in a malformed URL any part may be the password."""
        try:
            parts = urlsplit(url)
            plain = re.fullmatch(r"/?[0-9]{0,9}", parts.path) and not parts.query and not parts.fragment
            if parts.scheme in ("redis", "rediss") and parts.hostname and parts.port != 0 and plain:
                parts.hostname.encode("idna")
                return cls(
                    parts.hostname,
                    parts.port or 6379,
                    int(parts.path.lstrip("/") or 0),
                    parts.scheme == "rediss",
                    unquote(parts.username or "") or None,
                    unquote(parts.password or "") or None,
                )
        except ValueError:
            pass
        raise InputError(
            "SYNTH_BROKER_URL must look like redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE], or rediss:// "
            "for TLS; percent-encode any of / ? # @ % in the password"
        )

    @property
    def url(self) -> str:
        """The whole URL, with the credentials."""
        login = ":".join(quote(part or "", safe="") for part in (self.username, self.password))
        return str(self) if login == ":" else str(self).replace("://", f"://{login}@")

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'rediss' if self.tls else 'redis'}://{host}:{self.port}/{self.database}"
