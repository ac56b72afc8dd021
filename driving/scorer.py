"""Score a trip from a file or a live stream, with the same code for both."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime

import numpy as np

from ..shared.analysis import RecordingSource, to_recording
from ..shared.errors import UnusableError
from ..shared.execution.stalls import Stall
from ..shared.models.loader import load_model
from ..shared.progress import Progress, no_progress
from ..shared.recording import Recording
from .alerts import ALERT_REASONS, AlertRule, HysteresisAlert, describe_emergency
from .baseline import Baseline, adapt_baseline, average_calm_windows
from .detectors.classifiers import StateClassifier
from .detectors.emergency import Emergency, EmergencySign
from .detectors.fatigue import REST_DUE_RISK, FatigueEstimator
from .detectors.identity import DriverIdentityMonitor
from .detectors.state_alerts import StateMonitor
from .duty import DatedDuty, Sleep
from .features.history import FeatureHistory
from .policy import AlertPolicy
from .results import (
    ALERT_KINDS,
    DRIVER_STATES,
    SCORE_DECIMALS,
    Alert,
    TripScore,
    TripUpdate,
    WindowScore,
)
from .streaming.clock import DAY_S, get_local_start_time
from .streaming.time_grid import STEP_S, WINDOW_S
from .streaming.vehicle import Position, Vehicle, align_vehicle
from .streaming.windows import WindowFeatures, WindowStream

MAX_TRIP_DAYS = 7
MAX_PART_S = 6 * 3600  # a longer chunk is processed in parts, which bounds memory use
SIGNAL_LOST_RULE = AlertRule(raise_after=3, clear_after=2)
EMERGENCY_RULE = AlertRule(clear_after=4)
REST_DUE_RULE = AlertRule(raise_at=REST_DUE_RISK, clear_below=REST_DUE_RISK - 0.05)
NO_BASELINE_NOTE = "There is no baseline, so the trip's first five minutes are used as one."
NO_IDENTITY_NOTE = (
    "The driver's identity was not checked: that needs an enrolment and a usable waveform."
)
NO_VEHICLE_NOTE = "The vehicle data has neither steering in motion nor eye closure during the trip."


@dataclass(frozen=True, eq=False, kw_only=True)
class TripOptions:
    """Optional inputs of trip scoring.

    Attributes
    ----------
    baseline : Baseline or None
        The driver's resting features. Default: those of the trip's first five usable minutes.
    vehicle : Vehicle or None
        Speed, steering, lane position and eye closure.
    driver : str or None
        The driver's name.
    template : numpy.ndarray or None
        The driver's biometric template. With it, a waveform is checked for a change of driver.
    clock : datetime or None
        Local date and time at 0 s. Default: the recording's start time.
    sleep : Sleep
        The driver's last sleep.
    earlier_duties : tuple of DatedDuty
        The driver's earlier trips, whose driving time and sleep carry over if this one has a date.
    policy : AlertPolicy
        Disabled kinds of alert, sensitivity and minimum speed.
    """

    baseline: Baseline | None = None
    vehicle: Vehicle | None = None
    driver: str | None = None
    template: np.ndarray | None = field(default=None, repr=False)
    clock: datetime | None = None
    sleep: Sleep = field(default_factory=Sleep)
    earlier_duties: tuple[DatedDuty, ...] = ()
    policy: AlertPolicy = field(default_factory=AlertPolicy)


class TripScorer:
    """Score a trip incrementally: call `feed` with each chunk, and then `finish`.

    Scores are causal, and do not depend on where the chunk boundaries are.

    Parameters
    ----------
    options : TripOptions, optional
        Baseline, vehicle data, enrolment, clock and sleep.
    """

    def __init__(self, options: TripOptions | None = None) -> None:
        self.options = options or TripOptions()
        self._alerts = {
            kind: HysteresisAlert(
                kind,
                is_enabled=kind not in self.options.policy.disabled_kinds,
                find_position=self._find_position,
            )
            for kind in ALERT_KINDS
        }
        self._state_monitors = {
            state: StateMonitor(
                self._alerts[state], StateClassifier(load_model(state)), self.options.policy
            )
            for state in DRIVER_STATES
        }
        self._stream: WindowStream | None = None  # created from the first chunk
        self._window_scores: list[WindowScore] = []
        self._heart_features = [WindowFeatures.create_empty().heart]
        self._has_vehicle_features = False

    @property
    def is_driver_verified(self) -> bool:
        """Whether the waveform has matched the template, and has never mismatched it."""
        return self._stream is not None and self._identity_monitor.status == "verified"

    @property
    def end_s(self) -> float:
        """The end of the signal received so far, in seconds."""
        return self._stream.end_s if self._stream else 0.0

    def feed(
        self, chunk: Recording, vehicle: Vehicle | None = None, progress: Progress = no_progress
    ) -> TripUpdate:
        """Process the next chunk of the recording.

        Parameters
        ----------
        chunk : Recording
            The signal that follows the previous chunk, of any length.
        vehicle : Vehicle, optional
            New vehicle readings up to the end of `chunk`.
        progress : callable, optional
            Called with a stage name and the completed fraction.

        Returns
        -------
        TripUpdate
            The windows that `chunk` completes, and the alerts raised or ended in them.

        Raises
        ------
        UnreadableError
            If the signal kind, sampling rate or lead count differs from the first chunk's.
        UnusableError
            If the trip exceeds 7 days.
        """
        stream = self._stream or self._open_stream(chunk)
        duration_days = (chunk.end_s - stream.start_s) / DAY_S
        if duration_days > MAX_TRIP_DAYS:
            raise UnusableError(
                f"A trip may last {MAX_TRIP_DAYS} days at most, got {duration_days:.1f} days."
            )
        if vehicle:
            stream.add_vehicle(align_vehicle(vehicle, self._vehicle_clock))
        previous_count = len(self._window_scores)
        transitions: list[Alert | None] = []
        ranges_s = list(chunk.chunks(MAX_PART_S)) or [(chunk.start_s, chunk.end_s)]
        for index, (start_s, end_s) in enumerate(ranges_s):

            def report_progress(stage: str, fraction: float, index: int = index) -> None:
                progress(stage, (index + fraction) / len(ranges_s))

            part = chunk if len(ranges_s) == 1 else chunk.crop(start_s, end_s)
            if len(windows := stream.process_chunk(part, report_progress)):
                transitions += filter(None, self._score_windows(windows))
        transitions += self._identity_monitor.update_alert(self._alerts["driver_changed"])
        new_scores = tuple(self._window_scores[previous_count:])
        return TripUpdate(new_scores, _sort_transitions(transitions))

    def report_stall(self, stall: Stall) -> TripUpdate:
        """Raise `signal_lost` because a live stream has stopped delivering data.

        Parameters
        ----------
        stall : Stall
            The event from `detect_stalls`.

        Returns
        -------
        TripUpdate
            The new alerts, with `needs_help` if the seconds before the stall show an emergency.
        """
        reason = ALERT_REASONS["stall"].format(duration_s=stall.duration_s)
        transitions = [
            self._check_unscored_signal(),
            self._alerts["signal_lost"].activate(self.end_s + stall.duration_s, reason, self.end_s),
        ]
        return TripUpdate((), _sort_transitions(transitions))

    def finish(self) -> TripUpdate:
        """End the trip and all active alerts.

        Returns
        -------
        TripUpdate
            The ended alerts, with `needs_help` if the last seconds show an emergency.
        """
        transitions = [self._check_unscored_signal()]
        transitions += [alert.deactivate(self.end_s) for alert in self._alerts.values()]
        return TripUpdate((), _sort_transitions(transitions))

    def result(self) -> TripScore:
        """Return the result for the signal received so far.

        Returns
        -------
        TripScore
            All windows, and all ended and active alerts.

        Raises
        ------
        UnusableError
            If there is neither a complete window nor an alert.
        """
        alerts = [
            alert
            for hysteresis in self._alerts.values()
            for alert in (*hysteresis.ended, hysteresis.active)
            if alert
        ]
        if not self._stream or not (self._window_scores or alerts):
            duration_s = self._stream.end_s - self._stream.start_s if self._stream else 0
            raise UnusableError(
                f"The recording is too short: a score needs {WINDOW_S} s, got {duration_s:g} s."
            )
        scored_count = sum(not window.unknown for window in self._window_scores)
        return TripScore(
            windows=tuple(self._window_scores),
            alerts=tuple(sorted(alerts, key=lambda alert: alert.start_s)),
            start_s=self._stream.start_s,
            end_s=self._stream.end_s,
            start_time=self._start_time,
            coverage=round(scored_count / max(len(self._window_scores), 1), SCORE_DECIMALS),
            baseline=self.options.baseline.source if self.options.baseline else "this_trip",
            identity=self._identity_monitor.status,
            notes=tuple(self._iter_notes()),
            calm_part=average_calm_windows(np.hstack(self._heart_features)),
            duty=self._fatigue.duty,
        )

    def _open_stream(self, first_chunk: Recording) -> WindowStream:
        """Create the state that depends on the recording's kind, start and clock."""
        options = self.options
        self._identity_monitor = DriverIdentityMonitor(options.template, first_chunk.start_s)
        self._stream = WindowStream(first_chunk, self._identity_monitor.process_segment)
        self._vehicle_clock = (
            options.clock or first_chunk.start_time or first_chunk.start_time_of_day
        )
        self._stream.add_vehicle(align_vehicle(options.vehicle or Vehicle(), self._vehicle_clock))
        self._history = FeatureHistory(adapt_baseline(options.baseline, first_chunk))
        self._start_time = options.clock or get_local_start_time(first_chunk)
        clock = self._start_time or first_chunk.start_time_of_day
        self._fatigue = FatigueEstimator(
            first_chunk.start_s, clock, options.sleep, options.earlier_duties
        )
        return self._stream

    def _find_position(self, time_s: float) -> Position:
        return self._stream.find_position(time_s) if self._stream else Position()

    def _iter_notes(self) -> Iterator[str]:
        options = self.options
        if not options.baseline:
            yield NO_BASELINE_NOTE
        if options.driver and self._identity_monitor.status == "not_checked":
            yield NO_IDENTITY_NOTE
        if options.vehicle and not self._has_vehicle_features:
            yield NO_VEHICLE_NOTE
        yield self._fatigue.note
        if options.vehicle:
            yield from options.vehicle.notes

    def _score_windows(self, windows: WindowFeatures) -> Iterator[Alert | None]:
        """Append the scores of `windows` to the trip, and yield the alert transitions."""
        features = self._history.extend(windows)
        self._heart_features.append(windows.heart)
        self._has_vehicle_features |= bool(np.isfinite([windows.vehicle[0], windows.perclos]).any())

        rest_due = self._alerts["rest_due"]
        fatigue_risks = np.empty(len(windows))
        for index, end_s in enumerate(windows.end_s.tolist()):
            fatigue = self._fatigue.estimate_risk(end_s, windows.speed_kmh[index])
            fatigue_risks[index] = round(fatigue.risk, SCORE_DECIMALS)
            is_rising = fatigue.risk >= REST_DUE_RISK and not rest_due.active
            reason = self._fatigue.state.describe_cause(fatigue.cause) if is_rising else ""
            yield rest_due.update(end_s, fatigue.risk, REST_DUE_RULE, reason)
            yield from self._update_signal_alerts(windows, index)

        scores = {"perclos": windows.perclos.round(SCORE_DECIMALS)}
        for state, monitor in self._state_monitors.items():
            scores[state], transitions = monitor.process_windows(windows, features, fatigue_risks)
            yield from transitions
        unknown_causes = np.where(windows.has_signal, "not_scorable", "poor_signal")
        columns = {
            "start_s": windows.end_s - WINDOW_S,
            "end_s": windows.end_s,
            **{name: np.ma.masked_invalid(values) for name, values in scores.items()},
            "fatigue_risk": fatigue_risks,
            "unknown": np.ma.masked_where(np.isfinite(windows.heart[0]), unknown_causes),
        }  # `tolist` converts a masked value to None
        self._window_scores += (
            WindowScore(**dict(zip(columns, row, strict=True)))
            for row in zip(*(column.tolist() for column in columns.values()), strict=True)
        )

    def _update_signal_alerts(self, windows: WindowFeatures, index: int) -> Iterator[Alert | None]:
        """Update `signal_lost` and `needs_help` with the window at `index`."""
        assert self._stream
        end_s = float(windows.end_s[index])
        is_signal_lost = not windows.has_signal[index]
        sign = EmergencySign(windows.emergency_sign[index])
        signal_lost = self._alerts["signal_lost"]
        needs_help = self._alerts["needs_help"]
        reason = ALERT_REASONS["signal_lost"]

        loss_duration_s = SIGNAL_LOST_RULE.raise_after * STEP_S
        onset_s = max(end_s - loss_duration_s - STEP_S / 2, self._stream.start_s)
        yield signal_lost.update(end_s, is_signal_lost, SIGNAL_LOST_RULE, reason, onset_s)
        if needs_help.active:  # signal loss after an emergency is not evidence of recovery
            yield needs_help.update(end_s, bool(sign) or is_signal_lost, EMERGENCY_RULE)
        else:
            yield self._raise_emergency(end_s, Emergency(windows.emergency_onset_s[index], sign))
        if windows.is_beatless[index]:
            onset_s = max(end_s - WINDOW_S - STEP_S / 2, self._stream.start_s)
            yield signal_lost.activate(end_s, reason, onset_s)

    def _check_unscored_signal(self) -> Alert | None:
        if not self._stream:
            return None
        return self._raise_emergency(self._stream.end_s, self._stream.detect_trailing_emergency())

    def _raise_emergency(self, time_s: float, emergency: Emergency) -> Alert | None:
        assert self._stream
        if not emergency.sign:
            return None
        onset_s = max(float(emergency.onset_s), self._stream.start_s)
        reason = describe_emergency(emergency.sign)
        return self._alerts["needs_help"].activate(time_s, reason, onset_s)


