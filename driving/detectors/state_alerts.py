"""Raise the drowsiness, stress and distraction alerts, and describe their evidence."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..alerts import HysteresisAlert
from ..features.history import RelativeFeatures
from ..policy import LOGIT_OFFSETS, AlertPolicy
from ..results import Alert
from ..streaming.time_grid import compute_finite_mean
from ..streaming.windows import WindowFeatures
from .classifiers import PERCLOS_ALERT_THRESHOLD, StateClassifier, score_eye_closure, weigh_scores

EYE_CLOSURE_WINDOW_COUNT = 2


class WindowEvidence(NamedTuple):
    """The values that a reason states. Unknown values are NaN."""

    end_s: float
    score: float
    fatigue_risk: float
    perclos: float
    heart_rate_bpm: float
    baseline_bpm: float


class StateMonitor:
    """Scores one state, and raises its alert according to `policy` and the classifier's rule."""

    def __init__(
        self, alert: HysteresisAlert, classifier: StateClassifier, policy: AlertPolicy
    ) -> None:
        alert.describe_duration = self._describe_episode
        self._alert = alert
        self._classifier = classifier
        self._policy = policy
        self._episode: list[WindowEvidence] = []  # the windows that support the alert

    def process_windows(
        self, windows: WindowFeatures, features: RelativeFeatures, fatigue_risks: np.ndarray
    ) -> tuple[np.ndarray, list[Alert]]:
        """Return the scores of `windows`, and the alerts that they raised or ended."""
        rule = self._classifier.rule
        scores = self._classifier.score(windows, features)
        values = weigh_scores(scores, fatigue_risks, rule, LOGIT_OFFSETS[self._policy.sensitivity])
        perclos = np.full(len(windows), np.nan)
        if self._alert.kind == "drowsiness":
            perclos = windows.moving_perclos
            values = np.fmax(values, score_eye_closure(perclos, rule))
            scores = np.fmax(scores, score_eye_closure(windows.perclos, rule))
        values[~self._classifier.can_alert(windows)] = np.nan
        if self._alert.kind != "stress":
            values[windows.speed_kmh < self._policy.min_speed_kmh] = np.nan
        if np.isnan(values).all() and not self._episode and not self._alert.active:
            return scores, []
        rates_bpm = np.exp([windows.heart[0], features.baseline[0]])
        evidence = np.column_stack([windows.end_s, scores, fatigue_risks, perclos, *rates_bpm])
        return scores, list(self._update_alert(values, evidence))

    def _update_alert(self, values: np.ndarray, evidence: np.ndarray) -> Iterator[Alert]:
        alert = self._alert
        model_rule = self._classifier.rule
        eye_rule = replace(model_rule, raise_after=EYE_CLOSURE_WINDOW_COUNT)
        for value, window in zip(
            values.tolist(), map(WindowEvidence._make, evidence.tolist()), strict=True
        ):
            rule = eye_rule if window.perclos >= PERCLOS_ALERT_THRESHOLD else model_rule
            if value >= (rule.clear_below if alert.active else rule.raise_at):
                self._episode.append(window)
            elif not alert.active:
                self._episode.clear()
            onset_s = self._episode[0].end_s if self._episode else None
            if transition := alert.update(window.end_s, value, rule, onset_s=onset_s):
                if not alert.active:
                    self._episode.clear()
                yield transition

    def _describe_episode(self, duration_s: float) -> str:
        """Return the reason of an alert that has lasted `duration_s`."""
        duration = _format_duration(duration_s)
        mean = WindowEvidence(*compute_finite_mean(np.transpose(self._episode)))
        if self._alert.kind == "distraction":
            return (
                "Steering and lane keeping looked as they do when attention is off the road, for"
                f" {duration} (mean score {mean.score:.2f})."
            )
        max_perclos = np.fmax.reduce([window.perclos for window in self._episode])
        if max_perclos >= PERCLOS_ALERT_THRESHOLD or np.isnan(mean.heart_rate_bpm):
            return (
                f"The eyes were closed for up to {max_perclos:.0%} of a minute, over {duration}."
                " Stop and rest."
            )
        rates = f"{mean.heart_rate_bpm:.0f} bpm, against a baseline of {mean.baseline_bpm:.0f}"
        if self._alert.kind == "stress":
            return f"The heartbeat showed strain for {duration} ({rates})."
        return (
            f"The heartbeat resembled sleep onset for {duration} ({rates}), at a fatigue risk of"
            f" {mean.fatigue_risk:.2f}. Stop and rest."
        )


def _format_duration(duration_s: float) -> str:
    minutes, seconds = divmod(round(duration_s), 60)
    if minutes < 2:
        return f"{duration_s:.0f} s"
    return f"{minutes} min {seconds} s" if seconds else f"{minutes} min"
