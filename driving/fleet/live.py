"""Store a live trip while it runs, and queue its alerts for the webhooks."""

import logging
import secrets
import time
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Self

from ...shared.database import StoreError, audit, get_utc_now
from ...shared.database.encryption import EncryptedTransaction
from ...shared.errors import UnusableError
from ...shared.results import to_plain
from ..duty import parse_duty
from ..results import Alert, TripScore, TripUpdate, WindowScore
from ..scorer import TripScorer
from . import records
from .policy import read_policy
from .ranking import TripSummary, sort_by_priority, summarize_trip
from .records import NotInFleetError
from .resumption import append_score, compute_resume_offset_s, shift_alert
from .store import Fleet
from .tables import trips
from .webhooks.outbox import enqueue_alerts

LEASE = timedelta(minutes=3)  # after which the trip of a killed process is no longer in progress
MIN_CHECKPOINT_INTERVAL_S = 5
MAX_CHECKPOINT_INTERVAL_S = 120
CHECKPOINTS_PER_DURATION = 500  # a checkpoint rewrites the trip, so long trips get fewer
FILE_LABEL = "(live)"
DISCONNECTION_REASON = "The connection to the vehicle was lost."

logger = logging.getLogger("ecgid.fleet")


@dataclass(frozen=True, kw_only=True)
class LiveTrip:
    """A trip in progress.

    Attributes
    ----------
    summary : TripSummary
        Its totals so far.
    window : WindowScore or None
        The latest stored window.
    active_alerts : tuple of Alert
        The alerts that have not ended.
    """

    summary: TripSummary
    window: WindowScore | None
    active_alerts: tuple[Alert, ...]


def list_live_trips(fleet: Fleet) -> list[LiveTrip]:
    """List the trips in progress, on any server of the store.

    Parameters
    ----------
    fleet : Fleet
        The fleet.

    Returns
    -------
    list of LiveTrip
        Those with `needs_help` first, then by descending priority.
    """
    with fleet.repository.begin_read() as transaction:
        policy = read_policy(transaction.connection)
        rows = list(records.read_summaries(transaction, trips.c.live_until > get_utc_now()))
    records_by_id = {row.id: record for row, record in rows}
    summaries = sort_by_priority(summarize_trip(row, policy) for row in rows)
    return [_build_live_trip(summary, records_by_id[summary.id]) for summary in summaries]


def _build_live_trip(summary: TripSummary, record: records.SummaryRecord) -> LiveTrip:
    return LiveTrip(
        summary=summary,
        window=WindowScore(**record.latest_window) if record.latest_window else None,
        active_alerts=tuple(Alert(**alert) for alert in record.active_alerts),
    )


