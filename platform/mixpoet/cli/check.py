"""`mixpoet check`."""

import sys
from itertools import chain
from typing import TYPE_CHECKING

import click

from mixpoet.cli.streams import arriving_lines, echo_json, encoding_option, json_option
from mixpoet.errors import BadInput

if TYPE_CHECKING:
    from mixpoet.prosody.checker import Finding, Verdict
    from mixpoet.prosody.schemes import SchemeVerdict


@click.command()
@click.argument("text", nargs=-1)
@click.option(
    "--book",
    type=click.Choice(["pingshui", "xinyun", "tongyun"], False),
    default="pingshui",
    show_default=True,
)
@click.option("--scheme", default="", help="For Dutch: the scheme to follow. On stdin it also joins a poem's stanzas.")
@click.option("--model", default="nl", show_default=True, help="Whose pronunciations judge verse in Latin letters.")
@encoding_option
@json_option
def check(text: tuple[str, ...], book: str, scheme: str, model: str, encoding: str, as_json: bool) -> int:
    """Judge Chinese tones and rhyme, or find a Dutch poem's scheme. Exits with 1 on a fault.

    Without TEXT, it reads poems parted by blank lines from stdin. Under each Chinese line, 平 is level, 仄 oblique,
    and 中 a character with both tones.

    \b
    mixpoet check 白日依山尽，黄河入海流。欲穷千里目，更上一层楼。
    mixpoet check --book xinyun --json < poems.txt
    mixpoet check --scheme sonnet < sonnetten.txt
    """
    from pydantic import TypeAdapter

    from mixpoet import checking
    from mixpoet.prosody.checker import Verdict
    from mixpoet.prosody.schemes import SchemeVerdict

    given = "\n".join(text) if text != ("-",) else ""
    rows = (
        given.splitlines()
        if text and text != ("-",)
        else chain.from_iterable(arriving_lines(sys.stdin.buffer, encoding))
    )
    adapter, status = TypeAdapter[Verdict | SchemeVerdict](Verdict | SchemeVerdict), None
    for block in [given] if checking.is_alphabetic(given) else checking.poems_in(rows, scheme):
        try:
            verdict = checking.check(block, book, scheme, model)
        except BadInput as error:
            echo_json({"ok": False, **error.as_json()}) if as_json else click.echo(f"Error: {error}\n")
            status = error.exit_status
            continue
        if as_json:
            click.echo(adapter.dump_json(verdict))
        else:
            click.echo(_rendered(verdict) if isinstance(verdict, Verdict) else _rendered_scheme(verdict))
        status = max(status or 0, int(not verdict.ok))
    if status is None:
        raise BadInput("there is no poem to check; give it as an argument or on stdin")
    return status


def _rendered(verdict: "Verdict") -> str:
    faulty = {(fault.line, fault.position) for fault in verdict.faults}
    rows = [verdict.title] if verdict.title.isprintable() and verdict.title else []
    for number, line in enumerate(verdict.lines, 1):
        rows.append("".join(click.style(c, fg="red") if (number, i) in faulty else c for i, c in enumerate(line, 1)))
        rows += [click.style(tones, dim=True) for tones in verdict.tones[number - 1 : number]]
    summary = " · ".join(filter(None, (verdict.form, verdict.book, verdict.rhyme)))
    return _concluded(rows, summary, fault=verdict.faults, warning=verdict.warnings, licence=verdict.licences)


def _rendered_scheme(verdict: "SchemeVerdict") -> str:
    columns = zip(verdict.scheme.replace(" ", ""), verdict.syllables, verdict.lines, verdict.keys, strict=True)
    rows = [
        f"{letter} {count:2}  {_printable(line)}  {click.style('-' + key, dim=True)}"
        for letter, count, line, key in columns
    ]
    return _concluded(rows, verdict.scheme, fault=verdict.faults, warning=verdict.warnings)


def _printable(text: str) -> str:
    return "".join(char if char.isprintable() else " " for char in text)


def _concluded(rows: list[str], summary: str, **graded: "list[Finding]") -> str:
    verdict = click.style("not ok", fg="red") if graded["fault"] else click.style("ok", fg="green")
    rows = [*rows, f"{verdict} · {summary}"]
    for grade, findings in graded.items():
        rows += [f"  {grade} {finding.rule}{_where(finding)}: {finding.message}" for finding in findings]
    return "\n".join(rows) + "\n"


def _where(finding: "Finding") -> str:
    line = f", line {finding.line}" if finding.line else ""
    return f"{line}, character {finding.position} ({finding.character})" if finding.position else line
