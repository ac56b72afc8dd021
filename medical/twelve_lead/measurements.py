"""Intervals, frontal axes and per-lead amplitudes, measured on the median beat."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...shared.signal.median_beat import RATE_HZ, SAMPLES_BEFORE
from .delineator import Wave
from .windows import EcgWindow

MIN_DEFLECTION_MV = 0.03
MAX_PR_S = 0.45
MIN_WIDE_QRS_MS = 120
REFERENCE_QRS_MS = 100  # a wide complex lengthens the QT interval by its excess over this
MIN_AXIS_WAVE_MV = 0.04  # the axis of a smaller P or T wave is noise
LEVEL_SAMPLES = 3  # a level is the mean over 15 ms
MIN_PACED_QRS_S = 0.11  # ventricular pacing gives a wide complex
SPIKE_SAMPLES = 5  # the band-pass filter spreads a pacemaker spike over 25 ms
MIN_SPIKE_MV = 0.12


class MeasurementLabel(NamedTuple):
    name: str
    unit: str


MEASUREMENT_LABELS = {  # by field of `Measurements`
    "heart_rate_bpm": MeasurementLabel("Heart rate", "bpm"),
    "pr_ms": MeasurementLabel("PR", "ms"),
    "qrs_ms": MeasurementLabel("QRS", "ms"),
    "qt_ms": MeasurementLabel("QT", "ms"),
    "qtc_ms": MeasurementLabel("QTc (Fridericia)", "ms"),
    "qtc_bazett_ms": MeasurementLabel("QTc (Bazett)", "ms"),
    "axis_deg": MeasurementLabel("QRS axis", "deg"),
    "p_axis_deg": MeasurementLabel("P axis", "deg"),
    "t_axis_deg": MeasurementLabel("T axis", "deg"),
}


@dataclass(frozen=True, kw_only=True)
class LeadLevels:
    """One lead's amplitudes, relative to the level just before the QRS onset."""

    st_mv: float  # at the J point
    st_60_mv: float  # 60 ms later
    q_ms: float  # 0 without a Q wave
    q_mv: float  # depth
    r_mv: float
    s_mv: float  # depth
    t_mv: float | None = None

    @property
    def depth_mv(self) -> float:
        """The depth of the QRS complex below the baseline."""
        return max(self.q_mv, self.s_mv)

    @property
    def amplitude_mv(self) -> float:
        """The peak-to-peak amplitude of the QRS complex."""
        return self.r_mv + self.depth_mv


@dataclass(frozen=True, kw_only=True)
class Measurements:
    """The measurements of one window; None where not measurable."""

    heart_rate_bpm: float | None
    pr_ms: float | None = None
    qrs_ms: float | None = None
    qt_ms: float | None = None
    qtc_ms: float | None = None  # Fridericia's correction
    qtc_bazett_ms: float | None = None
    axis_deg: float | None = None  # of the QRS complex, in the frontal plane
    p_axis_deg: float | None = None
    t_axis_deg: float | None = None
    leads: dict[str, LeadLevels] | None = None  # None when the unit is unknown

    @property
    def qtc_adjusted_ms(self) -> float | None:
        """`qtc_ms`, less the excess duration of a wide QRS complex."""
        if self.qtc_ms is None or self.qrs_ms is None or self.qrs_ms < MIN_WIDE_QRS_MS:
            return self.qtc_ms
        return self.qtc_ms - (self.qrs_ms - REFERENCE_QRS_MS)


def has_wide_qrs(measurements: Measurements, finding_codes: Collection[str]) -> bool:
    """Return whether the QRS complex is wide. Exactly at the limit, `NORM` overrules it."""
    qrs_ms = measurements.qrs_ms or 0
    return qrs_ms > MIN_WIDE_QRS_MS if "NORM" in finding_codes else qrs_ms >= MIN_WIDE_QRS_MS


def delineate_median_beat(window: EcgWindow, *, in_af: bool) -> dict[str, Wave]:
    """Find the median beat's own P, QRS and T waves, by kind. Absent waves have no key."""
    waves = window.waves
    candidates = [wave for wave in waves if wave.kind == "qrs" and abs(wave.peak_s) < 0.15]
    if not candidates:
        return {}
    qrs = min(candidates, key=lambda wave: abs(wave.peak_s))
    qrs_index = waves.index(qrs)
    beat_waves = {"qrs": qrs}
    if qrs_index and not in_af:
        previous = waves[qrs_index - 1]
        if previous.kind == "p" and qrs.onset_s - previous.onset_s <= MAX_PR_S:
            beat_waves["p"] = previous
    if qrs_index + 1 < len(waves) and waves[qrs_index + 1].kind == "t":
        beat_waves["t"] = waves[qrs_index + 1]
    return beat_waves


