"""The patient's symptom diary, and the rhythm at each of its entries."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, time
from os import PathLike
from typing import TYPE_CHECKING

import numpy as np

from ...shared.errors import EcgidError, UnreadableError
from ...shared.recording import Recording
from ...shared.spans import compute_overlap_s
from .clock import DAY_S, build_clock_axis, parse_clock
from .corrections import parse_seconds
from .descriptions import EPISODE_NAMES, group_episodes, rank_episodes

if TYPE_CHECKING:
    from .result import HolterResult

DIARY_WINDOW_S = 60  # on each side, since a diary states whole minutes
MAX_DIARY_ENTRIES = 500
MAX_ELAPSED_S = 366 * DAY_S


@dataclass(frozen=True)
class DiaryEntry:
    """A symptom that the patient noted.

    Parameters
    ----------
    time : float, datetime.time or datetime.datetime
        Seconds from the start of the recording, or a clock time.
    symptom : str
        The patient's text.
    """

    time: float | time | datetime
    symptom: str


@dataclass(frozen=True, kw_only=True)
class DiaryEvent:
    """A diary entry with the rhythm from 60 s before it to 60 s after.

    Attributes
    ----------
    time_s : float
        The time of the entry, in seconds from the start of the recording.
    symptom : str
        The patient's text.
    rhythm : str
        The episodes, the rate and the ectopic beats, as text.
    episodes : tuple of str
        The kinds of the episodes, the most urgent first.
    heart_rate_bpm : float or None
        The mean rate in beats per minute; None without a valid interval.
    strip_s : float or None
        The time that the report draws: that of the most urgent episode, or else of the entry.
        None if the entry is outside the recording.
    """

    time_s: float
    symptom: str
    rhythm: str
    episodes: tuple[str, ...] = ()
    heart_rate_bpm: float | None = None
    strip_s: float | None = None


def read_diary(path: str | PathLike[str]) -> tuple[DiaryEntry, ...]:
    """Read a symptom diary from a table.

    Parameters
    ----------
    path : path
        A table with the column ``symptom``, and either ``time_s`` (seconds) or ``time`` (a clock
        time, with a date in the same cell or in the column ``date``).

    Returns
    -------
    tuple of DiaryEntry
        One for each row.

    Raises
    ------
    UnreadableError
        If the file cannot be read, or a row has no valid time.
    """
    from ...shared.readers.tables import read_rows

    entries = []
    for row in read_rows(path, ["symptom"], ["time_s"]):
        clock_text = f"{row.get('date', '')} {row.get('time', '')}".strip()
        try:
            entry_time = parse_seconds(row.get("time_s", ""), "time_s")
            if entry_time is None and ":" not in clock_text and not clock_text[-1:].isalpha():
                raise EcgidError(f"expected a time such as 14:30, or time_s, got '{clock_text}'.")
            resolved = parse_clock(clock_text) if entry_time is None else entry_time
        except EcgidError as error:
            raise UnreadableError(f"{path}, entry '{row['symptom']}': {error}") from None
        entries.append(DiaryEntry(resolved, row["symptom"]))
    return tuple(entries)


def correlate_diary(holter: HolterResult, diary: Sequence[DiaryEntry]) -> tuple[DiaryEvent, ...]:
    """Describe the rhythm at each entry of `diary`, in order of time."""
    if len(diary) > MAX_DIARY_ENTRIES:
        raise UnreadableError(
            f"`diary` has {len(diary)} entries; the limit is {MAX_DIARY_ENTRIES}."
        )
    events = (
        _build_event(holter, _convert_to_elapsed_s(entry.time, holter.recording), entry.symptom)
        for entry in diary
    )
    return tuple(sorted(events, key=lambda event: event.time_s))


def describe_diary_event(event: DiaryEvent, format_time: Callable[[float], str]) -> str:
    """Format the time, the symptom and the rhythm as one line."""
    return f"{format_time(event.time_s)}, {event.symptom}. {event.rhythm}."


def _convert_to_elapsed_s(entry_time: float | time | datetime, recording: Recording) -> float:
    if not isinstance(entry_time, time | datetime):
        if not abs(entry_time) <= MAX_ELAPSED_S:
            raise UnreadableError(f"A diary time must be seconds from the start, got {entry_time}.")
        return float(entry_time)
    start_time = build_clock_axis(recording).start_time
    if start_time is None:
        raise UnreadableError(
            "The diary has clock times, but the recording states no start time: set `clock`."
        )
    if isinstance(entry_time, datetime):
        if recording.start_time is None:
            raise UnreadableError(
                "The diary has dates, but the recording states none: set `clock` with a date."
            )
        if entry_time.tzinfo is None or start_time.tzinfo is None:
            entry_time = entry_time.replace(tzinfo=start_time.tzinfo)
        return (entry_time - start_time).total_seconds()
    offset_s = (
        datetime.combine(start_time, entry_time, start_time.tzinfo) - start_time
    ).total_seconds()
    first_day = math.ceil((recording.start_s - DIARY_WINDOW_S - offset_s) / DAY_S)
    time_s = offset_s + first_day * DAY_S
    if time_s + DAY_S <= recording.end_s:
        raise UnreadableError(
            f"The diary time {entry_time} occurs on several days of the recording: add its date."
        )
    is_day_before_nearer = recording.start_s - (time_s - DAY_S) < time_s - recording.end_s
    return time_s - DAY_S if is_day_before_nearer else time_s


def _build_event(holter: HolterResult, time_s: float, symptom: str) -> DiaryEvent:
    start_s = max(time_s - DIARY_WINDOW_S, holter.recording.start_s)
    end_s = min(time_s + DIARY_WINDOW_S, holter.recording.end_s)
    if start_s >= end_s:
        return DiaryEvent(time_s=time_s, symptom=symptom, rhythm="Outside the recording")
    overlapping = [
        item for item in holter.episodes if item.start_s < end_s and item.end_s > start_s
    ]
    episodes = [rank_episodes(items)[0] for items in group_episodes(overlapping).values() if items]
    window = slice(*holter.beats.times_s.searchsorted([start_s, end_s]))
    rr_ms = holter.beats.rr_ms[window]
    rate_bpm = float(60_000 / np.nanmean(rr_ms)) if np.isfinite(rr_ms).any() else None
    parts = [EPISODE_NAMES[episode.kind] for episode in episodes]
    if rate_bpm:
        parts = [*(parts or ["No episode"]), f"mean {rate_bpm:.0f} bpm"]
    labels = holter.beats.labels[window]
    parts += [f"{count} {label}" for label in "VSFQ" if (count := np.sum(labels == label))]
    (unusable_s,) = compute_overlap_s(holter.unusable, np.array([start_s]), np.array([end_s]))
    if unusable_s >= 1:
        parts.append(f"{unusable_s:.0f} s not analysable")
    strip_s = time_s
    if episodes and not episodes[0].start_s + DIARY_WINDOW_S < time_s < episodes[0].end_s:
        strip_s = max(episodes[0].start_s, start_s)
    return DiaryEvent(
        time_s=time_s,
        symptom=symptom,
        rhythm="; ".join(parts) or "No beats",
        episodes=tuple(episode.kind for episode in episodes),
        heart_rate_bpm=rate_bpm,
        strip_s=strip_s,
    )
