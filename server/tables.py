"""The service's tables. A job's `sealed` columns are encrypted with its data key."""

import sqlalchemy as sa

from ..shared.database import UtcTime, metadata
from ..shared.database.tables import build_data_key_column

tokens = sa.Table(
    "tokens",
    metadata,
    sa.Column("name", sa.String, primary_key=True),
    sa.Column("role", sa.String, nullable=False),
    sa.Column("digest", sa.String, nullable=False, unique=True),
    sa.Column("created_at", UtcTime, nullable=False),
    sa.Column("revoked_at", UtcTime),
    sa.Column("suspended_at", UtcTime),  # by a restore, until an administrator activates it
)
jobs = sa.Table(
    "jobs",
    metadata,
    sa.Column("id", sa.String, primary_key=True),
    build_data_key_column(),
    sa.Column("status", sa.String, nullable=False, index=True),
    sa.Column("created_at", UtcTime, nullable=False),
    sa.Column("created_by", sa.String, nullable=False),
    sa.Column("reviewed_by", sa.String),
    sa.Column("rank", sa.Float, nullable=False),  # worklist sort key, descending
    sa.Column("progress", sa.Float, nullable=False),
    sa.Column("attempts", sa.Integer, nullable=False),
    sa.Column("held_until", UtcTime, nullable=False),  # expiry of a process's lease
    sa.Column("revision", sa.Integer, nullable=False),  # of the result, for optimistic locking
    sa.Column("sealed_order", sa.LargeBinary, nullable=False),  # the job request
    sa.Column("sealed_summary", sa.LargeBinary),
    sa.Column("sealed_result", sa.LargeBinary),
    sa.Column("changed_at", UtcTime, index=True),  # of the last revision, for retention
)
job_retention = sa.Table(  # at most one row
    "job_retention",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("signed_days", sa.Integer),
    sa.Column("unsigned_days", sa.Integer),
)
job_chunks = sa.Table(
    "job_chunks",
    metadata,
    sa.Column("job", sa.String, sa.ForeignKey(jobs.c.id, ondelete="CASCADE"), primary_key=True),
    sa.Column("file", sa.Integer, primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("sealed", sa.LargeBinary, nullable=False),
)
