import subprocess
import sys
from pathlib import Path

import pytest


def test_platform_is_not_a_package():
    """It would shadow the standard library's module of that name."""
    assert not (Path(__file__).parents[1] / "platform" / "__init__.py").exists()


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["generate", "春风"], {"ray", "mlflow", "boto3", "sklearn", "pyarrow"}),
        (["check", "白日依山尽"], {"torch", "numpy"}),
        (["--help"], {"torch", "pydantic", "numpy"}),
    ],
)
def test_commands_import_only_what_they_need(arguments, unwanted):
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "mixpoet", *arguments], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert result.stdout
    assert "click" in imported
    assert not imported & unwanted
