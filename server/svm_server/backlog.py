"""Reads a stream ahead of its consumer, so that what has piled up can be dealt with at once."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator

_MOST_ITEMS = 256
_MOST_BYTES = 1 << 20
"""Past either, reading stops, and flow control holds the sender back."""


async def backlogs[T](source: AsyncIterator[tuple[T, int]]) -> AsyncGenerator[list[T]]:
    """All the items that have arrived, as soon as there is one. `source` gives each with its size.

    A failure of the source is raised after the items that came before it.
    """
    waiting: list[T] = []
    size = 0
    arrived, taken = asyncio.Event(), asyncio.Event()

    async def read() -> None:
        nonlocal size
        try:
            async for item, item_size in source:
                waiting.append(item)
                size += item_size
                arrived.set()
                if len(waiting) >= _MOST_ITEMS or size >= _MOST_BYTES:
                    taken.clear()
                    await taken.wait()
        finally:
            arrived.set()

    reader = asyncio.create_task(read())
    try:
        while waiting or not reader.done():
            if waiting:
                backlog, waiting, size = waiting, [], 0
                taken.set()
                yield backlog
            else:
                arrived.clear()
                await arrived.wait()
        await reader
    finally:
        reader.cancel()
        await asyncio.gather(reader, return_exceptions=True)
