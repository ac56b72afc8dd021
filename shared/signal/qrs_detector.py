"""Neural QRS detector: the network scores each lead, and the leads are fused by their quality.

The pulse detector runs the same steps with another `Detector`.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..execution.threads import map_in_threads
from ..models.loader import load_model
from ..progress import Progress
from ..recording import Recording
from ..spans import (
    Span,
    complement_spans,
    compute_overlap_s,
    find_runs,
    intersect_spans,
    merge_spans,
)
from .activations import apply_sigmoid
from .artifacts import find_artifacts
from .early_detections import correct_early_detections

RATE_HZ = 100  # resampling to this rate also removes 50 and 60 Hz powerline interference
FRAME_HZ = 25  # the network's output rate
SCALE_HALF_WIDTH_S = 7
SCALE_RANK = 4  # the scale is the fourth largest one-second peak, so that spikes do not set it
MAX_SLOPE = 4.0  # after normalisation
MAX_LOGIT = 20
REFRACTORY_FRAMES = 4
ARTIFACT_GUARD_S = 0.04
CHUNK_S = 600
CONTEXT_S = 12
ALIGNMENT_S = 4  # chunks start on multiples of this, where the network's strides line up
ROUNDING_S = 1e-6  # makes span edges independent of their offset in the file
MIN_MASKING_S = 0.04 - ROUNDING_S  # a shorter artifact cannot mask a beat


class Detector(NamedTuple):
    """The steps of beat detection that depend on the kind of signal."""

    model_name: str
    rate_hz: int  # of the network's input
    # Takes (leads, rate_hz, start_s).
    find_artifacts: Callable[[np.ndarray, float, float], list[list[Span]]]
    resample: Callable[[Recording, float, float], np.ndarray]  # (chunk, start_s, end_s)
    build_inputs: Callable[[np.ndarray], np.ndarray]  # from first differences
    # Takes (fractional beat frames, the best lead's input, each frame's beat probability).
    refine_frames: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


class BeatDetections(NamedTuple):
    times_s: np.ndarray
    unusable: tuple[Span, ...]
    lead_quality: np.ndarray  # from 0 to 1, with shape (leads, seconds)


class _ChunkDetections(NamedTuple):
    times_s: np.ndarray
    artifacts: list[Span]  # common to all leads
    lead_quality: np.ndarray


def detect_beats(recording: Recording, detector: Detector, progress: Progress) -> BeatDetections:
    """Detect the beats and unusable spans of a waveform, and rate each lead in each second."""
    first_second = int(recording.start_s)
    stop_second = max(math.ceil(recording.end_s - ROUNDING_S), 1)
    padding_s = first_second % ALIGNMENT_S
    starts_s = range(first_second - padding_s, max(stop_second, first_second + 1), CHUNK_S)
    settings = load_model(
        detector.model_name
    ).card.settings  # loads once, rather than in each thread
    long_gaps = [gap for gap in recording.gaps if gap.duration_s >= CHUNK_S]

    def detect_chunk(start_s: int) -> _ChunkDetections:
        end_s = min(start_s + CHUNK_S, stop_second)
        if any(gap.start_s <= start_s and end_s <= gap.end_s for gap in long_gaps):
            return _ChunkDetections(
                times_s=np.empty(0),
                artifacts=[Span("missing", float(start_s), float(end_s))],
                lead_quality=np.zeros((len(recording.leads), end_s - start_s), np.float32),
            )
        return _detect_in_range(recording, detector, start_s, end_s)

    chunks = []
    for chunk in map_in_threads(detect_chunk, starts_s):
        chunks.append(chunk)
        progress("Finding beats", len(chunks) / len(starts_s))

    lead_quality = np.concatenate([chunk.lead_quality for chunk in chunks], 1)[:, padding_s:]
    artifacts = merge_spans(artifact for chunk in chunks for artifact in chunk.artifacts)
    unusable = _find_unusable_spans(recording, lead_quality.max(0), artifacts, settings)
    times_s = np.concatenate([chunk.times_s for chunk in chunks])
    masking_spans = [span for span in unusable if span.duration_s >= MIN_MASKING_S]
    is_in_range = (times_s >= recording.start_s) & (times_s < recording.end_s)
    is_unmasked = compute_overlap_s(masking_spans, times_s - 1e-3, times_s + 1e-3) == 0
    return BeatDetections(times_s[is_in_range & is_unmasked], unusable, lead_quality)


def normalise_slopes(
    slopes: np.ndarray, rate_hz: int = RATE_HZ, rank: int = SCALE_RANK
) -> np.ndarray:
    """Divide first differences by the local peak QRS slope, which gives the network's input.

    `slopes` has shape (rows, samples), and holds whole seconds at `rate_hz`. The divisor is the
    one-second peak with that `rank` in the neighbourhood.
    """
    seconds = slopes.reshape(len(slopes), -1, rate_hz)
    peaks = np.pad(np.abs(seconds).max(2), [(0, 0), (SCALE_HALF_WIDTH_S, SCALE_HALF_WIDTH_S)])
    ranked = np.sort(sliding_window_view(peaks, 2 * SCALE_HALF_WIDTH_S + 1, 1), 2)
    scale = np.where(ranked[..., -rank] > 0, ranked[..., -rank], ranked[..., -1])
    scaled = seconds / np.maximum(scale, np.float32(1e-20))[..., None]
    return scaled.clip(-MAX_SLOPE, MAX_SLOPE, out=scaled).reshape(len(slopes), -1)


QRS_DETECTOR = Detector(
    model_name="beats",
    rate_hz=RATE_HZ,
    find_artifacts=find_artifacts,
    resample=lambda chunk, start_s, end_s: chunk.resampled(RATE_HZ, start_s, end_s),
    build_inputs=normalise_slopes,
    refine_frames=correct_early_detections,
)


def _detect_in_range(
    recording: Recording, detector: Detector, start_s: int, end_s: int
) -> _ChunkDetections:
    """Run the network on one chunk, with up to `CONTEXT_S` of context on each side."""
    context_start_s = max(start_s - CONTEXT_S, int(recording.start_s) // ALIGNMENT_S * ALIGNMENT_S)
    available_s = min(end_s + CONTEXT_S, recording.end_s) - context_start_s
    duration_s = ALIGNMENT_S * max(math.ceil(available_s / ALIGNMENT_S), 1)
    context_end_s = context_start_s + duration_s
    chunk = recording.crop(context_start_s - 2, context_end_s + 1).load()
    lead_artifacts = detector.find_artifacts(chunk.read(), chunk.rate_hz, chunk.start_s)
    slopes, is_valid_frame = _compute_masked_slopes(
        detector.resample(chunk, context_start_s, context_end_s),
        detector.rate_hz,
        context_start_s,
        lead_artifacts,
    )

    model = load_model(detector.model_name)
    inputs = detector.build_inputs(slopes)[:, None]
    # A long chunk fits in the CPU cache only one lead at a time.
    batches = np.array_split(inputs, len(inputs) if duration_s > 60 else 1)
    outputs = np.concatenate([model.run(batch)[0] for batch in batches])
    beat_logits, offsets, quality_logits = outputs.transpose(1, 0, 2)
    quality = is_valid_frame * apply_sigmoid(quality_logits.clip(-MAX_LOGIT, MAX_LOGIT))

    threshold = model.card.settings["beat_threshold"]
    frames, evidence = _find_beat_frames(beat_logits, offsets, quality, threshold)
    frames = detector.refine_frames(frames, inputs[quality.sum(1).argmax(), 0], evidence)
    times_s = context_start_s + frames / FRAME_HZ
    by_second = (len(inputs), -1, FRAME_HZ)
    valid_counts = np.maximum(is_valid_frame.reshape(by_second).sum(2), 1)
    lead_quality = (quality.reshape(by_second).sum(2) / valid_counts).astype(np.float32)
    return _ChunkDetections(
        times_s=times_s[(times_s >= start_s) & (times_s < end_s)],
        artifacts=_intersect_artifacts(
            lead_artifacts, max(start_s, recording.start_s), min(end_s, recording.end_s)
        ),
        lead_quality=lead_quality[:, start_s - context_start_s : end_s - context_start_s],
    )


def _compute_masked_slopes(
    samples: np.ndarray, rate_hz: int, start_s: int, lead_artifacts: list[list[Span]]
) -> tuple[np.ndarray, np.ndarray]:
    """Compute first differences that are 0 in artifacts, and a (leads, frames) validity mask."""
    slopes = np.zeros_like(samples)
    np.subtract(samples[:, 1:], samples[:, :-1], out=slopes[:, 1:])
    slopes[~np.isfinite(slopes)] = 0
    is_valid_frame = np.isfinite(samples[:, :: rate_hz // FRAME_HZ])
    for lead_index, artifacts in enumerate(lead_artifacts):
        for span in artifacts:
            if span.duration_s >= MIN_MASKING_S:
                edges_s = np.array([span.start_s - ARTIFACT_GUARD_S, span.end_s + ARTIFACT_GUARD_S])
                offsets_s = (edges_s - start_s + ROUNDING_S).clip(0)
                slopes[lead_index, slice(*(offsets_s * rate_hz).astype(int))] = 0
                is_valid_frame[lead_index, slice(*(offsets_s * FRAME_HZ).astype(int))] = False
    return slopes, is_valid_frame


def _find_beat_frames(
    logits: np.ndarray, offsets: np.ndarray, quality: np.ndarray, threshold: float
) -> tuple[np.ndarray, np.ndarray]:
    """Find the fractional frame positions of the peaks in the quality-weighted beat probability.

    All arguments have shape (leads, frames). Returns the positions, and that probability.
    """
    probabilities = apply_sigmoid(logits.clip(-MAX_LOGIT, MAX_LOGIT))
    lead_weights = (quality / (1.02 - quality)) ** 2 + np.float32(1e-12)
    votes = probabilities * lead_weights / lead_weights.sum(0)
    fused = votes.sum(0)
    weighted_offsets = (votes * offsets).sum(0)
    smoothed = np.convolve(fused, np.array([0.3, 0.4, 0.3], np.float32), "same")

    frames = np.flatnonzero(smoothed > threshold)
    padded = np.pad(smoothed, REFRACTORY_FRAMES)
    neighbourhoods = sliding_window_view(padded, 2 * REFRACTORY_FRAMES + 1)[frames]
    frames = frames[neighbourhoods.argmax(1) == REFRACTORY_FRAMES]
    adjacent = (frames[:, None] + np.arange(-1, 2)).clip(0, len(fused) - 1)
    weights = fused[adjacent].astype(float)
    weighted_positions = weights * (weights * adjacent + weighted_offsets[adjacent])
    return weighted_positions.sum(1) / (weights**2).sum(1), smoothed


def _intersect_artifacts(
    lead_artifacts: list[list[Span]], start_s: float, end_s: float
) -> list[Span]:
    """Find the spans in which every lead has an artifact. They take the first lead's kind."""
    common = [Span("", start_s, end_s)]
    for artifacts in reversed(lead_artifacts):
        common = intersect_spans(merge_spans(artifacts), common)
    return common


def _find_unusable_spans(
    recording: Recording,
    quality: np.ndarray,
    artifacts: tuple[Span, ...],
    settings: dict[str, float],
) -> tuple[Span, ...]:
    """Combine `artifacts` with the "noisy" spans, given the best lead's `quality` in each second.

    A run of usable seconds is noisy too unless enough of them show a clear heartbeat.
    """
    is_usable = quality >= settings["usable_quality"]
    cumulative_clear_s = np.cumsum(np.append(0, quality >= settings["clear_quality"]))
    for start, stop in zip(*find_runs(is_usable), strict=True):
        if cumulative_clear_s[stop] - cumulative_clear_s[start] < settings["clear_s"]:
            is_usable[start:stop] = False
    noisy_edges_s = (int(recording.start_s) + np.array(find_runs(~is_usable), float).T).tolist()
    noisy_spans = intersect_spans(
        [Span("noisy", *edges_s) for edges_s in noisy_edges_s],
        complement_spans(artifacts, recording.start_s, recording.end_s),
    )
    return merge_spans(span for span in (*artifacts, *noisy_spans) if span.duration_s > ROUNDING_S)
