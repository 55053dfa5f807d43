"""`mixpoet demo`."""

from contextlib import ExitStack

import click

from mixpoet.cli.evaluate import corpus_option
from mixpoet.cli.generate import describe_mix
from mixpoet.cli.serve import wait_for_interrupt
from mixpoet.cli.streams import say
from mixpoet.cli.train import follow


@click.command()
@click.option("--exit", "leave", is_flag=True, help="Stop after the poems.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="The endpoint's.")
@click.option("--ui-port", type=click.IntRange(0, 65535), default=5001, show_default=True, help="MLflow's.")
@corpus_option
def demo(leave: bool, port: int, ui_port: int, corpus: str | None) -> None:
    """The whole loop: corpus, Ray Train, MLflow, Ray Serve, and 春风 in six mixtures over HTTP."""
    import httpx

    from mixpoet.cluster.dashboard import mlflow_ui
    from mixpoet.cluster.inputs import material_for
    from mixpoet.cluster.processes import LOOPBACK, free_port
    from mixpoet.cluster.startup import ray_session
    from mixpoet.cluster.train import TrainJob
    from mixpoet.service.config import ServeConfig, own_credentials
    from mixpoet.service.launch import check_address, serving
    from mixpoet.training.config import load_config, with_values

    port, ui_port = check_address(LOOPBACK, port), free_port(LOOPBACK, ui_port, "ui-port")
    say("1/4 The corpus")
    config, material = material_for(with_values(load_config("demo"), {"corpus": corpus}))
    with ExitStack() as stack:
        say(f"2/4 Training on {config.workers} workers, from the shipped model")
        job = TrainJob(config, material)
        stack.enter_context(ray_session(cpus=config.workers))
        follow(job, config.steps)
        say(f"3/4 Serving {job.model}")
        ui_address = stack.enter_context(mlflow_ui(ui_port))
        address = stack.enter_context(serving(ServeConfig(models=(job.model,)), LOOPBACK, port))
        say("4/4 Asking over HTTP\n")
        headers = own_credentials()
        request = {"keyword": "春风", "each_mixture": True}
        answer = httpx.post(f"{address}/v1/poems", json=request, headers=headers, timeout=60, trust_env=False)
        for poem in answer.raise_for_status().json()["poems"]:
            click.echo("\n".join([f"春风 · {describe_mix(poem['mix'])}", *poem["lines"], ""]))
        click.echo(f"Endpoint and page: {address}\nMLflow: {ui_address()}")
        if not leave:
            wait_for_interrupt()
