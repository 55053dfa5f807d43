"""Text in and out, as every command does it."""

import codecs
import io
import json
from collections.abc import Iterator
from typing import Any, BinaryIO, cast

import click

from mixpoet.errors import BadInput, decoding

_CHUNK_BYTES = 16_384
_LONGEST_LINE = 2**20

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
encoding_option = click.option("--encoding", default="utf-8", show_default=True, help="Of the input.")


def echo_json(value: Any) -> None:
    click.echo(json.dumps(value, ensure_ascii=False))


def say(message: str) -> None:
    click.echo(message, err=True)


def arriving_lines(stream: BinaryIO, encoding: str) -> Iterator[list[str]]:
    """Lines in batches, as they arrive: a large file is never held whole, and a pipe is answered at once."""
    with decoding(encoding, "the input"):
        decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), translate=True)
        rest = ""
        while chunk := cast(io.BufferedReader, stream).read1(_CHUNK_BYTES):
            *lines, rest = (rest + decoder.decode(chunk)).split("\n")
            if len(rest) > _LONGEST_LINE:
                raise BadInput(f"a line of the input has more than {_LONGEST_LINE} characters")
            yield [line.removeprefix("\ufeff") for line in lines]
        yield (rest + decoder.decode(b"", final=True)).removeprefix("\ufeff").splitlines()
