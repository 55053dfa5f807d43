import asyncio

import pytest

from mixpoet.service.desk import Answer


class Local:
    """Stands in for Ray: it writes in this process."""

    def __init__(self, poet, delay=0.0):
        self.poet, self.delay = poet, delay

    async def write(self, request, deadline):
        await asyncio.sleep(self.delay)
        return Answer(self.poet.write_many([request])[0], 1)

    async def describe(self):
        return self.poet.describe()


@pytest.fixture(scope="session")
def local_backend(zh):
    return lambda delay=0.0, poet=zh: Local(poet, delay)
