"""The errors that users see: each has a stable code, and names the field at fault where there is one."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class MixpoetError(Exception):
    """The work failed (exit status 1)."""

    exit_status = 1

    def __init__(self, message: str, field: str | None = None, code: str = "failed") -> None:
        super().__init__(message)
        self.message = message
        self.field = field
        self.code = code

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.message, self.field, self.code)

    def __str__(self) -> str:
        return f"{self.field}: {self.message}" if self.field else self.message

    def as_json(self) -> dict[str, Any]:
        return {"error": {"code": self.code, "field": self.field, "message": self.message}}


class BadInput(MixpoetError):
    """The caller asked for something wrong or impossible (exit status 2, HTTP 4xx)."""

    exit_status = 2

    def __init__(self, message: str, field: str | None = None, code: str = "invalid") -> None:
        super().__init__(message, field, code)


def unsatisfiable(message: str, field: str | None) -> BadInput:
    """The refusal of a well-formed request that no poem can meet."""
    return BadInput(message, field, "unsatisfiable")


@contextmanager
def decoding(encoding: str, origin: object) -> Iterator[None]:
    """Explain a failure to turn bytes into text."""
    try:
        yield
    except UnicodeError:
        raise BadInput(f"{origin} is not {encoding} text; name its encoding with --encoding, such as gb18030") from None
    except LookupError:
        raise BadInput(f"unknown encoding {encoding!r}", "encoding") from None
