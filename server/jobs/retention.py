"""Delete old jobs, if an administrator has set a retention policy. By default none is deleted."""

from dataclasses import asdict, dataclass
from datetime import timedelta

import sqlalchemy as sa

from ...shared.database import audit, get_utc_now
from ...shared.database.encryption import EncryptedRepository
from ..audit import record_patient_event
from ..tables import job_retention, jobs
from . import records
from .records import IS_FINISHED, IS_REVIEWED, SELECT_JOBS

JOBS_PER_TRANSACTION = 10  # a concurrent login waits for at most one such write


@dataclass(frozen=True, kw_only=True)
class RetentionPolicy:
    """The days for which a finished job is kept after its last change. None keeps it forever."""

    signed_days: int | None = None
    unsigned_days: int | None = None

    def build_expiry_condition(self) -> sa.ColumnElement[bool]:
        conditions = [
            has_state & (jobs.c.changed_at < get_utc_now() - timedelta(days))
            for has_state, days in (
                (IS_REVIEWED, self.signed_days),
                (~IS_REVIEWED, self.unsigned_days),
            )
            if days is not None
        ]
        return IS_FINISHED & sa.or_(sa.false(), *conditions)


class JobRetention:
    """The policy is in the store, so all of its servers apply the same one."""

    def __init__(self, repository: EncryptedRepository) -> None:
        self._repository = repository
        self._database = repository.database

    def read_policy(self) -> RetentionPolicy:
        with self._database.begin_read() as connection:
            return _read_policy(connection)

    def write_policy(self, policy: RetentionPolicy, actor: str) -> None:
        with self._database.begin_write() as connection:
            connection.execute(job_retention.delete())
            connection.execute(job_retention.insert(), {"id": 1} | asdict(policy))
            audit.record_event(connection, "set_retention", actor=actor, **asdict(policy))

    def count_expired(self, policy: RetentionPolicy) -> int:
        """Count the jobs that `policy` would delete now."""
        with self._database.begin_read() as connection:
            return records.count_jobs(connection, policy.build_expiry_condition())

    def delete_expired(self) -> int:
        """Delete up to `JOBS_PER_TRANSACTION` expired jobs, and return their number."""
        if not self.count_expired(self.read_policy()):  # an idle poll takes no write lock
            return 0
        with self._repository.begin_write() as transaction:
            connection = transaction.connection
            is_expired = _read_policy(connection).build_expiry_condition()
            query = SELECT_JOBS.where(is_expired).limit(JOBS_PER_TRANSACTION)
            expired_jobs = records.read_jobs(transaction, query)
            for job in expired_jobs:
                records.erase_jobs(connection, jobs.c.id == job.id)
                record_patient_event(connection, "expire_job", "server", job.patient_id, job=job.id)
        return len(expired_jobs)


def _read_policy(connection: sa.Connection) -> RetentionPolicy:
    query = sa.select(job_retention.c.signed_days, job_retention.c.unsigned_days)
    row = connection.execute(query).first()
    return RetentionPolicy(**row._asdict()) if row else RetentionPolicy()
