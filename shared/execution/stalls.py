"""Detect, by wall-clock time, that a live stream has stopped delivering data."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from threading import Semaphore, Thread

from ..recording import Recording

STALL_TIMEOUT_S = 30.0
STARTUP_TIMEOUT_FACTOR = 2  # the first chunk needs five rows, and some watches send one in 10 s


@dataclass(frozen=True)
class Stall:
    """No chunk has arrived for `duration_s` of wall-clock time."""

    duration_s: float


def detect_stalls(
    chunks: Iterable[Recording | Stall], timeout_s: float | None = None
) -> Iterator[Recording | Stall]:
    """Yield `chunks`, and one `Stall` whenever the next is `timeout_s` or `STALL_TIMEOUT_S` late.

    A daemon thread iterates over `chunks`, and only while the caller waits for the next item, so
    nothing is read ahead. Its exceptions are raised in the caller.
    """
    results: SimpleQueue[Recording | Stall | BaseException | None] = SimpleQueue()
    read_requests = Semaphore(0)
    is_closed = False

    def read_chunks() -> None:
        try:
            for chunk in chunks:
                results.put(chunk)
                read_requests.acquire()
                if is_closed:
                    return
            results.put(None)
        except BaseException as error:
            results.put(error)

    Thread(target=read_chunks, name="stream-reader", daemon=True).start()
    next_timeout_s = timeout_s or STARTUP_TIMEOUT_FACTOR * STALL_TIMEOUT_S
    try:
        while True:
            try:
                result = results.get(timeout=next_timeout_s)
            except Empty:
                yield Stall(next_timeout_s)
                result = results.get()
            if result is None:
                return
            if isinstance(result, BaseException):
                raise result
            yield result
            next_timeout_s = timeout_s or STALL_TIMEOUT_S
            read_requests.release()
    finally:
        is_closed = True
        read_requests.release()
