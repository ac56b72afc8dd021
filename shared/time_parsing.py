"""Parse dates and times of day as users type them."""

import re
from contextlib import suppress
from datetime import date, datetime, time

from .errors import EcgidError
from .readers.dates import list_possible_dates

TIME_PATTERN = re.compile(r"(\d{1,2})(?:[:.](\d\d))?(?::(\d\d))?\s*([ap]m)?", re.IGNORECASE)


def parse_time(text: str) -> time:
    """Parse a time of day such as `6:30`, `06:30:00` or `6:30 pm`."""
    if match := TIME_PATTERN.fullmatch(text.strip()):
        hour, minute, second = (int(part or 0) for part in match.groups()[:3])
        if match[4] and hour <= 12:
            hour = hour % 12 + 12 * (match[4].lower() == "pm")
        with suppress(ValueError):
            return time(hour, minute, second)
    raise EcgidError(f"'{text}' is not a valid time of day; write it as 06:30.")


def parse_date(text: str) -> date:
    """Parse a date with a four-digit year. Raise `EcgidError` if day and month are ambiguous."""
    candidates = list_possible_dates(text)
    if len(candidates) != 1:
        cause = "could be either of two days" if candidates else "is not a valid date"
        raise EcgidError(f"'{text}' {cause}; write it as 2026-03-31.")
    return candidates.pop()


def parse_datetime(text: str) -> datetime:
    """Parse a date followed by a time of day, without converting its time zone."""
    if not (time_match := re.search(r"\d{1,2}:\d\d.*", text)):
        raise EcgidError(f"'{text}' has no time of day; write it as 2026-03-31 06:30.")
    try:
        return datetime.fromisoformat(text.strip())
    except ValueError:
        if not (date_text := text[: time_match.start()].rstrip(", ")):
            raise EcgidError(f"'{text}' has no date; write it as 2026-03-31 06:30.") from None
        return datetime.combine(parse_date(date_text), parse_time(time_match[0]))
