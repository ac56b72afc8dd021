"""Adaptive sampling of a long recording's windows: sparse where nothing changes."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from ...shared.progress import Progress, no_progress


def sample_adaptively[Value](
    compute_value: Callable[[int], Value],
    is_different: Callable[[Value, Value], bool],
    indices: Sequence[int],
    stride: int,
    progress: Progress = no_progress,
) -> dict[int, Value]:
    """Compute the value of every `stride`-th of `indices`, and bisect where two values differ."""
    values = {index: compute_value(index) for index in indices[:1]}

    def bisect_range(first: int, last: int) -> None:
        if last - first > 1 and is_different(values[indices[first]], values[indices[last]]):
            middle = (first + last) // 2
            values[indices[middle]] = compute_value(indices[middle])
            bisect_range(first, middle)
            bisect_range(middle, last)

    for first, last in pairwise([*range(0, len(indices) - 1, stride), len(indices) - 1]):
        values[indices[last]] = compute_value(indices[last])
        bisect_range(first, last)
        progress("Reading the ECG", (last + 1) / len(indices))
    return values


def find_nearest_samples(sampled_indices: Sequence[int], indices: Sequence[int]) -> list[int]:
    """Find the nearest of `sampled_indices` to each of `indices`."""
    ordered = np.sort(sampled_indices)
    return ordered[np.searchsorted((ordered[1:] + ordered[:-1]) / 2, indices)].tolist()
