"""The Ray Serve application: one ingress before the autoscaled replicas of each model."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import Any

from fastapi import FastAPI
from ray import serve
from ray.exceptions import RayActorError
from ray.serve.config import AutoscalingConfig, BackpressureConfig
from ray.serve.handle import DeploymentHandle

from mixpoet.service.api import build_api
from mixpoet.service.config import ServeConfig, key_digests
from mixpoet.service.desk import Answer
from mixpoet.service.naming import served_models
from mixpoet.text.messages import ModelInfo, Request

_RETRY_SECONDS = 0.05
_BUSY_REQUESTS = 8


class Replicas:
    """Writing changes nothing, so a call whose replica dies is made again, until its caller's deadline."""

    def __init__(self, handle: DeploymentHandle[Any]) -> None:
        self._write, self._describe = handle.write, handle.describe

    async def _call(self, method: Any, *arguments: Any) -> Any:
        while True:
            response = method.remote(*arguments)
            try:
                return await response
            except asyncio.CancelledError:
                response.cancel()
                raise
            except RayActorError:
                await asyncio.sleep(_RETRY_SECONDS)

    async def write(self, request: Request, deadline: float) -> Answer:
        return await self._call(self._write, request, deadline)

    async def describe(self) -> ModelInfo:
        return await self._call(self._describe)


class Ingress:
    def __init__(
        self, config: ServeConfig, writers: Mapping[str, DeploymentHandle[Any]], keys: Sequence[bytes]
    ) -> None:
        self.api = build_api(config, {name: Replicas(handle) for name, handle in writers.items()}, keys)

    def __serve_build_asgi_app__(self) -> FastAPI:
        return self.api


def build(args: Mapping[str, Any]) -> serve.Application:
    """`args` are the fields of `ServeConfig`. Serve's YAML files name this function."""
    config = ServeConfig.parse(dict(args))
    return bind(config, served_models(config))


def bind_writers(config: ServeConfig, models: Mapping[str, str]) -> dict[str, serve.Application]:
    from mixpoet.service.writer import Writer  # here, so that the ingress never imports torch

    scaling = AutoscalingConfig(
        min_replicas=config.min_replicas,
        max_replicas=max(config.min_replicas, config.max_replicas),
        target_ongoing_requests=_BUSY_REQUESTS,
        look_back_period_s=2,
        metrics_interval_s=0.5,
        upscale_delay_s=1,
        downscale_delay_s=config.downscale_seconds,
    )
    writer = serve.deployment(
        Writer,
        autoscaling_config=scaling,
        max_ongoing_requests=2 * config.max_batch,
        max_surge_percent=100,  # on a redeployment the old replica stays until the new one works
        ray_actor_options={"num_cpus": config.threads or 1, "num_gpus": config.gpus},
        logging_config={"enable_access_log": False},
    )
    return {name: writer.options(name=f"writer-{name}").bind(name, ref, config) for name, ref in models.items()}


def bind(config: ServeConfig, models: Mapping[str, str]) -> serve.Application:
    # One ingress, so that queue and rate limits are exact. It refuses for itself long before these limits.
    ingress = serve.deployment(
        serve.ingress()(Ingress),
        name="ingress",
        max_ongoing_requests=1024 + config.max_queue * len(models),
        max_queued_requests=1024,
        backpressure_config=BackpressureConfig(status_code=429, retry_after_s=1),
        max_surge_percent=100,
        ray_actor_options={"num_cpus": 0},
        logging_config={"enable_access_log": False},
    )
    return ingress.bind(config, bind_writers(config, models), key_digests())
