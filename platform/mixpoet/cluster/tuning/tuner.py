"""Ray Tune runs the trials: Optuna proposes them, and ASHA stops the weak ones early."""

import io
import json
import tempfile
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any

import optuna
import ray
from ray import tune
from ray.tune.schedulers import ASHAScheduler
from ray.tune.search.optuna import OptunaSearch

from mixpoet.cluster.train import entry_of, record, start_run
from mixpoet.cluster.tuning import ledger
from mixpoet.cluster.tuning.ledger import OBJECTIVE, Trial
from mixpoet.cluster.tuning.study import distributions
from mixpoet.cluster.tuning.trial import NEWS, RUNG, Setting, run_trial
from mixpoet.cluster.workers import worker_needs
from mixpoet.privacy import is_embedded
from mixpoet.tracking.outbox import patiently
from mixpoet.tracking.runs import PARENT, TrackedRun
from mixpoet.training.config import with_values
from mixpoet.training.loop import Progress

_FIRST_RUNG_PERCENT, _RANDOM_TRIALS = 30, 6
_TRIALS_ON_NEW_NODES = 4
"""At once, on a cluster whose GPUs the autoscaler has yet to start."""


class Recorder(tune.Callback):
    """Gives each trial a nested MLflow run."""

    def __init__(self, setting: Setting, search: TrackedRun, numbered: int, announce: Callable[[str], None]) -> None:
        self.base, self.baseline = setting.base, setting.search.baseline
        self.search, self.numbered, self.announce = search, numbered, announce
        self._runs: dict[str, tuple[TrackedRun, str, list[int]]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        """Tune pickles its callbacks for a kind of resuming that is not used."""
        return tune.Callback, ()

    def _run(self, trial: Any) -> tuple[TrackedRun, str, list[int]]:
        if trial.trial_id not in self._runs:
            self.numbered += 1
            name, tags = (
                "baseline" if trial.config == self.baseline else f"trial-{self.numbered}",
                {PARENT: self.search.id},
            )
            tags[ledger.VALUES] = json.dumps(trial.config)
            run = patiently(lambda: start_run(with_values(self.base, trial.config), name, "trial", trial.config, tags))
            self._runs[trial.trial_id] = run, name, []
        return self._runs[trial.trial_id]

    def on_trial_start(self, iteration: int, trials: list[Any], trial: Any, **info: Any) -> None:
        self._run(trial)

    def on_trial_result(
        self, iteration: int, trials: list[Any], trial: Any, result: dict[str, Any], **info: Any
    ) -> None:
        (run, _, steps), news = self._run(trial), json.loads(result[NEWS])
        if not steps:
            patiently(lambda: run.log_params(news["hashes"] | {"node": result["node_ip"]}))
            patiently(lambda: run.log_metrics({ledger.FIRST_OBJECTIVE: result[OBJECTIVE]}))
        for step, stage, metrics, poems in news["progress"]:
            patiently(partial(record, run, entry_of(Progress(step, stage, metrics, poems, None))))
            steps.append(step)

    def on_trial_complete(self, iteration: int, trials: list[Any], trial: Any, **info: Any) -> None:
        run, name, steps = self._run(trial)
        outcome = ledger.COMPLETE if steps[-1:] == [with_values(self.base, trial.config).steps] else ledger.STOPPED
        if steps:
            patiently(lambda: run.end("FINISHED", {ledger.OUTCOME: outcome}))
            self.announce(f"{name} {outcome}: objective {trial.last_result[OBJECTIVE]:.3f}")

    def on_trial_error(self, iteration: int, trials: list[Any], trial: Any, **info: Any) -> None:
        # Not `get_error()`, which reads from storage that the file reaches only later.
        (run, name, _), reason = self._run(trial), Path(trial.error_file).read_text().strip().splitlines()[-1]
        patiently(lambda: run.end("FAILED", {"error": reason, ledger.OUTCOME: ledger.FAILED}))
        self.announce(f"{name} failed: {reason}")


def _searcher(setting: Setting, earlier: Sequence[Trial]) -> OptunaSearch:
    search = setting.search
    waiting = search.baseline and all(trial.values != search.baseline for trial in earlier)
    # A resumed search gets another seed, or it would draw its first random trials again.
    sampler = optuna.samplers.TPESampler(n_startup_trials=_RANDOM_TRIALS, seed=search.seed + len(earlier))
    searcher = OptunaSearch(distributions(search), OBJECTIVE, "max", [search.baseline] if waiting else None, sampler)
    for trial in earlier:
        if trial.outcome != ledger.FAILED:
            searcher.add_evaluated_point(trial.values, trial.metrics[OBJECTIVE])
    return searcher


def run_trials(setting: Setting, recorder: Recorder, earlier: Sequence[Trial], seconds: float | None) -> None:
    base, gpu = setting.base, worker_needs(setting.base)["GPU"]
    # A trial that held a CPU while it waited for its Ray Train workers could leave too few for them.
    resources: dict[str, float] = {"memory": 2**20} if base.workers > 1 else {"CPU": base.threads or 1, "GPU": int(gpu)}
    room = int(ray.cluster_resources().get("GPU" if gpu else "CPU", 1)) // base.workers
    room = max(room, _TRIALS_ON_NEW_NODES if gpu and not is_embedded() and base.workers == 1 else 1)
    with (
        tempfile.TemporaryDirectory(prefix="mixpoet-", ignore_cleanup_errors=True) as scratch,
        redirect_stdout(io.StringIO()),
    ):
        tune.Tuner(
            tune.with_resources(tune.with_parameters(run_trial, setting=setting), resources),
            tune_config=tune.TuneConfig(
                metric=OBJECTIVE,
                mode="max",
                search_alg=_searcher(setting, earlier),
                scheduler=ASHAScheduler(RUNG, max_t=101, grace_period=_FIRST_RUNG_PERCENT, reduction_factor=2),
                num_samples=setting.search.trials - len(earlier),
                time_budget_s=seconds,
                max_concurrent_trials=setting.search.concurrency or room,
                reuse_actors=base.workers == 1,
            ),
            run_config=tune.RunConfig(storage_path=scratch, verbose=0, callbacks=[recorder]),
        ).fit()
