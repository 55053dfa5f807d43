"""What an operator sets for a deployment."""

import hashlib
import ipaddress
import os

from pydantic import Field

from mixpoet.errors import BadInput
from mixpoet.references import STARTERS
from mixpoet.text.schema import Schema

KEYS_VARIABLE = "MIXPOET_API_KEYS"
_SHORTEST_KEY = 16


class ServeConfig(Schema):
    models: tuple[str, ...] = Field(STARTERS, min_length=1, max_length=32)
    """References, each perhaps as `NAME=REFERENCE`. The first answers requests that name no model."""
    blocklist: tuple[str, ...] = Field((), max_length=5000)
    """Characters and words that no poem may hold."""

    max_body_bytes: int = Field(65_536, ge=1024)
    max_work: int = Field(640, ge=1)
    """Poems times beam, for one request."""
    max_queue: int = Field(128, ge=1)
    """Poems that one model may have waiting or under way."""
    rate_per_key: float = Field(50, gt=0)
    """Requests a second. A key may save up two seconds' worth."""
    deadline_seconds: float = Field(60, gt=0)

    min_replicas: int = Field(1, ge=1)
    max_replicas: int = Field(2, ge=1)
    threads: int | None = Field(None, ge=1)
    """For each replica. If omitted, a lone request may use two cores and a busy replica uses one."""
    gpus: float = Field(0, ge=0, le=1)
    """The part of a GPU for each replica."""
    max_batch: int = Field(32, ge=1, le=4096)
    downscale_seconds: float = Field(60, gt=0)
    poll_seconds: float = Field(5, gt=0)
    """How often a replica asks where its alias points."""


def digest(key: str) -> bytes:
    return hashlib.sha256(key.encode()).digest()


def api_keys() -> list[str]:
    keys = os.environ.get(KEYS_VARIABLE, "").replace(",", " ").split()
    if any(len(key) < _SHORTEST_KEY for key in keys):
        raise BadInput(f"each key needs at least {_SHORTEST_KEY} characters", KEYS_VARIABLE)
    return keys


def key_digests() -> tuple[bytes, ...]:
    """The deployment gets only these, so no key can reach its logs or Ray's state."""
    return tuple(map(digest, api_keys()))


def own_credentials() -> dict[str, str]:
    """Headers for calling a server that was started from this environment."""
    return {"X-API-Key": keys[0]} if (keys := api_keys()) else {}


def is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback
