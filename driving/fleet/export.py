"""Export a fleet as CSV tables."""

from collections.abc import Iterator
from dataclasses import fields
from os import PathLike
from typing import Any, Literal

from ...shared.errors import EcgidError
from ...shared.results import to_plain
from ...shared.writers.table import write_csv
from ..results import ALERT_KINDS, SCORE_NAMES, Alert
from ..streaming.clock import compute_wall_time
from .store import ALL_TRIPS, Fleet, TripFilter

RowKind = Literal["trips", "drivers", "alerts", "windows"]

TOTALS_COLUMNS = ("hours", "coverage", "priority", "alerts_per_hour", *ALERT_KINDS, "needs_talk")
TRIP_COLUMNS = ("id", "driver", "day", "start_time")
ALERT_COLUMNS = tuple(field.name for field in fields(Alert))
COLUMNS_BY_ROW_KIND = {
    "trips": (*TRIP_COLUMNS, "file", "identity", *TOTALS_COLUMNS),
    "drivers": ("driver", "trips", "last_day", *TOTALS_COLUMNS),
    "alerts": (*TRIP_COLUMNS, *ALERT_COLUMNS, "number", "status", "note", "alert_time"),
    "windows": (*TRIP_COLUMNS, "start_s", "end_s", *SCORE_NAMES, "perclos"),
}


def export_csv(
    fleet: Fleet,
    path: str | PathLike[str],
    rows: RowKind = "trips",
    trip_filter: TripFilter = ALL_TRIPS,
) -> None:
    """Write a CSV table, escaping cells that a spreadsheet would evaluate as formulas.

    Parameters
    ----------
    fleet : Fleet
        The source.
    path : str or path-like
        The output file.
    rows : {"trips", "drivers", "alerts", "windows"}
        What each row describes.
    trip_filter : TripFilter
        The trips to include.

    Raises
    ------
    EcgidError
        If `rows` is invalid.
    """
    if rows not in COLUMNS_BY_ROW_KIND:
        raise EcgidError(f"rows must be one of {', '.join(COLUMNS_BY_ROW_KIND)}, got {rows!r}.")
    columns = COLUMNS_BY_ROW_KIND[rows]
    records = _iter_records(fleet, rows, trip_filter)
    write_csv(path, columns, ([record[column] for column in columns] for record in records))


def _iter_records(
    fleet: Fleet, row_kind: RowKind, trip_filter: TripFilter
) -> Iterator[dict[str, Any]]:
    list_summaries = fleet.list_drivers if row_kind == "drivers" else fleet.list_trips
    for summary in to_plain(list_summaries(trip_filter)):
        if row_kind in ("trips", "drivers"):
            yield summary | summary["alerts"]
        elif row_kind == "alerts":
            trip = fleet.get_trip(summary["id"])
            for numbered in trip.alerts:
                offset_s = round(numbered.alert.start_s - trip.score.start_s)
                time = to_plain(compute_wall_time(trip.summary.start_time, offset_s))
                yield summary | vars(numbered.alert) | vars(numbered) | {"alert_time": time}
        else:
            windows = fleet.get_trip(summary["id"]).score.windows
            yield from (summary | vars(window) for window in windows)
