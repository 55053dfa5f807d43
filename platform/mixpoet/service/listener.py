"""The ingress on a socket of this process, for an embedded Ray.

Serve's proxy and an ingress replica would add two calls between processes to each request. They earn that on a
cluster, where the endpoint must outlive the command that deployed it.
"""

import logging
import socket
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from logging.handlers import RotatingFileHandler
from pathlib import Path

import uvicorn
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mixpoet.service.api import LOGGER

_KEEP_ALIVE_SECONDS = 90
_GRACE_SECONDS = 5
_LOG_BYTES = 50 * 2**20


@contextmanager
def listening(build: Callable[[], ASGIApp], listener: socket.socket, log: Path) -> Iterator[None]:
    """`build` is called in the server's event loop, to which Serve's handles then belong."""
    config = uvicorn.Config(
        lambda: _with_request_ids(build()),
        factory=True,
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    with listener, _logging_to(log):
        thread.start()
        try:
            while not server.started:
                thread.join(0.02)
                if not thread.is_alive():
                    raise RuntimeError(f"the ingress did not start; see {log}")
            yield
        finally:
            server.should_exit = True
            thread.join()


def _with_request_ids(app: ASGIApp) -> ASGIApp:
    async def identified(scope: Scope, receive: Receive, send: Send) -> None:
        request_id = MutableHeaders(scope=scope).setdefault("X-Request-Id", str(uuid.uuid4()))

        async def stamped(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["X-Request-Id"] = request_id
            await send(message)

        await app(scope, receive, stamped)

    return identified


@contextmanager
def _logging_to(path: Path) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    handler = RotatingFileHandler(path, maxBytes=_LOG_BYTES, backupCount=5, encoding="utf-8")
    handler.setFormatter(logging.Formatter("%(levelname)s %(asctime)s %(message)s"))
    loggers = [logging.getLogger(name) for name in (LOGGER, "uvicorn.error")]
    for logger in loggers:
        logger.setLevel(logging.INFO)
        logger.addHandler(handler)
        logger.propagate = False
    try:
        yield
    finally:
        for logger in loggers:
            logger.removeHandler(handler)
        handler.close()
