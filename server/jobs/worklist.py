"""List, filter and search the jobs.

The patient, file name, head and findings are encrypted, so SQL cannot search them. Each server
keeps them in an index in memory, and decrypts only the jobs whose revision has changed.
"""

import threading
from dataclasses import dataclass
from itertools import batched
from typing import Literal, NamedTuple

import sqlalchemy as sa
from pydantic import BaseModel, ConfigDict, Field

from ...medical.urgency import URGENCIES
from ...shared.database.encryption import EncryptedRepository, EncryptedTransaction
from ...shared.text_search import SearchQuery
from ..audit import record_patient_event
from ..forms import HeadName
from ..tables import jobs
from . import records
from .records import IS_REVIEWED, IS_UPLOADED, SELECT_JOBS, DecryptedJob, Job

DECRYPTION_BATCH_JOBS = 500
SORT_KEYS = {
    "urgency": (IS_REVIEWED, jobs.c.rank.desc(), jobs.c.created_at, jobs.c.id),
    "newest": (jobs.c.created_at.desc(), jobs.c.id),
}


class WorklistQuery(BaseModel):
    model_config = ConfigDict(str_max_length=200)

    search: str = Field(
        "", description="Words that all occur in the patient ID, file name, findings or sign-off."
    )
    patient_id: str | None = Field(None, description="Only this patient's jobs.")
    head: HeadName | None = None
    urgency: Literal[*URGENCIES] | None = None  # type: ignore[valid-type]
    reviewed: bool | None = None
    order: Literal["urgency", "newest"] = "urgency"
    limit: int = Field(100, ge=1, le=1000)
    offset: int = Field(0, ge=0, le=10**9)

    @property
    def needs_index(self) -> bool:
        return bool(self.search.strip() or self.patient_id or self.head)

    def build_condition(self) -> sa.ColumnElement[bool]:
        """Build the condition on the unencrypted columns."""
        condition = IS_UPLOADED
        if self.urgency is not None:
            condition &= jobs.c.rank == URGENCIES.index(self.urgency)
        if self.reviewed is not None:
            condition &= IS_REVIEWED if self.reviewed else ~IS_REVIEWED
        return condition


@dataclass(frozen=True)
class WorklistPage:
    jobs: list[Job]
    total: int  # of the jobs that match


class _IndexEntry(NamedTuple):
    revision: int
    head: str | None
    patient_id: str | None
    text: str
    has_outdated_triage: bool


class Worklist:
    """Safe to use from several threads."""

    def __init__(self, repository: EncryptedRepository) -> None:
        self._repository = repository
        self._lock = threading.Lock()
        self._entries: dict[str, _IndexEntry] = {}

    def list_jobs(self, query: WorklistQuery, actor: str) -> WorklistPage:
        """Return a page of the jobs that match `query`, and log that `actor` read it."""
        with self._repository.begin_read() as transaction:
            page = (self._search_page if query.needs_index else _read_page)(transaction, query)
        with self._repository.database.begin_write() as connection:
            details = {"part": "worklist", "jobs": len(page.jobs)}
            record_patient_event(connection, "read_medical", actor, query.patient_id, **details)
        return page

    def list_outdated_ids(self) -> list[str]:
        """Return the IDs of the unreviewed Holters that older rules triaged, oldest first."""
        with self._repository.begin_read() as transaction:
            entries = self._load_entries(transaction, IS_UPLOADED & ~IS_REVIEWED, jobs.c.created_at)
        return [job_id for job_id, entry in entries.items() if entry.has_outdated_triage]

    def refresh_index(self) -> None:
        """Index every job ahead of a search, and drop the entries of deleted jobs."""
        with self._repository.begin_read() as transaction:
            entries = self._load_entries(transaction, IS_UPLOADED)
        with self._lock:
            self._entries = entries

    def _search_page(self, transaction: EncryptedTransaction, query: WorklistQuery) -> WorklistPage:
        sort_keys = SORT_KEYS[query.order]
        entries = self._load_entries(transaction, query.build_condition(), *sort_keys)
        search = SearchQuery(query.search)
        job_ids = [
            job_id
            for job_id, entry in entries.items()
            if query.head in (None, entry.head)
            and (not query.patient_id or query.patient_id == entry.patient_id)
            and search.matches(entry.text)
        ]
        is_on_page = jobs.c.id.in_(job_ids[query.offset : query.offset + query.limit])
        selection = SELECT_JOBS.where(is_on_page).order_by(*sort_keys)
        return WorklistPage(records.read_jobs(transaction, selection), len(job_ids))

    def _load_entries(
        self,
        transaction: EncryptedTransaction,
        condition: sa.ColumnElement[bool],
        *sort_keys: sa.ColumnElement,
    ) -> dict[str, _IndexEntry]:
        """Return the current entries of the jobs that meet `condition`, by ID and in order."""
        query = sa.select(jobs.c.id, jobs.c.revision).where(condition).order_by(*sort_keys)
        rows = transaction.connection.execute(query).all()
        with self._lock:
            stale_ids = [
                job_id
                for job_id, revision in rows
                if job_id not in self._entries or self._entries[job_id].revision != revision
            ]
            for job_ids in batched(stale_ids, DECRYPTION_BATCH_JOBS, strict=False):
                for job in records.read_jobs(
                    transaction, SELECT_JOBS.where(jobs.c.id.in_(job_ids))
                ):
                    self._entries[job.id] = _build_entry(job)
            return {job_id: self._entries[job_id] for job_id, _ in rows}


def _read_page(transaction: EncryptedTransaction, query: WorklistQuery) -> WorklistPage:
    condition = query.build_condition()
    sort_keys = SORT_KEYS[query.order]
    # Sorting the IDs alone spares reading the encrypted columns of the skipped jobs.
    job_ids = sa.select(jobs.c.id).where(condition).order_by(*sort_keys)
    is_on_page = jobs.c.id.in_(job_ids.limit(query.limit).offset(query.offset))
    return WorklistPage(
        jobs=records.read_jobs(transaction, SELECT_JOBS.where(is_on_page).order_by(*sort_keys)),
        total=records.count_jobs(transaction.connection, condition),
    )


def _build_entry(job: Job) -> _IndexEntry:
    conclusion = job.sign_off.conclusion if job.sign_off else None
    texts = filter(None, (job.patient_id, job.input, job.reviewed_by, conclusion, *job.summary))
    return _IndexEntry(
        revision=job.revision,
        head=job.head,
        patient_id=job.patient_id,
        text="\n".join(texts),
        has_outdated_triage=isinstance(job, DecryptedJob) and job.has_outdated_triage,
    )
