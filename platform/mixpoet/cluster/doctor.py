"""Look at everything that a job depends on, and say how to mend what is wrong."""

import os
import platform
import shutil
import socket
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from importlib.metadata import PackageNotFoundError, version
from typing import Any, Literal, NamedTuple
from urllib.parse import urlsplit

import httpx

from mixpoet.cluster.startup import ray_session
from mixpoet.errors import MixpoetError
from mixpoet.files import home
from mixpoet.poets.manifest import read_manifest
from mixpoet.privacy import is_embedded
from mixpoet.references import S3, SCORER, STARTERS, model_folder
from mixpoet.tracking.client import connected, experiment_id, tracking_uri

_SECONDS, _NODE_SECONDS = 5, 90
_ROOM_BYTES = 5 * 10**9
_PACKAGES = ("mixpoet", "torch", "ray", "mlflow", "numpy", "pyarrow", "pydantic")


class Symptom(NamedTuple):
    subject: str
    grade: Literal["ok", "warn", "fail"]
    found: str
    mend: str = ""


def _attempt(subject: str, mend: str, look: Callable[[], str]) -> Symptom:
    try:
        return Symptom(subject, "ok", look())
    except Exception as error:  # whatever goes wrong is the finding
        return Symptom(subject, "fail", " ".join(str(error).split())[:300] or type(error).__name__, mend)


def _versions() -> dict[str, str]:
    def installed(name: str) -> str:
        try:
            return version(name).partition("+")[0]  # a CPU head and GPU workers have different builds of torch
        except PackageNotFoundError:
            return "missing"

    return {"python": ".".join(platform.python_version_tuple()[:2])} | {name: installed(name) for name in _PACKAGES}


def _home() -> Symptom:
    def look() -> str:
        home().mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=home()) as file:
            file.write(b"mixpoet")
        return f"{home()} has {shutil.disk_usage(home()).free / 1e9:.1f} GB free"

    symptom = _attempt("disk", "set MIXPOET_HOME to a folder that you may write to, with room", look)
    is_tight = symptom.grade == "ok" and shutil.disk_usage(home()).free < _ROOM_BYTES
    return symptom._replace(grade="warn", mend="make 5 GB of room, or move MIXPOET_HOME") if is_tight else symptom


def _gpus(counted: float | None = None) -> Symptom:
    """`counted` is how many Ray offers on this node."""
    import torch

    if torch.cuda.is_available():
        return _attempt("gpu", "update the NVIDIA driver, or install a torch that was built for this GPU", _try_gpus)
    if not counted and not shutil.which("nvidia-smi"):
        return Symptom("gpu", "ok", "none; work runs on the CPU")
    mend = "mend the NVIDIA driver; nvidia-smi must work" if torch.version.cuda else "install a CUDA build of torch"
    return Symptom(
        "gpu", "fail" if counted else "warn", f"there is a GPU, but torch {torch.__version__} sees none", mend
    )


def _try_gpus() -> str:
    import torch

    torch.ones(1, device="cuda").add(1).item()
    return f"{torch.cuda.device_count()} × {torch.cuda.get_device_name()}"


def _mlflow() -> Symptom:
    uri = tracking_uri()
    if not uri.startswith("http"):
        if is_embedded():
            return Symptom(
                "mlflow", "ok", f"embedded, in {home()}" if uri.startswith("sqlite") else urlsplit(uri).scheme
            )
        return Symptom(
            "mlflow", "warn", "no server: only this machine sees its runs", "set MLFLOW_TRACKING_URI on all nodes"
        )
    shown = urlsplit(uri).netloc.rpartition("@")[2]  # without any password
    try:
        answer = httpx.get(f"{uri.rstrip('/')}/version", timeout=_SECONDS)
    except httpx.HTTPError as error:
        return Symptom(
            "mlflow", "fail", f"{shown}: {error}", "start the server, or mend MLFLOW_TRACKING_URI or the firewall"
        )
    if answer.is_success and answer.text.split(".")[:2] != version("mlflow").split(".")[:2]:
        found = f"the server has {answer.text[:20]}, and this client {version('mlflow')}"
        return Symptom("mlflow", "warn", found, "install the version in constraints.txt on both")
    mend = "add the host to the server's MLFLOW_SERVER_ALLOWED_HOSTS, and check its database and your credentials"
    return _attempt("mlflow", mend, lambda: f"{shown} has the experiment {experiment_id()}")


