"""Objects on S3 as local files. boto3 reads the usual AWS variables, `AWS_ENDPOINT_URL` among them."""

import hashlib
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any

import boto3
from boto3.exceptions import Boto3Error
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError
from filelock import FileLock

from mixpoet.errors import BadInput, MixpoetError
from mixpoet.files import home, staged
from mixpoet.privacy import stay_private

_UNFINISHED = ".unfinished"


@contextmanager
def _opened(uri: str) -> Iterator[tuple[Any, str, str]]:
    """A client, the bucket and the key."""
    stay_private()
    bucket, _, key = uri.removeprefix("s3://").partition("/")
    try:
        yield boto3.client("s3"), bucket, key.strip("/")
    except NoCredentialsError:
        hint = "set the AWS variables, or AWS_EC2_METADATA_DISABLED=false to use an instance's role"
        raise BadInput(f"{uri}: no AWS credentials; {hint}") from None
    except ClientError as error:
        refused = 400 <= error.response["ResponseMetadata"]["HTTPStatusCode"] < 500
        raise (BadInput if refused else MixpoetError)(f"{uri}: {error}") from None
    except (BotoCoreError, Boto3Error) as error:
        raise MixpoetError(f"{uri}: {error}") from None


def _objects(client: Any, bucket: str, key: str) -> dict[str, str]:
    """The ETag of the object `key`, or of each object under it."""
    pages = client.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=key)
    found = {item["Key"]: item["ETag"] for page in pages for item in page.get("Contents", ())}
    if key in found:
        return {key: found[key]}
    return {k: tag for k, tag in found.items() if (not key or k.startswith(f"{key}/")) and not k.endswith("/")}


def fetch(uri: str) -> Path:
    """The object, or the folder of objects, in the cache. It is downloaded again only if it has changed."""
    with _opened(uri) as (client, bucket, key):
        objects = _objects(client, bucket, key)
        if not objects:
            raise BadInput(f"there is nothing at {uri}")
        if f"{key}/{_UNFINISHED}" in objects:
            raise BadInput(f"the upload to {uri} is under way, or broke off and must be made again")
        cache = home() / "cache" / "s3" / hashlib.sha256(repr((uri, objects)).encode()).hexdigest()[:16]
        cache.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(cache.with_suffix(".lock")):
            if not cache.exists():
                with staged(cache) as fresh:
                    for name in objects:
                        target = fresh / PurePosixPath(name).relative_to(PurePosixPath(key).parent)
                        if not target.resolve().is_relative_to(fresh):
                            raise BadInput(f"{uri} holds the key {name!r}, which is no file name")
                        target.parent.mkdir(parents=True, exist_ok=True)
                        client.download_file(bucket, name, str(target))
    return cache / PurePosixPath(key).name


def exists(uri: str) -> bool:
    with _opened(uri) as (client, bucket, key):
        objects = _objects(client, bucket, key)
    return bool(objects) and f"{key}/{_UNFINISHED}" not in objects


def probe(uri: str) -> None:
    """Write, read and delete a small object under the prefix."""
    with _opened(f"{uri.rstrip('/')}/.probe-{uuid.uuid4().hex}") as (client, bucket, key):
        client.put_object(Bucket=bucket, Key=key, Body=b"mixpoet")
        client.get_object(Bucket=bucket, Key=key)["Body"].read()
        client.delete_object(Bucket=bucket, Key=key)


def require_unused(uri: str) -> None:
    """What an upload left when it broke off may be replaced."""
    if exists(uri):
        raise BadInput(f"{uri} is in use; name a new prefix", "out")


def upload(folder: Path, uri: str) -> None:
    """A mark stands beside the files until all are there, so that no reader takes a part for the whole."""
    with _opened(uri) as (client, bucket, key):
        mark = {"Bucket": bucket, "Key": str(PurePosixPath(key, _UNFINISHED))}
        client.put_object(**mark, Body=b"")
        for path in sorted(folder.iterdir(), key=lambda path: path.suffix == ".json"):
            client.upload_file(str(path), bucket, str(PurePosixPath(key, path.name)))
        client.delete_object(**mark)
