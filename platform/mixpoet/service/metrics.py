"""What the endpoint tells Prometheus."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

_SECONDS = (0.005, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        self.latency = Histogram(
            "mixpoet_request_seconds", "Time to answer.", ["route"], buckets=_SECONDS, registry=registry
        )
        self.errors = Counter("mixpoet_errors", "Refusals and failures.", ["code"], registry=registry)
        self.poems = Counter("mixpoet_poems", "Poems written.", ["model", "version"], registry=registry)
        self.queue = Gauge("mixpoet_queue_poems", "Poems waiting or under way.", ["model"], registry=registry)
        self.batch = Histogram(
            "mixpoet_batch_requests",
            "The size of the batch that each request was in.",
            ["model"],
            buckets=(1, 2, 4, 8, 16, 32, 64, 128),
            registry=registry,
        )
        self._version = Gauge(
            "mixpoet_model_info", "The version that answered last.", ["model", "version"], registry=registry
        )
        self._versions: dict[str, str] = {}

    def set_version(self, model: str, version: str) -> None:
        if (before := self._versions.get(model)) and before != version:
            self._version.remove(model, before)
        self._versions[model] = version
        self._version.labels(model, version).set(1)
