"""YAML, as specs and language files are written."""

from typing import Any

import yaml

from mixpoet.errors import BadInput


def parse_yaml(text: str | bytes, origin: str, field: str = "spec") -> Any:
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise BadInput(f"{origin} is not valid YAML: {' '.join(str(error).split())}", field) from None
