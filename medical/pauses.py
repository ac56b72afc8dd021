"""Pause and asystole detection: segments with signal whose amplitude is far below the nearby QRS.

A long RR interval alone does not suffice, since noise can mask beats. The quality gate is not
consulted, since it labels a trace without beats as noisy. `lead_off` excludes lost electrodes.
"""

from collections.abc import Iterator
from dataclasses import replace
from enum import Enum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..shared.analysis import Analysis
from ..shared.recording import Recording
from ..shared.signal.filters import filter_band_pass
from ..shared.spans import Span, complement_spans, find_runs, intersect_spans, merge_spans
from .lead_off import detect_lead_off
from .vf_classifier import VF, WINDOW_S as VF_WINDOW_S, classify_windows
from .vf_screen import MIN_ORGANIZED_RR_S

MIN_PAUSE_S = 3.0
MIN_MEASURED_PAUSE_S = MIN_PAUSE_S - 0.01  # allows for jitter in beat times
RATE_HZ = 100
STEP_S = 0.2
STEP_SAMPLES = round(RATE_HZ * STEP_S)
CHUNK_STEPS = 3000
REFERENCE_BEATS = 12
MAX_REFERENCE_S = 30
BEAT_HALF_WIDTH_S = 0.8  # a beat's T wave, or the next beat's P wave
BAND_LOW_CUTOFFS_HZ = (8.0, 1.5)
BAND_HIGH_CUTOFF_HZ = 30
# As fractions of the peak-to-peak QRS amplitude:
MAX_QUIET_FRACTIONS = np.array([0.3, 0.5])[:, None, None]  # one per band
MAX_LOW_AMPLITUDE_FRACTION = 0.25  # in every band and lead
MAX_FINE_VF_FRACTION = 0.15
MAX_LOW_AMPLITUDE_BEATS = 60  # a longer run is real, after a change of gain or posture
MAX_CERTAIN_PAUSE_S = 10.0  # a longer pause may be a lost electrode
MAX_ARTIFACT_S = 5.0
LEAD_OFF_CHECK_S = 7.0  # later in an asystole, convulsions or rescuers may disturb the electrodes


class PauseDoubt(Enum):
    """Why a pause is uncertain. The value is the note for the reader."""

    LEAD_OFF = "Asystole cannot be told from a loose electrode here: check the strip."
    FINE_VF = "Asystole cannot be told from very fine VF here: check the strip."
    INTERVALS_ONLY = "From intervals alone, so beats may have been missed."


class Pause(NamedTuple):
    span: Span
    doubt: PauseDoubt | None


class QrsAmplitudeEstimator:
    """Estimates peak-to-peak QRS amplitude for each frequency band and lead."""

    def __init__(self, analysis: Analysis) -> None:
        self.recording = analysis.recording
        self.times_s = analysis.beat_times_s

    @cached_property
    def global_amplitude(self) -> np.ndarray:
        """The median over beats spread through the recording, with shape (bands, leads, 1)."""
        indices = np.linspace(0, len(self.times_s) - 1, 2 * REFERENCE_BEATS).astype(int)
        amplitudes = np.dstack([self.measure_beats(self.times_s[[index]]) for index in indices])
        return np.median(amplitudes, -1, keepdims=True)

    def estimate_local_amplitude(self, reference_times_s: np.ndarray) -> np.ndarray:
        """Return the median over the given beats, with shape (bands, leads, 1).

        It is capped at `global_amplitude`, or artifacts detected as beats would make real beats
        count as quiet.
        """
        median = np.median(self.measure_beats(reference_times_s), -1, keepdims=True)
        return np.minimum(median, self.global_amplitude)

    def measure_beats(self, times_s: np.ndarray) -> np.ndarray:
        """Measure the beats at the sorted `times_s`, with shape (bands, leads, beats)."""
        amplitudes = _measure_peak_to_peak(
            self.recording, times_s[0] - 1.5 * STEP_S, times_s[-1] + 2 * STEP_S
        )
        return np.nan_to_num(amplitudes[..., ((times_s - times_s[0]) / STEP_S + 1.5).astype(int)])


