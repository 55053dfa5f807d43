"""The connection to MLflow: `MLFLOW_TRACKING_URI`, or else `mlflow.db` in mixpoet's home."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

from filelock import FileLock

from mixpoet.errors import BadInput, MixpoetError
from mixpoet.files import home
from mixpoet.privacy import stay_private

if TYPE_CHECKING:
    from mlflow import MlflowClient

EXPERIMENT = "mixpoet"
_SHOW_AS_TRAINING = {"mlflow.experimentKind": "custom_model_development"}


def embedded_uri() -> str:
    return f"sqlite:///{home() / 'mlflow.db'}"


def tracking_uri() -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or embedded_uri()


@contextmanager
def connected() -> Iterator["MlflowClient"]:
    """A client whose failures become one clear message."""
    stay_private()
    # MLflow's own default retries for four minutes before it says that a server is down.
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "3")
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR", "1")
    from boto3.exceptions import Boto3Error
    from botocore.exceptions import BotoCoreError, ClientError
    from mlflow.exceptions import MlflowException
    from requests import RequestException

    try:
        yield _open(tracking_uri())[0]
    except MlflowException as error:
        if error.error_code in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"):
            raise BadInput(f"MLflow: {error.message}", code="not_found") from None
        if "disk is full" in error.message:
            raise MixpoetError("the disk of MLflow's database is full; make room, then --resume", code="disk") from None
        code = "refused" if error.error_code in ("PERMISSION_DENIED", "UNAUTHENTICATED") else "tracking"
        raise MixpoetError(f"MLflow failed: {error.message[:300]}", code=code) from None
    except (RequestException, Boto3Error, BotoCoreError, ClientError) as error:
        code = (
            "refused"
            if re.search("AccessDenied|NoSuchBucket|InvalidAccessKeyId|credentials", str(error))
            else "tracking"
        )
        raise MixpoetError(f"MLflow's artifact store failed: {str(error)[:300]}", code=code) from None


def experiment_id() -> str:
    with connected():
        return _open(tracking_uri())[1]


@cache
def _open(uri: str) -> tuple["MlflowClient", str]:
    from mlflow import MlflowClient

    home().mkdir(parents=True, exist_ok=True)
    with FileLock(home() / "mlflow.lock"):  # processes that create a sqlite store together corrupt it
        client = MlflowClient(uri, uri)
        if experiment := client.get_experiment_by_name(EXPERIMENT):
            return client, experiment.experiment_id
        artifacts = None if uri.startswith("http") else (home() / "artifacts").as_uri()
        return client, client.create_experiment(EXPERIMENT, artifacts, _SHOW_AS_TRAINING)
