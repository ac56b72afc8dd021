"""Measure the detection rate, the detection delay and the false alarm rate of `watch`."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...shared.analysis import analyse
from ...shared.datasets import mitdb
from ...shared.datasets.base import list_headers
from ...shared.errors import UnusableError
from ...shared.evaluation.metrics import bootstrap_metric, make_pooled_ratio
from ...shared.models.card import Metric
from ...shared.readers import read_recording
from ...shared.recording import Recording
from ..features.samples import BiometricSample
from ..matching.wearer_monitor import WearerMonitor

IMPOSTORS_PER_SUBJECT = 2
MISSED_DELAY_S = 999.0  # the delay assigned to an undetected change
CONTACT_BREAK_S = 3.0
HOLTER_ENROLLMENT_S = 30  # the start of each record; the rest is monitored
HOLTER_SPLICE_RANGE_S = (600, 660)


class WearerTrial(NamedTuple):
    template: np.ndarray
    recordings: list[Recording]  # not those of the template; not empty

    @property
    def duration_s(self) -> float:
        return sum(recording.duration_s for recording in self.recordings)


class FalseAlarmCount(NamedTuple):
    alarm_count: int
    duration_h: float


class LaterDayResult(NamedTuple):
    """One subject's results."""

    false_alarms: FalseAlarmCount
    delays_s: list[float]  # one for each impostor


def run_later_day_trials(trials: Sequence[WearerTrial]) -> list[LaterDayResult]:
    """Monitor each subject alone, and then followed by each of their impostors."""
    false_alarms = map(_count_false_alarms, trials)
    return list(map(LaterDayResult, false_alarms, _measure_delays_s(trials, 0), strict=True))


def summarize_later_day(test_set: str, results: Sequence[LaterDayResult]) -> list[Metric]:
    return [
        _summarize_false_alarms(test_set, [result.false_alarms for result in results]),
        _summarize_detections(f"changes found, {test_set}", [row.delays_s for row in results]),
    ]


def measure_wearer_monitor(trials: Sequence[WearerTrial]) -> list[Metric]:
    """Measure `trials`, whose recordings are from a later day, and then MIT-BIH DS2 and edb."""
    ds2_trials = _load_holter_trials(mitdb.get_headers(mitdb.DS2_RECORDS))
    ds2_excerpts = [
        WearerTrial(template, [lead.crop(*HOLTER_SPLICE_RANGE_S)])
        for template, (lead,) in ds2_trials
    ]
    edb_trials = _load_holter_trials(list_headers("edb"))
    later_day_results = run_later_day_trials(trials)
    return [
        *summarize_later_day("on a later day", later_day_results),
        _summarize_false_alarms("MIT-BIH DS2", list(map(_count_false_alarms, ds2_trials))),
        _summarize_false_alarms("European ST-T", list(map(_count_false_alarms, edb_trials))),
        _summarize_detections("changes found, MIT-BIH DS2", _measure_delays_s(ds2_excerpts, 0)),
        _summarize_detections("impostors found from the start", _measure_first_delays_s(trials)),
        _summarize_delays("median detection delay", [row.delays_s for row in later_day_results]),
        _summarize_delays(
            "median detection delay after a break in contact",
            _measure_delays_s(trials, CONTACT_BREAK_S),
        ),
    ]


def _load_holter_trials(headers: Iterable[Path]) -> list[WearerTrial]:
    """Enrol and monitor each record's first lead: the same day, but long and abnormal."""
    trials = []
    for header in headers:
        lead = read_recording(header).select([0])
        try:
            template = BiometricSample(lead.crop(0, HOLTER_ENROLLMENT_S)).embedding
        except UnusableError:
            continue
        trials.append(WearerTrial(template, [lead.crop(HOLTER_ENROLLMENT_S, lead.end_s)]))
    return trials


def _count_false_alarms(trial: WearerTrial) -> FalseAlarmCount:
    alarm_times_s = _detect_changes(trial.template, trial.recordings)
    return FalseAlarmCount(len(alarm_times_s), trial.duration_s / 3600)


def _summarize_false_alarms(test_set: str, counts: list[FalseAlarmCount]) -> Metric:
    return bootstrap_metric(
        f"Watch: false alarms per hour, {test_set}",
        counts,
        make_pooled_ratio(0, 1),
        f"{len(counts)} people, {sum(count.duration_h for count in counts):.1f} h",
    )


def _measure_delays_s(trials: Sequence[WearerTrial], break_s: float) -> list[list[float]]:
    """Monitor each subject, then `break_s` of missing signal, then each of their impostors."""
    rate_hz = trials[0].recordings[0].rate_hz
    gap = np.full(round(break_s * rate_hz), np.nan)
    breaks = [Recording.from_samples(gap, rate_hz)] if break_s else []
    return [
        [
            _measure_delay_s(trial.template, [*trial.recordings, *breaks], impostor.recordings)
            for impostor in _list_impostors(trials, index)
        ]
        for index, trial in enumerate(trials)
    ]


def _measure_first_delays_s(trials: Sequence[WearerTrial]) -> list[list[float]]:
    """Monitor each subject's impostors alone, so that no recent beats of the subject help."""
    return [
        [
            _measure_delay_s(trial.template, [], impostor.recordings)
            for impostor in _list_impostors(trials, index)
        ]
        for index, trial in enumerate(trials)
    ]


def _list_impostors(trials: Sequence[WearerTrial], index: int) -> list[WearerTrial]:
    offsets = range(1, IMPOSTORS_PER_SUBJECT + 1)
    return [trials[(index + offset) % len(trials)] for offset in offsets]


def _measure_delay_s(
    template: np.ndarray, before: list[Recording], after: list[Recording]
) -> float:
    """Measure the time from the start of `after` to the next alarm; an earlier alarm is false."""
    change_s = sum(recording.duration_s for recording in before)
    alarm_times_s = _detect_changes(template, [*before, *after])
    return next(
        (time_s - change_s for time_s in alarm_times_s if time_s > change_s), MISSED_DELAY_S
    )


def _detect_changes(template: np.ndarray, recordings: Sequence[Recording]) -> list[float]:
    """Return the time, in seconds, of each "changed" event in the concatenated `recordings`."""
    events = WearerMonitor(template).process_analysis(analyse(_splice_recordings(recordings)))
    return [event.time_s for event in events if event.kind == "changed"]


def _splice_recordings(recordings: Sequence[Recording]) -> Recording:
    """Concatenate single-lead recordings, offsetting each to avoid a step at the join."""
    segments: list[np.ndarray] = []
    level = 0.0
    for recording in recordings:
        samples = recording.read()[0]
        segments.append(samples - np.nan_to_num(samples[0]) + level)
        level = float(np.nan_to_num(segments[-1][-1]))
    return Recording.from_samples(np.concatenate(segments), recordings[0].rate_hz)


def _summarize_detections(name: str, delays_s: list[list[float]]) -> Metric:
    return bootstrap_metric(
        f"Watch: {name} (%)",
        delays_s,
        lambda rows: 100 * float(np.mean(np.less(rows, MISSED_DELAY_S))),
        _describe_count(delays_s),
    )


def _summarize_delays(name: str, delays_s: list[list[float]]) -> Metric:
    return bootstrap_metric(
        f"Watch: {name} (s)",
        delays_s,
        lambda rows: float(np.median(rows)),
        _describe_count(delays_s),
    )


def _describe_count(delays_s: list[list[float]]) -> str:
    return f"{len(delays_s)} people, {np.size(delays_s)} trials"
