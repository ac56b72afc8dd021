"""Convert an ECG, a PPG, RR intervals or heart rate readings to the same heart series."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...medical.causal_detectors import AF_CONTEXT_INTERVALS, detect_af
from ...shared.analysis import Analysis
from ...shared.errors import UnreadableError
from ...shared.hrv import normal_intervals
from ...shared.progress import Progress
from ...shared.recording import Recording
from ...shared.spans import Span, compute_overlap_s, merge_spans
from ..detectors.emergency import Emergency
from ..detectors.sinus_rhythm import detect_oscillation, has_p_waves
from .pulse_segments import PulseSegmentStream
from .segments import AnalysedSegment, SegmentStream
from .time_grid import STEP_S, TIME_TOLERANCE_S, resample_to_series

HEART_SERIES = ("rate_bpm", "log_normal_rate", "beat_change")
# Beats this close to a segment's end are taken from the next segment, so all beats are delayed.
BEAT_DELAY_S = 1.0
DUPLICATE_BEAT_TOLERANCE_S = 0.15
MAX_BEAT_HOLD_S = 2
MAX_READING_HOLD_S = 9  # some watches report only every 10 s
VALID_RANGE_BPM = (20, 250)
NORMAL_RANGE_BPM = (30, 180)

SegmentCallback = Callable[[Analysis], None]  # times are seconds from the start of the trip


@dataclass(frozen=True, eq=False, kw_only=True)
class HeartSeries:
    """The heart series of consecutive steps, and each step's rhythm."""

    values: np.ndarray  # (HEART_SERIES, seconds)
    is_af: np.ndarray  # (steps,)
    emergency_onset_s: np.ndarray  # (steps,); NaN unless the waveform shows an emergency
    emergency_sign: np.ndarray  # (steps,) of `EmergencySign`


