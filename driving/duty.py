"""A driver's sleep and driving time, as they are reported and carried over between trips."""

import math
import re
from dataclasses import dataclass
from datetime import datetime, time
from typing import Any

from ..shared.errors import EcgidError, UnreadableError
from ..shared.readers.tables.cells import parse_number


@dataclass(frozen=True)
class Sleep:
    """The driver's last main sleep.

    Attributes
    ----------
    woke : datetime.time or None
        Local time at which it ended. Default: from the driver's earlier trips, or else assumed
        from the start time.
    hours : float or None
        Its duration, from 0 to 24. Default: 8, or less if earlier trips left less time.
    """

    woke: time | None = None
    hours: float | None = None

    def __post_init__(self) -> None:
        if self.hours is not None and not 0 <= self.hours <= 24:
            raise EcgidError(f"The sleep duration must be 0 to 24 hours, got {self.hours:g}.")


@dataclass(frozen=True, kw_only=True)
class Duty:
    """A trip's contribution to the fatigue risk of later trips. The field names are persisted.

    Attributes
    ----------
    driving_spans_s : tuple of (float, float)
        Start and end of each period of driving, in seconds from the start of the trip.
    wake_hour, slept_h : float or None
        The end (as an hour of the day) and the duration of the last sleep, if reported.
    """

    driving_spans_s: tuple[tuple[float, float], ...]
    wake_hour: float | None = None
    slept_h: float | None = None


@dataclass(frozen=True)
class DatedDuty:
    """An earlier trip, for `TripOptions.earlier_duties`.

    Attributes
    ----------
    start_time : datetime
        Local date and time at which the trip started.
    duty : Duty
        The `duty` of its `TripScore`.
    """

    start_time: datetime
    duty: Duty


def build_duty(driving_spans_s: tuple[tuple[float, float], ...], sleep: Sleep) -> Duty:
    """Combine the periods of driving with the reported `sleep`."""
    wake_hour = None if sleep.woke is None else convert_to_hours(sleep.woke)
    return Duty(driving_spans_s=driving_spans_s, wake_hour=wake_hour, slept_h=sleep.hours)


def parse_duty(values: dict[str, Any] | None) -> Duty | None:
    """Convert the JSON form of a `Duty`."""
    if values is None:
        return None
    spans_s = tuple((start_s, end_s) for start_s, end_s in values["driving_spans_s"])
    return Duty(driving_spans_s=spans_s, wake_hour=values["wake_hour"], slept_h=values["slept_h"])


def convert_to_hours(clock: datetime | time) -> float:
    """Convert wall time to hours since a midnight, so that modulo 24 gives the hour of the day."""
    day = clock.toordinal() if isinstance(clock, datetime) else 0
    return 24 * day + clock.hour + clock.minute / 60 + clock.second / 3600


def parse_sleep_hours(text: str, *, is_minutes: bool = False) -> float | None:
    """Parse a sleep's duration, written as a number or as h:mm. Return None for a missing value."""
    if match := re.fullmatch(r"(\d{1,2}):([0-5]\d)(?::00)?", text.strip()):
        return int(match[1]) + int(match[2]) / 60
    if (value := parse_number(text)) is None:
        raise UnreadableError(f"The sleep duration must be a number or h:mm, got '{text}'.")
    return None if math.isnan(value) else value / (60 if is_minutes else 1)
