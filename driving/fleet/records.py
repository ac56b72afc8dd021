"""Encrypt and decrypt the rows of trips and baselines. The driver's name is associated data."""

import json
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from ...shared.database.encryption import EncryptedTransaction
from ...shared.database.tables import data_keys
from ...shared.errors import EcgidError
from ...shared.results import to_plain
from ..results import Alert, TripScore, WindowScore
from ..streaming.clock import compute_wall_time, is_reset_clock
from .tables import baselines, trips

Condition = sa.ColumnElement[bool]

MAX_TRIP_ID = 2**31 - 1


class NotInFleetError(EcgidError):
    """The requested trip, alert, driver or webhook is not in the store."""


class AlertSpan(NamedTuple):
    """What ranking and trends need of an alert. Times are seconds from the trip's start."""

    key: str  # from `get_alert_key`
    kind: str
    start_s: float
    duration_s: float


@dataclass(frozen=True, kw_only=True)
class SummaryRecord:
    """The part of a trip that listings and baselines use. The field names are persisted."""

    file: str
    start_time: datetime | None  # local to the trip
    hours: float
    coverage: float
    identity: str
    alert_spans: list[AlertSpan]
    calm_part: dict[str, Any] | None
    duty: dict[str, Any] | None
    acknowledgements: dict[str, dict[str, Any]] = field(default_factory=dict)  # by alert key
    source_digest: str | None = None  # of the imported files' paths, sizes and times
    is_corrected: bool = False  # an operator has set the driver or the clock
    live_actor: str | None = None  # who may resume a live trip
    live_session: str | None = None  # the connection that may write it
    # Of a live trip, so that listing it need not decompress its score.
    latest_window: dict[str, Any] | None = None
    active_alerts: list[dict[str, Any]] = field(default_factory=list)


class DecryptedSummary(NamedTuple):
    row: sa.Row[Any]  # with `id`, `driver`, `fingerprint`, `day` and `live_until`
    record: SummaryRecord


def get_alert_key(alert: Alert) -> str:
    """Identify an alert within its trip, also while it is active and after a rescoring."""
    return f"{alert.kind}@{alert.raised_s:.0f}"


def build_summary(score: TripScore, file: str, driver: str | None) -> SummaryRecord:
    start_time = compute_wall_time(score.start_time, score.start_s)
    return SummaryRecord(
        file=file.encode(errors="replace").decode().replace("\0", ""),
        start_time=None if start_time and is_reset_clock(start_time) else start_time,
        hours=(score.end_s - score.start_s) / 3600,
        coverage=score.coverage,
        identity=score.identity,
        alert_spans=[
            AlertSpan(
                get_alert_key(alert),
                alert.kind,
                alert.start_s - score.start_s,
                (alert.end_s or max(score.end_s, alert.start_s)) - alert.start_s,
            )
            for alert in score.alerts
        ],
        calm_part=to_plain(score.calm_part) if driver and score.identity != "changed" else None,
        duty=to_plain(score.duty),
    )


def insert_trip(
    transaction: EncryptedTransaction,
    summary: SummaryRecord,
    compressed_score: bytes,
    *,
    driver: str | None,
    fingerprint: str,
    day: date,
    trip_id: int | None,
) -> int:
    """Store a trip under a new data key. Return `trip_id`, or a new id if that is None."""
    row = _encrypt_columns(
        transaction,
        driver,
        encrypted_summary=_serialize_summary(summary),
        encrypted_score=compressed_score,
    )
    row |= {"fingerprint": fingerprint, "day": day}
    if trip_id is not None:
        row["id"] = trip_id
    return transaction.connection.execute(trips.insert().returning(trips.c.id), row).scalar_one()


def update_trip(
    transaction: EncryptedTransaction,
    row: sa.Row[Any],
    summary: SummaryRecord,
    score: TripScore | None = None,
    **columns: Any,
) -> None:
    """Rewrite a trip that `read_summaries` returned. A new `driver` column requires `score`."""
    cipher = transaction.decrypt_data_key(row.key_id, row.sealed)
    owner = columns.get("driver", row.driver) or ""
    plaintexts = {"encrypted_summary": _serialize_summary(summary)}
    if score is not None:
        plaintexts["encrypted_score"] = compress_score(score)
    columns |= {name: cipher.encrypt(value, name, owner) for name, value in plaintexts.items()}
    transaction.connection.execute(trips.update().where(trips.c.id == row.id), columns)


