"""One real Ray Serve on loopback, taken through an alias's life under load."""

import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import ExitStack, contextmanager
from pathlib import Path

import grpc
import httpx
import psutil
import pytest

from mixpoet import MixpoetError, load
from mixpoet.service.config import ServeConfig
from mixpoet.service.follower import Follower
from mixpoet.tracking import registry
from mixpoet.tracking.client import connected
from mixpoet.tracking.runs import TrackedRun

pytestmark = pytest.mark.ray


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.3)


def point(number):
    registry.move_alias("live", "champion", str(number), registry.holder("live", "champion"))


@pytest.fixture(scope="module")
def versions(new_run, tmp_path_factory):
    """Two whole versions of the model `live`, and a third whose weights are damaged."""
    for seed in range(3):
        folder = tmp_path_factory.mktemp("model") / "bundle"
        new_run(f"seed={seed}").bundle().save(folder)
        run = TrackedRun.start("live", "train", {})
        registry.register(run, folder, "live")
    with connected() as client:
        client.log_text(run.id, "damaged", "model/artifacts/bundle/weights.safetensors")
    point(1)
    return [load(f"models:/live/{number}").version for number in (1, 2)]


class Server:
    def __init__(self, process):
        self.process, self.address = process, process.stdout.readline().strip()
        self.http = httpx.Client(base_url=self.address, timeout=120, trust_env=False)

    def write(self, **fields):
        return self.http.post("/v1/poems", json=fields)

    def metric(self, name):
        return sum(
            float(line.split()[-1]) for line in self.http.get("/metrics").text.splitlines() if line.startswith(name)
        )

    def writers(self, model="live"):
        found = []
        for child in self.process.children(recursive=True):
            try:
                found += [child] if f"writer-{model}" in " ".join(child.cmdline()) else []
            except psutil.Error:
                continue
        return found

    @contextmanager
    def under_load(self, clients):
        """Fails if any request does."""
        statuses, stop = Counter(), threading.Event()

        def client():
            while not stop.is_set():
                try:
                    statuses[self.write(beam=32, n=4).status_code] += 1
                except httpx.HTTPError as error:
                    statuses[repr(error)] += 1

        threads = [threading.Thread(target=client) for _ in range(clients)]
        for thread in threads:
            thread.start()
        try:
            eventually(lambda: statuses)
            yield
        finally:
            stop.set()
            for thread in threads:
                thread.join()
        assert set(statuses) == {200}


@pytest.fixture(scope="module")
def server(versions, tmp_path_factory):
    blocklist = tmp_path_factory.mktemp("words") / "blocklist.txt"
    blocklist.write_text("不\n\n何處\n", "utf-8")
    options = ["--model", "models:/live@champion", "--model", "zh", "--port", "0", "--blocklist", blocklist]
    command = [sys.executable, "-m", "mixpoet", "serve", *options, "poll_seconds=0.5", "downscale_seconds=3"]
    process = psutil.Popen(command, stdout=subprocess.PIPE, text=True)
    try:
        yield Server(process)
    finally:
        children = process.children(recursive=True)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0
        assert not [child for child in children if child.is_running() and child.status() != psutil.STATUS_ZOMBIE]


def test_models_side_by_side(server, versions):
    assert server.http.get("/readyz").status_code == 200
    assert [model["name"] for model in server.http.get("/v1/models").json()["models"]] == ["live", "zh"]
    assert server.write().json()["version"] == versions[0]


def test_each_request_has_an_id_and_a_line_in_the_log_even_if_its_caller_leaves(server):
    with socket.create_connection(("127.0.0.1", server.http.base_url.port)) as caller:
        caller.sendall(
            b"POST /v1/poems HTTP/1.1\r\nHost: localhost\r\nX-Request-Id: gone\r\nContent-Length: 9\r\n\r\n{"
        )
    assert server.http.get("/healthz", headers={"X-Request-Id": "mine-1"}).headers["X-Request-Id"] == "mine-1"
    drawn = server.write(rhyme="月").headers["X-Request-Id"]
    (log,) = [Path(file.path) for file in server.process.open_files() if file.path.endswith("logs/serve/ingress.log")]
    lines = ["'mine-1' /healthz 200", f"'{drawn}' /v1/poems 422", "'gone' /v1/poems 400"]
    eventually(lambda: all(line in log.read_text() for line in lines), seconds=10)


