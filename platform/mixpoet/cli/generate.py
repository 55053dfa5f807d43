"""`mixpoet generate`."""

import json
import re
from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from mixpoet.cli.streams import arriving_lines, echo_json, encoding_option, json_option, say
from mixpoet.errors import BadInput, MixpoetError

if TYPE_CHECKING:
    from mixpoet.poets.kinds import AnyPoet
    from mixpoet.text.messages import Request, Response

_LINE_BREAKS = re.compile(r"[,，。;；!！|/\n]|(?<=[^_?？]{5})？")
_MODELS_KEPT = 4


def parse_mix(text: str) -> dict[str, dict[str, float]]:
    """`era=troubled`, or with weights `era=troubled:0.7,prosperous:0.3`."""
    mix: dict[str, dict[str, float]] = {}
    factor = ""
    for part in filter(str.strip, re.split("[,，+]", text)):
        named, _, choice = part.rpartition("=")
        factor, (name, _, weight) = named.strip() or factor, choice.partition(":")
        try:
            mix.setdefault(factor, {})[name.strip()] = float(weight or 1)
        except ValueError:
            factor = ""
        if not factor:
            raise BadInput(f"{part!r} is not like era=troubled or era=troubled:0.7,prosperous:0.3", "mix")
    return mix


def parse_topic(text: str) -> dict[str, str]:
    """`37`, or with weights `37:0.7,12:0.3`."""
    return {number.strip(): weight or "1" for number, _, weight in (part.partition(":") for part in text.split(","))}


@click.command()
@click.argument("keyword", required=False)
@click.option("--form", help="jueju5, jueju7 (default), lushi5 or lushi7.")
@click.option("--book", help="pingshui (default), xinyun or tongyun.")
@click.option("--mix", multiple=True, help="Classes, or weights over them. The rest is inferred from the keyword.")
@click.option("--each-mixture", is_flag=True, default=None, help="Write in every mixture of the other factors.")
@click.option("--acrostic", help="The first characters of the lines.")
@click.option("--template", multiple=True, help="Lines parted by commas. Each _ and each empty line is written.")
@click.option("--rhyme", help="A rhyme class, or a character that has the rhyme.")
@click.option("--avoid", multiple=True, help="Characters and words to leave out, parted by commas.")
@click.option("--scheme", help="For nl: a letter a line, as in ABAB (default) or 'AABB CCDD', or sonnet.")
@click.option(
    "--topic", type=parse_topic, metavar="TOPIC", help="For nl: a number from `mixpoet topics`, or 45:2,32:1."
)
@click.option("--syllables", help="For nl: 8-11 (default) for all lines, or 8,6 and so on for the lines in turn.")
@click.option("--method", help="For nl: search (default), or filter, the slow baseline.")
@click.option("-n", type=int, help="How many distinct poems.")
@click.option("--seed", type=int, help="Replays a poem.")
@click.option("--adventure", type=float, help="From 0, safe, to 1, bold. The default is 0.5.")
@click.option("--beam", type=int, help="The search's width.")
@click.option("--model", help="zh (default), nl, a bundle's folder, s3://… or models:/NAME@ALIAS.")
@click.option("--device", type=click.Choice(["cpu", "cuda", "auto"]), default="cpu", show_default=True)
@click.option("--requests", type=click.File("rb"), help="JSON Lines, - for stdin. The other options are its defaults.")
@encoding_option
@json_option
def generate(device: str, requests: BinaryIO | None, encoding: str, as_json: bool, **options: Any) -> int:
    """Write poems.

    \b
    mixpoet generate 春风 --mix experience=military,era=troubled -n 3
    mixpoet generate 明月 --mix era=troubled:0.7,prosperous:0.3 --form lushi5
    mixpoet generate --acrostic 山高水长 --rhyme 东 --avoid 愁,何处
    mixpoet generate --template 白日依山尽,黄河入海流      continue a poem
    mixpoet generate --template ,,孤舟__月,              fix any characters
    mixpoet generate zee --model nl --scheme ABAB
    mixpoet generate --requests requests.jsonl --json
    """
    from mixpoet.references import load
    from mixpoet.text.messages import Request

    options["mix"] = parse_mix(",".join(options["mix"])) or ()
    options["template"] = tuple(line for text in options["template"] for line in _template_lines(text))
    fields = {name: value for name, value in options.items() if value not in (None, ())}
    poet_for = lru_cache(_MODELS_KEPT)(partial(load, device=device))
    try:
        request = Request.parse(fields)
        if requests is None:
            _show(poet_for(request.model or "zh").write(**fields), as_json)
            return 0
    except MixpoetError as error:
        if as_json:
            echo_json(error.as_json())
        raise
    status = 0
    for lines in arriving_lines(requests, encoding):
        for result in _answer([_parse_line(line, fields) for line in lines if line.strip()], poet_for):
            _show(result, as_json)
            status = max(status, getattr(result, "exit_status", 0))
    return status


def _template_lines(text: str) -> list[str]:
    return _LINE_BREAKS.split(text.rstrip("。!！\n").replace("，\n", "\n").replace("。\n", "\n"))


def _parse_line(line: str, defaults: dict[str, Any]) -> "Request | MixpoetError":
    from mixpoet.text.messages import Request

    try:
        fields = json.loads(line)
        if not isinstance(fields, dict):
            raise BadInput("each line must be one JSON object", code="invalid_json")
        return Request.parse(defaults | {key.strip().lower(): v for key, v in fields.items() if v is not None})
    except (ValueError, RecursionError) as error:
        return BadInput(f"each line must be one JSON object ({error})", code="invalid_json")
    except BadInput as error:
        return error


def _answer(
    parsed: "list[Request | MixpoetError]", poet_for: "Callable[[str], AnyPoet]"
) -> "list[Response | MixpoetError]":
    results: dict[int, Response | MixpoetError] = {}
    by_model: dict[str, dict[int, Request]] = defaultdict(dict)
    for index, request in enumerate(parsed):
        if isinstance(request, MixpoetError):
            results[index] = request
        else:
            by_model[request.model or "zh"][index] = request
    for model, requests in by_model.items():
        try:
            results.update(zip(requests, poet_for(model).write_many(list(requests.values())), strict=True))
        except MixpoetError as error:
            results.update(dict.fromkeys(requests, error))
    return [results[index] for index in range(len(parsed))]


def describe_mix(mix: dict[str, dict[str, float]]) -> str:
    return ", ".join(max(weights, key=weights.__getitem__) for weights in mix.values())


def _show(result: "Response | MixpoetError", as_json: bool) -> None:
    if isinstance(result, MixpoetError):
        echo_json(result.as_json()) if as_json else click.echo(f"Error: {result}\n")
    elif as_json:
        click.echo(result.model_dump_json())
    else:
        for note in result.notes:
            say(note)
        for poem in result.poems:
            lines, stanzas = iter(poem.lines), poem.rhyme.split() if poem.topic else [poem.lines]
            click.echo("\n\n".join("\n".join(next(lines) for _ in stanza) for stanza in stanzas))
            about = f"topic {max(poem.topic, key=poem.topic.__getitem__)}" if poem.topic else describe_mix(poem.mix)
            say(click.style(" · ".join(filter(None, (poem.rhyme, about, f"seed {result.seed}"))), dim=True))
            click.echo()
