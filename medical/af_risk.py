"""Screen half an hour or more without AF for signs of paroxysmal atrial fibrillation."""

from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..shared.analysis import Analysis, RecordingSource, to_analysis
from ..shared.errors import UnusableError
from ..shared.hrv import measure_hrv, normal_intervals
from ..shared.models.loader import load_model
from ..shared.progress import Progress, no_progress
from ..shared.results import SingleRowResult
from ..shared.signal.activations import apply_sigmoid
from ..shared.spans import Span, compute_overlap_s, merge_spans
from .holter import HolterResult, analyse_holter
from .twelve_lead import find_waves
from .urgency import ROUTINE, SOON, URGENCIES, WorklistSummary

if TYPE_CHECKING:
    import matplotlib.figure

SEGMENT_S = 1800  # the length of the training records
MIN_DURATION_S = 29 * 60
MIN_USABLE_FRACTION = 0.5
P_WAVE_EXCERPT_S = 60
MAX_AF_BURDEN = 0.5
PREVALENCE_NOTE = "at a prevalence of one in two"  # that of the training data


@dataclass(frozen=True, kw_only=True)
class AfRiskResult(SingleRowResult):
    """The result of `screen_af_risk`.

    Attributes
    ----------
    probability : float
        The probability of paroxysmal AF, at a prevalence of one in two.
    onset_probability : float
        For a person who has paroxysmal AF: the probability that the last half-hour directly
        precedes an episode, at even odds with a half-hour far from any. It is weak evidence.
    atrial_ectopics_per_hour : float
        Supraventricular ectopic beats in the analysed time.
    p_wave_ms : float or None
        The median P-wave duration, if measurable.
    analysed_hours : float
        The usable time outside AF, in the half-hours that were scored.
    af_burden : float or None
        The fraction of the recording in which AF was detected. Any AF outweighs `probability`.
    holter_urgency : str
        The urgency that `analyse_holter` gives the same recording.
    """

    probability: float
    onset_probability: float
    atrial_ectopics_per_hour: float
    p_wave_ms: float | None
    analysed_hours: float
    af_burden: float | None
    holter_urgency: str

    def plot(self) -> matplotlib.figure.Figure:
        """Plot the probability.

        Returns
        -------
        matplotlib.figure.Figure
            A bar on a scale from 0 to 1.
        """
        from ..shared.report import plot_bars

        x_label = f"Probability {PREVALENCE_NOTE}"
        return plot_bars({"Paroxysmal AF": self.probability}, x_label, x_range=(0, 1))


@dataclass(frozen=True, kw_only=True)
class AfRiskMeasures:
    """The measures of each scored half-hour, as arrays, and of the whole recording."""

    usable_s: np.ndarray
    ectopic_counts: np.ndarray
    pair_counts: np.ndarray  # of consecutive supraventricular beats
    sdnn_ms: np.ndarray
    p_wave_ms: float | None
    af_burden: float | None
    holter_urgency: str

    def build_features(self, default_p_wave_ms: float) -> np.ndarray:
        """Build the model's input, with shape (half-hours, features)."""
        counts = np.array([self.ectopic_counts, self.pair_counts]) * SEGMENT_S / self.usable_s
        p_wave_ms = np.full(len(self.usable_s), self.p_wave_ms or default_p_wave_ms)
        return np.column_stack([*np.log1p(counts), np.log(self.sdnn_ms.clip(1)), p_wave_ms])


def screen_af_risk(recording: RecordingSource, *, progress: Progress = no_progress) -> AfRiskResult:
    """Estimate whether a person has paroxysmal AF, from atrial ectopy, P waves and variability.

    Parameters
    ----------
    recording : path, Recording or Analysis
        Half an hour or more of ECG. Each half-hour is scored, and the log-odds are averaged.
    progress : callable, optional
        Called with a stage name and its completed fraction.

    Returns
    -------
    AfRiskResult
        The probability, and the measures behind it.

    Raises
    ------
    UnreadableError
        If `recording` cannot be read, or is no waveform.
    UnusableError
        If it is too short, too noisy, or mostly in AF.
    """
    return score_measures(measure_af_risk(to_analysis(recording, progress), progress))


def score_measures(measures: AfRiskMeasures) -> AfRiskResult:
    model = load_model("af-risk")
    settings = model.card.settings
    features = measures.build_features(settings["default_p_wave_ms"])
    (logits,) = model.run(features)
    onset_logit = settings["onset_slope"] * features[-1, 0] + settings["onset_intercept"]
    hours = float(measures.usable_s.sum() / 3600)
    return AfRiskResult(
        probability=float(apply_sigmoid(model.average_folds(logits).mean())),
        onset_probability=float(apply_sigmoid(onset_logit)),
        atrial_ectopics_per_hour=float(measures.ectopic_counts.sum() / hours),
        p_wave_ms=measures.p_wave_ms,
        analysed_hours=hours,
        af_burden=measures.af_burden,
        holter_urgency=measures.holter_urgency,
    )


