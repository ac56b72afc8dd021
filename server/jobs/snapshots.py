"""Store a job's snapshot, from which it is reviewed without the model that analysed it.

A Holter's snapshot holds its annotations, and any other head's holds its report. It is a file
among the job's chunks, so backups, key rotation and deletion cover it.
"""

from typing import Any

import sqlalchemy as sa

from ..tables import job_chunks
from .records import DecryptedJob, decrypt_bytes

SNAPSHOT_FILE_INDEX = -1  # persisted; the uploaded files count from 0
SNAPSHOT_OWNER = "snapshot"  # the persisted AES-GCM context


def insert_snapshot(connection: sa.Connection, job: DecryptedJob, snapshot: bytes) -> None:
    ciphertext = job.cipher.encrypt(snapshot, job_chunks.name, SNAPSHOT_OWNER)
    row = {"job": job.id, "file": SNAPSHOT_FILE_INDEX, "number": 0, "sealed": ciphertext}
    connection.execute(job_chunks.insert(), row)


def has_snapshot(connection: sa.Connection, job: DecryptedJob) -> bool:
    return connection.scalar(_select_snapshot(job, job_chunks.c.number)) is not None


def read_snapshot(connection: sa.Connection, job: DecryptedJob) -> bytes | None:
    ciphertext = connection.scalar(_select_snapshot(job, job_chunks.c.sealed))
    return ciphertext and decrypt_bytes(job.cipher, ciphertext, job_chunks.name, SNAPSHOT_OWNER)


def _select_snapshot(job: DecryptedJob, column: sa.ColumnElement[Any]) -> sa.Select[Any]:
    condition = (job_chunks.c.job == job.id) & (job_chunks.c.file == SNAPSHOT_FILE_INDEX)
    return sa.select(column).where(condition)
