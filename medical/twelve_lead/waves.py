"""Delineation of the P waves, QRS complexes and T waves of a whole recording."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import partial
from itertools import batched
from typing import TYPE_CHECKING

import numpy as np

from ...shared.analysis import Analysis, RecordingSource, to_analysis
from ...shared.execution.threads import map_in_threads
from ...shared.progress import Progress, no_progress
from ...shared.recording import Recording
from ...shared.results import INTERNAL, format_repr
from ...shared.signal.median_beat import RATE_HZ, read_filtered_samples
from ...shared.spans import Span, compute_overlap_s, merge_spans
from ..af import find_af
from .delineator import Wave, delineate_leads
from .labels import AF_OR_FLUTTER
from .measurements import Measurements, delineate_median_beat, measure_window
from .network import get_thresholds, predict_window
from .window_sampling import find_nearest_samples, sample_adaptively
from .windows import WindowReader

if TYPE_CHECKING:
    import matplotlib.figure
    import pandas as pd

CONTEXT_S = 1.5
WINDOWS_PER_CHUNK = 12  # read and filtered together
MIN_AF_SAMPLES = 10  # windows that the `diagnosis` network reads
MAX_AF_STRIDE = 6  # in windows; the RR intervals reveal the shorter episodes of fibrillation
MIN_RELATIVE_QUALITY = 0.5  # of the best lead's, for a lead to take part


@dataclass(frozen=True, kw_only=True)
class WavesResult:
    """The result of `find_waves`.

    Attributes
    ----------
    waves : tuple of Wave
        Each wave's ``kind`` (``p``, ``qrs`` or ``t``), ``onset_s``, ``peak_s`` and ``offset_s``.
    af : tuple of Span
        The spans of atrial fibrillation or flutter, in which no P wave is reported.
    measurements : Measurements
        The measurements of the usable 10 s window with the median heart rate.
    recording : Recording
        The recording that was delineated.
    """

    waves: tuple[Wave, ...]
    af: tuple[Span, ...]
    measurements: Measurements
    recording: Recording = field(metadata=INTERNAL, compare=False)

    def __repr__(self) -> str:
        measurements = self.measurements
        return format_repr(
            self,
            "waves",
            pr_ms=measurements.pr_ms,
            qrs_ms=measurements.qrs_ms,
            qt_ms=measurements.qt_ms,
        )

    def to_frame(self) -> pd.DataFrame:
        """Tabulate the waves.

        Returns
        -------
        pandas.DataFrame
            One row per wave: ``kind``, ``onset_s``, ``peak_s`` and ``offset_s``.
        """
        import pandas as pd

        return pd.DataFrame(map(vars, self.waves), columns=[item.name for item in fields(Wave)])

    def plot(self) -> matplotlib.figure.Figure:
        """Plot 10 s from the first wave on ECG paper.

        Returns
        -------
        matplotlib.figure.Figure
            The leads, with each wave shaded and labelled.
        """
        from ...shared.report import plot_drawing
        from .drawings import draw_waves

        return plot_drawing(draw_waves(self.recording, self.waves))


def find_waves(recording: RecordingSource, progress: Progress = no_progress) -> WavesResult:
    """Find the onset, peak and offset of each P wave, QRS complex and T wave.

    Parameters
    ----------
    recording : path, Recording or Analysis
        A waveform of any length. Several leads are delineated jointly.
    progress : callable, optional
        Called with a stage name and its completed fraction.

    Returns
    -------
    WavesResult
        The waves outside unusable spans, and the interval measurements.

    Raises
    ------
    UnreadableError
        If `recording` cannot be read or holds no waveform.
    UnusableError
        If it has fewer than two beats.
    """
    analysis = to_analysis(recording, progress)
    analysis.recording.require_kind("wave delineation", "waveform")
    analysis.require_beats(2, "wave delineation")
    reader = WindowReader(analysis)
    af_spans = _find_af_spans(analysis, reader, progress)
    chunks = list(batched(reader.bounds_s, WINDOWS_PER_CHUNK, strict=False))
    waves: list[Wave] = []
    for index, windows in enumerate(map_in_threads(partial(_delineate_chunk, analysis), chunks)):
        for window_waves in windows:
            last_offset_s = waves[-1].offset_s if waves else -1
            waves += [wave for wave in window_waves if wave.peak_s > last_offset_s]
        progress("Finding waves", (index + 1) / len(chunks))
    return WavesResult(
        waves=_filter_waves(waves, analysis.unusable, af_spans),
        af=af_spans,
        measurements=_measure_median_window(analysis, reader, af_spans),
        recording=analysis.recording,
    )


def _find_af_spans(
    analysis: Analysis, reader: WindowReader, progress: Progress
) -> tuple[Span, ...]:
    """Find fibrillation or flutter by the `diagnosis` network, and by the RR intervals."""

    def is_af(index: int) -> bool | None:
        if not (window := reader.read_window(index)):
            return None
        probability = predict_window(window).outputs.probabilities[AF_OR_FLUTTER] or 0.0
        return probability >= get_thresholds()["AFIB"]

    window_count = len(reader.bounds_s)
    stride = min(max(window_count // MIN_AF_SAMPLES, 1), MAX_AF_STRIDE)
    samples = sample_adaptively(is_af, operator.ne, range(window_count), stride, progress)
    spans = [
        Span("af", *bounds_s)
        for bounds_s, index in zip(
            reader.bounds_s, find_nearest_samples(list(samples), range(window_count)), strict=True
        )
        if samples[index]
    ]
    if window_count > 2:  # a longer interval series reveals AF that one window does not
        spans += find_af(analysis.beat_times_s, analysis.rr_ms)
    return merge_spans(spans)


def _delineate_chunk(
    analysis: Analysis, bounds_s: Sequence[tuple[float, float]]
) -> list[list[Wave]]:
    """Find the waves of each window, including those that peak just before its start."""
    recording = analysis.recording
    chunk_start_s = max(bounds_s[0][0] - CONTEXT_S, recording.start_s)
    chunk_end_s = min(bounds_s[-1][1] + CONTEXT_S, recording.end_s)
    samples = read_filtered_samples(recording, chunk_start_s, chunk_end_s)
    waves_by_window = []
    for start_s, end_s in bounds_s:
        first = max(round((start_s - CONTEXT_S - chunk_start_s) * RATE_HZ), 0)
        stop = round((end_s + CONTEXT_S - chunk_start_s) * RATE_HZ)
        clear_samples = samples[_find_clear_leads(analysis, start_s, end_s), first:stop]
        waves = delineate_leads(clear_samples, chunk_start_s + first / RATE_HZ)
        min_peak_s = start_s - CONTEXT_S / 5
        waves_by_window.append(
            [wave for wave in waves if wave.peak_s > min_peak_s and wave.onset_s < end_s]
        )
    return waves_by_window


def _find_clear_leads(analysis: Analysis, start_s: float, end_s: float) -> np.ndarray:
    first_second = int(start_s) - int(analysis.recording.start_s)
    quality = analysis.lead_quality[:, first_second:][:, : max(round(end_s - start_s), 1)].max(1)
    return np.flatnonzero(quality >= MIN_RELATIVE_QUALITY * quality.max())


def _filter_waves(
    waves: Sequence[Wave], unusable: Sequence[Span], af_spans: Sequence[Span]
) -> tuple[Wave, ...]:
    """Drop the waves that overlap `unusable`, and the P waves that overlap `af_spans`."""
    bounds_s = np.reshape([(wave.onset_s, wave.offset_s) for wave in waves], (-1, 2)).T
    unusable_mask = compute_overlap_s(unusable, *bounds_s) > 0
    af_mask = compute_overlap_s(af_spans, *bounds_s) > 0
    return tuple(
        wave
        for wave, is_unusable, is_af in zip(waves, unusable_mask, af_mask, strict=True)
        if not is_unusable and not (is_af and wave.kind == "p")
    )


def _measure_median_window(
    analysis: Analysis, reader: WindowReader, af_spans: Sequence[Span]
) -> Measurements:
    """Measure the usable window with the median heart rate, corrected for arm lead reversal."""
    indices = sorted(reader.rr_ms_by_window, key=lambda index: reader.rr_ms_by_window[index].mean())
    middle = len(indices) // 2
    windows = map(reader.read_window, indices[middle:] + indices[:middle][::-1])
    if not (window := next(filter(None, windows), None)):
        return Measurements(heart_rate_bpm=analysis.heart_rate_bpm)
    in_af = compute_overlap_s(af_spans, np.array(window.start_s), np.array(window.end_s)) > 0
    window = predict_window(window).window
    return measure_window(window, delineate_median_beat(window, in_af=bool(in_af)))
