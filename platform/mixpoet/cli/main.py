"""The `mixpoet` command."""

import atexit
import gc
import os
import signal
import sys

import click

from mixpoet.cli import (
    bench,
    check,
    demo,
    doctor,
    evaluate,
    generate,
    jobs,
    models,
    prepare,
    serve,
    topics,
    train,
    tune,
)
from mixpoet.errors import MixpoetError
from mixpoet.privacy import stay_private

_INTERRUPTED = 130


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="mixpoet")
def mixpoet() -> None:
    """Controllable poetry: write and check it, and train, compare and serve its models.

    \b
    mixpoet generate 春风 --mix experience=military
    mixpoet generate zee --model nl --scheme ABAB
    mixpoet check 白日依山尽，黄河入海流。欲穷千里目，更上一层楼。
    mixpoet demo
    """


for command in (
    generate.generate,
    check.check,
    topics.topics,
    prepare.prepare,
    train.train,
    tune.tune,
    evaluate.evaluate,
    evaluate.ratings,
    models.models,
    models.ui,
    serve.serve,
    bench.bench,
    demo.demo,
    jobs.jobs,
    doctor.doctor,
):
    mixpoet.add_command(command)


def main() -> None:
    stay_private()
    atexit.register(gc.freeze)  # a last collection over torch and Numba would add 0.4 s to each command
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that servers and runs are closed, as on Ctrl-C
    if not sys.stderr.isatty():  # a log gets a line of progress now and then, not ten a second
        os.environ.setdefault("TQDM_MININTERVAL", "10")
    try:
        sys.exit(mixpoet(prog_name="mixpoet", standalone_mode=False))
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except click.Abort:
        sys.exit(_INTERRUPTED)
    except MixpoetError as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(error.exit_status)
    except OSError as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(1)