def test_the_replica_drops_the_poems_of_callers_who_have_left(server):
    def call(callers, body):
        caller = callers.enter_context(socket.create_connection(("127.0.0.1", server.http.base_url.port)))
        caller.sendall(
            b"POST /v1/poems HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body)
        )

    queue, batched = 'mixpoet_queue_poems{model="zh"}', 'mixpoet_batch_requests_sum{model="zh"}'
    before = server.metric(batched)
    with ExitStack() as callers:
        call(callers, b'{"model": "zh", "form": "lushi7", "n": 10, "beam": 64}')  # it keeps the replica busy
        eventually(lambda: server.metric(queue) == 10)
        for _ in range(5):
            call(callers, b'{"model": "zh"}')
        eventually(lambda: server.metric(queue) == 15)
    eventually(lambda: server.metric(queue) == 0)
    assert server.write(model="zh").status_code == 200
    assert server.metric(batched) - before == 1


def test_the_cli_writes_the_same_poem_and_the_blocklist_holds(server, cli):
    served = server.write(model="zh", keyword="故人", seed=3, n=12)
    assert served.text == cli("generate", "故人", "--seed", 3, "-n", 12, "--avoid", "不,何处", "--json")[1].strip()
    assert "不" not in served.text
    assert server.write(model="zh", acrostic="不见").status_code == 422


def test_only_serves_grpc_listens_beyond_loopback_and_it_needs_the_token(server):
    listeners = [
        (child, own.laddr)
        for child in server.process.children(recursive=True)
        for own in child.net_connections()
        if own.status == psutil.CONN_LISTEN and own.laddr.ip not in ("127.0.0.1", "::1", "::ffff:127.0.0.1")
    ]
    assert listeners
    for child, address in listeners:
        assert "ServeReplica" in " ".join(child.cmdline())
        with grpc.insecure_channel(f"127.0.0.1:{address.port}") as channel, pytest.raises(grpc.RpcError) as raised:
            channel.unary_unary("/ray.serve.ASGIService/HandleRequest")(b"", timeout=10)
        assert raised.value.code() == grpc.StatusCode.UNAUTHENTICATED


def test_swaps_and_a_killed_replica_lose_no_request(server, versions):
    with server.under_load(3):
        point(2)
        eventually(lambda: server.write().json()["version"] == versions[1])
        point(3)
        time.sleep(3)
        assert server.write().json()["version"] == versions[1]
        os.kill(server.writers()[0].pid, signal.SIGKILL)  # its successor starts while the alias is broken
        assert server.write().json()["version"] == versions[1]
        registry.roll_back("live", "champion")
        registry.roll_back("live", "champion")
        eventually(lambda: server.write().json()["version"] == versions[0])


def test_replicas_follow_the_load_and_a_bad_request_spoils_no_batch(server):
    with server.under_load(24):
        eventually(lambda: len(server.writers()) == 2)
        assert server.write(rhyme="月").status_code == 422
    eventually(lambda: len(server.writers()) == 1)
    total, count = (server.metric(f'mixpoet_batch_requests_{kind}{{model="live"}}') for kind in ("sum", "count"))
    assert total > 1.5 * count


def test_a_replica_serves_and_starts_while_mlflow_is_down(versions, monkeypatch):
    follower = Follower("live", "models:/live@champion", ServeConfig())

    def down(_):
        raise MixpoetError("MLflow failed", code="tracking")

    monkeypatch.setattr(registry, "look_up", down)
    follower.refresh()
    assert follower.poet.version == Follower("live", "models:/live@champion", ServeConfig()).poet.version == versions[0]
