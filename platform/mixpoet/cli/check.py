"""`mixpoet check`."""

import sys
from itertools import chain
from typing import TYPE_CHECKING

import click

from mixpoet.cli.streams import arriving_lines, echo_json, encoding_option, json_option
from mixpoet.errors import BadInput

if TYPE_CHECKING:
    from mixpoet.prosody.checker import Finding, Verdict


@click.command()
@click.argument("text", nargs=-1)
@click.option(
    "--book",
    type=click.Choice(["pingshui", "xinyun", "tongyun"], False),
    default="pingshui",
    show_default=True,
)
@encoding_option
@json_option
def check(text: tuple[str, ...], book: str, encoding: str, as_json: bool) -> int:
    """Judge tones and rhyme. Without TEXT, read poems parted by blank lines from stdin.

    Under each line, 平 is level, 仄 oblique, and 中 a character with both tones. Exits with 1 on a fault.

    \b
    mixpoet check 白日依山尽，黄河入海流。欲穷千里目，更上一层楼。
    mixpoet check --book xinyun --json < poems.txt
    """
    from pydantic import TypeAdapter

    from mixpoet.prosody import pasted
    from mixpoet.prosody.checker import Verdict

    rows = (
        "\n".join(text).splitlines()
        if text and text != ("-",)
        else chain.from_iterable(arriving_lines(sys.stdin.buffer, encoding))
    )
    adapter, status = TypeAdapter(Verdict), None
    for _, block in pasted.numbered_blocks(rows):
        try:
            verdict = pasted.check(block, book)
        except BadInput as error:
            echo_json({"ok": False, **error.as_json()}) if as_json else click.echo(f"Error: {error}\n")
            status = error.exit_status
            continue
        click.echo(adapter.dump_json(verdict) if as_json else _rendered(verdict))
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
    rows.append(click.style("ok" if verdict.ok else "not ok", fg="green" if verdict.ok else "red") + f" · {summary}")
    for grade, findings in (
        ("fault", verdict.faults),
        ("warning", verdict.warnings),
        ("licence", verdict.licences),
    ):
        rows += [f"  {grade} {finding.rule}{_where(finding)}: {finding.message}" for finding in findings]
    return "\n".join(rows) + "\n"


def _where(finding: "Finding") -> str:
    line = f", line {finding.line}" if finding.line else ""
    return f"{line}, character {finding.position} ({finding.character})" if finding.position else line
