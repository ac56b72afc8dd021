"""The ST level of each lead and the corrected QT interval (QTc), as trends over a recording."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ...shared.analysis import Analysis
from ...shared.execution.threads import map_in_threads
from ...shared.recording import Recording
from ...shared.results import INTERNAL, format_repr
from ...shared.signal.beat_alignment import extract_windows
from ...shared.signal.median_beat import RATE_HZ
from ..twelve_lead.delineator import delineate_leads
from .labels import N

EPOCH_S = 10
EPOCHS_PER_READ = 60
BEATS_PER_MEDIAN = 9
MIN_EPOCH_BEATS = 4
MIN_LEAD_QUALITY = 0.5
MAX_ST_DISPERSION_MV = 0.07  # the median absolute deviation between an epoch's beats
MIN_ST_DURATION_S = 120  # a shorter recording has no reference level
LEVEL_OFFSETS_S = np.linspace(-0.008, 0.008, 5)  # their mean cancels most powerline interference
ISOELECTRIC_LEAD_S = 0.018  # before the QRS onset
QRS_FRACTIONS = np.linspace(0.15, 0.65, 6)  # ischaemia also shifts the end of the QRS complex
FAST_RR_MS = 500  # the ST level is measured 80 ms after the J point, or 60 ms at faster rates
QT_SEGMENT_S = 15
MIN_QT_STEP_S = 60
MAX_QT_STEP_S = 3600
QT_POINT_COUNT = 48
QT_CONTEXT_S = 60  # the QT interval follows the mean rate of about this long
BEAT_TIMES_S = np.arange(-80, 160) / RATE_HZ


@dataclass(frozen=True, eq=False, kw_only=True)
class StTrend:
    """The ST level over time, from the median of the normal beats in each 10 s.

    Attributes
    ----------
    leads : tuple of str
        The lead of each row.
    times_s : ndarray
        The centre of each 10 s epoch, in seconds.
    levels_mv : ndarray
        The level against the PR segment, with shape (leads, epochs); NaN if not measurable.
    qrs_mv : ndarray
        Internal: samples of the QRS complex, with shape (leads, epochs, points).
    """

    leads: tuple[str, ...]
    times_s: np.ndarray
    levels_mv: np.ndarray
    qrs_mv: np.ndarray = field(metadata=INTERNAL)

    def __repr__(self) -> str:
        return format_repr(self, "leads", "times_s")


@dataclass(frozen=True, eq=False, kw_only=True)
class QtcTrend:
    """The QT interval over time, with Fridericia's correction.

    Attributes
    ----------
    times_s : ndarray
        The time of each measurement, in seconds.
    qtc_ms : ndarray
        The corrected interval of the median beat there; NaN if not measurable.
    """

    times_s: np.ndarray
    qtc_ms: np.ndarray

    def __repr__(self) -> str:
        return format_repr(self, "times_s")


class Repolarization(NamedTuple):
    st_trend: StTrend | None
    qtc_trend: QtcTrend | None
    st_limitation: str | None  # why a waveform has no `st_trend`


class _BeatBounds(NamedTuple):
    """In seconds from the beat's time."""

    qrs_onset_s: float = np.nan
    j_point_s: float = np.nan
    t_offset_s: float = np.nan


