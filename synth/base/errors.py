"""The errors that users see, each with its exit code and job status."""

from __future__ import annotations

from typing import Any, ClassVar


class SynthError(Exception):
    """Work that could not be finished. The message names the cause."""

    exit_code: ClassVar[int] = 4
    status: ClassVar[str] = "failed"


class InexpressibleError(SynthError):
    """The language has no acceptor in the profile. `report` holds the witness."""

    exit_code = 1
    status = "inexpressible"

    def __init__(self, message: str, report: dict[str, Any]) -> None:
        super().__init__(message)
        self.report = report

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.report)


class InputError(SynthError):
    """Bad input or usage. The message names the cause and the place."""

    exit_code = 2
    status = "invalid"


class StorageError(InputError):
    """A file could not be written through no fault of its path, as on a full disk.

    It is an `InputError` so that one `except` clause catches every failure to write.
    """

    exit_code = 4
    status = "failed"


class LimitError(SynthError):
    """Past a stated limit. The message names it and the option that raises it."""

    exit_code = 3
    status = "too_large"


class CheckError(SynthError):
    """A compiled model disagreed with its language: a fault of the compiler. No model is written."""


class ServiceError(SynthError):
    """The service cannot be reached, or a job failed or is not finished."""
