"""`mixpoet train`."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from mixpoet.cli.streams import echo_json, json_option, say
from mixpoet.errors import BadInput

if TYPE_CHECKING:
    from mixpoet.training.loop import Progress


@click.command()
@click.argument("arguments", nargs=-1, metavar="PRESET|SPEC [KEY=VALUE]...")
@click.option("--resume", metavar="RUN", help="The id or name of an unfinished run, or a plain run's folder.")
@click.option("--plain", type=click.Path(path_type=Path), help="Train into this folder, with neither Ray nor MLflow.")
@json_option
def train(arguments: tuple[str, ...], resume: str | None, plain: Path | None, as_json: bool) -> None:
    """Train a model on Ray Train, track it in MLflow and register it.

    Presets: smoke, paper, starter, finetune, demo and scorer for Chinese verse; nl and nl-smoke for prose.

    \b
    mixpoet train smoke
    mixpoet train paper recipe=ig beta=0.5 workers=2
    mixpoet train finetune corpus=corpora/moods name=moods
    mixpoet train jobs/starter-gpu.yaml
    mixpoet train --resume 5f0c2a…
    """
    from mixpoet.cluster.inputs import material_for
    from mixpoet.cluster.train import TrainJob, unfinished_run
    from mixpoet.files import require_unused
    from mixpoet.training.config import load_config, parse_overrides, with_values
    from mixpoet.training.plain import SPEC_FILE, train_into

    spec, overrides = split_spec(arguments)
    config, resumed = load_config(spec) if spec else None, None
    if resume and (Path(resume) / SPEC_FILE).is_file():
        plain, config = Path(resume), config or load_config(str(Path(resume) / SPEC_FILE))
        require_unused(plain / "bundle", "resume")
    elif resume:
        resumed, stored = unfinished_run(resume)
        plain, config = None, config or stored
    elif plain:
        require_unused(plain, "plain")
    if config is None:
        raise BadInput("name a preset or a spec, as in `mixpoet train smoke`")
    config, material = material_for(with_values(config, parse_overrides(overrides)))
    if plain:
        follow(train_into(plain, config, material), config.steps)
        result = {"model": str(plain / "bundle")}
    else:
        job = TrainJob(config, material, resumed)
        say(f"Run {job.run.id}. If it stops: mixpoet train --resume {job.run.id}")
        follow(job, config.steps)
        result = {"model": job.model, "run": job.run.id}
    echo_json(result) if as_json else click.echo(result["model"])


def split_spec(arguments: tuple[str, ...]) -> tuple[str | None, tuple[str, ...]]:
    """The preset or spec, which a resumed run may leave out, and the overrides."""
    return (arguments[0], arguments[1:]) if arguments and "=" not in arguments[0] else (None, arguments)


def follow(steps: "Iterable[Progress]", total: int) -> None:
    from tqdm import tqdm

    with tqdm(total=total, desc="Starting", unit="step") as bar:
        for progress in steps:
            bar.set_description(progress.stage, refresh=False)
            bar.set_postfix(nll=f"{progress.metrics['train/nll']:.3f}", refresh=False)
            bar.update(progress.step - bar.n)
            if "valid/prior_nll" in progress.metrics:
                held_out, poem = progress.metrics["valid/prior_nll"], next(iter(progress.poems.values()))
                bar.write(f"Step {progress.step}: {held_out:.3f} nats a held-out token. {poem}", file=bar.fp)