def measure_af_risk(analysis: Analysis, progress: Progress = no_progress) -> AfRiskMeasures:
    recording = analysis.recording
    recording.require_kind("AF risk screening", "waveform")
    if recording.duration_s < MIN_DURATION_S:
        raise UnusableError(
            f"AF risk screening needs half an hour, got {recording.duration_s / 60:.1f} minutes."
        )
    holter = analyse_holter(analysis, progress=progress)
    if (holter.af_burden or 0) > MAX_AF_BURDEN:
        raise UnusableError(
            f"AF was detected for {holter.af_burden:.0%} of the time, which needs a clinician's "
            "reading. AF risk screening is for recordings without AF."
        )
    segment_count = round(recording.duration_s / SEGMENT_S)
    edges_s = np.linspace(recording.start_s, recording.end_s, segment_count + 1)
    usable_s = np.diff(edges_s) - _measure_excluded_s(holter, edges_s[:-1], edges_s[1:])
    beats = holter.beats
    is_excluded = _measure_excluded_s(holter, beats.times_s - 0.1, beats.times_s) > 0
    is_ectopic = (beats.labels == "S") & ~is_excluded
    nn_ms = normal_intervals(np.where(is_excluded, np.nan, beats.rr_ms))
    rows = []
    for index in np.flatnonzero(usable_s >= MIN_USABLE_FRACTION * SEGMENT_S):
        part = slice(*beats.times_s.searchsorted(edges_s[index : index + 2]))
        ectopic = is_ectopic[part]
        if (sdnn_ms := measure_hrv(beats.times_s[part], nn_ms[part]).sdnn_ms) is not None:
            rows.append(
                (usable_s[index], ectopic.sum(), (ectopic[1:] & ectopic[:-1]).sum(), sdnn_ms)
            )
    if not rows:
        raise UnusableError(
            f"AF risk screening needs a half-hour with {MIN_USABLE_FRACTION:.0%} of usable signal "
            f"outside AF, got at most {usable_s.max() / SEGMENT_S:.0%}."
        )
    columns = np.array(rows, float).T
    return AfRiskMeasures(
        usable_s=columns[0],
        ectopic_counts=columns[1],
        pair_counts=columns[2],
        sdnn_ms=columns[3],
        p_wave_ms=_measure_p_wave_ms(analysis, holter),
        af_burden=holter.af_burden,
        holter_urgency=holter.urgency,
    )


def describe_af_risk(result: AfRiskResult) -> list[str]:
    p_wave = f"{result.p_wave_ms:.0f} ms" if result.p_wave_ms else "not measurable"
    return [
        *summarize_af_risk(result).lines,
        f"{result.atrial_ectopics_per_hour:.0f} atrial ectopics an hour in "
        f"{result.analysed_hours:.1f} h; P wave {p_wave}",
        f"If there is paroxysmal AF, weak evidence that an episode follows: "
        f"{result.onset_probability:.0%}, from even odds",
        "A low probability does not rule out AF.",
    ]


def summarize_af_risk(result: AfRiskResult) -> WorklistSummary:
    line = f"Probability of paroxysmal AF {result.probability:.0%}, {PREVALENCE_NOTE}"
    if URGENCIES.index(result.holter_urgency) >= SOON:
        finding = f"AF for {result.af_burden:.1%} of the time" if result.af_burden else "a finding"
        warning = f"This recording shows {finding} ({result.holter_urgency}); read it as a Holter."
        return WorklistSummary(result.holter_urgency, (warning, line))
    return WorklistSummary(URGENCIES[ROUTINE], (line,))


def _measure_excluded_s(
    holter: HolterResult, starts_s: np.ndarray, ends_s: np.ndarray
) -> np.ndarray:
    """Measure each window's time that is unusable, or in AF."""
    episodes = [episode for episode in holter.episodes if episode.kind == "af"]
    spans = merge_spans(
        Span("", part.start_s, part.end_s) for part in (*holter.unusable, *episodes)
    )
    return compute_overlap_s(spans, starts_s, ends_s)


def _measure_p_wave_ms(analysis: Analysis, holter: HolterResult) -> float | None:
    """Delineate one minute: of those with the least excluded time, the middle one."""
    recording = analysis.recording
    starts_s = np.arange(recording.start_s, recording.end_s - P_WAVE_EXCERPT_S, P_WAVE_EXCERPT_S)
    excluded_s = _measure_excluded_s(holter, starts_s, starts_s + P_WAVE_EXCERPT_S).round(1)
    candidates_s = starts_s[excluded_s == excluded_s.min()]
    start_s = candidates_s[len(candidates_s) // 2]
    with suppress(UnusableError):
        waves = find_waves(recording.crop(start_s, start_s + P_WAVE_EXCERPT_S)).waves
        if durations_s := [wave.offset_s - wave.onset_s for wave in waves if wave.kind == "p"]:
            return float(1000 * np.median(durations_s))
    return None
