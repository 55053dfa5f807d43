"""Deploy the application for as long as a block runs."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from mixpoet.cluster.processes import cores, free_port, listen
from mixpoet.cluster.startup import ray_session
from mixpoet.errors import BadInput, MixpoetError
from mixpoet.privacy import is_embedded
from mixpoet.service.config import KEYS_VARIABLE, ServeConfig, is_loopback, key_digests
from mixpoet.service.naming import served_models
from mixpoet.text.prose import words_of

APPLICATION = "mixpoet"


def check_address(host: str, port: int) -> int:
    """The port to use, which is any free one for 0."""
    if not key_digests() and not is_loopback(host):
        raise BadInput(f"{host} is open to other machines, so set {KEYS_VARIABLE} to one or more secret keys", "host")
    return free_port(host, port) if is_embedded() else port


def cpus_for(config: ServeConfig) -> int:
    return max(cores(), len(config.models) * max(config.min_replicas, config.max_replicas) * (config.threads or 1))


@contextmanager
def serving(config: ServeConfig, host: str, port: int) -> Iterator[str]:
    """Yields the endpoint's address once every model has loaded."""
    port, models = check_address(host, port), served_models(config)
    for text in config.blocklist:
        if not words_of(text):
            raise BadInput(f"{text!r} has no word", "blocklist")
    with ray_session(cpus_for(config)), ExitStack() as stack:
        from mixpoet.cluster.capacity import require_room

        need = {"CPU": config.threads or 1, "GPU": config.gpus}
        require_room(need, len(models) * config.min_replicas, "gpus" if config.gpus else "min_replicas")
        try:
            stack.enter_context((_here if is_embedded() else _on_cluster)(config, models, host, port))
        except RuntimeError as error:
            raise MixpoetError(f"the deployment failed: {str(error).strip().splitlines()[-1]}") from error
        yield f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def start_serve(**options: Any) -> None:
    from ray import serve

    logging.getLogger("ray.serve").setLevel(logging.ERROR)
    serve.start(**options, logging_config={"enable_access_log": False})


@contextmanager
def _here(config: ServeConfig, models: Mapping[str, str], host: str, port: int) -> Iterator[None]:
    """Serve runs the replicas alone. They end with the embedded Ray."""
    import ray
    from ray import serve

    from mixpoet.service.app import Ingress, bind_writers
    from mixpoet.service.listener import listening

    start_serve(proxy_location="Disabled")
    writers, context = bind_writers(config, models), ray.get_runtime_context()
    handles = serve.run_many([serve.RunTarget(own, f"{APPLICATION}-{name}", None) for name, own in writers.items()])
    log = Path(context.get_temp_dir(), context.get_session_name(), "logs", "serve", "ingress.log")
    named = dict(zip(writers, handles, strict=True))
    with listening(lambda: Ingress(config, named, key_digests()).api, listen(host, port), log):
        try:
            yield
        finally:  # the handles outlive the listener's event loop, and Serve would report that as an error
            logging.getLogger("ray.serve").setLevel(logging.CRITICAL)


@contextmanager
def _on_cluster(config: ServeConfig, models: Mapping[str, str], host: str, port: int) -> Iterator[None]:
    from ray import serve

    from mixpoet.service.app import bind

    start_serve(http_options={"host": host, "port": port})
    try:
        serve.run(bind(config, models), name=APPLICATION)
        yield
    finally:
        serve.delete(APPLICATION)  # the cluster keeps its other applications
