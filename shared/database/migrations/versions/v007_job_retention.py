"""Add the retention policy of jobs, and the time from which each job's retention counts."""

from datetime import UTC, datetime

import sqlalchemy as sa
from alembic import op

revision = "007"
down_revision = "006"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("changed_at", sa.DateTime))
    # The time of an earlier review is unknown; counting from now never deletes a job too early.
    jobs = sa.table("jobs", sa.column("changed_at", sa.DateTime))
    op.execute(jobs.update().values(changed_at=datetime.now(UTC).replace(tzinfo=None)))
    op.create_index("ix_jobs_changed_at", "jobs", ["changed_at"])
    op.create_table(
        "job_retention",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("signed_days", sa.Integer),
        sa.Column("unsigned_days", sa.Integer),
    )