def measure_window(
    window: EcgWindow,
    beat_waves: dict[str, Wave],
    additional_beats: Mapping[str, np.ndarray] | None = None,
) -> Measurements:
    """Measure the median beat and `additional_beats`, given waves from `delineate_median_beat`."""
    heart_rate_bpm = round(60_000 / window.mean_rr_ms, 1)
    if not beat_waves:
        return Measurements(heart_rate_bpm=heart_rate_bpm)
    qrs = beat_waves["qrs"]
    p_wave = beat_waves.get("p")
    t_wave = beat_waves.get("t")
    qt_ms = _round_to_ms(t_wave.offset_s - qrs.onset_s) if t_wave else None
    rr_s = window.mean_rr_ms / 1000
    onset = _get_boundary_index(qrs.onset_s)
    j_point = _get_boundary_index(qrs.offset_s)
    additional_beats = additional_beats or {}
    beat = np.vstack(
        [window.median_beat[window.lead_mask], *additional_beats.values()], dtype=float
    )
    beat -= _measure_baseline(beat, onset, j_point)[:, None]
    leads = dict(zip((*window.leads, *additional_beats), beat, strict=True))
    levels = dict(zip(leads, _measure_leads(beat, onset, j_point, t_wave), strict=True))
    frontal = np.array([leads["I"], leads["aVF"]]) if {"I", "aVF"} <= leads.keys() else None
    return Measurements(
        heart_rate_bpm=heart_rate_bpm,
        pr_ms=_round_to_ms(qrs.onset_s - p_wave.onset_s) if p_wave else None,
        qrs_ms=_round_to_ms(qrs.offset_s - qrs.onset_s),
        qt_ms=qt_ms,
        qtc_ms=qt_ms and round(qt_ms / rr_s ** (1 / 3)),
        qtc_bazett_ms=qt_ms and round(qt_ms / rr_s ** (1 / 2)),
        axis_deg=_compute_axis_deg(frontal, qrs),
        p_axis_deg=_compute_axis_deg(frontal, p_wave),
        t_axis_deg=_compute_axis_deg(frontal, t_wave),
        leads=levels if window.in_millivolts else None,
    )


def _get_boundary_index(boundary_s: float) -> int:
    """Return the first sample of a median beat after a wave boundary."""
    return SAMPLES_BEFORE + math.ceil(boundary_s * RATE_HZ)


def _measure_baseline(beat: np.ndarray, onset: int, j_point: int) -> np.ndarray:
    """Measure each lead's level just before the QRS onset, or before a pacemaker spike there."""
    may_be_paced = j_point - onset >= MIN_PACED_QRS_S * RATE_HZ
    if may_be_paced and np.ptp(beat[:, onset - SPIKE_SAMPLES : onset], 1).max() >= MIN_SPIKE_MV:
        return np.median(beat[:, onset - 4 * SPIKE_SAMPLES : onset - SPIKE_SAMPLES], 1)
    return beat[:, onset - LEVEL_SAMPLES : onset].mean(1)


def _compute_axis_deg(frontal: np.ndarray | None, wave: Wave | None) -> float | None:
    """Compute the axis of a wave's net area from `frontal`, which holds leads I and aVF."""
    if frontal is None or wave is None:
        return None
    samples = frontal[:, _get_boundary_index(wave.onset_s) : _get_boundary_index(wave.offset_s)]
    if wave.kind == "p":  # atrial repolarisation shifts the PR segment, so use the wave's own ends
        samples = samples - (samples[:, :1] + samples[:, -1:]) / 2
    if wave.kind != "qrs" and np.abs(samples).max() < MIN_AXIS_WAVE_MV:
        return None
    area_i, area_avf = samples.sum(1).tolist()
    # An augmented lead's vector is shorter than a bipolar one's by a factor of √3 / 2.
    return round(math.degrees(math.atan2(area_avf * 2 / math.sqrt(3), area_i)))


def _measure_leads(
    beat: np.ndarray, onset: int, j_point: int, t_wave: Wave | None
) -> list[LeadLevels]:
    """Measure each row of `beat`. A Q wave is a first deflection that is negative."""
    rows = np.arange(len(beat))
    qrs = beat[:, onset:j_point]
    indices = np.arange(qrs.shape[1])
    first_deflections = (np.abs(qrs) >= MIN_DEFLECTION_MV).argmax(1)
    is_past_q = np.logical_or.accumulate((qrs >= 0) & (indices >= first_deflections[:, None]), 1)
    is_in_q = ~is_past_q & (qrs[rows, first_deflections] <= -MIN_DEFLECTION_MV)[:, None]
    q_durations_s = (is_in_q & (qrs < -MIN_DEFLECTION_MV / 2)).sum(1) / RATE_HZ
    st_60_start = j_point + round(0.06 * RATE_HZ) - 1
    amplitudes_mv = {
        "st_mv": beat[:, j_point : j_point + LEVEL_SAMPLES].mean(1),
        "st_60_mv": beat[:, st_60_start : st_60_start + LEVEL_SAMPLES].mean(1),
        "q_mv": -qrs.min(1, where=is_in_q, initial=0),
        "r_mv": qrs.max(1, initial=0),
        "s_mv": -qrs.min(1, where=~is_in_q, initial=0),
    }
    if t_wave:
        t_slice = slice(_get_boundary_index(t_wave.onset_s), _get_boundary_index(t_wave.offset_s))
        amplitudes_mv["t_mv"] = beat[rows, t_slice.start + np.abs(beat[:, t_slice]).argmax(1)]
    rounded_mv = np.round([*amplitudes_mv.values()], 3) + 0.0  # adding zero turns -0.0 into 0.0
    return [
        LeadLevels(q_ms=_round_to_ms(q_s), **dict(zip(amplitudes_mv, lead_mv, strict=True)))
        for q_s, lead_mv in zip(q_durations_s.tolist(), rounded_mv.T.tolist(), strict=True)
    ]


def _round_to_ms(duration_s: float) -> float:
    return round(1000 * duration_s)
