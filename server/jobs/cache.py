"""Cache the decrypted files and analysis results of recently used jobs."""

import json
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

from cachetools import TTLCache

from ...medical.heads import HEADS
from ...medical.holter import HolterResult
from ...medical.holter.clock import apply_clock
from ...medical.holter.result import AutomaticAnnotations
from ...medical.holter.snapshot import decode_snapshot, restore_result
from ...shared.progress import Progress, no_progress
from ...shared.recording import Recording
from ..errors import UnknownJobError
from ..uploads import UploadDirectory
from .envelope import EnvelopeReader
from .records import DecryptedJob
from .repository import JobRepository

MAX_CACHED_JOBS = 6
IDLE_TIMEOUT_S = 900


class JobWorkspace:
    """One job's decrypted files and result, each computed once and on demand. Thread-safe.

    Each has its own lock, so that reading the waveform does not wait for the analysis.
    """

    def __init__(self, jobs: JobRepository, job: DecryptedJob) -> None:
        self._jobs = jobs
        self._job = job
        self._files_lock = threading.Lock()
        self._result_lock = threading.Lock()
        self._evidence_lock = threading.Lock()
        self.progress = 0.0  # the completed fraction of the analysis's current stage
        self._directory: UploadDirectory | None = None
        self._envelope_reader: EnvelopeReader | None = None
        self._result: Any = None
        self._annotations: AutomaticAnnotations | None = None
        self._correctable_annotations: AutomaticAnnotations | None = None
        self._restored_revision: int | None = None
        self._restored_holter: HolterResult | None = None
        self._is_deleted = False

    def copy_files(self, source: UploadDirectory) -> None:
        """Use a copy of the upload in `source`, instead of decrypting the stored files."""
        directory = UploadDirectory()
        for path in source.files:
            shutil.copyfile(path, directory.allocate_path(path.name))
        with self._files_lock, self._guard_deletion():
            self._directory = directory

    def get_envelope_reader(self) -> EnvelopeReader:
        with self._files_lock, self._guard_deletion():
            if self._envelope_reader is None:
                self._directory = self._directory or self._jobs.decrypt_files(self._job)
                options = self._job.options.to_read_options()
                recording = self._directory.read_recording(self._job.input, options)
                if self._job.head == "holter":
                    clock = self._job.options.build_head_arguments("holter")["clock"]
                    recording = apply_clock(recording, clock)
                self._envelope_reader = EnvelopeReader(recording)
            return self._envelope_reader

    def get_recording(self) -> Recording:
        """Return the recording, readable while this workspace is referenced and its job exists."""
        return self.get_envelope_reader().recording

    def find_recording(self) -> Recording | None:
        """Return the recording if it has been read."""
        return self._envelope_reader.recording if self._envelope_reader else None

    def get_result(self, progress: Progress = no_progress) -> Any:
        """Return the head's result, without corrections."""

        def report_progress(stage: str, fraction: float) -> None:
            self._raise_if_deleted()
            self.progress = float(fraction)
            progress(stage, fraction)

        job = self._job
        with self._result_lock, self._guard_deletion():
            if self._result is None:
                recording = self.get_recording()
                arguments = job.options.build_head_arguments(job.head)
                self._result = HEADS[job.head].analyse(recording, arguments, report_progress)
            return self._result

    def restore_holter(self, job: DecryptedJob) -> HolterResult:
        """Return the stored result of the finished Holter `job`, without analysing it again."""
        with self._result_lock, self._guard_deletion():
            if self._annotations is None:
                snapshot = self._jobs.read_holter_snapshot(job)
                self._annotations = decode_snapshot(
                    snapshot, self.get_recording(), with_evidence=False
                )
                self._result = None  # frees its memory
            if self._restored_holter is None or self._restored_revision != job.revision:
                result_data = json.loads(self._jobs.read_result_json(job))
                holter = restore_result({"urgency": job.urgency} | result_data, self._annotations)
                self._restored_holter = replace(holter, corrections=tuple(job.corrections))
                self._restored_revision = job.revision
            return self._restored_holter

    def restore_correctable_holter(self, job: DecryptedJob) -> HolterResult:
        """Return `restore_holter`'s result, with the evidence that corrections need."""
        holter = self.restore_holter(job)
        with self._evidence_lock, self._guard_deletion():
            if self._correctable_annotations is None:
                snapshot = self._jobs.read_holter_snapshot(job)
                self._correctable_annotations = decode_snapshot(snapshot, self.get_recording())
            return replace(holter, automatic=self._correctable_annotations)

    def mark_deleted(self) -> None:
        """Remove the decrypted files now, and abort any analysis at its next progress report."""
        self._is_deleted = True
        self._remove_files()

    def _remove_files(self) -> None:
        if self._directory is not None:
            self._directory.close()

    def _raise_if_deleted(self) -> None:
        if self._is_deleted:
            self._remove_files()  # those that were being decrypted during `mark_deleted`
            raise UnknownJobError

    @contextmanager
    def _guard_deletion(self) -> Iterator[None]:
        """Replace the block's result or error with `UnknownJobError` if the job is deleted."""
        self._raise_if_deleted()
        try:
            yield
        finally:
            self._raise_if_deleted()


class WorkspaceCache:
    """Keeps up to `MAX_CACHED_JOBS` workspaces, each for `IDLE_TIMEOUT_S` after its last use."""

    def __init__(self, jobs: JobRepository) -> None:
        self._jobs = jobs
        self._lock = threading.Lock()
        self._cache: TTLCache[str, JobWorkspace] = TTLCache(MAX_CACHED_JOBS, IDLE_TIMEOUT_S)
        # Includes the evicted workspaces that a thread still uses.
        self._job_ids: WeakKeyDictionary[JobWorkspace, str] = WeakKeyDictionary()

    def open_workspace(self, job: DecryptedJob) -> JobWorkspace:
        with self._lock:
            workspace = self._cache.get(job.id) or self._create_workspace(job)
            self._cache[job.id] = workspace  # restarts its timeout
        return workspace

    def open_uncached_workspace(self, job: DecryptedJob) -> JobWorkspace:
        """Return a workspace whose files are removed with the last reference to it."""
        with self._lock:
            return self._create_workspace(job)

    def evict_job(self, job_id: str) -> None:
        """Discard all workspaces of a deleted job, including those in use."""
        with self._lock:
            self._cache.pop(job_id, None)
            workspaces = [key for key, value in self._job_ids.items() if value == job_id]
        for workspace in workspaces:
            workspace.mark_deleted()

    def evict_deleted(self) -> None:
        """Discard the workspaces whose jobs any server has deleted."""
        with self._lock:
            job_ids = set(self._job_ids.values())
        if job_ids:
            for job_id in self._jobs.find_deleted_ids(job_ids):
                self.evict_job(job_id)

    def evict_expired(self) -> None:
        with self._lock:
            self._cache.expire()

    def _create_workspace(self, job: DecryptedJob) -> JobWorkspace:
        workspace = JobWorkspace(self._jobs, job)
        self._job_ids[workspace] = job.id
        return workspace
