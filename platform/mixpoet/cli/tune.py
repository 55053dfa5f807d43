"""`mixpoet tune`."""

import click

from mixpoet.cli.streams import echo_json, json_option, say
from mixpoet.cli.train import split_spec
from mixpoet.errors import BadInput

_SHOWN = ("objective", "valid/prior_nll", "eval/control", "eval/inter_js", "eval/fluency_margin")


@click.command()
@click.argument("arguments", nargs=-1, metavar="PRESET|SPEC [KEY=VALUE]...")
@click.option("--resume", metavar="RUN", help="The id or name of a search. Only `trials` and `minutes` may change.")
@json_option
def tune(arguments: tuple[str, ...], resume: str | None, as_json: bool) -> None:
    """Search a space of training keys with Ray Tune, and write the best as a spec. Presets: smoke, weights.

    \b
    mixpoet tune smoke
    mixpoet tune tune/subspaces.yaml trials=32 steps=2000
    mixpoet tune --resume 5f0c2a… trials=48
    """
    from tabulate import tabulate

    from mixpoet.cluster.tuning.config import TuneConfig, load_search
    from mixpoet.training.config import parse_overrides

    spec, overrides = split_spec(arguments)
    if spec and not resume:
        run, (search, base) = None, load_search(spec, overrides)
    elif resume:
        from mixpoet.cluster.tuning.job import stored_search

        (run, search, base), budget = stored_search(resume), parse_overrides(overrides)
        for key in budget.keys() - {"trials", "minutes", "concurrency"}:
            raise BadInput("a resumed search keeps its settings, but for trials, minutes and concurrency", key)
        search = TuneConfig.parse(search.model_dump(exclude_unset=True) | budget)
    else:
        raise BadInput("name a preset or a spec, as in `mixpoet tune smoke`")
    from mixpoet.cluster.tuning.job import run_search

    outcome = run_search(search, base, run, say)
    rows = [
        {
            "trial": t.name,
            **t.values,
            "outcome": t.outcome,
            **{n.split("/")[-1]: t.metrics.get(n) for n in _SHOWN},
        }
        for t in outcome.trials
    ]
    if as_json:
        return echo_json({"run": outcome.run, "best": outcome.best.name, "spec": str(outcome.spec), "trials": rows})
    click.echo(tabulate(rows, "keys", floatfmt=".4g"))
    click.echo(f"\nThe best is {outcome.best.name}: mixpoet train {outcome.spec}")
