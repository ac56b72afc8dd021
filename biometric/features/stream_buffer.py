"""Keep all of the signal that a live login receives, including its backlog at the decision."""

import time
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from typing import Self

from ...shared.errors import EcgidError
from ...shared.execution.stalls import Stall, detect_stalls
from ...shared.recording import Recording
from .chunks import join_chunks, limit_chunks

MAX_DURATION_S = 600.0  # of signal
BACKLOG_TIMEOUT_S = 1.0  # of wall-clock time
MIN_BACKLOG_SPEED = 2.0  # times real time; a slower stream is live, and has no backlog


class StreamBuffer:
    """An iterator over `chunks` that retains them, and measures how long it waits for them."""

    def __init__(self, chunks: Iterable[Recording | Stall]) -> None:
        self._iterator = iter(chunks)
        self._chunks: list[Recording] = []
        self._wait_s = 0.0  # without the first chunk's, which includes connecting

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Recording | Stall:
        start_s = time.monotonic()
        chunk = next(self._iterator)
        if self._chunks:
            self._wait_s += time.monotonic() - start_s
        if isinstance(chunk, Recording):
            self._chunks.append(chunk)
        return chunk

    def read_received_signal(self) -> Recording:
        """Join the retained chunks, of which there must be one, and those that are already waiting.

        A file that is sent as a stream has a backlog. An error in it ends the signal.
        """
        duration_s = self._chunks[-1].end_s - self._chunks[0].start_s
        has_backlog = MIN_BACKLOG_SPEED * self._wait_s < duration_s
        backlog = detect_stalls(self._iterator, BACKLOG_TIMEOUT_S) if has_backlog else ()
        deadline_s = time.monotonic() + BACKLOG_TIMEOUT_S
        chunks = []
        with suppress(EcgidError, OSError):
            for chunk in limit_chunks(chain(self._chunks, backlog), MAX_DURATION_S):
                chunks.append(chunk)
                if len(chunks) > len(self._chunks) and time.monotonic() > deadline_s:
                    break
        return join_chunks(chunks)
