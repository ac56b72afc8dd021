"""The audit log. It holds no signal, and no name of a deleted person."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from ..results import to_plain
from .connection import Database
from .schema import UtcTime, get_utc_now, metadata

PAGE_ROW_COUNT = 1000

audit_log = sa.Table(
    "audit_log",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("time", UtcTime, nullable=False),
    sa.Column("action", sa.String, nullable=False),
    sa.Column("person", sa.String, index=True),
    sa.Column("outcome", sa.String, nullable=False),
    sa.Column("actor", sa.String),
    sa.Column("details", sa.JSON, nullable=False),
)
audit_salt = sa.Table("audit_salt", metadata, sa.Column("salt", sa.String, primary_key=True))
_INSERT_ENTRY = audit_log.insert()


@dataclass(frozen=True, kw_only=True)
class AuditEntry:
    """One row of the audit log."""

    id: int
    time: datetime
    action: str
    person: str | None  # the subject of the action
    outcome: str
    actor: str | None  # the caller
    details: dict[str, Any]


class AuditPage(NamedTuple):
    entries: list[AuditEntry]
    total_count: int  # of all matches


@dataclass(frozen=True, kw_only=True)
class EntryFilter:
    """A selection of entries. All bounds are inclusive, and None selects everything."""

    person: str | None = None  # also finds the name's pseudonym
    action: str | None = None
    search: str | None = None  # like `person`, or words in the person, action, outcome and actor
    since: datetime | None = None
    until: datetime | None = None
    max_id: int | None = None

    def iter_conditions(self, connection: sa.Connection) -> Iterator[sa.ColumnElement[bool]]:
        if self.person is not None:
            yield _match_person(connection, self.person)
        if self.action is not None:
            yield audit_log.c.action == self.action
        if self.search is not None:
            has_words = sa.and_(*map(_match_word, self.search.split()))
            yield _match_person(connection, self.search) | has_words
        if self.since is not None:
            yield audit_log.c.time >= self.since
        if self.until is not None:
            yield audit_log.c.time <= self.until
        if self.max_id is not None:
            yield audit_log.c.id <= self.max_id


def record_event(
    connection: sa.Connection,
    action: str,
    person: str | None = None,
    outcome: str = "done",
    actor: str | None = None,
    **details: Any,
) -> None:
    """Add an entry in the transaction that performs `action`.

    `details` must contain no names, because `pseudonymise_person` does not rewrite it.
    """
    entry = {
        "time": get_utc_now(),
        "action": action,
        "person": person,
        "outcome": outcome,
        "actor": actor,
        "details": to_plain(details),
    }
    connection.execute(_INSERT_ENTRY, entry)


def compute_pseudonym(connection: sa.Connection, person: str) -> str:
    """Compute the salted hash that replaces the name `person` in this store's log."""
    salt = connection.scalar(sa.select(audit_salt.c.salt))
    return "#" + hashlib.sha256(f"{salt}{person}".encode()).hexdigest()[:16]


def pseudonymise_person(connection: sa.Connection, person: str) -> None:
    """Replace `person` by its pseudonym in all entries. `iter_entries` still finds them by name."""
    update = audit_log.update().where(audit_log.c.person == person)
    connection.execute(update.values(person=compute_pseudonym(connection, person)))


def iter_entries(
    database: Database,
    person: str | None = None,
    action: str | None = None,
    since: datetime | None = None,
    last: int | None = None,
) -> Iterator[AuditEntry]:
    """Yield the matching entries, oldest first. `last` limits them to that many of the newest.

    No snapshot stays open between pages, so a slow consumer cannot delay an erasure.
    """
    with database.begin_read() as connection:
        max_id = connection.scalar(sa.select(sa.func.max(audit_log.c.id))) or 0
        entry_filter = EntryFilter(person=person, action=action, since=since, max_id=max_id)
        query = audit_log.select().where(*entry_filter.iter_conditions(connection))
        previous_id = 0
        if last is not None:
            newest_first = query.with_only_columns(audit_log.c.id).order_by(audit_log.c.id.desc())
            previous_id = connection.scalar(newest_first.offset(min(last, max_id)).limit(1)) or 0
    query = query.order_by(audit_log.c.id).limit(PAGE_ROW_COUNT)
    while True:
        with database.begin_read() as connection:
            rows = connection.execute(query.where(audit_log.c.id > previous_id)).all()
        yield from (AuditEntry(**row._asdict()) for row in rows)
        if len(rows) < PAGE_ROW_COUNT:
            return
        previous_id = rows[-1].id


def read_page(
    database: Database, entry_filter: EntryFilter, *, offset: int, limit: int
) -> AuditPage:
    """Return the `limit` newest matches after skipping the newest `offset`, oldest first."""
    with database.begin_read() as connection:
        query = audit_log.select().where(*entry_filter.iter_conditions(connection))
        count_query = query.with_only_columns(sa.func.count(), maintain_column_froms=True)
        newest_first = query.order_by(audit_log.c.id.desc()).offset(offset).limit(limit)
        entries = [AuditEntry(**row._asdict()) for row in connection.execute(newest_first)]
        return AuditPage(entries[::-1], connection.execute(count_query).scalar_one())


def _match_person(connection: sa.Connection, person: str) -> sa.ColumnElement[bool]:
    return audit_log.c.person.in_([person, compute_pseudonym(connection, person)])


def _match_word(word: str) -> sa.ColumnElement[bool]:
    columns = audit_log.c["person", "action", "outcome", "actor"]
    return sa.or_(*(column.icontains(word, autoescape=True) for column in columns))
