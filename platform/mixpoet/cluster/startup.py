"""Join the cluster at `RAY_ADDRESS`, or run a private Ray on this machine for as long as it is needed."""

import logging
import os
import secrets
import signal
import site
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from mixpoet.cluster.processes import cores, descendants, end
from mixpoet.errors import MixpoetError
from mixpoet.files import home
from mixpoet.privacy import is_embedded, stay_private

_OBJECT_STORE_BYTES = 2**30
_SERVE_SWITCHES = {
    # Serve's own switches for throughput. They suit code that never blocks its event loop.
    "RAY_SERVE_USE_GRPC_BY_DEFAULT": "1",
    "RAY_SERVE_RUN_USER_CODE_IN_SEPARATE_THREAD": "0",
    "RAY_SERVE_RUN_ROUTER_IN_SEPARATE_LOOP": "0",
    # A poem waits whenever Ray's housekeeping takes one of its cores, and no dashboard reads Ray's own metrics here.
    "RAY_SERVE_CONTROL_LOOP_INTERVAL_S": "0.3",
    "RAY_SERVE_METRICS_EXPORT_INTERVAL_MS": "5000",
    "RAY_enable_metrics_collection": "0",
}
_PASSED_ON = ("MLFLOW_TRACKING_URI", "MLFLOW_DISABLE_TELEMETRY", "AWS_ENDPOINT_URL")


@contextmanager
def ray_session(cpus: int = 0) -> Iterator[None]:
    """An embedded Ray offers at least `cpus` CPUs, so that no job waits for ever on a small machine.

    Import modules that import Ray only inside this block: Ray reads its switches as it is imported.
    """
    stay_private()
    import ray

    if ray.is_initialized():
        yield
        return
    with ExitStack() as stack:
        if is_embedded():
            stack.enter_context(_environment(_private_environment(stack)))
            stack.enter_context(_no_process_left())
            size: dict[str, Any] = {
                "address": "local",
                "num_cpus": max(cpus, cores()),
                "object_store_memory": _OBJECT_STORE_BYTES,
            }
            ray.init(**size, include_dashboard=False, log_to_driver=False, logging_level=logging.ERROR)
        else:
            stack.callback(ray.shutdown)
            variables = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
            try:
                ray.init(runtime_env={"env_vars": variables}, log_to_driver=False, logging_level=logging.ERROR)
            except (ConnectionError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
                raise MixpoetError(f"cannot join Ray at RAY_ADDRESS={os.environ['RAY_ADDRESS']}: {error}") from None
        # Ray's own handler exits at once, which would skip the clean-up.
        stack.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, signal.default_int_handler))
        yield


def _private_environment(stack: ExitStack) -> dict[str, str]:
    """Ray probes the clouds' metadata addresses unless its home holds a bootstrap config. No setting stops it."""
    private = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="mixpoet-")))
    (private / "ray_bootstrap_config.yaml").write_text("{}")
    defaults = {
        "AWS_CONFIG_FILE": str(Path.home() / ".aws" / "config"),
        "AWS_SHARED_CREDENTIALS_FILE": str(Path.home() / ".aws" / "credentials"),
        "PYTHONUSERBASE": site.getuserbase(),
        "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
        "NCCL_SOCKET_IFNAME": "lo",
        "RAY_TRAIN_HEALTH_CHECK_INTERVAL_S": "0.5",
        **_SERVE_SWITCHES,
    }
    return {
        **{name: value for name, value in defaults.items() if name not in os.environ},
        "MIXPOET_HOME": str(home()),
        "HOME": str(private),
        # Each Serve replica listens for gRPC on every interface, and only this token guards it.
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32)),
    }


@contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


@contextmanager
def _no_process_left() -> Iterator[None]:
    import ray

    others = set(descendants())
    try:
        yield
    finally:
        impatient = signal.signal(signal.SIGINT, signal.SIG_IGN)  # a second Ctrl-C must not stop the clean-up
        own = [process for process in descendants() if process not in others]
        ray.shutdown()
        end(own)
        signal.signal(signal.SIGINT, impatient)
