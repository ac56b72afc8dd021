"""Ventricular rhythms in the Holter pipeline: found before the quality gate, and not in noise."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...shared.analysis import Analysis
from ...shared.spans import Span, merge_spans
from ..vf import find_ventricular_rhythms
from ..vt_waves import insert_vt_waves, select_vt_beats
from .beat_classifier import BeatPredictions
from .episodes import find_ectopic_runs
from .labels import Q, V
from .span_sets import is_within_spans, subtract_spans

MAX_ARTIFACT_RUN_S = 3.0
MAX_ARTIFACT_CORRELATION = 0.5  # the median between consecutive beats
MAX_ARTIFACT_V_PROBABILITY = 0.75
MAX_ARTIFACT_QUALITY = 0.9  # the mean over all leads, in the 2 s before and after the run


class VentricularRhythms(NamedTuple):
    analysis: Analysis  # with a beat for each cycle of VT, and VF as unusable spans without beats
    vf_spans: tuple[Span, ...] = ()
    vt_spans: tuple[Span, ...] = ()


def mark_ventricular_rhythms(analysis: Analysis) -> VentricularRhythms:
    """Find VF and VT, and replace the QRS detector's output within them."""
    if analysis.recording.kind != "waveform":
        return VentricularRhythms(analysis)
    episodes = find_ventricular_rhythms(analysis)
    vf_spans = tuple(episode for episode in episodes if episode.kind == "vf")
    vt_spans = tuple(episode for episode in episodes if episode.kind == "vt")
    analysis = insert_vt_waves(analysis, vt_spans)
    if vf_spans:
        analysis = replace(
            analysis,
            beat_times_s=analysis.beat_times_s[~is_within_spans(vf_spans, analysis.beat_times_s)],
            unusable=merge_spans([*vf_spans, *subtract_spans(analysis.unusable, vf_spans)]),
        )
    return VentricularRhythms(analysis, vf_spans, vt_spans)


def relabel_ectopic_runs(
    analysis: Analysis,
    classes: np.ndarray,
    predictions: BeatPredictions,
    vt_spans: tuple[Span, ...],
) -> np.ndarray:
    """Return `classes` with V in `vt_spans`, and Q for the motion artifacts in short runs.

    Such a run lies in noise, and has deflections that do not resemble each other. So does a
    polymorphic VT, whose beats stay V if the network is confident of them.
    """
    classes = classes.copy()
    times_s = analysis.beat_times_s
    for run in list(find_ectopic_runs(times_s, analysis.rr_ms, classes)):
        if run.duration_s <= MAX_ARTIFACT_RUN_S and _is_in_noise(analysis, run):
            beats = np.arange(
                times_s.searchsorted(run.start_s), times_s.searchsorted(run.end_s) + 1
            )
            with np.errstate(invalid="ignore"):
                correlations = np.corrcoef(predictions.shapes[beats]).diagonal(1)
            if np.median(correlations) < MAX_ARTIFACT_CORRELATION:
                classes[beats[predictions.probabilities[beats, V] < MAX_ARTIFACT_V_PROBABILITY]] = Q
    classes[select_vt_beats(times_s, vt_spans)] = V
    return classes


def _is_in_noise(analysis: Analysis, run: Span) -> bool:
    seconds = np.array([run.start_s - 2, run.start_s - 1, run.end_s + 1, run.end_s + 2]).astype(int)
    quality = analysis.lead_quality.take(seconds - int(analysis.recording.start_s), 1, mode="clip")
    live_quality = quality[quality.max(1) > 0]  # a disconnected lead is no sign of motion
    return bool(live_quality.size and live_quality.mean() < MAX_ARTIFACT_QUALITY)
