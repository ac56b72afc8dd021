"""Store and query a fleet's scored trips and baselines."""

import dataclasses
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any, Literal, Self

import sqlalchemy as sa

from ...biometric.registry import Registry
from ...shared.database import Database, ScrubPendingError, audit, open_database, validate_name
from ...shared.database.connection import Location
from ...shared.database.encryption import EncryptedRepository
from ...shared.database.key_file import KeyFile
from ...shared.errors import EcgidError
from ...shared.results import to_plain
from ..baseline import Baseline, parse_baseline
from ..duty import parse_duty
from ..results import TripScore
from . import records
from .acknowledgements import NumberedAlert, number_alerts
from .driver_profile import DriverProfile, PastTrip
from .policy import FleetPolicy, read_policy, write_policy
from .ranking import (
    DaySummary,
    DriverSummary,
    TripSummary,
    sort_by_priority,
    summarize_days,
    summarize_drivers,
    summarize_trip,
)
from .records import NotInFleetError
from .tables import baselines, deleted_trips, expired_trips, retention, trips
from .trends import Trends, compute_trends
from .upgrade import encrypt_plaintext_rows

MAX_RETENTION_DAYS = 36_500


@dataclass(frozen=True)
class TripFilter:
    """A selection of stored trips. The default selects all.

    Attributes
    ----------
    driver : str or None
        Select only this driver's trips.
    since, until : datetime.date or None
        First and last day, both inclusive.
    """

    driver: str | None = None
    since: date | None = None
    until: date | None = None

    def _build_conditions(self) -> list[records.Condition]:
        days = trips.c.day.between(self.since or date.min, self.until or date.max)
        if self.driver is None:
            return [days]
        return [days, trips.c.driver == validate_name(self.driver)]


ALL_TRIPS = TripFilter()


@dataclass(frozen=True)
class ImportResult:
    """The outcome of adding a trip to the fleet.

    Attributes
    ----------
    outcome : str
        "imported", "duplicate", "expired" if the trip is older than the retention period, or
        "deleted" if `delete_trip` has erased it.
    driver : str or None
        The driver under whom the trip is stored.
    trip : int or None
        The trip's id, if known.
    """

    outcome: Literal["imported", "duplicate", "expired", "deleted"]
    driver: str | None
    trip: int | None = None


@dataclass(frozen=True)
class StoredTrip:
    """One trip of the fleet.

    Attributes
    ----------
    summary : TripSummary
        Its id, driver, day and totals.
    score : TripScore
        Its windows and alerts.
    alerts : tuple of NumberedAlert
        The alerts in the order in which they were raised, with their acknowledgements.
    """

    summary: TripSummary
    score: TripScore
    alerts: tuple[NumberedAlert, ...]


