"""The connection to Redis, and what its failures mean to a user."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.exceptions import AskError, ClusterCrossSlotError, ClusterDownError, NoPermissionError
from redis.retry import Retry

from synth.base.errors import ServiceError
from workers.settings import Broker

WORKER_TIMEOUT = 10.0
START = "redis-server --appendonly yes --appendfsync always"  # a job is on disk before it gets its id
# Some releases of redis-py check the certificate's name only if they are told to.
TLS_CHECKS: dict[str, Any] = {"ssl_cert_reqs": "required", "ssl_check_hostname": True}


class BrokerError(ServiceError):
    """Redis cannot be reached, or refuses to work."""

    status = "unreachable"  # `--json` prints this, and `failed` would tell a poller that its job is over


class UnfitBrokerError(BrokerError):
    """Redis is set up in a way that the service cannot use, so waiting does not help."""


class Connection:
    """A client of one Redis server, which gives up after `timeout` seconds of silence."""

    def __init__(self, broker: Broker, timeout: float) -> None:
        self.broker, self.timeout = broker, timeout
        self._redis = redis.Redis(
            host=broker.host,
            port=broker.port,
            db=broker.database,
            username=broker.username,
            password=broker.password,
            ssl=broker.tls,
            **TLS_CHECKS,
            socket_timeout=timeout,
            socket_connect_timeout=timeout,
            retry=Retry(NoBackoff(), 0),
            protocol=2,
        )

    def close(self) -> None:
        self._redis.close()

    def unreachable(self, cause: object) -> BrokerError:
        """Return the error that says how to start Redis."""
        return BrokerError(
            f"cannot reach Redis at {self.broker} ({str(cause).rstrip('.')}). Start it with "
            f"`{START}` and a worker with `synth worker`, or set SYNTH_BROKER_URL to a server that runs"
        )

    @contextmanager
    def contact(self) -> Iterator[Any]:
        """Yield redis-py's client, and turn its errors into `BrokerError`."""
        try:
            yield self._redis
        except (redis.RedisError, OSError) as error:
            raise self._explained(error) from None

    def _explained(self, error: Exception) -> BrokerError:
        server, password = f"Redis at {self.broker}", self.broker.password
        # A server that does not know a command quotes it back, and that may be the login.
        cause = str(error).replace(password, "…") if password else str(error)
        if isinstance(error, redis.AuthenticationError):
            advice = "give it in SYNTH_BROKER_URL as redis://:PASSWORD@HOST:PORT"
            return BrokerError(f"{server} wants another password; {advice}")
        if isinstance(error, AskError | ClusterCrossSlotError | ClusterDownError) or "cluster mode" in cause:
            problem = "is a node of a Redis Cluster, which the service does not support"
            return UnfitBrokerError(f"{server} {problem}; set SYNTH_BROKER_URL to a standalone server")
        if isinstance(error, NoPermissionError):
            needs = "the keys ~synth:* and ~_kombu*, and the commands listed in docs/service.md"
            return UnfitBrokerError(f"the ACL of {server} refuses this user ({cause}); it needs {needs}")
        if isinstance(error, redis.ResponseError):
            return BrokerError(f"{server} refused the request: {cause}")
        return self.unreachable(cause)
