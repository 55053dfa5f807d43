"""`mixpoet topics`."""

import click

from mixpoet.cli.streams import echo_json, json_option
from mixpoet.errors import BadInput


@click.command()
@click.option("--model", default="nl", show_default=True, help="A model that learnt from prose.")
@click.option("--words", type=click.IntRange(1, 200), default=10, show_default=True, help="For each topic.")
@json_option
def topics(model: str, words: int, as_json: bool) -> None:
    """List a model's topics by their strongest words.

    \b
    mixpoet topics
    mixpoet generate --model nl --topic 45
    """
    from mixpoet.poets.manifest import ProseManifest, read_manifest
    from mixpoet.poets.prose.topics import read_topics
    from mixpoet.references import model_folder

    if not isinstance(read_manifest(folder := model_folder(model)), ProseManifest):
        raise BadInput(f"{model} has factors, not topics", "model")
    listed = read_topics(folder).top_words(words)
    if as_json:
        return echo_json({"topics": [{"topic": number, "words": own} for number, own in enumerate(listed)]})
    click.echo("\n".join(f"{number:3}  {' '.join(own)}" for number, own in enumerate(listed)))
