"""The training loop on Ray Train's workers, seen from the driver as a stream of progress.

Workers need neither MLflow nor a shared disk: the corpus reaches them through Ray's object store, and their
progress and checkpoints come back through one actor beside the driver.
"""

import logging
import tempfile
import threading
import time
import uuid
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, wait
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ray
import torch
import torch.distributed as dist
from ray import train
from ray.train.backend import Backend
from ray.train.torch import TorchConfig, TorchTrainer, get_device
from ray.util.placement_group import placement_group_table
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from mixpoet.cluster.capacity import can_run, require_room
from mixpoet.cluster.processes import cores
from mixpoet.cluster.relay import Relay
from mixpoet.errors import MixpoetError
from mixpoet.privacy import is_embedded
from mixpoet.tracking.runs import system_metrics
from mixpoet.training.checkpoint import Checkpoint
from mixpoet.training.config import TrainConfig
from mixpoet.training.loop import Progress, Run, fit
from mixpoet.training.material import Material

_RESTARTS = 3
_POLL_SECONDS, _PATIENCE_SECONDS = 0.5, 60


def measured(progress: Progress) -> Progress:
    gpu = (
        {"system/gpu_0_memory_usage_megabytes": torch.cuda.memory_reserved() / 1e6}
        if torch.cuda.is_initialized()
        else {}
    )
    return progress._replace(metrics=progress.metrics | system_metrics() | gpu)


class _OneMachine(Backend):
    """Workers meet through a file. torch's usual rendezvous listens on every interface and asks DNS for names."""

    share_cuda_visible_devices = True

    def on_start(self, worker_group: Any, backend_config: Any) -> None:
        path = str(Path(backend_config.folder, uuid.uuid4().hex))
        worker_group.execute(_join, path, backend_config.backend)


def _join(path: str, backend: str) -> None:
    rank, size = train.get_context().get_world_rank(), train.get_context().get_world_size()
    dist.init_process_group(backend, init_method=Path(path).as_uri(), rank=rank, world_size=size)


@dataclass
class _OneMachineConfig(TorchConfig):
    folder: str = ""

    @property
    def backend_cls(self) -> type[Backend]:
        return _OneMachine


def _work(job: dict[str, Any]) -> None:
    config, relay, rank = job["config"], job["relay"], train.get_context().get_world_rank()
    torch.set_num_threads(job["threads"])
    run = Run(config, ray.get(job["material"]), get_device(), rank)
    if checkpoint := ray.get(relay.checkpoint.remote()):
        run.restore(checkpoint)
    try:
        for progress in fit(run):
            wanted = torch.tensor(int(rank > 0 or ray.get(relay.send.remote(measured(progress)))), device=run.device)
            dist.broadcast(wanted, 0)
            if not wanted:
                return
    except MixpoetError as error:  # the same on every worker, and a restart would only meet it again
        if rank == 0:
            ray.get(relay.send.remote(error))


def uses_gpu(config: TrainConfig) -> bool:
    """`auto` takes GPUs if the cluster has one, or can start one."""
    return config.device == "cuda" or (config.device == "auto" and can_run({"GPU": 1}, 1))


def worker_needs(config: TrainConfig) -> dict[str, float]:
    """What each worker reserves. Raises if the cluster can never give that to all of them."""
    need = {"CPU": 1.0 if is_embedded() else config.threads or 1, "GPU": int(uses_gpu(config))}
    require_room(need, config.workers, "workers")
    return need


def _trainer(config: TrainConfig, need: dict[str, float], material: Any, relay: Any, scratch: str) -> TorchTrainer:
    use_gpu = bool(need["GPU"])
    backend = "nccl" if use_gpu else "gloo"
    threads = config.threads or (max(1, cores() // config.workers) if is_embedded() else 1)
    return TorchTrainer(
        _work,
        train_loop_config={
            "config": config,
            "material": material,
            "relay": relay,
            "threads": threads,
        },
        torch_config=_OneMachineConfig(backend, folder=scratch) if is_embedded() else TorchConfig(backend),
        scaling_config=train.ScalingConfig(num_workers=config.workers, use_gpu=use_gpu, resources_per_worker=need),
        # A name that Ray Train has seen before would silently resume that run.
        run_config=train.RunConfig(uuid.uuid4().hex, scratch, failure_config=train.FailureConfig(_RESTARTS)),
    )


def fit_on_workers(
    config: TrainConfig, material: Material[Any], start: Checkpoint | None = None
) -> Generator[Progress, None, None]:
    """After a lost worker or node, the group starts again from the last checkpoint, while that gains ground."""
    need, stored = worker_needs(config), ray.put(material)
    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
    relay: Any = ray.remote(Relay).options(num_cpus=0, scheduling_strategy=here).remote(start)
    with tempfile.TemporaryDirectory(prefix="mixpoet-", ignore_cleanup_errors=True) as scratch:
        while True:
            fitting, has_gained = _in_background(_trainer(config, need, stored, relay, scratch).fit), False
            try:
                for progress in _news(relay, fitting, config.workers):
                    has_gained |= progress.checkpoint is not None
                    yield progress
            except (GeneratorExit, MixpoetError):
                relay.call_off.remote()
                wait([fitting], _PATIENCE_SECONDS)
                raise
            if (failure := fitting.exception()) is None:
                return
            if not has_gained:
                raise MixpoetError(f"Ray Train gave up: {str(failure).strip().splitlines()[-1]}") from failure


def _news(relay: Any, fitting: Future[object], workers: int) -> Iterator[Progress]:
    heard, is_over = time.monotonic(), False
    while not is_over:
        is_over = fitting.done()
        for news in ray.get(relay.collect.remote(_POLL_SECONDS)):
            if isinstance(news, MixpoetError):
                raise news
            yield news
            heard = time.monotonic()
        if time.monotonic() - heard > _PATIENCE_SECONDS:
            heard = time.monotonic()
            if any(group["state"] in ("PENDING", "RESCHEDULING") for group in placement_group_table().values()):
                logging.getLogger(__name__).warning("Waiting for room for %d workers; see `ray status`.", workers)


def _in_background(work: Callable[[], object]) -> Future[object]:
    """On a daemon thread, which an executor's are not: Ctrl-C must not wait for it."""
    future: Future[object] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future