def measure_repolarization(analysis: Analysis, classes: np.ndarray) -> Repolarization:
    """Measure the trends on the beats of class N that lie between two others."""
    recording = analysis.recording
    if recording.kind != "waveform":
        return Repolarization(None, None, None)
    rr_ms = analysis.rr_ms
    is_normal = classes == N
    is_eligible = is_normal[:-2] & is_normal[1:-1] & np.isfinite(rr_ms[1:-1] + rr_ms[2:])
    beat_indices = np.flatnonzero(is_eligible) + 1

    step_s = np.clip(recording.duration_s / QT_POINT_COUNT, MIN_QT_STEP_S, MAX_QT_STEP_S)
    point_count = max(round(recording.duration_s / step_s), 1)
    times_s = np.linspace(recording.start_s, recording.end_s, 2 * point_count + 1)[1::2]
    eligible_times_s = analysis.beat_times_s[beat_indices]
    bounds_s = np.array([_delineate_median_beat(recording, eligible_times_s, t) for t in times_s])
    onsets_s, j_points_s, t_offsets_s = bounds_s.T
    mean_rr_s = _compute_mean_rr_s(analysis.beat_times_s, rr_ms, times_s)
    qtc_ms = (1000 * (t_offsets_s - onsets_s) / np.cbrt(mean_rr_s)).round()
    qtc_trend = QtcTrend(times_s=times_s, qtc_ms=qtc_ms) if np.isfinite(qtc_ms).any() else None

    if limitation := _find_st_limitation(recording, onsets_s):
        return Repolarization(None, qtc_trend, limitation)
    bounds = _BeatBounds(np.nanmedian(onsets_s), np.nanmedian(j_points_s))
    st_trend = _measure_st_trend(analysis, beat_indices, bounds)
    if np.isfinite(st_trend.levels_mv).sum(1).max() * EPOCH_S < MIN_ST_DURATION_S / 2:
        return Repolarization(None, qtc_trend, "too few normal beats are free of noise")
    return Repolarization(st_trend, qtc_trend, None)


def _find_st_limitation(recording: Recording, qrs_onsets_s: np.ndarray) -> str | None:
    if recording.units is None:
        return "the amplitude unit is unknown"
    if recording.duration_s < MIN_ST_DURATION_S:
        return f"a reference level needs {MIN_ST_DURATION_S} s of signal"
    if np.isnan(qrs_onsets_s).all():
        return "there are too few normal beats, as in a paced rhythm"
    return None


def _delineate_median_beat(
    recording: Recording, beat_times_s: np.ndarray, center_s: float
) -> _BeatBounds:
    start, stop = beat_times_s.searchsorted(center_s + np.array([-0.5, 0.5]) * QT_SEGMENT_S)
    times_s = beat_times_s[start:stop]
    if len(times_s) < MIN_EPOCH_BEATS:
        return _BeatBounds()
    samples = recording.resampled(RATE_HZ, times_s[0] + BEAT_TIMES_S[0], times_s[-1] + 1)
    starts = np.round((times_s - times_s[0]) * RATE_HZ).astype(int)
    beats = extract_windows(samples, starts, len(BEAT_TIMES_S))
    beats = beats[:, np.isfinite(beats).any(0).all(1)]  # a beat at the recording's edge is partial
    if beats.shape[1] < MIN_EPOCH_BEATS:
        return _BeatBounds()
    median_beat = np.median(beats - beats.mean(2, keepdims=True), 1)
    median_beat -= np.median(median_beat, 1, keepdims=True)
    median_beat = median_beat[np.ptp(median_beat, axis=1) > 0]
    waves = delineate_leads(median_beat, float(BEAT_TIMES_S[0])) if len(median_beat) else []
    for index, wave in enumerate(waves):
        if wave.kind == "qrs" and abs(wave.peak_s) < 0.1:
            t_offsets_s = [t.offset_s for t in waves[index + 1 : index + 2] if t.kind == "t"]
            return _BeatBounds(wave.onset_s, wave.offset_s, *t_offsets_s)
    return _BeatBounds()


def _compute_mean_rr_s(
    beat_times_s: np.ndarray, rr_ms: np.ndarray, centers_s: np.ndarray
) -> np.ndarray:
    stops = beat_times_s.searchsorted(centers_s + QT_SEGMENT_S / 2)
    starts = beat_times_s.searchsorted(centers_s + QT_SEGMENT_S / 2 - QT_CONTEXT_S)
    totals_s = np.append(0, np.nancumsum(rr_ms)) / 1000
    counts = np.append(0, np.cumsum(np.isfinite(rr_ms)))
    with np.errstate(invalid="ignore"):
        return (totals_s[stops] - totals_s[starts]) / (counts[stops] - counts[starts])


