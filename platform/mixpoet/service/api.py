"""The HTTP interface. It knows nothing of Ray."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Mapping, Sequence
from importlib.metadata import version
from importlib.resources import files
from typing import Any

from fastapi import APIRouter, Depends, FastAPI
from fastapi import Request as HttpRequest
from fastapi import Response as HttpResponse
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mixpoet.checking import check
from mixpoet.errors import BadInput, MixpoetError
from mixpoet.prosody.checker import Verdict
from mixpoet.prosody.schemes import SchemeVerdict
from mixpoet.service.config import ServeConfig
from mixpoet.service.desk import Backend, Desk
from mixpoet.service.guards import Gate, Refusal
from mixpoet.service.metrics import Metrics
from mixpoet.text.messages import CheckRequest, ModelInfo, Request, Response
from mixpoet.text.schema import Schema

LOGGER = "ray.serve.ingress"
"""Under Serve's own, so that in a replica its lines go to the replica's log."""
_log = logging.getLogger(LOGGER)
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}


class Problem(Schema):
    code: str
    field: str | None
    message: str


class Error(Schema):
    error: Problem


class Models(Schema):
    models: list[ModelInfo]


_ERRORS: dict[int | str, dict[str, Any]] = {
    status: {"model": Error, "description": description}
    for status, description in {
        401: "The key is missing or wrong.",
        403: "The server has no keys, and the call is not from localhost.",
        404: "No such model.",
        413: "The body is too large.",
        422: "The request is wrong, or no poem can meet it. `field` says where.",
        429: "Too many requests. Wait for `Retry-After` seconds.",
        503: "The model is not loaded yet.",
        504: "The deadline passed.",
    }.items()
}


def _body_of(schema: type[Schema]) -> dict[str, Any]:
    """Handlers parse their own bodies, after the guards and into our errors, so OpenAPI is told apart."""
    return {
        "requestBody": {
            "required": True,
            "content": {"application/json": {"schema": schema.model_json_schema()}},
        }
    }


async def _while_wanted(request: HttpRequest, work: Awaitable[Response]) -> Response:
    """Once the body has been read, the only message that can still come is that the caller has left."""
    writing, leaving = asyncio.ensure_future(work), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([writing, leaving], return_when=asyncio.FIRST_COMPLETED)
        if not writing.done():
            raise ClientDisconnect
        return writing.result()
    finally:
        writing.cancel()
        leaving.cancel()


def _guarded_routes(desk: Desk, gate: Gate) -> APIRouter:
    async def admit(request: HttpRequest) -> None:
        gate.admit(request)

    guards = [Depends(admit), *([Depends(HTTPBearer(auto_error=False))] if gate.keys else [])]
    router = APIRouter(dependencies=guards, responses=_ERRORS)

    @router.post("/v1/poems", openapi_extra=_body_of(Request))
    async def write_poems(request: HttpRequest) -> Response:
        """Write poems. The same model version, request and seed give the same poems."""
        return await _while_wanted(request, desk.write(Request.parse(await gate.body(request))))

    @router.post("/v1/check", openapi_extra=_body_of(CheckRequest))
    async def check_poem(request: HttpRequest) -> Verdict | SchemeVerdict:
        """Judge a Chinese poem's tones and rhyme, or find a Dutch poem's scheme. Faults give a 200 with `ok` false."""
        asked = CheckRequest.parse(await gate.body(request))
        return check(asked.text, asked.book, asked.scheme)

    @router.get("/v1/models")
    async def list_models() -> Models:
        """The deployed models. The first is the default."""
        return Models(models=[await desk.describe(name) for name in desk.backends])

    @router.get("/metrics", response_class=HttpResponse)
    async def prometheus_metrics() -> HttpResponse:
        return HttpResponse(generate_latest(desk.metrics.registry), media_type=CONTENT_TYPE_LATEST)

    return router


def build_api(config: ServeConfig, backends: Mapping[str, Backend], keys: Sequence[bytes]) -> FastAPI:
    desk = Desk(config, backends, Metrics())
    # FastAPI's own documentation pages load scripts from a CDN.
    api = FastAPI(title="mixpoet", version=version("mixpoet"), docs_url=None, redoc_url=None)
    api.include_router(_guarded_routes(desk, Gate(config, keys)))
    page = files(__package__) / "page"

    @api.get("/healthz")
    async def is_alive() -> dict[str, bool]:
        return {"ok": True}

    @api.get("/readyz", responses={503: _ERRORS[503]})
    async def is_ready() -> dict[str, bool]:
        """Every model is loaded on a replica that answers."""
        return {"ok": all([await desk.describe(name) for name in backends])}

    @api.get("/", include_in_schema=False)
    async def index() -> HttpResponse:
        return HttpResponse((page / "index.html").read_bytes(), media_type="text/html")

    async def explain(_: HttpRequest, error: Exception) -> JSONResponse:
        if isinstance(error, ClientDisconnect):
            error = Refusal(400, "disconnected", "the caller left before the answer")
        if isinstance(error, HTTPException):
            status, headers = error.status_code, error.headers
            error = MixpoetError(error.detail, code=error.detail.lower().replace(" ", "_"))
        elif isinstance(error, Refusal):
            status, headers = error.status, error.headers
        else:
            status, headers = 422 if isinstance(error, BadInput) else 500, None
        if not isinstance(error, MixpoetError):
            error = MixpoetError("the server failed; its log has this request's id", code="internal")
        desk.metrics.errors.labels(error.code).inc()
        return JSONResponse(error.as_json(), status, headers)

    for kind in (HTTPException, ClientDisconnect, MixpoetError, Exception):
        api.add_exception_handler(kind, explain)
    api.mount("/page", StaticFiles(directory=str(page)))
    api.add_middleware(Observed, metrics=desk.metrics)
    return api


class Observed:
    """Gives each request a line in the log and a place in the latency histogram. Bodies are never logged.

    Serve's proxy or the listener sets `X-Request-Id`, unless the caller did, and returns it with the response.
    """

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self.app, self.metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        started, status = time.perf_counter(), 500

        async def stamped(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        try:
            await self.app(scope, receive, stamped)
        finally:
            route, seconds = getattr(scope.get("route"), "path", "other"), time.perf_counter() - started
            self.metrics.latency.labels(route).observe(seconds)
            _log.info(
                "%r %s %d %.0f ms",
                Headers(scope=scope).get("x-request-id", "")[:64],
                route,
                status,
                1000 * seconds,
            )