def remove_low_amplitude_beats(analysis: Analysis) -> Analysis:
    """Remove the P waves or noise that the detector takes for beats during an asystole."""
    times_s = analysis.beat_times_s
    estimator = QrsAmplitudeEstimator(analysis)
    starts = np.flatnonzero(np.diff(times_s) >= MIN_MEASURED_PAUSE_S) + 1
    is_kept = np.ones(len(times_s), bool)
    reference_times_s = np.empty(0)
    stops = [*starts[1:], len(times_s)]
    for previous_start, start, stop in zip([0, *starts], starts, stops, strict=False):
        if is_kept[start - 1]:
            previous_run = slice(previous_start, start)
            reference_times_s = _select_last_beats(times_s[previous_run][is_kept[previous_run]])
        global_limit = MAX_LOW_AMPLITUDE_FRACTION * estimator.global_amplitude
        if (estimator.measure_beats(times_s[[start]]) <= global_limit).all():
            amplitudes = estimator.measure_beats(times_s[start:stop][:MAX_LOW_AMPLITUDE_BEATS])
            qrs_amplitude = estimator.estimate_local_amplitude(reference_times_s)
            is_low = (amplitudes <= MAX_LOW_AMPLITUDE_FRACTION * qrs_amplitude).all((0, 1))
            run_length = is_low.cumprod().sum()
            is_kept[start : start + run_length] = run_length == MAX_LOW_AMPLITUDE_BEATS
    return replace(analysis, beat_times_s=times_s[is_kept])


def find_pauses(analysis: Analysis) -> list[Pause]:
    """Find each pause of 3 s or more. `analysis.unusable` must include the spans of VF."""
    recording = analysis.recording
    times_s = analysis.beat_times_s
    estimator = QrsAmplitudeEstimator(analysis)
    vf_spans = [span for span in analysis.unusable if span.kind == "vf"]
    pauses = [pause for span in vf_spans for pause in _find_pauses_in_vf(estimator, span)]
    if len(times_s) < 2:
        return pauses
    excluded = [span for span in analysis.unusable if span.kind != "noisy"]
    # Before the first cardiac activity, the electrodes are still being attached.
    first_activity_s = min([times_s[0], *(span.start_s for span in vf_spans)])
    observed = intersect_spans(
        complement_spans(excluded, -np.inf, np.inf), [Span("", first_activity_s, np.inf)]
    )
    edges_s = np.concatenate([[recording.start_s], times_s, [recording.end_s]])
    for index in np.flatnonzero(np.diff(edges_s) >= MIN_MEASURED_PAUSE_S).tolist():
        interval = Span("pause", *edges_s[index : index + 2].tolist())
        is_between_beats = 0 < index < len(times_s)
        for segment in intersect_spans([interval], observed):
            if segment.duration_s < MIN_MEASURED_PAUSE_S:
                continue
            if recording.kind != "waveform":
                if is_between_beats and segment == interval:
                    pauses.append(Pause(interval, PauseDoubt.INTERVALS_ONLY))
                continue
            amplitude = estimator.estimate_local_amplitude(_select_reference_beats(times_s, index))
            last_beat_s = _get_last_organized_beat_s(times_s[:index], vf_spans, segment)
            for span in _find_quiet_spans(recording, segment, amplitude, last_beat_s):
                is_certain = (
                    is_between_beats and span == interval and span.duration_s < MAX_CERTAIN_PAUSE_S
                )
                pauses.append(Pause(span, None if is_certain else PauseDoubt.LEAD_OFF))
    return sorted(pauses, key=lambda pause: pause.span.start_s)


def _select_last_beats(times_s: np.ndarray) -> np.ndarray:
    last_times_s = times_s[-REFERENCE_BEATS:]
    return last_times_s[last_times_s > last_times_s[-1] - MAX_REFERENCE_S]


def _select_reference_beats(times_s: np.ndarray, index: int) -> np.ndarray:
    """Select the last beat times before `index` or, with too few of those, the first from it."""
    following_s = times_s[index:][:REFERENCE_BEATS]
    if index >= min(len(following_s), 3):
        return _select_last_beats(times_s[:index])
    return following_s[following_s < following_s[0] + MAX_REFERENCE_S]


def _get_last_organized_beat_s(
    times_s: np.ndarray, vf_spans: list[Span], segment: Span
) -> float | None:
    """Return the last of `times_s`, or None if VF or a fast rhythm leads into `segment`.

    A defibrillation shock looks like a lost electrode, so the asystole after it is never excluded.
    """
    if len(times_s) < 2 or np.median(np.diff(times_s[-REFERENCE_BEATS:])) < MIN_ORGANIZED_RR_S:
        return None
    if intersect_spans([Span("", times_s[-1] - VF_WINDOW_S, segment.end_s)], vf_spans):
        return None
    return float(times_s[-1])