class LiveTripRecorder:
    """Checkpoint a `TripScorer` to the fleet: at each alert, and otherwise every few seconds.

    An alert and its webhook deliveries are committed together. A failure of the store does not
    interrupt scoring; the next checkpoint includes what it missed. As a context manager, it stores
    a trip that is left without `finish` as interrupted.

    Parameters
    ----------
    fleet : Fleet
        The destination.
    scorer : TripScorer
        The trip's scorer. Its options name the driver.
    trip_id : int, optional
        A live trip of the same driver and actor to continue, after a dropped connection.
    actor : str, optional
        The caller's name in the audit log.
    is_enabled : bool
        If False, nothing is stored or sent.

    Attributes
    ----------
    trip_id : int or None
        The stored trip's id, from the first checkpoint on.
    is_identity_confirmed : bool
        Set it to False to store "verified" as "not_checked", while no login supports it.

    Raises
    ------
    NotInFleetError
        If `trip_id` is not a live trip of this driver and actor.
    """

    def __init__(
        self,
        fleet: Fleet,
        scorer: TripScorer,
        *,
        trip_id: int | None = None,
        actor: str | None = None,
        is_enabled: bool = True,
    ) -> None:
        self.trip_id = trip_id
        self.is_identity_confirmed = True
        self._fleet = fleet
        self._scorer = scorer
        self._actor = actor
        self._session = secrets.token_hex(16)
        self._unsaved_alerts: list[Alert] = []
        self._truncated_alerts: set[Alert] = set()
        self._next_checkpoint_s = 0.0
        self._is_enabled = is_enabled
        self._is_finished = False
        is_resumed = is_enabled and trip_id is not None
        self._earlier_score = self._take_over_trip(trip_id or 0) if is_resumed else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if not self._is_finished:
            self.finish(is_interrupted=True)

    def record_update(self, update: TripUpdate) -> None:
        """Store the trip if `update` has an alert, or if a checkpoint is due.

        Parameters
        ----------
        update : TripUpdate
            The scorer's latest output.
        """
        self._unsaved_alerts += update.alerts
        if update.alerts or (update.windows and time.monotonic() >= self._next_checkpoint_s):
            self._write_checkpoint(is_final=False)

    def finish(self, *, is_interrupted: bool = False) -> TripUpdate:
        """Finish the scorer, and store the trip as no longer in progress.

        Parameters
        ----------
        is_interrupted : bool
            Whether the stream broke off. That is no sign of recovery, so the stored trip's active
            alerts stay open, and it gains `signal_lost`.

        Returns
        -------
        TripUpdate
            The result of `TripScorer.finish`.
        """
        self._is_finished = True
        update = self._scorer.finish()
        if is_interrupted:
            self._truncated_alerts = {alert for alert in update.alerts if alert.end_s is not None}
        self._unsaved_alerts += (a for a in update.alerts if a not in self._truncated_alerts)
        self._write_checkpoint(is_final=True, is_interrupted=is_interrupted)
        return update

    def _take_over_trip(self, trip_id: int) -> TripScore:
        """Become the trip's only writer, even if its earlier connection is still half open."""
        with self._fleet.repository.begin_write() as transaction:
            summary = records.find_summary(transaction, trip_id)
            if (
                summary is None
                or summary.record.live_session is None
                or summary.record.live_actor != self._actor
                or summary.row.driver != self._scorer.options.driver
            ):
                raise NotInFleetError(f"There is no live trip {trip_id} of this driver and caller.")
            record = replace(summary.record, live_session=self._session)
            records.update_trip(transaction, summary.row, record, live_until=get_utc_now() + LEASE)
            score = records.read_score(transaction, trip_id)
        return replace(score, duty=parse_duty(record.duty))

    def _write_checkpoint(self, *, is_final: bool, is_interrupted: bool = False) -> None:
        if not self._is_enabled:
            return
        try:
            score = self._scorer.result()
        except UnusableError:  # nothing has been scored on this connection
            if self._earlier_score:
                self._commit_score(self._earlier_score, [], is_final=is_final)
            return
        if score.identity == "verified" and not self.is_identity_confirmed:
            score = replace(score, identity="not_checked")
        alerts = list(self._unsaved_alerts)
        if is_interrupted:
            stored_alerts = [
                replace(alert, end_s=None) if alert in self._truncated_alerts else alert
                for alert in score.alerts
            ]
            if all(alert.kind != "signal_lost" for alert in self._truncated_alerts):
                alerts.append(_build_disconnection_alert(score.end_s))
                stored_alerts.append(alerts[-1])
            score = replace(score, alerts=tuple(stored_alerts))
        if self._earlier_score:
            offset_s = compute_resume_offset_s(self._earlier_score, score)
            alerts = [shift_alert(alert, offset_s) for alert in alerts]
            score = append_score(self._earlier_score, score, offset_s)
        self._commit_score(score, alerts, is_final=is_final)

    def _commit_score(self, score: TripScore, alerts: list[Alert], *, is_final: bool) -> None:
        try:
            with self._fleet.repository.begin_write() as transaction:
                trip_id = self.trip_id or self._insert_trip(transaction, score)
                if self._update_trip(transaction, trip_id, score, is_final=is_final):
                    driver = self._scorer.options.driver
                    enqueue_alerts(transaction, trip_id, driver, score.start_time, alerts)
        except StoreError as error:
            logger.error("A live trip's checkpoint failed: %s", error)
            return
        self.trip_id = trip_id
        self._unsaved_alerts.clear()
        interval_s = (score.end_s - score.start_s) / CHECKPOINTS_PER_DURATION
        interval_s = min(max(interval_s, MIN_CHECKPOINT_INTERVAL_S), MAX_CHECKPOINT_INTERVAL_S)
        self._next_checkpoint_s = time.monotonic() + interval_s

    def _insert_trip(self, transaction: EncryptedTransaction, score: TripScore) -> int:
        driver = self._scorer.options.driver
        record = self._build_record(score)
        trip_id = records.insert_trip(
            transaction,
            record,
            records.compress_score(score),
            driver=driver,
            fingerprint=f"live-{secrets.token_hex(16)}",
            day=record.start_time.date() if record.start_time else date.today(),
            trip_id=None,
        )
        audit.record_event(
            transaction.connection, "add_trip", driver, actor=self._actor, trip=trip_id
        )
        return trip_id

    def _update_trip(
        self, transaction: EncryptedTransaction, trip_id: int, score: TripScore, *, is_final: bool
    ) -> bool:
        """Return False if the trip was deleted, or another connection has taken it over."""
        summary = records.find_summary(transaction, trip_id)
        if summary is None or summary.record.live_session != self._session:
            return False
        acknowledgements = summary.record.acknowledgements
        record = replace(self._build_record(score), acknowledgements=acknowledgements)
        live_until = None if is_final else get_utc_now() + LEASE
        records.update_trip(transaction, summary.row, record, score, live_until=live_until)
        return True

    def _build_record(self, score: TripScore) -> records.SummaryRecord:
        record = records.build_summary(score, FILE_LABEL, self._scorer.options.driver)
        return replace(
            record,
            live_actor=self._actor,
            live_session=self._session,
            latest_window=to_plain(score.windows[-1]) if score.windows else None,
            active_alerts=[to_plain(alert) for alert in score.alerts if alert.end_s is None],
        )


def _build_disconnection_alert(time_s: float) -> Alert:
    """Build an alert that stays open, until a resumption of the trip ends it."""
    return Alert(
        kind="signal_lost", start_s=time_s, end_s=None, reason=DISCONNECTION_REASON, raised_s=time_s
    )
