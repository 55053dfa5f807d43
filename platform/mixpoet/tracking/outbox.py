"""Calls to MLflow that wait, in order, while it is away."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from mixpoet.errors import MixpoetError

Letter = TypeVar("Letter")
Result = TypeVar("Result")
PATIENCE_SECONDS = 1800
"""How long finished work waits for MLflow before it gives up."""
_RETRY_SECONDS = 2
_log = logging.getLogger(__name__)


def is_outage(error: BaseException) -> bool:
    return isinstance(error, MixpoetError) and error.code == "tracking"


def patiently(work: Callable[[], Result], seconds: float = PATIENCE_SECONDS) -> Result:
    deadline, has_warned = time.monotonic() + seconds, False
    while True:
        try:
            return work()
        except MixpoetError as error:
            if not is_outage(error) or time.monotonic() > deadline:
                raise
            if not has_warned:
                _log.warning("%s. Waiting for it to come back; nothing is lost meanwhile.", error)
            has_warned = True
            time.sleep(_RETRY_SECONDS)


class Outbox(Generic[Letter]):
    """A thread delivers the letters, so that work never waits for MLflow."""

    def __init__(self, deliver: Callable[[Letter], Any]) -> None:
        self._deliver, self._waiting = deliver, deque[Letter]()
        self._changed = threading.Condition()
        self._failure: Exception | None = None
        threading.Thread(target=self._work, daemon=True).start()

    def post(self, letter: Letter) -> None:
        """Raises what an earlier letter met, if that was no outage."""
        with self._changed:
            if self._failure:
                raise self._failure
            self._waiting.append(letter)
            self._changed.notify_all()

    def undelivered(self) -> list[Letter]:
        with self._changed:
            return list(self._waiting)

    def flush(self, seconds: float = PATIENCE_SECONDS) -> None:
        with self._changed:
            if not self._changed.wait_for(lambda: self._failure or not self._waiting, seconds):
                raise MixpoetError(f"MLflow has been away for {seconds:g} s; resume when it is back", code="tracking")
            if self._failure:
                raise self._failure

    def _work(self) -> None:
        while self._failure is None:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting)
            failure = None
            try:
                patiently(lambda: self._deliver(self._waiting[0]), float("inf"))
            except Exception as error:  # raised again in the thread that posts
                failure = error
            with self._changed:
                self._failure = failure
                if failure is None:
                    self._waiting.popleft()
                self._changed.notify_all()
