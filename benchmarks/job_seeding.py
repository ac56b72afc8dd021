"""Fill a store with finished jobs, for benchmarks of the worklist. They have no recordings."""

import random
import secrets
from dataclasses import replace
from datetime import timedelta

from ecgid.server.forms import AnalysisOptions
from ecgid.server.jobs import records
from ecgid.server.tables import jobs
from ecgid.shared.database import get_utc_now
from ecgid.shared.database.encryption import EncryptedRepository

FINDINGS = (  # head, urgency, first line
    ("diagnose", "no finding", "Sinus rhythm"),
    ("diagnose", "immediate", "Inferior ST elevation: consider acute infarction"),
    ("diagnose", "routine", "First-degree AV block"),
    ("rhythm", "soon", "Atrial fibrillation (af 97%)"),
    ("holter", "soon", "Pause: 3 episodes, the longest at 03:12:40 (3.4 s)."),
    ("holter", "routine", "Supraventricular run: one episode, at 14:02:11 (5 beats, 2.1 s)."),
)
SECOND_LINE = "Heart rate 72 bpm, PR 164 ms, QRS 92 ms, QT 388 ms, QTc 412 ms, axis 41 deg"
REVIEWED_FRACTION = 0.5


def seed_jobs(repository: EncryptedRepository, count: int) -> None:
    """Add `count` jobs, with the patient IDs P-00000, P-00001 and so on."""
    rng = random.Random(0)
    with repository.begin_write() as transaction:
        for index in range(count):
            head, urgency, line = rng.choice(FINDINGS)
            job_id = secrets.token_hex(8)
            key_id, cipher = transaction.create_data_key()
            name = f"ecg-{index}.edf"
            options = AnalysisOptions(patient_id=f"P-{index:05}")
            created_at = get_utc_now() - timedelta(minutes=count - index)
            row = {
                "id": job_id,
                "key_id": key_id,
                "status": "done",
                "created_at": created_at,
                "created_by": "ward",
                "reviewed_by": "reader" if rng.random() < REVIEWED_FRACTION else None,
                "held_until": created_at,
            }
            row |= {"rank": 0, "progress": 1, "attempts": 1, "revision": 0}
            row |= records.encrypt_request(
                cipher, job_id, head=head, input_name=name, file_names=[name], options=options
            )
            transaction.connection.execute(jobs.insert(), row)
            (job,) = records.read_jobs(transaction, records.SELECT_JOBS.where(jobs.c.id == job_id))
            assert isinstance(job, records.DecryptedJob)
            summary = [line, SECOND_LINE]
            job = replace(
                job, urgency=urgency, summary=summary, triage_version=records.TRIAGE_VERSION
            )
            records.update_job(
                transaction.connection, job_id, **records.build_revision_columns(job)
            )
