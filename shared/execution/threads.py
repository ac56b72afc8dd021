"""Process the chunks of one recording in parallel. numpy, soxr and onnxruntime release the GIL."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar, copy_context

import numpy as np

MAX_THREADS = 4  # each holds a chunk in memory
MAX_PENDING_ITEMS_PER_THREAD = 4
RETAINED_BLOCK_BYTES = 16 << 20

_is_worker_thread = ContextVar("is_worker_thread", default=False)


def map_in_threads[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item]
) -> Iterator[Result]:
    """Yield `function(item)` for each item, in order, using at most `$OMP_NUM_THREADS` threads.

    Each call inherits the caller's context variables, and thus its `override_model`. A nested
    `map_in_threads` is sequential.
    """
    # Freeing a large block raises glibc's dynamic mmap and trim thresholds (see mallopt(3)), so
    # the arrays of successive chunks reuse their pages. Page faults otherwise cost 10% of the time.
    np.empty(RETAINED_BLOCK_BYTES, np.uint8)
    thread_limit = int(os.environ.get("OMP_NUM_THREADS", "").split(",")[0] or os.cpu_count() or 1)
    thread_count = min(thread_limit, MAX_THREADS, len(items))
    if thread_count <= 1 or _is_worker_thread.get():
        yield from map(function, items)
        return
    context = copy_context()
    context.run(_is_worker_thread.set, True)
    with ThreadPoolExecutor(thread_count) as pool:
        yield from pool.map(
            lambda item: context.copy().run(function, item),
            items,
            buffersize=MAX_PENDING_ITEMS_PER_THREAD * thread_count,
        )
