"""Find the spans of each lead that hold no measurement: missing, interpolated, flat or clipped."""

import math
from collections.abc import Iterator

import numpy as np

from ..spans import Span, compute_overlap_s, find_runs, merge_spans

PROBE_STEP_S = 0.04  # candidates are first searched in a lead decimated to this step
MIN_FLAT_S = 2.0  # longer than the isoelectric segment between two slow beats
MIN_CONSTANT_S = 0.2  # below MIN_FLAT_S, a constant run counts only at a rail or next to a jump
NEIGHBOURHOOD_S = 2.0
MIN_LINE_S = 1.0  # a smoothed ECG can be straight between a T wave and the next P wave
LINE_MARGIN_S = 0.12  # real samples may continue the direction of a line for this long
MIN_LINE_LEVELS = 4  # fewer can be the baseline wander of a coarsely quantised ECG


def find_artifacts(leads: np.ndarray, rate_hz: float, start_s: float) -> list[list[Span]]:
    """Find the "missing", "flat" and "clipped" spans of each row of `leads`, from `start_s`.

    Linearly interpolated dropouts count as missing. The spans are not sorted.
    """
    step = max(round(PROBE_STEP_S * rate_hz), 1)
    slopes = np.diff(leads[:, ::step])
    is_monotonic = np.stack([slopes >= 0, slopes <= 0])
    constant_count = math.ceil(MIN_CONSTANT_S * rate_hz / step) - 2
    has_constant_run = _has_run(slopes == 0, constant_count)
    is_suspect = (
        np.isnan(leads).any(1)
        | _has_run(is_monotonic, math.ceil(MIN_LINE_S * rate_hz / step)).any(0)
        | has_constant_run
    )
    artifacts: list[list[Span]] = [[] for _ in leads]
    for index in np.flatnonzero(is_suspect):
        lead = leads[index]
        missing = _find_missing_spans(lead, rate_hz, start_s, is_monotonic[:, index], step)
        artifacts[index] += missing
        if has_constant_run[index]:
            artifacts[index] += _find_constant_spans(lead, rate_hz, start_s, missing)
    return artifacts


def _has_run(mask: np.ndarray, min_length: int) -> np.ndarray:
    """Return whether the last axis has at least `min_length` consecutive True values."""
    length = 1
    while length < min_length:
        shift = min(length, min_length - length)
        mask = mask[..., shift:] & mask[..., :-shift]
        length += shift
    return mask.any(-1)


def _make_span(kind: str, first: int, stop: int, rate_hz: float, start_s: float) -> Span:
    return Span(kind, float(start_s + first / rate_hz), float(start_s + stop / rate_hz))


def _find_missing_spans(
    lead: np.ndarray, rate_hz: float, start_s: float, monotonic_masks: np.ndarray, step: int
) -> list[Span]:
    """Find NaN samples, and the sloping straight lines that fill a dropout.

    `monotonic_masks` marks the rising and the falling parts of `lead[::step]`.
    """
    runs = list(zip(*find_runs(np.isnan(lead)), strict=True))
    for is_monotonic in monotonic_masks:
        edges = step * np.array(find_runs(is_monotonic)).T
        for start, stop in edges[edges[:, 1] - edges[:, 0] >= MIN_LINE_S * rate_hz].tolist():
            if line := _fit_line(lead, start, stop, rate_hz):
                runs.append(line)
    return [_make_span("missing", first, stop, rate_hz, start_s) for first, stop in runs]


def _find_constant_spans(
    lead: np.ndarray, rate_hz: float, start_s: float, missing: list[Span]
) -> Iterator[Span]:
    starts, stops = find_runs(lead[1:] == lead[:-1])
    is_long = stops + 1 - starts >= MIN_CONSTANT_S * rate_hz
    starts, stops = starts[is_long], stops[is_long]
    missing_s = compute_overlap_s(
        merge_spans(missing), start_s + starts / rate_hz, start_s + stops / rate_hz
    )
    neighbour_count = round(NEIGHBOURHOOD_S * rate_hz)
    for first, stop in zip(starts[missing_s == 0], stops[missing_s == 0] + 1, strict=True):
        kind = _classify_constant_run(lead, first, stop, neighbour_count)
        if kind or stop - first >= MIN_FLAT_S * rate_hz:
            yield _make_span(kind or "flat", first, stop, rate_hz, start_s)


def _fit_line(lead: np.ndarray, start: int, stop: int, rate_hz: float) -> tuple[int, int] | None:
    """Return the bounds of the line in a monotonic run, if it is straight to one quantum."""
    margin = round(LINE_MARGIN_S * rate_hz)
    core = lead[start + margin : stop - margin].astype(float)
    if len(core) < MIN_LINE_LEVELS or core[0] == core[-1]:
        return None
    first = max(start - margin, 0)
    samples = lead[first : stop + margin].astype(float)
    steps = np.abs(np.diff(samples))
    offset = start + margin - first
    slope = (core[-1] - core[0]) / (len(core) - 1)
    residuals = np.abs(samples - core[0] - slope * (np.arange(len(samples)) - offset))
    quantum = _estimate_quantum(samples)
    tolerance = 1.01 * quantum + 4 * np.finfo(np.float32).eps * np.abs(core).max()
    if not (residuals[offset : offset + len(core)] <= tolerance).all():
        return None
    outer_steps = np.concatenate([steps[:margin], steps[-margin:]])
    if abs(core[-1] - core[0]) < MIN_LINE_LEVELS * quantum and (outer_steps == 0).mean() >= 0.3:
        return None
    starts, stops = find_runs(residuals <= tolerance)
    index = stops.searchsorted(offset, "right")
    return first + int(starts[index]), first + int(stops[index])


def _estimate_quantum(samples: np.ndarray) -> float:
    """Estimate the resolution as the smallest nonzero second difference."""
    differences = np.abs(np.diff(samples, 2))
    rounding_error = 8 * np.finfo(np.float32).eps * np.nanmax(np.abs(samples))
    differences = differences[differences > rounding_error]
    return float(differences.min()) if len(differences) else 0.0


def _classify_constant_run(
    lead: np.ndarray, first: int, stop: int, neighbour_count: int
) -> str | None:
    """Classify a run as "flat", "clipped" or None, the baseline of a coarsely quantised ECG."""
    neighbours = np.concatenate(
        [lead[max(first - neighbour_count, 0) : first], lead[stop : stop + neighbour_count]]
    )
    neighbours = neighbours[np.isfinite(neighbours)]
    if len(neighbours) < 2:
        return "flat"
    level = lead[first]
    is_extreme = not neighbours.min() < level < neighbours.max()
    if is_extreme and abs(level - np.median(neighbours)) > 0.3 * np.ptp(neighbours):
        return "flat" if level == 0 else "clipped"
    steps = np.abs(np.diff(neighbours))
    jumps = np.abs(lead[[max(first - 1, 0), min(stop, len(lead) - 1)]] - level)
    resolution = steps[steps > 0].min(initial=np.inf)
    is_finely_quantised = (steps == 0).mean() < 0.3
    is_dropout = level == 0 or (jumps > 2 * resolution).any()
    return "flat" if is_finely_quantised and is_dropout else None
