"""One real local synthesizer for all deployments, since loading its models costs more than most tests do."""

import asyncio
import threading
from contextlib import contextmanager

from ayenay_services.consult.summa.local import LocalSynthesizer


class SharedSynthesizer:
    """It works in an event loop of its own, which outlives each test's. Its child starts on first use."""

    def __init__(self, loop):
        self._loop = loop
        self.real = LocalSynthesizer()

    def unless_given(self, folder):
        return LocalSynthesizer(folder) if folder else self

    async def find(self, panel):
        # A cancellation would end the child.
        finding = asyncio.run_coroutine_threadsafe(self.real.find(panel), self._loop)
        return await asyncio.shield(asyncio.wrap_future(finding))

    async def warm(self):
        """A test that never asks for a summa needs no models."""

    async def close(self):
        """The next deployment needs it too."""


@contextmanager
def shared_synthesizer():
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    shared = SharedSynthesizer(loop)
    try:
        yield shared
    finally:
        asyncio.run_coroutine_threadsafe(shared.real.close(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