def _find_quiet_spans(
    recording: Recording, segment: Span, qrs_amplitude: np.ndarray, last_beat_s: float | None
) -> tuple[Span, ...]:
    """Find where any one attached lead is quiet, since noise in another lead is no heartbeat."""

    def is_attached(lead_index: int, span: Span) -> bool:
        if last_beat_s is None:
            return True
        end_s = min(span.end_s - STEP_S, span.start_s + LEAD_OFF_CHECK_S)
        return not detect_lead_off(recording, lead_index, last_beat_s, end_s)

    amplitudes = _measure_peak_to_peak(recording, segment.start_s, segment.end_s)
    ratios = amplitudes / (MAX_QUIET_FRACTIONS * qrs_amplitude + 1e-30)
    quiet_masks = ((ratios < 1) & (ratios > 1e-5)).all(0)  # a flat lead is no evidence
    spans: list[Span] = []
    for lead_index, is_quiet in enumerate(quiet_masks):
        runs = [span for span in _iter_quiet_runs(is_quiet, segment) if span not in spans]
        spans += [span for span in runs if is_attached(lead_index, span)]
    return merge_spans(spans, MAX_ARTIFACT_S if segment.duration_s >= MAX_CERTAIN_PAUSE_S else 0)


def _find_pauses_in_vf(estimator: QrsAmplitudeEstimator, episode: Span) -> Iterator[Pause]:
    """Yield all of `episode` if it is tiny beside the QRS, or else its quiet runs after shocks."""
    recording = estimator.recording
    amplitudes = np.nan_to_num(_measure_peak_to_peak(recording, episode.start_s, episode.end_s)[-1])
    vf_amplitude = np.median(amplitudes, -1, keepdims=True)
    if (
        len(estimator.times_s) >= 2 * REFERENCE_BEATS
        and (vf_amplitude <= MAX_FINE_VF_FRACTION * estimator.global_amplitude[-1]).all()
    ):
        yield Pause(Span("pause", episode.start_s, episode.end_s), PauseDoubt.FINE_VF)
        return
    is_low = (amplitudes <= MAX_LOW_AMPLITUDE_FRACTION * vf_amplitude).all(0)
    has_signal = (amplitudes > 1e-4 * vf_amplitude).any(0)
    for span in _iter_quiet_runs(is_low & has_signal, episode):
        window_end_s = (span.start_s + span.end_s + VF_WINDOW_S) / 2
        if classify_windows(recording, np.array([window_end_s]))[0, VF] < 0.5:
            yield Pause(span, PauseDoubt.LEAD_OFF)


def _iter_quiet_runs(is_quiet: np.ndarray, segment: Span) -> Iterator[Span]:
    """Yield the runs of `is_quiet` that last 3 s, extended to a nearby edge of `segment`."""
    for start_s, end_s in (segment.start_s + STEP_S * np.array(find_runs(is_quiet)).T).tolist():
        if start_s < segment.start_s + BEAT_HALF_WIDTH_S:
            start_s = segment.start_s
        if end_s > segment.end_s - BEAT_HALF_WIDTH_S:
            end_s = segment.end_s
        if end_s - start_s >= MIN_MEASURED_PAUSE_S:
            yield Span("pause", start_s, end_s)


def _measure_peak_to_peak(recording: Recording, start_s: float, end_s: float) -> np.ndarray:
    """Measure the amplitude around each step, with shape (bands, leads, steps); NaN if missing."""
    total_steps = max(round((end_s - start_s) / STEP_S), 1)
    chunks = []
    for first_step in range(0, total_steps, CHUNK_STEPS):
        step_count = min(total_steps - first_step, CHUNK_STEPS)
        chunk_start_s = start_s + first_step * STEP_S
        chunk_end_s = chunk_start_s + step_count * STEP_S
        samples = recording.resampled(RATE_HZ, chunk_start_s - 1, chunk_end_s + 1)
        bands = np.stack([
            filter_band_pass(samples, RATE_HZ, low_hz, BAND_HIGH_CUTOFF_HZ)
            for low_hz in BAND_LOW_CUTOFFS_HZ
        ])  # fmt: skip
        blocks = bands[..., RATE_HZ - STEP_SAMPLES // 2 :][..., : (step_count + 1) * STEP_SAMPLES]
        blocks = blocks.reshape(*bands.shape[:2], step_count + 1, STEP_SAMPLES)
        maxima = blocks.max(-1)
        minima = blocks.min(-1)
        chunks.append(
            np.maximum(maxima[..., 1:], maxima[..., :-1])
            - np.minimum(minima[..., 1:], minima[..., :-1])
        )
    return np.dstack(chunks)