class HeartSeriesStream:
    """Buffers consecutive chunks, and computes the heart series of the steps that they complete."""

    def __init__(self, first_chunk: Recording, on_segment: SegmentCallback | None) -> None:
        self._kind = first_chunk.kind
        self._origin_s = first_chunk.start_s
        self._signal_format = _describe_format(first_chunk)
        stream_class = SegmentStream if self._kind == "waveform" else PulseSegmentStream
        self._segment_stream = stream_class(first_chunk) if first_chunk.has_samples else None
        self._on_segment = on_segment
        self._times_s = np.empty(0)  # of beats or readings, relative to `_origin_s`
        self._values = np.empty(0)  # the RR interval in ms that ends at each beat, or bpm
        self._gaps: tuple[Span, ...] = ()
        self._last_time_s = -np.inf

    def add_chunk(self, chunk: Recording) -> None:
        if (signal_format := _describe_format(chunk)) != self._signal_format:
            raise UnreadableError(
                f"The signal changed during the trip, from {self._signal_format} to"
                f" {signal_format}."
            )
        if self._segment_stream:
            self._segment_stream.add_chunk(chunk)
            return
        is_new = chunk.times_s > self._last_time_s
        times_s = chunk.times_s[is_new]
        if self._kind == "heart_rate":
            values = _mask_outside(chunk.heart_rate_bpm[is_new], VALID_RANGE_BPM)
        else:
            values = self._compute_rr_ms(times_s, chunk.gaps)
        if len(times_s):
            self._last_time_s = times_s[-1]
        self._times_s = np.concatenate([self._times_s, np.round(times_s - self._origin_s, 6)])
        self._values = np.concatenate([self._values, values])

    def compute_series(self, start_s: int, stop_s: int, progress: Progress) -> HeartSeries:
        """Compute the series from `start_s` to `stop_s`: step boundaries, from the trip's start."""
        ends_s = np.arange(start_s, stop_s, STEP_S) + float(STEP_S)
        emergency_onset_s = np.full(len(ends_s), np.nan)
        emergency_sign = np.zeros(len(ends_s), int)
        ecg_beats = {}  # the beat times and RR intervals of each step's segment
        if self._segment_stream:
            beats = [(self._times_s, self._values)]
            for index, segment in enumerate(self._segment_stream.analyse_segments(ends_s)):
                if segment is None:
                    continue
                beats.append(self._select_new_beats(segment, ends_s[index]))
                progress("Scoring", (index + 1) / len(ends_s))
                if self._kind == "ppg":  # emergencies, P waves and identity need an ECG
                    continue
                emergency_onset_s[index] = self._origin_s + segment.emergency.onset_s
                emergency_sign[index] = segment.emergency.sign
                ecg_beats[index] = (segment.analysis.beat_times_s, segment.rr_ms)
                if self._on_segment:
                    self._on_segment(segment.analysis)
            self._times_s, self._values = map(np.concatenate, zip(*beats, strict=True))

        values = self._values
        is_af = np.zeros(len(ends_s), bool)
        if self._kind == "heart_rate":
            rows = [values, np.log(_mask_outside(values, NORMAL_RANGE_BPM)), values * np.nan]
            max_hold_s = MAX_READING_HOLD_S
        else:
            log_rate = np.log(60_000 / normal_intervals(values))
            rows = [60_000 / values, log_rate, np.abs(np.diff(log_rate, prepend=np.nan))]
            max_hold_s = MAX_BEAT_HOLD_S
            is_sinus = detect_oscillation(self._times_s, values, ends_s)
            is_af[~is_sinus] = detect_af(self._times_s, values, ends_s[~is_sinus])
        if self._segment_stream:
            for index in ecg_beats.keys() & np.flatnonzero(is_af).tolist():
                recording = self._segment_stream.read_segment(ends_s[index])
                is_af[index] = not has_p_waves(recording, *ecg_beats[index])
            self._segment_stream.discard_old_samples(stop_s)
        series = [
            resample_to_series(self._times_s, row, start_s, stop_s, max_hold_s) for row in rows
        ]
        self._discard_old_values(stop_s)
        return HeartSeries(
            values=np.array(series),
            is_af=is_af,
            emergency_onset_s=emergency_onset_s,
            emergency_sign=emergency_sign,
        )

    def detect_trailing_emergency(self, end_s: float) -> Emergency:
        """Check the segment that ends at `end_s`, where a trip ends or stalls within a step."""
        if not self._segment_stream:
            return Emergency()
        (segment,) = self._segment_stream.analyse_segments(np.array([end_s - self._origin_s]))
        if segment is None:
            return Emergency()
        return segment.emergency._replace(onset_s=self._origin_s + segment.emergency.onset_s)

    def _compute_rr_ms(self, times_s: np.ndarray, new_gaps: tuple[Span, ...]) -> np.ndarray:
        """Compute the interval that ends at each new beat; NaN if it overlaps a gap."""
        previous_times_s = np.concatenate([[self._last_time_s], times_s])[:-1]
        recent_gaps = (gap for gap in self._gaps if gap.end_s > self._last_time_s)
        self._gaps = merge_spans(
            Span("gap", gap.start_s, gap.end_s) for gap in (*recent_gaps, *new_gaps)
        )
        overlap_s = compute_overlap_s(self._gaps, previous_times_s, times_s)
        is_valid = np.isfinite(previous_times_s) & (overlap_s <= TIME_TOLERANCE_S)
        return np.where(is_valid, np.round(1000 * (times_s - previous_times_s), 3), np.nan)

    def _select_new_beats(
        self, segment: AnalysedSegment, end_s: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the beat times and RR intervals in the last step of `segment`.

        A beat on the step boundary is detected in two segments, and is returned only once.
        """
        times_s = segment.analysis.beat_times_s + BEAT_DELAY_S
        min_time_s = max(
            end_s - STEP_S - DUPLICATE_BEAT_TOLERANCE_S,
            self._last_time_s + DUPLICATE_BEAT_TOLERANCE_S,
        )
        new_beats = slice(*times_s.searchsorted([min_time_s, end_s]))
        if new_beats.stop > new_beats.start:
            self._last_time_s = times_s[new_beats.stop - 1]
        return np.maximum(times_s[new_beats], end_s - STEP_S), segment.rr_ms[new_beats]

    def _discard_old_values(self, stop_s: int) -> None:
        """Keep the last step, and the intervals that AF detection needs as context."""
        context_index = self._times_s.searchsorted(stop_s) - AF_CONTEXT_INTERVALS
        first_index = max(min(context_index, self._times_s.searchsorted(stop_s - STEP_S)), 0)
        self._times_s = self._times_s[first_index:]
        self._values = self._values[first_index:]


def _describe_format(chunk: Recording) -> str:
    if not chunk.has_samples:
        return chunk.kind
    return f"a {len(chunk.leads)}-lead {chunk.kind} at {float(chunk.rate_hz)} Hz"


def _mask_outside(values: np.ndarray, bounds: tuple[float, float]) -> np.ndarray:
    return np.where((values >= bounds[0]) & (values <= bounds[1]), values, np.nan)
