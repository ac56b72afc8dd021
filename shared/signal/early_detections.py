"""Move a detection from a P wave or a pacing spike to the QRS complex that follows it.

In a lead with a small QRS complex, the network finds evidence at both waves, and marks one in some
beats and the other in the rest, or both. The intervals then look like premature beats or AF.
Such a detection shows itself by its waveform, which matches the neighbouring beats' only after a
shift of about one PR interval. The limits were chosen on single leads of PTB-XL folds 1–8,
MIT-BIH DS1 and svdb.
"""

import numpy as np

from .beat_alignment import extract_windows

SAMPLES_PER_FRAME = 4  # of 10 ms each
SHIFTS = np.arange(-3, 25)  # in samples; a longer one could reach the next beat of a tachycardia
MAX_JITTER = 3  # the shift at which a detection is still on the same wave
MIN_SHIFT = 7
SAMPLES_BEFORE = 26  # of a window, which holds the P wave and the QRS complex
WINDOW_LENGTH = 40
EVIDENCE_FRAMES = np.arange(4, 7)  # after a detection, past its own peak
MIN_EVIDENCE = 0.03
NEIGHBOUR_COUNT = 12
MIN_CORRELATION = 0.68
MIN_CORRELATION_GAIN = 0.25
MIN_VOTE_FRACTION = 0.3
MIN_VOTE_COUNT = 2
MIN_INTERVAL_FRAMES = 3


def correct_early_detections(
    frames: np.ndarray, slopes: np.ndarray, evidence: np.ndarray
) -> np.ndarray:
    """Return the fractional beat `frames`, with each early detection moved or merged.

    `slopes` is the best lead's network input, and `evidence` the beat probability in each frame.
    """
    following = (frames.round().astype(int)[:, None] + EVIDENCE_FRAMES).clip(0, len(evidence) - 1)
    candidates = np.flatnonzero(evidence[following].max(1) >= MIN_EVIDENCE)
    if not len(candidates) or len(frames) <= MIN_VOTE_COUNT:
        return frames
    shifts = _find_aligning_shifts(frames * SAMPLES_PER_FRAME, candidates, slopes)
    targets = frames[candidates] + shifts / SAMPLES_PER_FRAME
    has_evidence = evidence[targets.round().astype(int).clip(0, len(evidence) - 1)] >= MIN_EVIDENCE
    corrected = frames.copy()
    corrected[candidates[has_evidence]] = targets[has_evidence]
    is_duplicate = np.diff(corrected, append=np.inf) < MIN_INTERVAL_FRAMES
    return corrected[~(is_duplicate & (corrected > frames))]


def _find_aligning_shifts(
    positions: np.ndarray, candidates: np.ndarray, slopes: np.ndarray
) -> np.ndarray:
    """Find the shift in samples that aligns each candidate with its neighbours, or else 0."""
    count = min(NEIGHBOUR_COUNT + 1, len(positions))  # a candidate never votes for its own shift
    neighbours = (candidates - count // 2).clip(0, len(positions) - count)[:, None] + range(count)
    padded = np.pad(slopes, (SAMPLES_BEFORE + MAX_JITTER, WINDOW_LENGTH + len(SHIFTS)))
    starts = positions.round().astype(int).clip(0, len(slopes)) + MAX_JITTER
    shifted = _extract_unit_windows(padded, starts[candidates, None] + SHIFTS)
    correlations = _extract_unit_windows(padded, starts[neighbours]) @ shifted.mT

    late = correlations[..., SHIFTS >= MIN_SHIFT]
    gains = late.max(2) - correlations[..., SHIFTS <= MAX_JITTER].max(2)
    is_vote = (late.max(2) >= MIN_CORRELATION) & (gains >= MIN_CORRELATION_GAIN)
    remainders = positions - positions.round()
    shifts = MIN_SHIFT + late.argmax(2) + remainders[neighbours] - remainders[candidates, None]
    medians = np.sort(np.where(is_vote, shifts, np.inf), 1)[
        np.arange(len(candidates)), is_vote.sum(1) // 2
    ]
    vote_counts = (is_vote & (np.abs(shifts - medians[:, None]) <= MAX_JITTER)).sum(1)
    return np.where(vote_counts >= max(MIN_VOTE_COUNT, MIN_VOTE_FRACTION * (count - 1)), medians, 0)


def _extract_unit_windows(slopes: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Extract windows of unit norm, smoothed so that sub-sample offsets matter less."""
    windows = extract_windows(slopes, starts, WINDOW_LENGTH)
    windows = windows[..., 1:] + windows[..., :-1]
    return windows / (np.linalg.norm(windows, axis=-1, keepdims=True) + 1e-12)
