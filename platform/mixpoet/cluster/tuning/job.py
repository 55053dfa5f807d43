"""A search from start to end: a parent run in MLflow, its trials, and the best of them as a spec."""

import json
import os
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import optuna

from mixpoet.cluster.inputs import panel_for, sources_of
from mixpoet.cluster.startup import ray_session
from mixpoet.cluster.tuning import ledger
from mixpoet.cluster.tuning.config import TuneConfig, trial_configs
from mixpoet.cluster.tuning.ledger import OBJECTIVE, Trial, read_trials
from mixpoet.cluster.tuning.study import draw_plots
from mixpoet.corpus.prose.store import ProseCorpus
from mixpoet.corpus.store import Corpus
from mixpoet.errors import MixpoetError
from mixpoet.evaluation.grading import Grader
from mixpoet.evaluation.metrics import Examiner
from mixpoet.evaluation.panel import Protocol
from mixpoet.evaluation.prose.examiner import ProseExaminer
from mixpoet.files import home
from mixpoet.tracking.runs import TrackedRun
from mixpoet.training.config import TrainConfig, flattened, with_values

_SEARCH_FILE = "search.json"
_TUNE_SWITCHES = {
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",  # it would turn Ctrl-C into a finished search
    "TUNE_WARN_THRESHOLD_S": "60",
}


class Outcome(NamedTuple):
    run: str
    trials: list[Trial]
    best: Trial
    spec: Path


def stored_search(name_or_id: str) -> tuple[TrackedRun, TuneConfig, TrainConfig]:
    run = TrackedRun.find(name_or_id, "search")
    with tempfile.TemporaryDirectory(prefix="mixpoet-") as scratch:
        stored = json.loads(run.download(_SEARCH_FILE, Path(scratch)).read_bytes())
    return run, TuneConfig.parse(stored["search"]), TrainConfig.parse(stored["base"])


def _start(search: TuneConfig, base: TrainConfig) -> TrackedRun:
    keys = search.model_dump(mode="json", exclude_unset=True)
    run = TrackedRun.start(search.name, "search", dict(flattened(keys)))
    run.log_text(json.dumps({"search": keys, "base": base.model_dump(mode="json")}, indent=1), _SEARCH_FILE)
    return run


def _grader(search: TuneConfig, base: TrainConfig, corpus: Corpus | ProseCorpus) -> Grader:
    keywords = search.objective.keywords
    if isinstance(corpus, ProseCorpus):
        return Grader(ProseExaminer(corpus, "valid"), keywords)
    for config in trial_configs(search, base):
        config.check_against(corpus.report.factors)
    protocol = Protocol(split="valid", form=base.sample_form, keywords=keywords, mixture_keywords=keywords // 4)
    return Grader(Examiner(replace(panel_for(corpus, protocol), training_lines=frozenset())), keywords)


def run_search(
    search: TuneConfig, base: TrainConfig, run: TrackedRun | None, announce: Callable[[str], None]
) -> Outcome:
    """Give `run` to resume it. `minutes` is the budget of each call."""
    base, corpus, gather = sources_of(base.model_copy(update={"threads": base.threads or 1}))
    grade = _grader(search, base, corpus)
    run = run or _start(search, base)
    announce(f"Search {run.id}. If it stops: mixpoet tune --resume {run.id}")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    with run.running():
        begun = read_trials(run)
        earlier = [trial for trial in begun if trial.outcome]
        try:
            if len(earlier) < search.trials:
                os.environ.update(_TUNE_SWITCHES)
                with ray_session(cpus=max(base.workers, base.threads or 1)):
                    from mixpoet.cluster.tuning.trial import Setting
                    from mixpoet.cluster.tuning.tuner import Recorder, run_trials

                    setting, seconds = (
                        Setting(search, base, gather, grade),
                        search.minutes and 60 * search.minutes,
                    )
                    run_trials(setting, Recorder(setting, run, len(begun), announce), earlier, seconds)
        finally:
            trials = read_trials(run)
            for trial in (trial for trial in trials if not trial.outcome):
                TrackedRun(trial.run).end("KILLED")
        return _conclude(search, base, run, [trial for trial in trials if trial.outcome])


def _conclude(search: TuneConfig, base: TrainConfig, run: TrackedRun, trials: list[Trial]) -> Outcome:
    complete = [trial for trial in trials if trial.outcome == ledger.COMPLETE]
    if not complete:
        raise MixpoetError(f"no trial ran to its end; see the run {run.id} in MLflow")
    best = max(complete, key=lambda trial: (trial.metrics["eval/fluency_margin"] >= 0, trial.metrics[OBJECTIVE]))
    folder = home() / "searches" / run.id
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "best.yaml").write_text(with_values(base, best.values).as_yaml(), "utf-8")
    draw_plots(search, trials, folder)
    run.log_folder(folder)
    run.log_metrics({OBJECTIVE: best.metrics[OBJECTIVE]})
    run.set_tag("best", best.name)
    return Outcome(run.id, trials, best, folder / "best.yaml")
