"""Infer the unit of a time column, and convert its values to seconds."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import numpy as np

from ...errors import UnreadableError
from ...signal.units import SECONDS_PER_UNIT, normalise_unit
from .cells import SECONDS_PER_DAY, parse_iso_datetime

MIN_UNIX_TIME_S = 3e8  # 1979
MAX_UNIX_TIME_S = 5e9  # 2128
SERIAL_DATE_EPOCH = datetime(1899, 12, 30)  # spreadsheets count days from it
MIN_SERIAL_DATE = 29_221  # 1980
MAX_SERIAL_DATE = 73_051  # 2100
CANDIDATE_UNITS_S = (1.0, 1e-3, 1e-6, 1e-9)
UNSORTED_MESSAGE = "The time column is out of order: sort the rows, oldest first."


@dataclass(kw_only=True)
class TimestampConverter:
    """Converts consecutive blocks of one time column to seconds."""

    unit_s: float
    is_time_of_day: bool
    start_time: datetime | None  # the first timestamp, if it includes a date
    _last_timestamp_s: float = np.nan

    def convert_to_seconds(self, values: np.ndarray) -> np.ndarray:
        """Convert the next block. Times of day are unwrapped at midnight."""
        timestamps_s = values * self.unit_s
        if self.is_time_of_day and len(rows := np.flatnonzero(~np.isnan(timestamps_s))):
            if np.isnan(self._last_timestamp_s):
                self._last_timestamp_s = timestamps_s[rows[0]]
            wrapped_s = np.append(self._last_timestamp_s, timestamps_s[rows])
            timestamps_s[rows] = np.unwrap(wrapped_s, period=SECONDS_PER_DAY)[1:]
            self._last_timestamp_s = timestamps_s[rows[-1]]
        return timestamps_s


def create_timestamp_converter(
    first_cell: str, stated_unit: str, values: np.ndarray, min_step_s: float
) -> TimestampConverter:
    """Infer a time column's format from its first cell, its heading's unit and its first values.

    A column that has no unit, and is neither Unix time nor a spreadsheet's serial dates, takes the
    smallest unit in which its rows are at least `min_step_s` apart.
    """
    values = values[~np.isnan(values)]
    steps = np.diff(values)
    if (steps < 0).sum() > 4 * (steps > 0).sum() + 1:
        raise UnreadableError(UNSORTED_MESSAGE)
    if ":" in first_cell:
        start_time = parse_iso_datetime(first_cell)
        return TimestampConverter(
            unit_s=1.0, is_time_of_day=start_time is None, start_time=start_time
        )
    first_value = values[0] if len(values) else 0.0
    unix_units_s = [
        unit_s
        for unit_s in CANDIDATE_UNITS_S
        if MIN_UNIX_TIME_S < first_value * unit_s < MAX_UNIX_TIME_S
    ]
    low_step, median_step, high_step = (
        np.percentile(steps, [10, 50, 90]) if len(steps) else (0, 0, 0)
    )
    step = median_step if high_step - low_step < median_step else estimate_mean_step(values)
    plausible_units_s = [unit_s for unit_s in CANDIDATE_UNITS_S if step * unit_s >= min_step_s]
    is_serial_date = MIN_SERIAL_DATE <= first_value < MAX_SERIAL_DATE
    if is_serial_date and not stated_unit and step < min_step_s <= step * SECONDS_PER_DAY:
        elapsed = timedelta(milliseconds=round(1000 * SECONDS_PER_DAY * first_value))
        return TimestampConverter(
            unit_s=SECONDS_PER_DAY, is_time_of_day=False, start_time=SERIAL_DATE_EPOCH + elapsed
        )
    if unix_units_s and not step * unix_units_s[0] > 4e3 * min_step_s:
        plausible_units_s = unix_units_s
    inferred_unit_s = min(plausible_units_s, default=1.0)
    unit_s = SECONDS_PER_UNIT.get(normalise_unit(stated_unit) or "", inferred_unit_s)
    is_unix_time = unit_s in unix_units_s
    start_time = datetime.fromtimestamp(first_value * unit_s, UTC) if is_unix_time else None
    return TimestampConverter(unit_s=unit_s, is_time_of_day=False, start_time=start_time)


def estimate_mean_step(timestamps: np.ndarray) -> float:
    """Estimate the mean step per row, robustly to repeated timestamps, jitter and gaps."""
    if len(timestamps) < 2:
        return np.nan
    lag = max(len(timestamps) // 8, 1)
    return float(np.median(timestamps[lag:] - timestamps[:-lag]) / lag)
