"""One trial: train, and at each checkpoint measure what compares across trials."""

import json
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np
from ray import tune

from mixpoet.cluster.inputs import Gatherer
from mixpoet.cluster.tuning.config import Objective, TuneConfig
from mixpoet.cluster.tuning.ledger import OBJECTIVE
from mixpoet.cluster.workers import fit_on_workers, measured
from mixpoet.evaluation.grading import Grader
from mixpoet.evaluation.metrics import Row
from mixpoet.models.kernels import pick_device
from mixpoet.poets.kinds import poet_of
from mixpoet.training.config import TrainConfig, with_values
from mixpoet.training.plain import fit_here

RUNG, NEWS = "rung", "news"


@dataclass(frozen=True)
class Setting:
    search: TuneConfig
    base: TrainConfig
    gather: Gatherer
    grade: Grader


def score(weights: Objective, prior_nll: float, row: Row) -> dict[str, float]:
    """The training loss will not do: α and β scale it, and AUS's has no KL."""
    factors = [row[name.replace("f1.", "control.", 1)].value for name in row if name.startswith("f1.corpus.")]
    factors += [row[name].value for name in row.keys() & {"control.corpus.topic"} if not factors]
    control, diversity = float(np.mean(factors or [0])), row["inter_js"].value
    margin = min(estimate.value for name, estimate in row.items() if name.startswith("fluency_margin"))
    # Diversity and control are easy to game, so they count for a trial only while the guard holds.
    earned = weights.control * control if margin >= 0 else margin
    return {
        OBJECTIVE: earned - weights.likelihood * prior_nll - weights.diversity * diversity,
        "eval/control": control,
        "eval/inter_js": diversity,
        "eval/fluency_margin": margin,
    }


def run_trial(values: dict[str, Any], setting: Setting) -> None:
    """Everything for MLflow travels in Tune's reports, so that only the driver needs to reach it."""
    config, news = with_values(setting.base, values), []
    material = setting.gather(config)
    with closing((fit_on_workers if config.workers > 1 else fit_here)(config, material)) as steps:
        for progress in steps:
            metrics = (progress if config.workers > 1 else measured(progress)).metrics
            news.append((progress.step, progress.stage, metrics, progress.poems))
            if not progress.checkpoint:
                continue
            device = pick_device(config.device if config.workers == 1 else "cpu")
            row = setting.grade(poet_of(material.bundle_from(progress.checkpoint), device=device))
            metrics |= score(setting.search.objective, metrics["valid/prior_nll"], row)
            # ASHA goes by the part of its run that a trial has done. The baseline stays below the first rung.
            done = 0 if values == setting.search.baseline else 100 * progress.step / config.steps
            report = json.dumps({"progress": news, "hashes": material.hashes})
            tune.report({OBJECTIVE: metrics[OBJECTIVE], RUNG: done, NEWS: report})
            news = []