def _artifact_root() -> str:
    with connected() as client:
        return client.get_experiment(experiment_id()).artifact_location


def _storage(uri: str, writes: bool) -> Symptom:
    from mixpoet.storage import s3

    def look() -> str:
        s3.probe(uri) if writes else s3.exists(f"{uri.rstrip('/')}/probe")
        return f"{uri} can be {'written and read' if writes else 'read'}"

    mend = "check the bucket's name, the AWS credentials or role, and for other stores AWS_ENDPOINT_URL"
    return _attempt("storage", mend, look)


def _services(places: Sequence[str], writes: bool) -> Iterator[Symptom]:
    yield (mlflow := _mlflow())
    root = _artifact_root() if mlflow.grade == "ok" and tracking_uri().startswith("http") else ""
    yield from (_storage(uri, writes) for uri in (*places, root) if uri.startswith(S3))


def _on_node(gpus: float, places: Sequence[str]) -> tuple[dict[str, str], list[Symptom]]:
    os.environ.pop("CUDA_VISIBLE_DEVICES", None)  # Ray hides the GPUs from a task that reserves none
    return _versions(), [_home(), _gpus(gpus), *_services(places, writes=False)]


def _nodes(places: Sequence[str]) -> Iterator[Symptom]:
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    nodes, look = [node for node in ray.nodes() if node["Alive"]], ray.remote(num_cpus=0, max_calls=1)(_on_node)
    totals = ", ".join(f"{ray.cluster_resources().get(name, 0):g} {name}" for name in ("CPU", "GPU"))
    yield Symptom("ray", "ok", f"{len(nodes)} nodes, with {totals}")
    calls: list[Any] = [
        look.options(scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)).remote(
            node["Resources"].get("GPU", 0), places
        )
        for node in nodes
    ]
    ray.wait(calls, num_returns=len(calls), timeout=_NODE_SECONDS)
    for node, call in zip(nodes, calls, strict=True):
        name = f"node {node['NodeManagerAddress']}"
        try:
            versions, symptoms = ray.get(call, timeout=1)
        except ray.exceptions.RayError as error:
            yield Symptom(
                name, "fail", str(error).strip().splitlines()[-1], "install mixpoet there, with constraints.txt"
            )
            continue
        for symptom in (skew(_versions(), versions), *symptoms):
            yield symptom._replace(subject=f"{name} {symptom.subject}")


def skew(own: Mapping[str, str], other: Mapping[str, str]) -> Symptom:
    if differences := [
        f"{name} is {other.get(name)} there and {own[name]} here" for name in own if own[name] != other.get(name)
    ]:
        return Symptom("versions", "fail", "; ".join(differences), "install from one constraints.txt everywhere")
    return Symptom("versions", "ok", "the same as here")


def _ray(places: Sequence[str]) -> Iterator[Symptom]:
    if is_embedded():
        yield Symptom("ray", "ok", "embedded: each command starts its own; RAY_ADDRESS names a cluster")
        return
    address = os.environ["RAY_ADDRESS"]
    mend = "run this on the head, or set RAY_ADDRESS to its HOST:6379 and RAY_AUTH_TOKEN to its token"
    try:
        target = urlsplit(address if "//" in address else f"//{address}")
        if target.port:  # Ray itself would try for minutes
            socket.create_connection((target.hostname, target.port), _SECONDS).close()
        with ray_session():
            yield from _nodes(places)
    except (OSError, ValueError, MixpoetError) as error:
        yield Symptom("ray", "fail", f"{address}: {' '.join(str(error).split())[:300]}", mend)


def examine(places: Sequence[str]) -> Iterator[Symptom]:
    """`places` are prefixes on S3 that jobs will use."""
    yield Symptom("versions", "ok", ", ".join(f"{name} {number}" for name, number in _versions().items()))
    names = (*STARTERS, SCORER)
    yield _attempt(
        "models", "install mixpoet again", lambda: ", ".join(read_manifest(model_folder(n)).name for n in names)
    )
    yield from (_home(), _gpus(), *_services(places, writes=True))
    yield from _ray(places)
