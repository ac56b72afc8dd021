"""List the trips in a directory or a manifest."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from os import PathLike
from pathlib import Path

from ...shared.database import validate_name
from ...shared.errors import EcgidError, UnreadableError
from ...shared.readers import list_inputs
from ...shared.readers.tables import read_rows, resolve_manifest_path
from ...shared.readers.tables.cells import MISSING_VALUE_TOKENS
from ...shared.time_parsing import parse_date, parse_datetime, parse_time
from ..duty import Sleep, parse_sleep_hours
from ..streaming.clock import convert_to_local_time
from .date_directories import find_driver_directory
from .manifest_columns import normalize_columns

MANIFEST_NAMES = ("manifest.csv", "manifest.ods", "manifest.xls", "manifest.xlsx")
MANIFEST_COLUMNS = ("driver", "file")
BASELINE_STEM = "baseline"
_VEHICLE_STEM_PATTERN = re.compile(r"(.+)[-_. ]vehicle")
_UTC_SUFFIX_PATTERN = re.compile(r"\s*(?:z|utc|gmt)$", re.IGNORECASE)
_TIME_OF_DAY_PATTERN = re.compile(r"\d{1,2}:")


@dataclass(frozen=True, kw_only=True)
class TripFile:
    """One trip to import.

    Attributes
    ----------
    file : str
        Path of the recording.
    driver : str or None
        The driver's name; None to identify the driver from the waveform.
    vehicle, baseline : str or None
        Paths of the vehicle data and of the baseline.
    clock : datetime or None
        Local date and time at 0 s.
    sleep : Sleep
        The driver's last sleep.
    """

    file: str
    driver: str | None = None
    vehicle: str | None = None
    baseline: str | None = None
    clock: datetime | None = None
    sleep: Sleep = field(default_factory=Sleep)


def find_trips(source: str | PathLike[str], driver: str | None = None) -> list[TripFile]:
    """List the trips in a manifest, or in a directory with one subdirectory per driver.

    `monday.vehicle.csv` is the vehicle data of `monday.csv`, and `baseline.*` is the baseline of
    the trips in its directory, if they have one driver. A manifest's columns take precedence.

    Parameters
    ----------
    source : str or path-like
        A directory; a table with the columns `driver` and `file`, and optionally `start`,
        `vehicle`, `baseline`, `woke` and `slept_h`; or, with `driver`, one recording.
    driver : str, optional
        The driver of the recording, or of the trips that a directory's manifest does not list.

    Returns
    -------
    list of TripFile
        A manifest's trips in order of their start, followed by any other files.

    Raises
    ------
    UnreadableError
        If there are no trips, or a manifest row is invalid.
    EcgidError
        If `driver` is given with a file named like a manifest.
    """
    source = Path(source)
    if not source.is_dir():
        return _find_file_trips(source, driver)
    manifest_paths = [path for path in source.iterdir() if path.name.lower() in MANIFEST_NAMES]
    if len(manifest_paths) > 1:
        raise UnreadableError(f"{source} has {len(manifest_paths)} manifests; keep one.")
    trips = read_manifest(manifest_paths[0]) if manifest_paths else []
    excluded_paths = {source.resolve(), *(path.resolve() for path in manifest_paths)}
    for trip in trips:
        excluded_paths.update(
            Path(name).resolve() for name in (trip.file, trip.vehicle, trip.baseline) if name
        )
    paths = [*map(Path, list_inputs([str(source)]))]
    paths = [path for path in paths if path.resolve() not in excluded_paths]
    for path in paths:
        if not _is_companion(path):
            name = (
                _infer_driver(path.relative_to(source)) if driver is None else validate_name(driver)
            )
            trips.append(TripFile(file=str(path), driver=name))
    if not trips:
        raise UnreadableError(f"{source} holds no recordings.")
    return _Companions([*paths, *source.rglob("baseline.json")]).attach(trips)


def read_manifest(path: Path) -> list[TripFile]:
    """Read a trip manifest, sorted by start time. Trips without one come last."""
    trips = []
    for row in read_rows(path, MANIFEST_COLUMNS):
        try:
            trips.append(_parse_row(normalize_columns(row), path.parent))
        except EcgidError as error:
            raise UnreadableError(
                f"{path}, at '{row['file'] or row['driver']}': {error}"
            ) from error
    if not trips:
        raise UnreadableError(f"{path} lists no trips.")
    return sorted(trips, key=lambda trip: (trip.clock or datetime.max).replace(tzinfo=None))


def _find_file_trips(path: Path, driver: str | None) -> list[TripFile]:
    """List the trips of a manifest or, with `driver`, of a recording."""
    if driver is None:
        try:
            read_rows(path, MANIFEST_COLUMNS)
        except UnreadableError as error:
            hint = " To import a recording, set `driver`." if path.is_file() else ""
            raise UnreadableError(f"{error}{hint}") from error
        return read_manifest(path)
    if path.name.lower() in MANIFEST_NAMES:
        raise EcgidError("`driver` does not apply to a manifest, which names its drivers.")
    companions = _Companions(path.parent.iterdir())
    trips = [TripFile(file=name, driver=validate_name(driver)) for name in list_inputs([str(path)])]
    return companions.attach(trips)


class _Companions:
    """The vehicle data and baselines among `paths`, which belong to the trips beside them."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._vehicles: dict[tuple[Path, str], str] = {}
        self._baselines: dict[Path, str] = {}
        for path in paths:
            if match := _VEHICLE_STEM_PATTERN.fullmatch(_get_stem(path)):
                self._vehicles[path.parent, match[1]] = str(path)
            elif _get_stem(path) == BASELINE_STEM:
                self._baselines[path.parent] = str(path)

    def attach(self, trips: list[TripFile]) -> list[TripFile]:
        """Fill in each trip's missing files. A baseline needs a directory of one driver's trips."""
        paths = [Path(trip.file) for trip in trips]
        drivers = defaultdict(set)
        for trip, path in zip(trips, paths, strict=True):
            drivers[path.parent].add(trip.driver)
        baselines = {
            directory: self._baselines.get(directory)
            for directory, names in drivers.items()
            if len(names) == 1 and None not in names
        }
        return [
            replace(
                trip,
                vehicle=trip.vehicle or self._vehicles.get((path.parent, _get_stem(path))),
                baseline=trip.baseline or baselines.get(path.parent),
            )
            for trip, path in zip(trips, paths, strict=True)
        ]


