"""Read a live signal from a WebSocket, on a worker thread."""

import io
from collections.abc import Iterator
from typing import Any, override

import anyio
import numpy as np
from anyio import from_thread
from anyio.lowlevel import current_token
from pydantic import TypeAdapter

from ..driving import Vehicle
from ..shared.database import Database
from ..shared.errors import EcgidError, UnreadableError
from ..shared.execution.stalls import Stall, detect_stalls
from ..shared.readers import ReadOptions, read_stream
from ..shared.recording import Recording
from .auth.tokens import find_token
from .read_ahead import ReadAheadBuffer

IDLE_TIMEOUT_S = 120
MAX_BUFFERED_VEHICLE_ROWS = 100_000
_VEHICLE_COLUMNS = TypeAdapter(dict[str, list[float | None]])


class SocketReader(io.RawIOBase):
    """A blocking file over a WebSocket's messages. An empty message is the end of the file.

    Messages that are JSON objects hold vehicle data, and are buffered for `pop_vehicle`.
    The token is checked again for each message.
    """

    def __init__(self, messages: ReadAheadBuffer, database: Database, secret: str) -> None:
        self._messages = messages
        self._secret = secret
        self._database = database
        self._unread_bytes = b""
        self._has_ended = False
        self.is_disconnected = False
        self._vehicle: Vehicle | None = None
        self._event_loop_token = from_thread.run_sync(current_token)

    def iter_chunks(self, options: ReadOptions) -> Iterator[Recording | Stall]:
        text = io.TextIOWrapper(io.BufferedReader(self), "utf-8", "replace")
        return detect_stalls(read_stream(text, options))

    def pop_vehicle(self) -> Vehicle | None:
        """Return the vehicle data received since the previous call."""
        vehicle, self._vehicle = self._vehicle, None
        return vehicle

    @override
    def readable(self) -> bool:
        return True

    @override
    def readinto(self, buffer: Any) -> int:
        while not (self._unread_bytes or self._has_ended):
            message = from_thread.run(self._receive_message, token=self._event_loop_token)
            if not find_token(self._database, self._secret):
                raise EcgidError("The token has been revoked.")
            if message.startswith(b"{"):
                self._buffer_vehicle(message)
            elif message:
                self._unread_bytes = message.removesuffix(b"\n") + b"\n"
            self._has_ended = not message
        byte_count = min(len(buffer), len(self._unread_bytes))
        buffer[:byte_count] = self._unread_bytes[:byte_count]
        self._unread_bytes = self._unread_bytes[byte_count:]
        return byte_count

    async def _receive_message(self) -> bytes:
        with anyio.move_on_after(IDLE_TIMEOUT_S):
            message = await self._messages.receive_message()
            self.is_disconnected = message is None
            return message or b""
        raise EcgidError(f"No message arrived for {IDLE_TIMEOUT_S} s.")

    def _buffer_vehicle(self, message: bytes) -> None:
        try:
            columns = _VEHICLE_COLUMNS.validate_json(message)
            values = np.array(list(columns.values()), float)
        except ValueError:
            raise UnreadableError(
                "Vehicle data must be lists of numbers of equal length."
            ) from None
        received = Vehicle.from_columns(dict(zip(columns, values, strict=True)))
        self._vehicle = (self._vehicle or Vehicle()).concatenate(received, -np.inf)
        if len(self._vehicle.times_s) > MAX_BUFFERED_VEHICLE_ROWS:
            raise UnreadableError(
                f"The vehicle data is over {MAX_BUFFERED_VEHICLE_ROWS:,} rows ahead of the heart's."
            )
