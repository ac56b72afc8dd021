"""Receive a WebSocket's messages ahead of their consumer.

Uvicorn stops reading a connection while a message is unreceived. Pings then go unanswered, and
both peers drop the connection after 20 s, which a client's backlog can take to score.
"""

import asyncio
from typing import Self

from fastapi import WebSocket

from .settings import MIB

MAX_BUFFERED_BYTES = 2 * MIB
MESSAGE_OVERHEAD_BYTES = 64  # bounds the number of small messages too


class ReadAheadBuffer:
    """Buffers messages while its `async with` block runs. Leaving it counts as a disconnection."""

    def __init__(self, socket: WebSocket) -> None:
        self._socket = socket
        self._messages: asyncio.Queue[bytes] = asyncio.Queue()
        self._byte_count = 0
        self._consumed_event = asyncio.Event()

    async def __aenter__(self) -> Self:
        self._task = asyncio.create_task(self._fill_buffer())
        return self

    async def __aexit__(self, *_: object) -> None:
        self._task.cancel()
        self._messages.shutdown(immediate=True)

    async def receive_message(self) -> bytes | None:
        """Return the next message, or None after the last one of a closed connection."""
        try:
            message = await self._messages.get()
        except asyncio.QueueShutDown:
            return None
        self._byte_count -= len(message) + MESSAGE_OVERHEAD_BYTES
        self._consumed_event.set()
        return message

    async def _fill_buffer(self) -> None:
        try:
            while (event := await self._socket.receive())["type"] != "websocket.disconnect":
                message = event.get("bytes") or (event.get("text") or "").encode()
                self._messages.put_nowait(message)
                self._byte_count += len(message) + MESSAGE_OVERHEAD_BYTES
                while self._byte_count > MAX_BUFFERED_BYTES:
                    self._consumed_event.clear()
                    await self._consumed_event.wait()
        finally:
            self._messages.shutdown()
