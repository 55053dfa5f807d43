"""The endpoint against the library, and against a deployment that does nothing."""

from pathlib import Path
from typing import Any

import torch

from mixpoet.benchmarks.generation import batch_rate, single_ms
from mixpoet.benchmarks.machine import describe
from mixpoet.cluster.processes import LOOPBACK
from mixpoet.poets.bundle import load_bundle
from mixpoet.poets.poet import Poet
from mixpoet.service.config import ServeConfig
from mixpoet.service.launch import serving
from mixpoet.service.load import apply_load

_CLIENTS = 32


def bench_serve(bundle: Path, poems: int) -> dict[str, Any]:
    poet = Poet(load_bundle(bundle))
    library = {
        "library_ms": single_ms(poet, {}, 40),
        "library_poems_per_second": batch_rate(poet, min(poems, 300)),
    }
    machine = describe(torch.device("cpu"))
    with serving(ServeConfig(models=(str(bundle),), rate_per_key=1e9), LOOPBACK, 0) as address:
        from ray import serve

        nothing = serve.deployment(name="nothing", ray_actor_options={"num_cpus": 0})(lambda _: {})
        serve.run(
            nothing.bind(),
            name="nothing",
            route_prefix="/nothing",
            logging_config={"enable_access_log": False},
        )
        apply_load(f"{address}/nothing", 1, 50)
        no_op = apply_load(f"{address}/nothing", 1, 200)
        serve.delete("nothing")
        url = f"{address}/v1/poems"
        apply_load(url, 1, 15)
        alone = apply_load(url, 1, 40)
        apply_load(url, _CLIENTS, poems // 2)  # time for the replicas to scale up
        crowd = apply_load(url, _CLIENTS, poems)
        replicas = serve.status().applications["mixpoet"].deployments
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
