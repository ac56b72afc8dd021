"""Score trip files and store them, each in its own transaction so that an import can resume."""

import dataclasses
import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from ...shared.errors import EcgidError
from ...shared.execution.result_cache import list_input_files, stat_files
from ...shared.readers import ReadOptions, read_recording
from ...shared.recording import Recording
from ..baseline import read_baseline
from ..results import TripScore
from ..scorer import TripOptions, score_trip
from ..streaming.clock import compute_wall_time, get_local_start_time
from ..streaming.vehicle import read_vehicle
from . import records
from .driver_profile import DriverProfile, compute_fingerprint
from .recording_cache import RecordingCache
from .sources import TripFile
from .store import Fleet, ImportResult
from .tables import trips

IDENTIFICATION_DURATION_S = 60


@dataclass(frozen=True, kw_only=True)
class ScoringTask:
    trip_file: TripFile
    profile: DriverProfile
    read_options: ReadOptions | None
    rescore: bool
    recording: Recording | None  # if this process has read the file already


@dataclass(frozen=True)
class ScoredFile:
    fingerprint: str
    score: TripScore | None  # None if the trip is already stored for this driver


class _NewFile(NamedTuple):
    trip_file: TripFile
    source_digest: str


ScoringResult = ScoredFile | EcgidError
Mapper = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]


def import_trips(
    fleet: Fleet,
    trip_files: Sequence[TripFile],
    read_options: ReadOptions | None = None,
    *,
    replace: bool = False,
    mapper: Mapper = map,
) -> Iterator[tuple[TripFile, ImportResult | EcgidError]]:
    """Score and store trips. Nothing happens until the result is iterated.

    Each driver's trips are processed in order of their start, since each adds to the baseline and
    the fatigue risk of the next.

    Parameters
    ----------
    fleet : Fleet
        The destination.
    trip_files : sequence of TripFile
        The result of `find_trips`.
    read_options : ReadOptions, optional
        How to read the recordings.
    replace : bool
        Score and replace trips that are already stored.
    mapper : callable
        A function like `map`, which may run tasks in other processes but must keep their order.
        Such workers read a file without a `clock` twice: for its start time, and to score it.

    Yields
    ------
    tuple of TripFile and ImportResult or EcgidError
        Each file, with its outcome or the error that prevented scoring it.
    """
    stored_results = {} if replace else _map_digests_to_results(fleet)
    cache = RecordingCache(read_options, is_enabled=mapper is map)
    new_files = []
    for trip_file in trip_files:
        digest = _compute_source_digest(trip_file, read_options)
        if stored_result := stored_results.get(digest):
            yield trip_file, stored_result
        else:
            new_files.append(_NewFile(_identify_driver(fleet, trip_file, cache), digest))
    profiles: dict[str | None, DriverProfile] = {}
    for batch in _split_into_batches(new_files, cache, mapper):
        names = {trip_file.driver for trip_file, _ in batch}
        profiles = {name: profiles.get(name) or _load_profile(fleet, name) for name in names}
        tasks = [
            ScoringTask(
                trip_file=trip_file,
                profile=profiles[trip_file.driver],
                read_options=read_options,
                rescore=replace,
                recording=cache.pop(trip_file.file),
            )
            for trip_file, _ in batch
        ]
        for new_file, result in zip(batch, mapper(score_file, tasks), strict=True):
            stored = _store_result(fleet, new_file, result, replace=replace)
            name = new_file.trip_file.driver
            if name and isinstance(stored, ImportResult) and stored.outcome == "imported":
                profiles[name] = profiles[name].add_trips(fleet.list_past_trips(name, stored.trip))
            yield new_file.trip_file, stored


def score_file(task: ScoringTask) -> ScoringResult:
    """Read and score one file. It does not access the store, so it can run in any process."""
    trip_file = task.trip_file
    try:
        recording = task.recording or read_recording(trip_file.file, task.read_options)
        fingerprint = compute_fingerprint(recording)
        if not task.rescore and any(trip.fingerprint == fingerprint for trip in task.profile.trips):
            return ScoredFile(fingerprint, None)
        baseline_path = trip_file.baseline
        options = TripOptions(
            baseline=read_baseline(baseline_path, task.read_options) if baseline_path else None,
            vehicle=read_vehicle(trip_file.vehicle) if trip_file.vehicle else None,
            clock=trip_file.clock,
            sleep=trip_file.sleep,
        )
        score = score_trip(recording, task.profile.complete_options(options, recording))
        return ScoredFile(fingerprint, score)
    except EcgidError as error:
        return error


