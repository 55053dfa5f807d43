"""From an admitted request to its model's replicas and back: choice of model, limits, queue and deadline."""

import asyncio
import math
import time
from collections.abc import Mapping
from typing import NamedTuple, Protocol

from mixpoet.errors import BadInput, MixpoetError
from mixpoet.prosody.schemes import read_scheme
from mixpoet.service.config import ServeConfig
from mixpoet.service.guards import Refusal
from mixpoet.service.metrics import Metrics
from mixpoet.text.messages import ModelInfo, Request, Response, drawn_seed

_DESCRIBE_SECONDS = 5
_FILTER_WORK = 1024
"""Sampling and filtering takes as long as a search of about this beam."""


class Answer(NamedTuple):
    result: Response | MixpoetError
    batch_size: int


class Backend(Protocol):
    async def write(self, request: Request, deadline: float) -> Answer:
        """`deadline` is on the wall clock."""
        ...

    async def describe(self) -> ModelInfo: ...


class Desk:
    def __init__(self, config: ServeConfig, backends: Mapping[str, Backend], metrics: Metrics) -> None:
        self.config, self.backends, self.metrics = config, backends, metrics
        self._queued = dict.fromkeys(backends, 0)
        self._known: dict[str, ModelInfo] = {}

    async def describe(self, name: str) -> ModelInfo:
        try:
            self._known[name] = info = await asyncio.wait_for(self.backends[name].describe(), _DESCRIBE_SECONDS)
        except TimeoutError:
            raise Refusal(503, "not_ready", f"the model {name} is not loaded yet", None, 1) from None
        self.metrics.set_version(name, info.version)
        return info

    async def write(self, request: Request) -> Response:
        name = next(iter(self.backends)) if request.model is None else request.model
        if name not in self.backends:
            raise Refusal(404, "unknown_model", f"this server has: {', '.join(self.backends)}", "model")
        poems = self._size(request, self._known.get(name) or await self.describe(name))
        if self._queued[name] and self._queued[name] + poems > self.config.max_queue:
            raise Refusal(429, "overloaded", f"the queue of {name} is full", None, 1)
        # Drawn here, so that a request which outlives its replica gets the same poem from the next.
        request = request.model_copy(update={"seed": drawn_seed(request)})
        self._count(name, poems)
        try:
            async with asyncio.timeout(self.config.deadline_seconds):
                result, batch_size = await self.backends[name].write(
                    request, time.time() + self.config.deadline_seconds
                )
        except TimeoutError:
            raise Refusal(504, "deadline", f"no poem within {self.config.deadline_seconds:g} s", None, 1) from None
        finally:
            self._count(name, -poems)
        self.metrics.batch.labels(name).observe(batch_size)
        if isinstance(result, MixpoetError):
            raise result
        self.metrics.poems.labels(name, result.version).inc(len(result.poems))
        self.metrics.set_version(name, result.version)
        return result

    def _size(self, request: Request, model: ModelInfo) -> int:
        given = {factor.strip().casefold() for factor in request.mix}
        varied = [
            len(own) for name, own in model.factors.items() if request.each_mixture and name.casefold() not in given
        ]
        poems, beam = request.n * math.prod(varied), request.beam or model.beam
        if model.topics:  # a long poem counts as its quatrains
            poems *= -(-len("".join(read_scheme(request.scheme or "A"))) // 4)
        if model.topics and request.method == "filter" and poems * _FILTER_WORK > self.config.max_work:
            raise BadInput("this server's max_work is too low for sampling and filtering", "method", "too_much_work")
        if poems * beam > self.config.max_work:
            message = f"{poems} poems at a beam of {beam} is past this server's limit of {self.config.max_work}"
            raise BadInput(f"{message} for the two multiplied", "beam" if request.beam else "n", "too_much_work")
        return poems

    def _count(self, name: str, poems: int) -> None:
        self._queued[name] += poems
        self.metrics.queue.labels(name).set(self._queued[name])
