"""MMASH: a day of chest strap RR intervals, with an activity diary and actigraphic sleep onset."""

from collections.abc import Iterator
from datetime import time
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ..readers import read_recording
from ..recording import Recording
from ..spans import Span, complement_spans, intersect_spans, merge_spans
from .base import read_index
from .mmash import list_interval_paths
from .subject_trips import AnnotatedTrip, SubjectTrips

NAME = "mmash"
DAYS_NAME = "mmash days"
SEATED_CODES = ("2", "7", "8")
ASLEEP_CODE = "0"
LYING_CODES = (ASLEEP_CODE, "1")
DAY_S = 86_400
DAYTIME_END = "21:00"
BASELINE_S = 300
MIN_SEATED_S = 600
MAX_DIARY_LEAD_S = 3600  # an entry that starts earlier before the recording has a mistyped hour
BEFORE_ONSET_S = 3600
AFTER_ONSET_S = 1200


class _Day(NamedTuple):
    subject: str
    recording: Recording
    baseline: Span
    daytime: list[Span]
    seated: list[Span]
    onsets: list[Span]
    diary_onsets: list[Span]

    def build_subject(self, dataset_name: str, trips: list[AnnotatedTrip]) -> SubjectTrips:
        return SubjectTrips(
            dataset_name=dataset_name,
            subject=self.subject,
            baseline_recording=self.recording.crop(self.baseline.start_s, self.baseline.end_s),
            trips=trips,
        )


def iter_days(max_subjects: int | None = None) -> Iterator[SubjectTrips]:
    """Yield each recording as one trip, from the morning until after sleep onset.

    `daytime` is the time before 21:00, except where the diary has the subject lying. `onset` is
    the first 20 minutes of the night's sleep by actigraphy, with or without beats. If there is none
    with beats, `diary_onset` is the same by the diary. The first five seated minutes (or else the
    recording's first) are the baseline, and have no label.
    """
    for day in map(_read_day, list_interval_paths()[:max_subjects]):
        labels = (*day.daytime, *day.onsets, *day.diary_onsets)
        trip = AnnotatedTrip(day.recording.crop(0, labels[-1].end_s), labels)
        yield day.build_subject(DAYS_NAME, [trip])


def iter_subjects(max_subjects: int | None = None) -> Iterator[SubjectTrips]:
    """Yield as trips each `seated` span before 21:00, and the `onset` with the hour before it."""
    for day in map(_read_day, list_interval_paths()[:max_subjects]):
        trips = [
            AnnotatedTrip(day.recording.crop(span.start_s - lead_s, span.end_s), (span,))
            for spans, lead_s in ((day.seated, 0), (day.onsets, BEFORE_ONSET_S))
            for span in spans
        ]
        yield day.build_subject(NAME, trips)


def has_beats(recording: Recording, span: Span) -> bool:
    """Check whether the strap recorded any beat within `span`."""
    return len(recording.crop(span.start_s, span.end_s).times_s) > 0


@cache
def _read_day(path: Path) -> _Day:
    subject = path.parent.name
    recording = read_recording(path)
    daytime = [Span("daytime", 0, _convert_to_offset_s(DAYTIME_END, recording))]
    awake = _subtract_spans(daytime, _read_diary_spans(subject, LYING_CODES, recording))
    seated = intersect_spans(_read_diary_spans(subject, SEATED_CODES, recording), awake)
    seated = [span for span in seated if span.duration_s >= MIN_SEATED_S]
    baseline_start_s = seated[0].start_s if seated else 0
    baseline = Span("baseline", baseline_start_s, baseline_start_s + BASELINE_S)
    nights = read_index(f"{NAME}/{subject}/sleep.csv")[:1]
    onsets = [_build_onset("onset", night["Onset Time"], recording) for night in nights]
    diary_onsets = []
    if not any(has_beats(recording, onset) for onset in onsets):
        sleeps = (
            _build_onset("diary_onset", row["Start"], recording)
            for row in read_index(f"{NAME}/{subject}/Activity.csv")
            if row["Activity"] == ASLEEP_CODE
        )
        diary_onsets = [sleep for sleep in sleeps if sleep.start_s > daytime[0].end_s][:1]
    return _Day(
        subject,
        recording,
        baseline,
        _subtract_spans(awake, [baseline]),
        _subtract_spans(seated, [baseline]),
        onsets,
        diary_onsets,
    )


def _build_onset(label: str, time_text: str, recording: Recording) -> Span:
    onset_s = _convert_to_offset_s(time_text, recording) % DAY_S
    return Span(label, onset_s, onset_s + AFTER_ONSET_S)


def _read_diary_spans(subject: str, codes: tuple[str, ...], recording: Recording) -> list[Span]:
    """Read the first day's entries that have one of `codes`, as spans of kind `seated`."""
    spans = [
        Span("seated", *(_convert_to_offset_s(row[key], recording) for key in ("Start", "End")))
        for row in read_index(f"{NAME}/{subject}/Activity.csv")
        if row["Activity"] in codes and row["Day"] == "1" and row["Start"] and row["End"]
    ]
    return [*merge_spans(span for span in spans if -MAX_DIARY_LEAD_S < span.start_s < span.end_s)]


def _subtract_spans(spans: list[Span], excluded: list[Span]) -> list[Span]:
    merged = merge_spans(Span("", span.start_s, span.end_s) for span in excluded)
    return [*intersect_spans(spans, complement_spans(merged, 0, DAY_S))]


def _convert_to_offset_s(text: str, recording: Recording) -> float:
    """Convert `hh:mm` on the first day, up to `24:00`, to seconds of the recording."""
    start = recording.start_time_of_day or time()
    hour, minute = map(int, text.split(":"))
    return 3600.0 * (hour - start.hour) + 60 * (minute - start.minute) - start.second
