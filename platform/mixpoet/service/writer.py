"""A generation replica: one model, and batches gathered from whatever requests are waiting."""

import asyncio
import logging
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch
from ray import serve

from mixpoet.cluster.processes import cores
from mixpoet.errors import MixpoetError
from mixpoet.service.config import ServeConfig
from mixpoet.service.desk import Answer
from mixpoet.service.follower import Follower
from mixpoet.text.messages import ModelInfo, Request, Response

_log = logging.getLogger("ray.serve")
_batch: Any = serve.batch  # its types allow one argument, though it takes several
_CALM_SECONDS = 1.0


class Writer:
    def __init__(self, name: str, reference: str, config: ServeConfig) -> None:
        self.config, self.follower = config, Follower(name, reference, config)
        # One thread for all batches: each thread that calls torch gets an OpenMP pool of its own.
        self._thread, self._last_crowd = ThreadPoolExecutor(1), 0.0
        # A poet from prose writes one poem after another, so a large batch would only keep its first caller waiting.
        self._write_batch.set_max_batch_size(
            min(config.max_batch, 2) if self.follower.poet.describe().topics else config.max_batch
        )
        if self.follower.follows:
            threading.Thread(target=self._follow, daemon=True).start()

    def _follow(self) -> None:
        torch.set_num_threads(1)
        while True:
            time.sleep(self.config.poll_seconds)
            self.follower.refresh()

    async def describe(self) -> ModelInfo:
        return self.follower.poet.describe()

    async def write(self, request: Request, deadline: float) -> Answer:
        return await self._write_batch(request, deadline)

    # No waiting for company: requests gather by themselves while the batch before them runs.
    @_batch(batch_wait_timeout_s=0)  # type: ignore[untyped-decorator]
    async def _write_batch(self, requests: list[Request], deadlines: list[float]) -> list[Answer]:
        wanted = [index for index, deadline in enumerate(deadlines) if deadline > time.time()]
        written = await asyncio.wrap_future(self._thread.submit(self._write, [requests[index] for index in wanted]))
        results, late = (
            dict(zip(wanted, written, strict=True)),
            MixpoetError("the deadline passed", code="deadline"),
        )
        return [Answer(results.get(index, late), len(wanted)) for index in range(len(requests))]

    def _write(self, requests: list[Request]) -> list[Response | MixpoetError]:
        # Under load the cores are shared with the proxy and other replicas, and threads that wait on each other lose.
        self._last_crowd = time.monotonic() if len(requests) > 1 else self._last_crowd
        is_calm = time.monotonic() - self._last_crowd > _CALM_SECONDS
        torch.set_num_threads(self.config.threads or (min(2, cores()) if is_calm else 1))
        try:
            return self.follower.poet.write_many(requests)
        except Exception:
            if len(requests) > 1:  # a fault of ours in one request must not fail its neighbours
                return [self._write([request])[0] for request in requests]
            _log.exception("Writing failed")
            return [MixpoetError("the model failed on this request", code="internal")]
