"""The HTTP interface on a stand-in for Ray: a backend that writes in this process."""

import asyncio

import httpx
import pytest
from fastapi.testclient import TestClient

from mixpoet.errors import BadInput
from mixpoet.service.api import build_api
from mixpoet.service.config import ServeConfig, digest
from mixpoet.service.launch import check_address

KEY, OTHER_KEY = "first-key-0123456789", "other-key-0123456789"


@pytest.fixture
def client(local_backend):
    def build(keys=(), delay=0.0, peer="127.0.0.1", **config):
        api = build_api(ServeConfig(**config), {"zh": local_backend(delay)}, [digest(key) for key in keys])
        return TestClient(api, "http://localhost", client=(peer, 1234))

    return build


def test_a_poem_is_the_librarys(client, zh):
    request = {
        "keyword": "春风",
        "seed": 7,
        "mix": {"experience": "military", "era": {"troubled": 0.7, "prosperous": 0.3}},
    }
    assert client().post("/v1/poems", json=request).json() == zh.write(**request).model_dump()


def test_check_and_models(client):
    verdict = client().post("/v1/check", json={"text": "白日依山尽，大河入海流。欲穷千里目，更上一层楼。"}).json()
    assert (verdict["ok"], verdict["faults"][0]["rule"]) == (False, "孤平")
    (model,) = client().get("/v1/models").json()["models"]
    assert model["factors"]["era"] == ["prosperous", "troubled"]
    assert model["licence"].startswith("MIT")


@pytest.mark.parametrize(
    ("body", "status", "code", "field"),
    [
        (b'{"form": "haiku"}', 422, "invalid", "form"),
        (b'{"colour": 1}', 422, "unknown_field", "colour"),
        (b'{"n": 50, "beam": 64}', 422, "too_much_work", "beam"),
        (b'{"model": "/etc"}', 404, "unknown_model", "model"),
        ('{"rhyme": "月"}'.encode(), 422, "unsatisfiable", "rhyme"),
        (b"{", 422, "invalid_json", None),
        (b"\xff", 422, "invalid_json", None),
        pytest.param(b"[" * 5000, 422, "invalid_json", None, id="deep"),
        pytest.param(b" " * 70_000, 413, "too_large", None, id="large"),
        pytest.param(iter([b" " * 40_000] * 2), 413, "too_large", None, id="chunked"),
    ],
)
def test_errors_name_the_field(client, body, status, code, field):
    response = client().post("/v1/poems", content=body)
    assert (response.status_code, response.json()["error"]["code"], response.json()["error"]["field"]) == (
        status,
        code,
        field,
    )


def test_without_keys_only_localhost_is_served(client):
    assert client(peer="192.0.2.1").get("/v1/models").status_code == 403
    assert client().get("/v1/models", headers={"Host": "rebound.example"}).status_code == 403
    assert (
        "access-control-allow-origin" not in client().get("/v1/models", headers={"Origin": "https://a.example"}).headers
    )
    with pytest.raises(BadInput, match="MIXPOET_API_KEYS"):
        check_address("0.0.0.0", 0)


def test_keys_and_their_rates(client):
    server = client([KEY, OTHER_KEY], peer="192.0.2.1", rate_per_key=0.01)
    assert server.get("/metrics").status_code == 401
    assert server.get("/v1/models", headers={"X-API-Key": KEY[:-1]}).status_code == 401
    first, second = (server.get("/v1/models", headers={"Authorization": f"Bearer {KEY}"}) for _ in range(2))
    assert (first.status_code, second.status_code, second.headers["Retry-After"]) == (200, 429, "100")
    assert server.get("/v1/models", headers={"X-API-Key": OTHER_KEY}).status_code == 200
    assert server.get("/readyz").status_code == server.get("/").status_code == 200


def test_a_full_queue_refuses_and_then_recovers(client):
    async def crowd():
        transport = httpx.ASGITransport(client(delay=0.3, max_queue=2).app)
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as own:
            return *await asyncio.gather(*(own.post("/v1/poems", json={}) for _ in range(5))), await own.post(
                "/v1/poems", json={}
            )

    *burst, later = asyncio.run(crowd())
    assert sorted(response.status_code for response in burst) == [200, 200, 429, 429, 429]
    assert all("Retry-After" in response.headers for response in burst if response.status_code == 429)
    assert later.status_code == 200


def test_deadline_and_metrics(client):
    server = client(delay=5, deadline_seconds=0.05)
    assert server.post("/v1/poems", json={}).status_code == 504
    metrics = server.get("/metrics").text
    assert 'mixpoet_errors_total{code="deadline"} 1.0' in metrics
    assert 'mixpoet_queue_poems{model="zh"} 0.0' in metrics
    assert 'mixpoet_request_seconds_count{route="/v1/poems"} 1.0' in metrics


def test_openapis_examples_work(client):
    server = client()
    for path in ("/v1/poems", "/v1/check"):
        schema = server.get("/openapi.json").json()["paths"][path]["post"]["requestBody"]["content"][
            "application/json"
        ]["schema"]
        assert {server.post(path, json=example).status_code for example in schema["examples"]} == {200}
