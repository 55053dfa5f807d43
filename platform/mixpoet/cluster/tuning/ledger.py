"""A search's trials as MLflow holds them. That is all that resuming needs."""

import json
from typing import Any, NamedTuple

from mixpoet.tracking.client import connected, experiment_id
from mixpoet.tracking.runs import PARENT, TrackedRun

VALUES, OUTCOME = "mixpoet.values", "outcome"
OBJECTIVE, FIRST_OBJECTIVE = "objective", "first_objective"
COMPLETE, STOPPED, FAILED = "complete", "stopped early", "failed"


class Trial(NamedTuple):
    name: str
    run: str
    values: dict[str, Any]
    outcome: str | None
    """None for a trial that was cut off."""
    metrics: dict[str, float]


def read_trials(search: TrackedRun) -> list[Trial]:
    with connected() as client:
        runs = client.search_runs([experiment_id()], f"tags.`{PARENT}` = '{search.id}'", max_results=50_000)
    return [
        Trial(
            run.info.run_name,
            run.info.run_id,
            json.loads(run.data.tags[VALUES]),
            run.data.tags.get(OUTCOME),
            run.data.metrics,
        )
        for run in sorted(runs, key=lambda run: run.info.start_time)
    ]