class Fleet:
    """The trips and baselines in a store, which threads and processes may share.

    Opening a fleet encrypts rows that an earlier release stored, and erases expired trips.

    Parameters
    ----------
    db : str, path-like or Database, optional
        An SQLite file, a `postgresql://` URL, or an open database, which the caller closes.
        Default: `$ECGID_DB`, or else the user's data directory.
    key_file : str or path-like, optional
        Default: `$ECGID_KEY_FILE`, or else the user's configuration directory.
    registry : Registry, optional
        An open registry on the same database, whose key file and caches the fleet then shares.

    Raises
    ------
    StoreError
        If the store cannot be opened, or a key that it needs is missing.
    """

    def __init__(
        self,
        db: Location | Database | None = None,
        key_file: Location | None = None,
        *,
        registry: Registry | None = None,
    ) -> None:
        if registry is not None:
            if key_file is not None or db not in (None, registry.database):
                raise EcgidError(
                    "With a registry, db must be None or registry.database, and key_file None."
                )
            self.repository = registry.repository
        else:
            database = db if isinstance(db, Database) else open_database(db)
            self.repository = EncryptedRepository(database, KeyFile(key_file))
        self.database = self.repository.database
        self.registry = Registry(self.repository) if registry is None else registry
        self._owns_database = registry is None and self.database is not db
        encrypt_plaintext_rows(self.repository)
        self.delete_expired_trips()

    def get_driver_profile(self, name: str | None) -> DriverProfile:
        """Collect the stored data that scoring uses for a driver.

        Parameters
        ----------
        name : str or None
            The driver, or None for trips without one. An unknown name is not an error.

        Returns
        -------
        DriverProfile
            The template, baseline and past trips, as far as they exist, and the fleet's policy.
        """
        name = None if name is None else validate_name(name)
        return DriverProfile(
            name=name,
            template=self.registry.get_template(name) if name and name in self.registry else None,
            baseline=self.get_baseline(name) if name else None,
            trips=self.list_past_trips(name) if name else (),
            policy=self.get_policy(),
        )

    def list_past_trips(
        self, driver: str | None, trip_id: int | None = None
    ) -> tuple[PastTrip, ...]:
        """List what a driver's trips contribute to later baselines.

        Parameters
        ----------
        driver : str or None
            The driver, or None for trips without one.
        trip_id : int, optional
            List only this trip.

        Returns
        -------
        tuple of PastTrip
            Oldest first.
        """
        condition = trips.c.driver == (driver and validate_name(driver))
        if trip_id is not None:
            condition &= trips.c.id == trip_id
        with self.repository.begin_read() as transaction:
            summaries = list(records.read_summaries(transaction, condition))
        return tuple(
            PastTrip(
                trip_id=row.id,
                fingerprint=row.fingerprint,
                day=row.day,
                start_time=record.start_time,
                calm_part=parse_baseline(record.calm_part) if record.calm_part else None,
                hours=record.hours,
                duty=parse_duty(record.duty),
            )
            for row, record in sorted(summaries, key=lambda summary: summary.row.day)
        )

    def get_baseline(self, driver: str) -> Baseline | None:
        """Return a driver's stored baseline.

        Parameters
        ----------
        driver : str
            The driver's name.

        Returns
        -------
        Baseline or None
            None if `set_baseline` has stored none.
        """
        with self.repository.begin_read() as transaction:
            record = records.read_baseline_record(transaction, validate_name(driver))
        return parse_baseline(record) if record else None

    def set_baseline(self, driver: str, baseline: Baseline, *, actor: str | None = None) -> None:
        """Store or replace a driver's baseline.

        Parameters
        ----------
        driver : str
            The driver's name.
        baseline : Baseline
            The result of `measure_baseline`.
        actor : str, optional
            The caller's name in the audit log.
        """
        driver = validate_name(driver)
        with self.repository.begin_write() as transaction:
            records.replace_baseline(transaction, driver, to_plain(baseline))
            audit.record_event(transaction.connection, "set_baseline", driver, actor=actor)

    def add_trip(
        self,
        driver: str | None,
        score: TripScore,
        fingerprint: str,
        file: str,
        *,
        replace: bool = False,
        keep_driver: bool = False,
        source_digest: str | None = None,
        actor: str | None = None,
    ) -> ImportResult:
        """Store a trip atomically, unless it is a duplicate or has expired.

        A stored copy without a driver is replaced, and keeps its id.

        Parameters
        ----------
        driver : str or None
            The driver's name, or None if unknown.
        score : TripScore
            The result of `score_trip`.
        fingerprint : str
            The recording's identifier, from `compute_fingerprint`.
        file : str
            The input's name, for display.
        replace : bool
            Replace all stored copies, whatever their driver, and keep their acknowledgements.
        keep_driver : bool
            Treat a copy under any driver as a duplicate, and name only `driver` in the result, so
            that the caller cannot learn whose trip it is.
        source_digest : str, optional
            Identifies the unchanged input files, so that a later import need not read them.
        actor : str, optional
            The caller's name in the audit log.

        Returns
        -------
        ImportResult
            The outcome, and the trip's driver and id.
        """
        driver = None if driver is None else validate_name(driver)
        record = records.build_summary(score, file, driver)
        compressed_score = records.compress_score(score)
        is_copy = trips.c.fingerprint == fingerprint
        with self.repository.begin_write() as transaction:
            connection = transaction.connection
            if record.start_time:
                day = record.start_time.date()
            else:
                day = _find_recorded_day(connection, fingerprint) or date.today()
            if day < get_first_retained_day(connection):
                return ImportResult("expired", driver)
            is_deleted = deleted_trips.c.fingerprint == fingerprint
            if replace:
                connection.execute(deleted_trips.delete().where(is_deleted))
            elif connection.scalar(sa.select(sa.exists().where(is_deleted))):
                return ImportResult("deleted", driver)
            trip_id = None
            acknowledgements: dict[str, dict[str, Any]] = {}
            for copy, copy_record in records.read_summaries(transaction, is_copy):
                if keep_driver and copy.driver is not None:
                    return ImportResult("duplicate", driver, copy.id)
                if not replace and (driver in (None, copy.driver) or copy_record.is_corrected):
                    return ImportResult("duplicate", copy.driver, copy.id)
                if replace or copy.driver is None:
                    driver = driver or copy.driver
                    trip_id = copy.id
                    acknowledgements |= copy_record.acknowledgements
            is_replaced = is_copy if replace else is_copy & trips.c.driver.is_(None)
            records.delete_rows(connection, trips, is_replaced)
            connection.execute(
                expired_trips.delete().where(expired_trips.c.fingerprint == fingerprint)
            )
            trip_id = records.insert_trip(
                transaction,
                dataclasses.replace(
                    record, acknowledgements=acknowledgements, source_digest=source_digest
                ),
                compressed_score,
                driver=driver,
                fingerprint=fingerprint,
                day=day,
                trip_id=trip_id,
            )
            audit.record_event(connection, "add_trip", driver, actor=actor, trip=trip_id)
        self.delete_expired_trips()
        return ImportResult("imported", driver, trip_id)

    def list_trips(self, trip_filter: TripFilter = ALL_TRIPS) -> list[TripSummary]:
        """List trips without their windows.

        Parameters
        ----------
        trip_filter : TripFilter
            The trips to include.

        Returns
        -------
        list of TripSummary
            Those with `needs_help` first, then by descending priority.
        """
        policy, summaries = self._read_summaries(trip_filter)
        return sort_by_priority(summarize_trip(summary, policy) for summary in summaries)

    def list_drivers(self, trip_filter: TripFilter = ALL_TRIPS) -> list[DriverSummary]:
        """List each driver's totals.

        Parameters
        ----------
        trip_filter : TripFilter
            The trips to include.

        Returns
        -------
        list of DriverSummary
            Those with `needs_help` first, then by descending priority.
        """
        return summarize_drivers(self.list_trips(trip_filter), self.get_policy())

    def list_days(self, trip_filter: TripFilter = ALL_TRIPS) -> list[DaySummary]:
        """List each day's totals.

        Parameters
        ----------
        trip_filter : TripFilter
            The trips to include.

        Returns
        -------
        list of DaySummary
            Latest first.
        """
        return summarize_days(self.list_trips(trip_filter), self.get_policy())

    def compute_trends(self, trip_filter: TripFilter = ALL_TRIPS) -> Trends:
        """Compute alert rates by week and by hour of day.

        Parameters
        ----------
        trip_filter : TripFilter
            The trips to include.

        Returns
        -------
        Trends
            The totals of each week with trips, and of each hour of the day.
        """
        policy, summaries = self._read_summaries(trip_filter)
        return compute_trends(summaries, policy)

    def _read_summaries(
        self, trip_filter: TripFilter
    ) -> tuple[FleetPolicy, list[records.DecryptedSummary]]:
        with self.repository.begin_read() as transaction:
            summaries = records.read_summaries(transaction, *trip_filter._build_conditions())
            return read_policy(transaction.connection), list(summaries)

    def get_trip(self, trip_id: int) -> StoredTrip:
        """Return one trip with its windows and alerts.

        Parameters
        ----------
        trip_id : int
            The `id` of its `TripSummary`.

        Returns
        -------
        StoredTrip
            Its summary and score.

        Raises
        ------
        NotInFleetError
            If no trip has this id.
        """
        with self.repository.begin_read() as transaction:
            summary = records.require_summary(transaction, trip_id)
            score = records.read_score(transaction, trip_id)
            policy = read_policy(transaction.connection)
        alerts = number_alerts(score, summary.record)
        return StoredTrip(summarize_trip(summary, policy), score, alerts)

    def get_policy(self) -> FleetPolicy:
        """Return the fleet's policy.

        Returns
        -------
        FleetPolicy
            The stored policy, or the default one.
        """
        with self.database.begin_read() as connection:
            return read_policy(connection)

    def set_policy(self, policy: FleetPolicy, *, actor: str | None = None) -> None:
        """Store the policy. It ranks all trips at once, and sets the alerts of later ones.

        Parameters
        ----------
        policy : FleetPolicy
            The new policy.
        actor : str, optional
            The caller's name in the audit log.
        """
        with self.database.begin_write() as connection:
            write_policy(connection, policy)
            audit.record_event(connection, "set_policy", actor=actor, **to_plain(policy))

    def get_retention_days(self) -> int | None:
        """Return the retention period.

        Returns
        -------
        int or None
            Days for which trips are kept, or None if they are kept indefinitely.
        """
        with self.database.begin_read() as connection:
            return connection.scalar(retention.select())

    def set_retention(self, days: int | None, *, actor: str | None = None) -> int:
        """Set the retention period, and erase older trips.

        Parameters
        ----------
        days : int or None
            From 1 to 36,500, or None to keep trips indefinitely.
        actor : str, optional
            The caller's name in the audit log.

        Returns
        -------
        int
            The number of trips erased.

        Raises
        ------
        EcgidError
            If `days` is out of range.
        """
        if days is not None and not 1 <= days <= MAX_RETENTION_DAYS:
            raise EcgidError(
                f"The retention period must be 1 to {MAX_RETENTION_DAYS:,} days, got {days}."
            )
        with self.database.begin_write() as connection:
            connection.execute(retention.delete())
            if days:
                connection.execute(retention.insert().values(days=days))
            audit.record_event(connection, "set_retention", actor=actor, days=days)
        return self.delete_expired_trips()

    def delete_expired_trips(self) -> int:
        """Erase trips older than the retention period. Opening the fleet and `add_trip` call this.

        Returns
        -------
        int
            The number of trips erased.
        """
        with self.database.begin_read() as connection:
            is_expired = trips.c.day < get_first_retained_day(connection)
            if not connection.scalar(sa.select(sa.exists().where(is_expired))):
                return 0
        with self.database.begin_write() as connection:
            is_recorded = trips.c.fingerprint.in_(sa.select(expired_trips.c.fingerprint))
            first_days = (
                sa.select(trips.c.fingerprint, sa.func.min(trips.c.day))
                .where(is_expired, ~is_recorded)
                .group_by(trips.c.fingerprint)
            )
            connection.execute(
                expired_trips.insert().from_select(["fingerprint", "day"], first_days)
            )
            trip_count = records.delete_rows(connection, trips, is_expired)
            audit.record_event(connection, "expire_trips", trips=trip_count)
        self.database.truncate_wal()
        return trip_count

    def delete_driver(self, driver: str, *, actor: str | None = None) -> int:
        """Erase a driver's trips, baseline and enrolment, and pseudonymise their audit entries.

        Parameters
        ----------
        driver : str
            The driver's name.
        actor : str, optional
            The caller's name in the audit log.

        Returns
        -------
        int
            The number of trips erased.

        Raises
        ------
        NotInFleetError
            If the store holds nothing under this name.
        """
        driver = validate_name(driver)
        if was_enrolled := driver in self.registry:
            with suppress(ScrubPendingError):  # the scrub below covers the enrolment too
                self.registry.delete(driver, actor=actor)
        with self.database.begin_write() as connection:
            trip_count = records.delete_rows(connection, trips, trips.c.driver == driver)
            had_baseline = records.delete_rows(connection, baselines, baselines.c.driver == driver)
            is_in_audit_log = sa.select(sa.exists().where(audit.audit_log.c.person == driver))
            if not (
                trip_count or had_baseline or was_enrolled or connection.scalar(is_in_audit_log)
            ):
                raise NotInFleetError(f"There is no driver '{driver}'.")
            audit.record_event(connection, "delete_driver", driver, actor=actor, trips=trip_count)
            audit.pseudonymise_person(connection, driver)
        self.database.scrub()
        return trip_count

    def close(self) -> None:
        """Close the database, if this fleet opened it."""
        if self._owns_database:
            self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def get_first_retained_day(connection: sa.Connection) -> date:
    retention_days = connection.scalar(retention.select())
    return date.today() - timedelta(retention_days) if retention_days else date.min


def _find_recorded_day(connection: sa.Connection, fingerprint: str) -> date | None:
    """Return the day under which this recording is stored, or was stored until it expired."""
    days = (
        connection.scalar(
            sa.select(sa.func.min(table.c.day)).where(table.c.fingerprint == fingerprint)
        )
        for table in (trips, expired_trips)
    )
    return next(filter(None, days), None)
