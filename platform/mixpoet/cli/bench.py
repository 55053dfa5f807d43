"""`mixpoet bench`."""

import tempfile
from pathlib import Path
from typing import Any

import click

from mixpoet.cli.streams import echo_json, json_option
from mixpoet.errors import BadInput


@click.command()
@click.argument("what", type=click.Choice(["train", "generate", "serve"]))
@click.argument("overrides", nargs=-1, metavar="[KEY=VALUE]...")
@click.option("--preset", default="paper", show_default=True, help="Time this preset or spec, with untrained weights.")
@click.option("--model", help="Time this model instead, with its own decoding.")
@click.option("--device", type=click.Choice(["cpu", "cuda"]), default="cpu", show_default=True)
@click.option("--poems", type=click.IntRange(2), default=1000, show_default=True, help="In the batch, or under load.")
@click.option(
    "--repeats", type=click.IntRange(1), help="Timed calls or steps. The default is 40 calls, 25 for nl, or 10 steps."
)
@click.option("--ray", "on_ray", is_flag=True, help="Train on Ray Train's workers, not in this process.")
@json_option
def bench(
    what: str,
    overrides: tuple[str, ...],
    preset: str,
    model: str | None,
    device: str,
    poems: int,
    repeats: int | None,
    on_ray: bool,
    as_json: bool,
) -> None:
    """Time training, writing or serving. Times are medians; docs/performance.md has the method.

    \b
    mixpoet bench generate --model zh
    mixpoet bench train --preset paper tied=false --device cuda
    mixpoet bench train --ray workers=2 threads=1
    """
    from mixpoet.benchmarks.generation import bench_generate, bench_prose
    from mixpoet.benchmarks.stand_in import stand_in
    from mixpoet.benchmarks.training import bench_train
    from mixpoet.models.kernels import pick_device
    from mixpoet.poets.kinds import open_bundle
    from mixpoet.poets.poet import Poet
    from mixpoet.poets.prose.bundle import ProseBundle
    from mixpoet.poets.prose.poet import ProsePoet
    from mixpoet.references import model_folder
    from mixpoet.training.config import load_config
    from mixpoet.training.verse import continuing

    config, where = load_config(preset, [*overrides, f"device={device}"]), pick_device(device)
    bundle = open_bundle(model_folder(model or "zh"))
    if isinstance(bundle, ProseBundle) and what == "generate":
        return _show(model, bench_prose(ProsePoet(bundle), repeats or 25), as_json)
    if isinstance(bundle, ProseBundle) or config.prose:
        raise BadInput("for prose there is `bench generate --model nl`; a training run logs its own speed")
    if model:
        config = continuing(config, bundle.manifest).model_copy(update={"vocabulary": bundle.vocabulary.size})
    elif what != "train":
        material = stand_in(config, bundle)
        bundle = material.bundle(material.new_model(config), config, {})
    figures: dict[str, Any]
    if what == "train" and (on_ray or config.workers > 1):
        from mixpoet.cluster.bench import bench_workers

        figures = bench_workers(config, bundle, repeats or 10)
    elif what == "train":
        figures = bench_train(config, bundle, where, repeats or 10)
    elif what == "generate":
        figures = bench_generate(Poet(bundle, device=where), poems, repeats or 40)
    else:
        from mixpoet.service.bench import bench_serve

        with tempfile.TemporaryDirectory(prefix="mixpoet-") as scratch:
            bundle.save(Path(scratch))
            figures = bench_serve(Path(scratch), poems)
    _show(model or preset, figures, as_json)


def _show(model: str | None, figures: dict[str, Any], as_json: bool) -> None:
    figures = {"model": model} | {k: round(v, 2) if isinstance(v, float) else v for k, v in figures.items()}
    echo_json(figures) if as_json else click.echo("\n".join(f"{name:26}{value}" for name, value in figures.items()))
