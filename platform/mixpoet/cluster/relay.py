"""The actor between Ray Train's workers and the driver."""

import asyncio
from contextlib import suppress

from mixpoet.errors import MixpoetError
from mixpoet.training.checkpoint import Checkpoint
from mixpoet.training.loop import Progress

News = Progress | MixpoetError


class Relay:
    def __init__(self, start: Checkpoint | None) -> None:
        self._checkpoint, self._wanted = start, True
        self._news: list[News] = []
        self._arrived, self._dealt_with = asyncio.Event(), asyncio.Event()

    async def checkpoint(self) -> Checkpoint | None:
        return self._checkpoint

    async def send(self, news: News) -> bool:
        """Returns whether to go on. For a checkpoint it waits until the driver has stored it: no more can be lost."""
        self._news.append(news)
        self._arrived.set()
        if self._wanted and isinstance(news, Progress) and news.checkpoint:
            self._checkpoint = news.checkpoint
            self._dealt_with.clear()
            await self._dealt_with.wait()
        return self._wanted

    async def collect(self, seconds: float) -> list[News]:
        """Asking for more tells that all that was collected before has been dealt with."""
        if not self._news:
            self._dealt_with.set()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._arrived.wait(), seconds)
        news, self._news = self._news, []
        self._arrived.clear()
        return news

    async def call_off(self) -> None:
        self._wanted = False
        self._dealt_with.set()