def _parse_row(row: dict[str, str], directory: Path) -> TripFile:
    file, vehicle, baseline = (
        str(resolve_manifest_path(directory, row[key])) if row.get(key) else None
        for key in ("file", "vehicle", "baseline")
    )
    if not file:
        raise UnreadableError("The column file is empty.")
    return TripFile(
        file=file,
        driver=validate_name(row["driver"]) if row["driver"] else None,
        vehicle=vehicle,
        baseline=baseline,
        clock=parse_start(row),
        sleep=parse_sleep(row),
    )


def parse_sleep(row: dict[str, str]) -> Sleep:
    """Return the last sleep from a row with normalized columns."""
    slept_h = parse_sleep_hours(row["slept_h"] or row["slept_min"], is_minutes=not row["slept_h"])
    woke = None if row["woke"].lower() in MISSING_VALUE_TOKENS else parse_time(row["woke"])
    return Sleep(woke, slept_h)


def parse_start(row: dict[str, str]) -> datetime | None:
    """Return the local start time. A time in UTC is converted to the system's time zone."""
    text = row["start"] or row["start_utc"]
    if not text and ":" in row["date"]:
        text = row["date"]
    if text.lower() in MISSING_VALUE_TOKENS:
        return None
    text, has_utc_suffix = _UTC_SUFFIX_PATTERN.subn("", text)
    if row["date"] and _TIME_OF_DAY_PATTERN.match(text):
        start = datetime.combine(parse_date(row["date"]), parse_time(text))
    else:
        start = parse_datetime(text)
    if not start.tzinfo and (has_utc_suffix or (row["start_utc"] and not row["start"])):
        start = start.replace(tzinfo=UTC)
    return convert_to_local_time(start)


def _infer_driver(relative_path: Path) -> str | None:
    """Return the name of the outermost directory that is neither a date nor an archive."""
    directories = [name for name in relative_path.parts[:-1] if not name.lower().endswith(".zip")]
    name = find_driver_directory(directories)
    return name and validate_name(name)


def _is_companion(path: Path) -> bool:
    stem = _get_stem(path)
    return stem == BASELINE_STEM or bool(_VEHICLE_STEM_PATTERN.fullmatch(stem))


def _get_stem(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).stem
