"""Heart-failure screening from a day's reduced HRV, ectopy and periodic breathing."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..shared.analysis import RecordingSource, to_analysis
from ..shared.errors import UnusableError
from ..shared.hrv import SEGMENT_S, Hrv, measure_hrv, measure_window_hrv, normal_intervals
from ..shared.models.loader import load_model
from ..shared.progress import Progress, no_progress
from ..shared.results import SingleRowResult, format_repr
from ..shared.signal.activations import apply_sigmoid
from ..shared.spans import compute_overlap_s
from .af import find_af
from .urgency import ROUTINE, URGENCIES, WorklistSummary

if TYPE_CHECKING:
    import matplotlib.figure

MIN_DURATION_HOURS = 6
MIN_SEGMENTS = 24
MIN_COVERAGE = 0.5
PERCENTILES = (10, 50, 90)
MOVING_AVERAGE_BEATS = 4
RECOVERY_BEATS = 15
MIN_ECTOPIC_BEATS = 5
DEFAULT_TURBULENCE_SLOPE_MS = 9.5  # per beat; a healthy value, used with too few ectopic beats
BREATHING_STEP_S = 2
BREATHING_BLOCK_STEPS = 256
PERIODIC_BREATHING_BAND_HZ = (0.011, 0.026)
REFERENCE_BAND_HZ = (0.003, 0.116)
PREVALENCE_NOTE = "at a prevalence of one in three"  # that of the training data


@dataclass(frozen=True, kw_only=True)
class HeartFailureResult(SingleRowResult):
    """The result of `screen_heart_failure`.

    Attributes
    ----------
    probability : float
        The probability of heart failure at a prevalence of about one in three.
    analysed_hours : float
        The duration of the sinus rhythm that was analysed, in hours.
    af_hours : float
        The duration excluded as atrial fibrillation, in hours.
    hrv : Hrv
        Heart-rate variability outside atrial fibrillation.
    """

    probability: float
    analysed_hours: float
    af_hours: float
    hrv: Hrv

    def __repr__(self) -> str:
        return format_repr(self, "probability", "analysed_hours", "af_hours")

    def plot(self) -> matplotlib.figure.Figure:
        """Plot the probability.

        Returns
        -------
        matplotlib.figure.Figure
            A bar on a scale from 0 to 1.
        """
        from ..shared.report import plot_bars

        x_label = f"Probability {PREVALENCE_NOTE}"
        return plot_bars({"Heart failure": self.probability}, x_label, x_range=(0, 1))


def screen_heart_failure(
    recording: RecordingSource, *, progress: Progress = no_progress
) -> HeartFailureResult:
    """Estimate the probability of heart failure from a day of beats.

    Parameters
    ----------
    recording : path, Recording or Analysis
        At least 6 hours of waveform or RR intervals.
    progress : callable, optional
        Called with a stage name and its completed fraction.

    Returns
    -------
    HeartFailureResult
        The probability, and the heart-rate variability.

    Raises
    ------
    UnreadableError
        If `recording` cannot be read, or holds neither a waveform nor intervals.
    UnusableError
        If it lasts under 6 hours, or holds under 2 hours of sinus rhythm.
    """
    analysis = to_analysis(recording, progress)
    recording = analysis.recording
    recording.require_kind("heart-failure screening", "waveform", "intervals")
    if recording.duration_s < MIN_DURATION_HOURS * 3600:
        raise UnusableError(
            f"The recording lasts {recording.duration_s / 60:.0f} minutes, but heart-failure "
            f"screening needs at least {MIN_DURATION_HOURS} hours, and is meant for a whole day."
        )
    analysis.require_beats(MIN_SEGMENTS * 100, "heart-failure screening")
    times_s = analysis.beat_times_s
    af_spans = find_af(times_s, analysis.rr_ms)
    af_hours = sum(span.duration_s for span in af_spans) / 3600
    is_af = compute_overlap_s(af_spans, times_s - 0.1, times_s) > 0
    rr_ms = np.where(is_af, np.nan, analysis.rr_ms)
    nn_ms = normal_intervals(rr_ms)
    segment_features = compute_segment_features(times_s, rr_ms, nn_ms)
    analysed_hours = len(segment_features) * SEGMENT_S / 3600
    if len(segment_features) < MIN_SEGMENTS:
        af_is_cause = af_hours * 3600 > recording.duration_s / 4
        cause = "the rhythm looks like AF" if af_is_cause else "there are too few sinus beats"
        raise UnusableError(
            f"Heart-failure screening needs at least {MIN_SEGMENTS * SEGMENT_S // 3600} hours of "
            f"sinus rhythm, got {analysed_hours:.1f}: {cause}."
        )
    model = load_model("heart-failure")
    (logits,) = model.run(compute_day_features(segment_features, times_s, rr_ms, nn_ms)[None])
    return HeartFailureResult(
        probability=float(model.average_folds(apply_sigmoid(logits[0, :, 0]), axis=0)),
        analysed_hours=analysed_hours,
        af_hours=af_hours,
        hrv=measure_hrv(times_s, nn_ms),
    )


def describe_heart_failure(result: HeartFailureResult) -> list[str]:
    """Format `result` as terminal lines."""
    af = f"; {result.af_hours:.1f} h excluded as probable AF" if result.af_hours >= 0.05 else ""
    return [
        f"heart-failure probability {result.probability:.0%} {PREVALENCE_NOTE} "
        f"(SDNN {result.hrv.sdnn_ms:.0f} ms, {result.analysed_hours:.1f} h analysed{af})"
    ]


def summarize_heart_failure(result: HeartFailureResult) -> WorklistSummary:
    """Summarize `result` as routine: a screening figure always needs a reader."""
    line = f"Heart-failure probability {result.probability:.0%} {PREVALENCE_NOTE}"
    return WorklistSummary(URGENCIES[ROUTINE], (line,))


def compute_segment_features(
    times_s: np.ndarray, rr_ms: np.ndarray, nn_ms: np.ndarray
) -> np.ndarray:
    """Compute log HRV measures, one row per five-minute segment with enough sinus beats."""
    starts_s = np.arange(times_s[0], times_s[-1] - SEGMENT_S, SEGMENT_S)
    ends_s = starts_s + SEGMENT_S
    hrv = measure_window_hrv(times_s, nn_ms, starts_s, ends_s)
    # A short moving average keeps respiratory sinus arrhythmia and attenuates erratic rhythm.
    kernel = np.ones(MOVING_AVERAGE_BEATS) / MOVING_AVERAGE_BEATS
    smoothed_ms = np.convolve(nn_ms, kernel)[: len(nn_ms)]
    smoothed_hrv = measure_window_hrv(times_s, smoothed_ms, starts_s, ends_s, include_spectra=False)
    rr_counts = measure_window_hrv(times_s, rr_ms, starts_s, ends_s, include_spectra=False).nn_count
    columns = (
        hrv.mean_nn_ms,
        hrv.sdnn_ms + 3,
        hrv.rmssd_ms + 8,  # the offsets mask the time resolution of the beat annotations
        (hrv.sd1_ms + 6) / (hrv.sd2_ms + 6),
        smoothed_hrv.rmssd_ms + 1,
        (smoothed_hrv.rmssd_ms + 2) / (hrv.rmssd_ms + 8),
        1.003 - hrv.nn_count / np.maximum(rr_counts, 1),
        hrv.vlf_ms2 + 10,
        hrv.lf_ms2 + 10,
        (hrv.lf_ms2 + 10) / (hrv.hf_ms2 + 10),
    )
    rows = np.log(np.column_stack(columns))
    return rows[np.isfinite(rows).all(1) & (hrv.coverage >= MIN_COVERAGE)]


def compute_day_features(
    segment_features: np.ndarray, times_s: np.ndarray, rr_ms: np.ndarray, nn_ms: np.ndarray
) -> np.ndarray:
    """Compute the model's input vector. No feature encodes the duration of the recording."""
    log_mean_nn = segment_features[:, 0]
    return np.concatenate([
        np.percentile(segment_features, PERCENTILES, axis=0).ravel(),
        np.log(np.array([log_mean_nn.std(), np.abs(np.diff(log_mean_nn)).mean()]) + 0.002),
        _compute_ectopy_features(rr_ms, nn_ms),
        _compute_prsa_capacities_ms(nn_ms),
        _compute_periodic_breathing_features(times_s, nn_ms),
    ])  # fmt: skip


