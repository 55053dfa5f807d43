"""`mixpoet serve`."""

import threading
from contextlib import suppress
from typing import BinaryIO

import click

from mixpoet.cli.streams import arriving_lines, encoding_option, say


@click.command()
@click.argument("settings", nargs=-1, metavar="[KEY=VALUE]...")
@click.option(
    "--model",
    "models",
    multiple=True,
    metavar="[NAME=]REF",
    help="Repeat for several. Default: the starters.",
)
@click.option("--host", default="127.0.0.1", show_default=True, help="Any other needs keys in MIXPOET_API_KEYS.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True)
@click.option("--blocklist", type=click.File("rb"), help="Words that no poem may hold, one a line.")
@encoding_option
def serve(
    settings: tuple[str, ...],
    models: tuple[str, ...],
    host: str,
    port: int,
    blocklist: BinaryIO | None,
    encoding: str,
) -> None:
    """Serve models over HTTP on Ray Serve, until Ctrl-C. docs/serving.md lists the keys.

    \b
    mixpoet serve
    mixpoet serve --model models:/zh@champion --model old=models:/zh/1 max_replicas=4
    """
    from mixpoet.service.config import ServeConfig
    from mixpoet.service.launch import serving
    from mixpoet.training.config import parse_overrides

    fields = parse_overrides(settings) | ({"models": models} if models else {})
    if blocklist:
        fields["blocklist"] = [line for lines in arriving_lines(blocklist, encoding) for line in lines if line.strip()]
    with serving(ServeConfig.parse(fields), host, port) as address:
        click.echo(address)
        wait_for_interrupt()


def wait_for_interrupt() -> None:
    say("Ready. Ctrl-C stops it.")
    with suppress(KeyboardInterrupt):
        threading.Event().wait()