def _measure_st_trend(analysis: Analysis, beat_indices: np.ndarray, bounds: _BeatBounds) -> StTrend:
    recording = analysis.recording
    edges_s = recording.start_s + EPOCH_S * np.arange(int(recording.duration_s / EPOCH_S) + 1)
    edges = analysis.beat_times_s[beat_indices].searchsorted(edges_s)
    beat_counts = np.diff(edges)
    levels_mv = np.full((len(recording.leads), len(beat_counts)), np.nan, np.float32)
    qrs_mv = np.full((*levels_mv.shape, len(QRS_FRACTIONS)), np.nan, np.float16)
    fractions = (np.arange(BEATS_PER_MEDIAN) + 0.5) / BEATS_PER_MEDIAN

    def measure_chunk(epochs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        positions = edges[epochs, None] + (beat_counts[epochs, None] * fractions).astype(int)
        return _measure_epochs(analysis, beat_indices[positions], bounds)

    measurable = np.flatnonzero(beat_counts >= MIN_EPOCH_BEATS)
    chunks = np.split(measurable, np.flatnonzero(np.diff(measurable // EPOCHS_PER_READ)) + 1)
    chunks = [epochs for epochs in chunks if len(epochs)]
    for epochs, measured in zip(chunks, map_in_threads(measure_chunk, chunks), strict=True):
        levels_mv[:, epochs], qrs_mv[:, epochs] = measured
    return StTrend(
        leads=recording.leads,
        times_s=edges_s[:-1] + EPOCH_S / 2,
        levels_mv=levels_mv.astype(float).round(3),
        qrs_mv=qrs_mv,
    )


def _measure_epochs(
    analysis: Analysis, beat_indices: np.ndarray, bounds: _BeatBounds
) -> tuple[np.ndarray, np.ndarray]:
    """Measure the median ST level and QRS samples of the beats (epochs, beats), for each lead."""
    recording = analysis.recording
    times_s = analysis.beat_times_s[beat_indices]
    next_times_s = analysis.beat_times_s[beat_indices + 1]
    first_index = round((times_s.min() - 1) * recording.rate_hz)
    samples = recording.read(first_index / recording.rate_hz, next_times_s.max() + 1)

    def sample_leads(centers_s: np.ndarray, offsets_s: np.ndarray) -> np.ndarray:
        """Return (leads, offsets, epochs, beats)."""
        positions = (centers_s + offsets_s[:, None, None]) * recording.rate_hz
        return samples.take((positions + (0.5 - first_index)).astype(int), 1)

    isoelectric_offset_s = bounds.qrs_onset_s - ISOELECTRIC_LEAD_S
    isoelectric_mv = sample_leads(times_s + isoelectric_offset_s, LEVEL_OFFSETS_S).mean(1)
    next_isoelectric_mv = sample_leads(next_times_s + isoelectric_offset_s, LEVEL_OFFSETS_S).mean(1)
    rr_s = next_times_s - times_s
    is_fast = np.median(rr_s, 1, keepdims=True) < FAST_RR_MS / 1000
    st_offsets_s = bounds.j_point_s + np.where(is_fast, 0.06, 0.08)
    cycle_fractions = (st_offsets_s - isoelectric_offset_s) / rr_s
    baseline_mv = isoelectric_mv + (next_isoelectric_mv - isoelectric_mv) * cycle_fractions
    st_mv = sample_leads(times_s + st_offsets_s, LEVEL_OFFSETS_S).mean(1) - baseline_mv
    qrs_offsets_s = bounds.qrs_onset_s + QRS_FRACTIONS * (bounds.j_point_s - bounds.qrs_onset_s)
    beat_qrs_mv = sample_leads(times_s, qrs_offsets_s) - isoelectric_mv[:, None]

    levels_mv = np.median(st_mv, -1)
    distances_mv = np.abs(st_mv - levels_mv[..., None])
    dispersions_mv = np.median(distances_mv, -1)
    # Where two kinds of conduction alternate, use the QRS complexes of the kind that set the level.
    is_typical = ~(distances_mv > np.maximum(dispersions_mv, MAX_ST_DISPERSION_MV)[..., None])
    qrs_mv = (beat_qrs_mv * is_typical[:, None]).sum(-1) / is_typical.sum(-1)[:, None]
    seconds = times_s.astype(int) - int(recording.start_s)
    quality = analysis.lead_quality.take(seconds, 1, mode="clip").mean(-1)
    is_valid = (dispersions_mv <= MAX_ST_DISPERSION_MV) & (quality >= MIN_LEAD_QUALITY)
    return np.where(is_valid, levels_mv, np.nan), qrs_mv.transpose(0, 2, 1)
