"""Derive beat and rhythm labels by rule or by model, where a data set does not annotate them."""

from collections.abc import Sequence, Set

import numpy as np

from ....shared.datasets.rhythm_annotations import compute_coverage, select_spans
from ....shared.spans import Span
from ...af import af_probability
from ...holter.labels import N, Q, S, V
from ...holter.windows import QRS_SLICE
from .sequences import AF, FLUTTER, MARGIN_SAMPLES, OTHER_RHYTHM, UNLABELLED, BeatSequence

# Under these PTB-XL statements, a beat with the dominant shape may still be ectopic.
AMBIGUOUS_STATEMENTS = {"SVTAC", "PSVT", "SVARR", "BIGU", "TRIGU", "PRC(S)"}


def label_from_statements(sequence: BeatSequence, statements: Set[str]) -> None:
    """Label, by shape and timing, the beats to which a record's PTB-XL statements refer."""
    rhythm = FLUTTER if "AFLT" in statements else AF if "AFIB" in statements else OTHER_RHYTHM
    distances = _compute_qrs_distances(sequence)
    rr_ratios = sequence.rr_ms / sequence.reference_rr_ms
    classes = sequence.classes
    sequence.rhythms[:] = UNLABELLED if "PACE" in statements else rhythm
    if "PACE" in statements:
        classes[distances < 0.1] = Q
        return
    ectopy = statements & {"PAC", "PVC"}
    if not statements & AMBIGUOUS_STATEMENTS:
        if rhythm != OTHER_RHYTHM:
            classes[distances < 0.15] = N
        elif ectopy:
            classes[(distances < 0.15) & (rr_ratios > 0.93)] = N
        else:
            classes[(distances < 0.15) | ((distances >= 0.15) & (rr_ratios > 0.9))] = N
    if ectopy == {"PVC"}:
        classes[(distances > 0.3) & (rr_ratios < 0.95)] = V
    if ectopy == {"PAC"} and rhythm == OTHER_RHYTHM:
        classes[(distances < 0.15) & (rr_ratios < 0.83)] = S


def label_from_rhythms(sequence: BeatSequence, times_s: np.ndarray, spans: Sequence[Span]) -> None:
    """Label beats inside VT as V, and dominant, non-premature beats in sinus rhythm as N."""
    is_sinus = compute_coverage(select_spans(spans, "N", "NSR"), times_s - 1, times_s + 1) == 1
    is_vt = compute_coverage(select_spans(spans, "VT"), times_s - 0.2, times_s + 0.6) == 1
    rr_ratios = sequence.rr_ms / sequence.reference_rr_ms
    sequence.classes[is_sinus & (_compute_qrs_distances(sequence) < 0.05) & (rr_ratios > 0.93)] = N
    sequence.classes[is_vt] = V
    sequence.rhythms[is_vt] = OTHER_RHYTHM


def predict_rhythms(sequence: BeatSequence) -> np.ndarray:
    """Predict rhythm labels with the AF model, from the intervals between beats labelled N."""
    is_normal = sequence.classes == N
    nn_ms = np.where(is_normal & np.roll(is_normal, 1), sequence.rr_ms, np.nan)
    af_fractions = np.convolve(af_probability(nn_ms) > 0.5, np.ones(41), "same") / 41
    return np.select([af_fractions > 0.6, af_fractions > 0.1], [AF, UNLABELLED], OTHER_RHYTHM)


def _compute_qrs_distances(sequence: BeatSequence) -> np.ndarray:
    """Compute each QRS's normalised squared distance to the dominant one: 1 if uncorrelated."""
    qrs_slice = slice(QRS_SLICE.start + MARGIN_SAMPLES, QRS_SLICE.stop + MARGIN_SAMPLES)
    beats = sequence.windows[..., qrs_slice].astype(np.float32)
    beats = beats - beats.mean(-1, keepdims=True)
    dominant = sequence.dominant_beat[:, None, qrs_slice]
    dominant = dominant - dominant.mean(-1, keepdims=True)
    return ((beats - dominant) ** 2).sum((0, 2)) / ((beats**2 + dominant**2).sum((0, 2)) + 1e-9)