def find_summary(transaction: EncryptedTransaction, trip_id: int) -> DecryptedSummary | None:
    return next(read_summaries(transaction, trips.c.id == min(max(trip_id, 0), MAX_TRIP_ID)), None)


def require_summary(transaction: EncryptedTransaction, trip_id: int) -> DecryptedSummary:
    if summary := find_summary(transaction, trip_id):
        return summary
    raise NotInFleetError(f"There is no trip {trip_id}.")


def read_summaries(
    transaction: EncryptedTransaction, *conditions: Condition
) -> Iterator[DecryptedSummary]:
    """Yield the summaries of the matching trips, in order of their ids."""
    for row, plaintext in _decrypt_column(transaction, trips.c.encrypted_summary, *conditions):
        values = _parse_trip_json(plaintext)
        values["alert_spans"] = [AlertSpan(*span) for span in values["alert_spans"]]
        yield DecryptedSummary(row, SummaryRecord(**values))


def compress_score(score: TripScore) -> bytes:
    return zlib.compress(json.dumps(to_plain(score)).encode())


def read_score(transaction: EncryptedTransaction, trip_id: int) -> TripScore:
    ((_, compressed),) = _decrypt_column(
        transaction, trips.c.encrypted_score, trips.c.id == trip_id
    )
    return decompress_score(compressed)


def decompress_score(compressed: bytes) -> TripScore:
    values = _parse_trip_json(zlib.decompress(compressed))
    values["windows"] = tuple(WindowScore(**window) for window in values["windows"])
    values["alerts"] = tuple(Alert(**alert) for alert in values["alerts"])
    values["notes"] = tuple(values["notes"])
    return TripScore(**values)


def replace_baseline(
    transaction: EncryptedTransaction, driver: str, baseline: dict[str, Any]
) -> None:
    delete_rows(transaction.connection, baselines, baselines.c.driver == driver)
    row = _encrypt_columns(transaction, driver, encrypted_baseline=json.dumps(baseline).encode())
    transaction.connection.execute(baselines.insert(), row)


def read_baseline_record(
    transaction: EncryptedTransaction, driver: str | None
) -> dict[str, Any] | None:
    rows = _decrypt_column(
        transaction, baselines.c.encrypted_baseline, baselines.c.driver == driver
    )
    return next((json.loads(plaintext) for _, plaintext in rows), None)


def delete_rows(connection: sa.Connection, table: sa.Table, condition: Condition) -> int:
    """Delete the matching rows' data keys, which cascades to the rows. Return their number."""
    key_ids = sa.select(table.c.key_id).where(condition)
    return connection.execute(data_keys.delete().where(data_keys.c.id.in_(key_ids))).rowcount


def _encrypt_columns(
    transaction: EncryptedTransaction, driver: str | None, **plaintexts: bytes
) -> dict[str, Any]:
    key_id, cipher = transaction.create_data_key()
    return {"key_id": key_id, "driver": driver} | {
        column: cipher.encrypt(plaintext, column, driver or "")
        for column, plaintext in plaintexts.items()
    }


def _decrypt_column(
    transaction: EncryptedTransaction, column: sa.Column[bytes], *conditions: Condition
) -> Iterator[tuple[sa.Row[Any], bytes]]:
    """Yield the matching rows in primary key order, each with the plaintext of `column`."""
    table = column.table
    plain_columns = (other for other in table.c if not isinstance(other.type, sa.LargeBinary))
    columns = [*plain_columns, column.label("ciphertext"), data_keys.c.sealed]
    query: sa.Select[Any] = sa.select(*columns)
    query = query.join_from(table, data_keys).where(*conditions).order_by(*table.primary_key)
    for row in transaction.connection.execute(query).all():
        cipher = transaction.decrypt_data_key(row.key_id, row.sealed)
        yield row, cipher.decrypt(row.ciphertext, column.name, row.driver or "")


def _serialize_summary(summary: SummaryRecord) -> bytes:
    return json.dumps(vars(summary), default=datetime.isoformat).encode()


def _parse_trip_json(content: bytes) -> dict[str, Any]:
    values: dict[str, Any] = json.loads(content)
    values["start_time"] = values["start_time"] and datetime.fromisoformat(values["start_time"])
    return values
