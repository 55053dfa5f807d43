"""What every poet offers. The library, the CLI, evaluation and HTTP all write through `write_many`."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any

from mixpoet.errors import BadInput, MixpoetError
from mixpoet.text.messages import ModelInfo, Request, Response


class BasePoet(ABC):
    """A loaded model. `mixpoet.load` makes one."""

    name: str
    version: str

    @abstractmethod
    def write_many(self, requests: Sequence[Request]) -> list[Response | MixpoetError]:
        """A response or a refusal for each request, in order. No request affects another."""

    @abstractmethod
    def describe(self) -> ModelInfo: ...

    def write(self, keyword: str = "", **fields: Any) -> Response:
        """Write to the fields of a `Request`. Raises `BadInput` for one that is wrong or cannot be met."""
        (result,) = self.write_many([Request.parse({"keyword": keyword, **fields})])
        if isinstance(result, MixpoetError):
            raise result
        return result

    def _refuse(self, request: Request, fields: Iterable[str], kind: str) -> None:
        for field in fields:
            if getattr(request, field) != Request.model_fields[field].default:
                raise BadInput(f"this is for {kind}, which the model {self.name} is not", field)