def _compute_ectopy_features(rr_ms: np.ndarray, nn_ms: np.ndarray) -> np.ndarray:
    """Compute the log fractions of premature beats, and the log heart-rate turbulence slope.

    The fractions are of all premature beats, and of those with and without a compensatory pause.
    """
    windows_ms = sliding_window_view(rr_ms, 3 + RECOVERY_BEATS)
    premature_ms = windows_ms[windows_ms[:, 1] < 0.8 * nn_ms[: len(windows_ms)]]
    is_compensated = np.abs(premature_ms[:, 1:3].mean(1) / premature_ms[:, 0] - 1) < 0.05
    counts = np.array([len(premature_ms), is_compensated.sum(), (~is_compensated).sum()])
    is_followed_by_sinus = (np.abs(premature_ms[:, 3:] / premature_ms[:, :1] - 1) < 0.2).all(1)
    recoveries_ms = premature_ms[is_compensated & is_followed_by_sinus, 3:]
    slope_ms = DEFAULT_TURBULENCE_SLOPE_MS
    if len(recoveries_ms) >= MIN_ECTOPIC_BEATS:
        slopes_ms = np.correlate(recoveries_ms.mean(0), np.arange(-2, 3) / 10)
        slope_ms = max(slopes_ms.max(), 0)
    return np.log([*(counts / np.isfinite(rr_ms).sum() + 1e-4), slope_ms + 0.5])


