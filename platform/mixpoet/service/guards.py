"""Who may call, how often, and with how much."""

import hmac
import math
import time
from collections.abc import Callable, Sequence

from starlette.requests import Request

from mixpoet.errors import MixpoetError
from mixpoet.service.config import KEYS_VARIABLE, ServeConfig, digest, is_loopback

_BURST_SECONDS = 2


class Refusal(MixpoetError):
    def __init__(self, status: int, code: str, message: str, field: str | None = None, retry_after: float = 0) -> None:
        super().__init__(message, field, code)
        self.status = status
        self.headers = {"Retry-After": str(math.ceil(retry_after))} if retry_after else {}
        if status == 401:
            self.headers["WWW-Authenticate"] = "Bearer"


class Gate:
    def __init__(self, config: ServeConfig, keys: Sequence[bytes], clock: Callable[[], float] = time.monotonic) -> None:
        self.config, self.keys, self._clock = config, keys, clock
        self._burst = max(1.0, _BURST_SECONDS * config.rate_per_key)
        self._buckets = dict.fromkeys(keys, (self._burst, clock()))

    def admit(self, request: Request) -> None:
        if not self.keys:
            # The Host check keeps a web page from reaching a keyless server by pointing its own name at loopback.
            if not (request.client and is_loopback(request.client.host) and is_loopback(request.url.hostname or "")):
                raise Refusal(403, "forbidden", f"without {KEYS_VARIABLE} this server answers on localhost only")
            return
        scheme, _, key = request.headers.get("authorization", "").partition(" ")
        offered = digest(key.strip() if scheme.lower() == "bearer" else request.headers.get("x-api-key", ""))
        if not sum(hmac.compare_digest(offered, known) for known in self.keys):
            raise Refusal(401, "unauthorized", "send a valid key as `Authorization: Bearer KEY`")
        (tokens, then), now, rate = self._buckets[offered], self._clock(), self.config.rate_per_key
        tokens = min(self._burst, tokens + (now - then) * rate)
        if tokens < 1:
            raise Refusal(
                429,
                "rate_limited",
                f"this key may send {rate:g} requests a second",
                None,
                (1 - tokens) / rate,
            )
        self._buckets[offered] = tokens - 1, now

    async def body(self, request: Request) -> bytes:
        """Stops reading as soon as the body is known to be too large."""
        limit, body = self.config.max_body_bytes, bytearray()
        declared = request.headers.get("content-length", "")
        if not (declared.isdecimal() and int(declared) > limit):
            async for chunk in request.stream():
                body += chunk
                if len(body) > limit:
                    break
            else:
                return bytes(body)
        raise Refusal(413, "too_large", f"a body may have at most {limit} bytes")
