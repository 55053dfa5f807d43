"""A bundle as an MLflow model. MLflow stores this file as code, so that no pickle is needed."""

import json
from pathlib import Path
from typing import Any

import pandas as pd
from mlflow.models import set_model
from mlflow.pyfunc.model import PythonModel

from mixpoet.errors import BadInput
from mixpoet.poets.kinds import open_bundle, poet_of
from mixpoet.text.messages import Request

_JSON = ("mix", "template", "avoid", "topic")


class PoetModel(PythonModel):
    """A row is a request, whose `mix`, `template`, `avoid` and `topic` are JSON text. It gives its first poem."""

    def load_context(self, context: Any) -> None:
        self.poet = poet_of(open_bundle(Path(context.artifacts["bundle"])))

    def predict(self, context: Any, model_input: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        results: list[Any] = []
        for row in model_input.to_dict("records"):
            fields = {name: value for name, value in row.items() if not pd.isna(value)}
            try:
                fields |= {name: json.loads(fields[name]) for name in _JSON if name in fields}
                results.append(Request.parse(fields))
            except (ValueError, BadInput) as error:
                results.append(error)
        written = iter(self.poet.write_many([result for result in results if isinstance(result, Request)]))
        results = [next(written) if isinstance(result, Request) else result for result in results]
        return pd.DataFrame(
            [
                {"poem": "", "response": "", "error": str(result)}
                if isinstance(result, Exception)
                else {
                    "poem": "\n".join(result.poems[0].lines),
                    "response": result.model_dump_json(),
                    "error": "",
                }
                for result in results
            ],
            columns=["poem", "response", "error"],
        )


set_model(PoetModel())
