"""The Optuna side of a search: its distributions, and the plots of what was learnt."""

from collections.abc import Sequence
from pathlib import Path

import optuna
from matplotlib.figure import Figure
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from mixpoet.cluster.tuning.config import Range, TuneConfig
from mixpoet.cluster.tuning.ledger import COMPLETE, FIRST_OBJECTIVE, Trial

_TRADE_OFFS = {"eval/control": "Control accuracy", "eval/inter_js": "inter-JS"}


def _distribution(own: Range) -> BaseDistribution:
    if own.choices:
        return CategoricalDistribution(own.choices)
    if isinstance(own.low, int) and isinstance(own.high, int):
        return IntDistribution(own.low, own.high, own.log)
    return FloatDistribution(own.low, own.high, own.log)


def distributions(config: TuneConfig) -> dict[str, BaseDistribution]:
    return {key: _distribution(own) for key, own in config.space.items()}


def draw_plots(config: TuneConfig, trials: Sequence[Trial], folder: Path) -> None:
    """Trials are compared at the first checkpoint, which they all reach; trade-offs are those of complete trials."""
    scored = [trial for trial in trials if FIRST_OBJECTIVE in trial.metrics]
    figure = Figure((3.2 * (len(config.space) + 1), 3.4), layout="constrained")
    importance, *slices = figure.subplots(1, len(config.space) + 1)
    if len({trial.metrics[FIRST_OBJECTIVE] for trial in scored}) > 1:
        study = optuna.create_study(direction="maximize")
        space = distributions(config)
        study.add_trials(
            optuna.create_trial(params=t.values, distributions=space, value=t.metrics[FIRST_OBJECTIVE]) for t in scored
        )
        shares = optuna.importance.get_param_importances(
            study, evaluator=optuna.importance.FanovaImportanceEvaluator(seed=0)
        )
        importance.barh(list(shares)[::-1], list(shares.values())[::-1])
    importance.set(title="Importance")
    for axes, (key, own) in zip(slices, config.space.items(), strict=True):
        ordered = sorted(scored, key=lambda trial: own.choices.index(trial.values[key]) if own.choices else 0)
        places = [str(trial.values[key]) if own.choices else trial.values[key] for trial in ordered]
        axes.scatter(places, [trial.metrics[FIRST_OBJECTIVE] for trial in ordered])
        axes.set(
            xlabel=key,
            ylabel="Objective at the first checkpoint",
            **({"xscale": "log"} if own.log and scored else {}),
        )
    figure.savefig(folder / "importance.png")

    figure = Figure((9, 4), layout="constrained")
    for axes, (metric, label) in zip(figure.subplots(1, 2), _TRADE_OFFS.items(), strict=True):
        for trial in (trial for trial in trials if trial.outcome == COMPLETE):
            point = trial.metrics["valid/prior_nll"], trial.metrics[metric]
            axes.scatter(*point, color="C0" if trial.metrics["eval/fluency_margin"] >= 0 else "C3")
            axes.annotate(trial.name, point, xytext=(4, 4), textcoords="offset points", fontsize=8)
        axes.set(xlabel="Held-out nats a character, under the prior", ylabel=label)
    figure.suptitle("Complete trials (red: the fluency guard fails)")
    figure.savefig(folder / "trade-offs.png")