def _load_profile(fleet: Fleet, name: str | None) -> DriverProfile:
    """Load a profile that also lists the trips without a driver, so that none is scored again."""
    profile = fleet.get_driver_profile(name)
    return profile if name else profile.add_trips(fleet.list_past_trips(None))


def _compute_source_digest(trip_file: TripFile, read_options: ReadOptions | None) -> str:
    """Hash what determines a trip's driver and fingerprint, without reading the recording."""
    signatures = stat_files(list_input_files(trip_file.file))
    name = Path(trip_file.file).absolute()
    key = (name, signatures, trip_file.driver, read_options or ReadOptions())
    return hashlib.sha256(ascii(key).encode()).hexdigest()[:32]


def _map_digests_to_results(fleet: Fleet) -> dict[str | None, ImportResult]:
    """Map stored trips' digests to their results. A trip without a driver is identified again."""
    with fleet.repository.begin_read() as transaction:
        return {
            record.source_digest: ImportResult("duplicate", row.driver, row.id)
            for row, record in records.read_summaries(transaction, trips.c.driver.is_not(None))
        }


def _store_result(
    fleet: Fleet, new_file: _NewFile, result: ScoringResult, *, replace: bool
) -> ImportResult | EcgidError:
    trip_file, source_digest = new_file
    if isinstance(result, EcgidError):
        return result
    if result.score is None:
        trip_id = _update_source_digest(fleet, trip_file.driver, result.fingerprint, source_digest)
        return ImportResult("duplicate", trip_file.driver, trip_id)
    return fleet.add_trip(
        trip_file.driver,
        result.score,
        result.fingerprint,
        trip_file.file,
        replace=replace,
        source_digest=source_digest,
    )


def _update_source_digest(
    fleet: Fleet, driver: str | None, fingerprint: str, source_digest: str
) -> int | None:
    """Record that a stored trip's file was moved or touched. Return the trip's id."""
    is_copy = (trips.c.driver == driver) & (trips.c.fingerprint == fingerprint)
    with fleet.repository.begin_write() as transaction:
        for row, record in records.read_summaries(transaction, is_copy):
            records.update_trip(
                transaction, row, dataclasses.replace(record, source_digest=source_digest)
            )
            return row.id
    return None


def _split_into_batches(
    new_files: Iterable[_NewFile], cache: RecordingCache, mapper: Mapper
) -> list[list[_NewFile]]:
    """Put each driver's n-th earliest trip in batch n, and trips without a driver in the first."""
    files_by_driver = defaultdict(list)
    for new_file in new_files:
        files_by_driver[new_file.trip_file.driver].append(new_file)
    sequences = [files for driver, files in files_by_driver.items() if driver and len(files) > 1]
    _sort_by_start(sequences, cache, mapper)
    batches = defaultdict(list)
    for driver, files in files_by_driver.items():
        for index, new_file in enumerate(files):
            batches[0 if driver is None else index].append(new_file)
    return list(batches.values())


def _sort_by_start(sequences: list[list[_NewFile]], cache: RecordingCache, mapper: Mapper) -> None:
    """Sort each sequence in place. Undated and unreadable trips come first, in their order."""
    trip_files = [new_file.trip_file for files in sequences for new_file in files]
    results = mapper(partial(_read_start_time, cache=cache), trip_files)
    start_times = {
        trip_file: result if isinstance(result, datetime) else datetime.min
        for trip_file, result in zip(trip_files, results, strict=True)
    }
    for files in sequences:
        files.sort(key=lambda new_file: start_times[new_file.trip_file])


def _read_start_time(trip_file: TripFile, cache: RecordingCache) -> datetime | None:
    clock = trip_file.clock
    with suppress(EcgidError):  # `score_file` reports an unreadable file
        clock = clock or get_local_start_time(cache.read(trip_file.file))
    return compute_wall_time(clock, 0)


def _identify_driver(fleet: Fleet, trip_file: TripFile, cache: RecordingCache) -> TripFile:
    """Assign a waveform without a driver to the enrolled person whom its first minute matches."""
    if trip_file.driver is None and any(fleet.registry.list_people()):
        with suppress(EcgidError):  # `score_file` reports an unreadable file
            recording = cache.read(trip_file.file)
            probe = recording.crop(recording.start_s, recording.start_s + IDENTIFICATION_DURATION_S)
            return dataclasses.replace(trip_file, driver=fleet.registry.identify(probe, 1).person)
    return trip_file
