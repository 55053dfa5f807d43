"""The base of every request and config: frozen, typed, and closed to unknown keys."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from mixpoet.errors import BadInput


class Schema(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def parse(cls, data: Any) -> Self:
        """Validate a mapping or JSON bytes, raising `BadInput` for the first fault."""
        try:
            return cls.model_validate_json(data) if isinstance(data, bytes) else cls.model_validate(data)
        except ValidationError as error:
            raise _explain(error.errors()[0]) from None


def _explain(fault: Mapping[str, Any]) -> BadInput:
    field = ".".join(str(part) for part in fault["loc"]) or None
    if fault["type"] == "extra_forbidden":
        return BadInput("unknown key", field, "unknown_field")
    if fault["type"] == "json_invalid":
        return BadInput(fault["msg"], code="invalid_json")
    return BadInput(fault["msg"].removeprefix("Value error, "), field)
