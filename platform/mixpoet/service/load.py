"""Load on an endpoint of this machine, from closed-loop clients."""

import asyncio
import statistics
import time
from collections import Counter
from collections.abc import Callable
from itertools import count
from typing import Any, NamedTuple

import aiohttp

from mixpoet.benchmarks.generation import request_fields
from mixpoet.service.config import own_credentials


class Load(NamedTuple):
    statuses: Counter[int]
    seconds: list[float]
    """Of each request that succeeded."""
    elapsed: float

    @property
    def rate(self) -> float:
        return len(self.seconds) / self.elapsed

    @property
    def median_ms(self) -> float:
        return 1000 * statistics.median(self.seconds)


def apply_load(url: str, clients: int, requests: int, fields: Callable[[int], Any] = request_fields) -> Load:
    numbers, statuses, seconds = count(), Counter[int](), []

    async def client(session: aiohttp.ClientSession) -> None:
        while (number := next(numbers)) < requests:
            started = time.perf_counter()
            async with session.post(url, json=fields(number)) as response:
                await response.read()
            statuses[response.status] += 1
            if response.ok:
                seconds.append(time.perf_counter() - started)

    async def crowd() -> None:
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0), headers=own_credentials()) as session:
            await asyncio.gather(*(client(session) for _ in range(clients)))

    started = time.perf_counter()
    asyncio.run(crowd())
    return Load(statuses, seconds, time.perf_counter() - started)