def _compute_prsa_capacities_ms(nn_ms: np.ndarray) -> list[float]:
    """Compute deceleration and acceleration capacity by phase-rectified signal averaging."""
    first, second, third, fourth = sliding_window_view(nn_ms, 4).T
    steps_ms = (third + fourth - first - second) / 4
    relative_change = third / second - 1
    groups = (steps_ms[np.abs(relative_change - center) < 0.0249] for center in (0.025, -0.025))
    return [np.nansum(group) / max(np.isfinite(group).sum(), 1) for group in groups]


def _compute_periodic_breathing_features(times_s: np.ndarray, nn_ms: np.ndarray) -> np.ndarray:
    """Compute the median and 90th percentile of the log power fraction at periods of 40–90 s."""
    is_finite = np.isfinite(nn_ms)
    block_s = BREATHING_STEP_S * BREATHING_BLOCK_STEPS
    times_s = times_s[is_finite]
    block_indices, beat_counts = np.unique((times_s - times_s[0]) // block_s, return_counts=True)
    starts_s = times_s[0] + block_s * block_indices[beat_counts >= np.median(beat_counts) / 2, None]
    grid_s = starts_s + BREATHING_STEP_S * np.arange(BREATHING_BLOCK_STEPS)
    blocks = np.interp(grid_s, times_s, np.log(nn_ms[is_finite]))
    tapered = (blocks - blocks.mean(1, keepdims=True)) * np.hanning(BREATHING_BLOCK_STEPS)
    power = np.abs(np.fft.rfft(tapered)) ** 2 + 1e-9
    frequencies_hz = np.fft.rfftfreq(BREATHING_BLOCK_STEPS, BREATHING_STEP_S)
    band_power, reference_power = (
        power[:, slice(*frequencies_hz.searchsorted(band_hz))].sum(1)
        for band_hz in (PERIODIC_BREATHING_BAND_HZ, REFERENCE_BAND_HZ)
    )
    return np.percentile(np.log(band_power / reference_power), [50, 90])