def score_trip(
    recording: RecordingSource,
    options: TripOptions | None = None,
    progress: Progress = no_progress,
) -> TripScore:
    """Score drowsiness, stress, distraction and fatigue over a trip, and raise alerts.

    Parameters
    ----------
    recording : path, Recording or Analysis
        A waveform, RR intervals or heart rate readings, of 30 s to 7 days. The beats of an
        `Analysis` are not reused, because a window's score must not depend on later samples.
    options : TripOptions, optional
        Baseline, vehicle data, enrolment, clock and sleep.
    progress : callable, optional
        Called with a stage name and the completed fraction.

    Returns
    -------
    TripScore
        One 30 s window for each 15 s step, and the alerts.

    Raises
    ------
    UnreadableError
        If the file cannot be read, or the vehicle data cannot be aligned with the recording.
    UnusableError
        If the recording is too short or too long.

    Examples
    --------
    >>> trip = score_trip("trip.csv", TripOptions(baseline=read_baseline("rest.csv")))
    >>> trip.to_frame()["stress"].max()
    """
    scorer = TripScorer(options)
    scorer.feed(to_recording(recording), progress=progress)
    scorer.finish()
    return scorer.result()


def _sort_transitions(transitions: Iterable[Alert | None]) -> tuple[Alert, ...]:
    return tuple(sorted(filter(None, transitions), key=lambda alert: alert.end_s or alert.raised_s))
