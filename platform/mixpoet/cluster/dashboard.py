"""MLflow's UI for the embedded store."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import httpx
import psutil

from mixpoet.cluster.processes import LOOPBACK, end, free_port
from mixpoet.errors import MixpoetError
from mixpoet.files import home
from mixpoet.tracking.client import experiment_id, tracking_uri

_START_SECONDS = 120


@contextmanager
def mlflow_ui(port: int) -> Iterator[Callable[[], str]]:
    """Start the UI on loopback. The function yielded waits until it answers, and returns its address."""
    page = f"/#/experiments/{experiment_id()}/runs?workflowType=machine_learning"
    if tracking_uri().startswith("http"):
        yield lambda: tracking_uri().rstrip("/") + page
        return
    port, log = free_port(LOOPBACK, port), home() / "mlflow-ui.log"
    command = [
        sys.executable,
        "-m",
        "mlflow",
        "server",
        "--host",
        LOOPBACK,
        "--port",
        str(port),
        "--workers",
        "1",
    ]
    # With job execution and its default workers, the server is 16 processes and 2.4 GB.
    variables = {"MLFLOW_BACKEND_STORE_URI": tracking_uri(), "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with log.open("w") as output:
        server = psutil.Popen(command, env=os.environ | variables, cwd=home(), stdout=output, stderr=subprocess.STDOUT)

    def address() -> str:
        deadline = time.monotonic() + _START_SECONDS
        while server.poll() is None and time.monotonic() < deadline:
            with suppress(httpx.TransportError):
                httpx.get(f"http://{LOOPBACK}:{port}/health", trust_env=False)
                return f"http://{LOOPBACK}:{port}{page}"
            time.sleep(0.3)
        raise MixpoetError(f"MLflow's UI did not start; see {log}")

    try:
        yield address
    finally:
        with suppress(psutil.NoSuchProcess):
            end([*server.children(recursive=True), server])
