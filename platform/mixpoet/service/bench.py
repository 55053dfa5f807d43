"""The endpoint against the library, and against a deployment that does nothing."""

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import torch

from mixpoet.benchmarks.generation import batch_rate, single_ms
from mixpoet.benchmarks.machine import describe
from mixpoet.cluster.processes import LOOPBACK, free_port
from mixpoet.cluster.startup import ray_session
from mixpoet.poets.bundle import load_bundle
from mixpoet.poets.poet import Poet
from mixpoet.privacy import is_embedded
from mixpoet.service.config import ServeConfig
from mixpoet.service.launch import APPLICATION, serving, start_serve
from mixpoet.service.load import Load, apply_load

_CLIENTS = 32
_SINGLES = 100


def bench_serve(bundle: Path, poems: int) -> dict[str, Any]:
    poet = Poet(load_bundle(bundle))
    library = {
        "library_ms": single_ms(poet, {}, _SINGLES),
        "library_poems_per_second": batch_rate(poet, min(poems, 300)),
    }
    machine = describe(torch.device("cpu"))
    # The clients have a process of their own, since the ingress may be in this one.
    with ProcessPoolExecutor(1, get_context("spawn")) as clients:

        def load(url: str, count: int, requests: int) -> Load:
            return clients.submit(apply_load, url, count, requests).result()

        port = clients.submit(free_port, LOOPBACK).result()  # started now, that process outlives an embedded Ray
        with _doing_nothing(port) as url:
            load(url, 1, 50)
            no_op = load(url, 1, 200)
        config = ServeConfig(models=(str(bundle),), rate_per_key=1e9)
        # A cluster keeps the proxy and the port of the no-op.
        with serving(config, LOOPBACK, 0 if is_embedded() else port) as address:
            from ray import serve

            url = f"{address}/v1/poems"
            load(url, 1, 15)
            alone = load(url, 1, _SINGLES)
            load(url, _CLIENTS, poems)  # time for the replicas to scale up
            crowd = load(url, _CLIENTS, poems)
            own = [app for name, app in serve.status().applications.items() if name.startswith(APPLICATION)]
    replicas = {name: deployment for app in own for name, deployment in app.deployments.items()}
    return {
        "poems_per_second": crowd.rate,
        "share_of_library": crowd.rate / library["library_poems_per_second"],
        "clients": _CLIENTS,
        "failed": poems - len(crowd.seconds),
        "replicas": sum(sum(own.replica_states.values()) for name, own in replicas.items() if name != "ingress"),
        "one_client_ms": alone.median_ms,
        "no_op_ms": no_op.median_ms,
        **library,
        **machine,
    }


@contextmanager
def _doing_nothing(port: int) -> Iterator[str]:
    """A deployment behind Serve's proxy that does not even read its request."""
    with ray_session():
        from ray import serve

        start_serve(http_options={"host": LOOPBACK, "port": port})
        nothing = serve.deployment(name="nothing", ray_actor_options={"num_cpus": 0})(lambda _: {})
        try:
            serve.run(
                nothing.bind(), name="nothing", route_prefix="/nothing", logging_config={"enable_access_log": False}
            )
            yield f"http://{LOOPBACK}:{port}/nothing"
        finally:
            serve.delete("nothing")
