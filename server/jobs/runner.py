"""Run the store's jobs in background threads, one at a time on each server."""

import threading
from contextlib import suppress
from typing import Any

from ...medical.holter import HolterResult, correct_holter
from ...medical.holter.snapshot import encode_snapshot
from ...shared.database import StoreError
from ...shared.errors import EcgidError
from ...shared.report.serialization import encode_report
from ..errors import ErrorDetail, UnknownJobError, build_error_detail, logger
from ..uploads import UploadDirectory
from .cache import JobWorkspace, WorkspaceCache
from .queue import JobQueue
from .records import DecryptedJob
from .reports import build_report
from .repository import JobRepository
from .retention import JobRetention
from .worklist import Worklist

POLL_INTERVAL_S = 2.0
CLEANUP_INTERVAL_S = 60.0
STOP_TIMEOUT_S = 5.0
MIN_EARLY_ANALYSIS_BYTES = 8 << 20  # a smaller upload is stored without a noticeable delay
INTERNAL_ERROR = ErrorDetail("internal", "The analysis failed; see the server's log.")


class _ShutdownError(Exception):
    """Raised from the progress callback to abort an analysis."""


class JobRunner:
    """Runs three threads.

    The worker runs jobs. The maintenance thread renews the lease and evicts workspaces. The cleanup
    thread deletes expired jobs and refreshes the search index.
    """

    def __init__(
        self,
        jobs: JobRepository,
        queue: JobQueue,
        workspaces: WorkspaceCache,
        worklist: Worklist,
        retention: JobRetention,
    ) -> None:
        self._jobs = jobs
        self._queue = queue
        self._workspaces = workspaces
        self._worklist = worklist
        self._retention = retention
        self._wake_event = threading.Event()
        self._stop_event = threading.Event()
        self._current_job: DecryptedJob | None = None
        self._current_workspace: JobWorkspace | None = None
        self._early_analysis_lock = threading.Lock()
        self._triage_checked_ids: set[str] = set()
        self._threads = [
            threading.Thread(target=target, daemon=True)
            for target in (
                self._run_worker_loop,
                self._run_maintenance_loop,
                self._run_cleanup_loop,
            )
        ]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def wake(self) -> None:
        self._wake_event.set()

    def stop(self) -> None:
        """Stop the threads. A running job returns to the queue."""
        self._stop_event.set()
        self.wake()
        for thread in self._threads:
            thread.join(STOP_TIMEOUT_S)

    def start_early_analysis(self, job: DecryptedJob, directory: UploadDirectory) -> None:
        """If no job is waiting, analyse a large upload while it is being stored.

        The worker claims the job as usual once it is queued, and finds the result in its workspace.
        """
        is_large = sum(path.stat().st_size for path in directory.files) >= MIN_EARLY_ANALYSIS_BYTES
        if not is_large or self._early_analysis_lock.locked() or self._jobs.count_unfinished():
            return
        workspace = self._workspaces.open_workspace(job)
        workspace.copy_files(directory)
        if self._early_analysis_lock.acquire(blocking=False):
            threading.Thread(target=self._run_early_analysis, args=[workspace], daemon=True).start()

    def run_next_job(self) -> bool:
        """Run one job. Return False if none is queued."""
        if not (job := self._queue.claim_job()):
            return False
        workspace = self._workspaces.open_workspace(job)
        self._current_job, self._current_workspace = job, workspace
        try:
            self._run_job(job, workspace)
        except _ShutdownError:
            self._queue.release_job(job)
        finally:
            self._current_job = self._current_workspace = None
        return True

    def retriage_next_job(self) -> bool:
        """Reanalyse one unreviewed Holter that older rules triaged. Return False if none is left.

        Stored episodes do not suffice, as the older analysis may have missed an event.
        """
        for job_id in self._worklist.list_outdated_ids():
            if job_id in self._triage_checked_ids:
                continue
            job = self._jobs.find_outdated_holter(job_id)
            self._triage_checked_ids.add(job_id)  # after a failure, the next start retries it
            if job is not None:
                self._retriage_job(job)
                return True
        return False

    def delete_expired_jobs(self) -> None:
        """Delete the jobs that the retention policy no longer keeps."""
        while not self._stop_event.is_set() and self._retention.delete_expired():
            self._jobs.erase_deleted()

    def _retriage_job(self, job: DecryptedJob) -> None:
        try:
            holter = self._workspaces.open_uncached_workspace(job).get_result(
                self._raise_if_stopping
            )
            with suppress(EcgidError):  # corrections that name another model's beat groups
                holter = correct_holter(holter, job.corrections)
            self._jobs.update_triage(job, holter)
        except _ShutdownError:
            return
        except EcgidError as error:
            logger.error("Job %s keeps its earlier urgency: %s", job.id, type(error).__name__)

    def _run_early_analysis(self, workspace: JobWorkspace) -> None:
        with suppress(Exception):  # the worker repeats a failed analysis, and handles its error
            workspace.get_result(self._raise_if_stopping)
        self._early_analysis_lock.release()

    def _run_job(self, job: DecryptedJob, workspace: JobWorkspace) -> None:
        outcome = self._analyse_job(job, workspace)
        if recording := workspace.find_recording():
            job = job.add_recording_details(recording)
        is_failure = isinstance(outcome, ErrorDetail)
        snapshot = None if is_failure else _encode_snapshot(job, outcome, workspace)
        self._queue.finish_job(job, outcome, snapshot)

    def _analyse_job(self, job: DecryptedJob, workspace: JobWorkspace) -> Any:
        """Return the head's result, or the `ErrorDetail` of a permanent failure."""
        try:
            return workspace.get_result(self._raise_if_stopping)
        except _ShutdownError, StoreError, OSError:
            raise  # transient, so the job is retried
        except EcgidError as error:
            return build_error_detail(error)
        except Exception:
            logger.exception("Job %s failed.", job.id)
            return INTERNAL_ERROR

    def _raise_if_stopping(self, _stage: str, _fraction: float) -> None:
        if self._stop_event.is_set():
            raise _ShutdownError

    def _run_worker_loop(self) -> None:
        while not self._stop_event.is_set():
            try:
                if self.run_next_job() or self.retriage_next_job():
                    continue
            except Exception:
                logger.exception("Cannot process the job queue.")
            self._wake_event.wait(POLL_INTERVAL_S)
            self._wake_event.clear()

    def _run_maintenance_loop(self) -> None:
        while not self._stop_event.wait(POLL_INTERVAL_S):
            self._workspaces.evict_expired()
            with suppress(StoreError):
                self._workspaces.evict_deleted()
                self._jobs.resume_erasure()
            if (job := self._current_job) and (workspace := self._current_workspace):
                with suppress(StoreError):
                    self._queue.renew_lease(job, workspace.progress)

    def _run_cleanup_loop(self) -> None:
        while not self._stop_event.is_set():
            try:
                self.delete_expired_jobs()
                self._worklist.refresh_index()
            except Exception:
                logger.exception("Cannot apply the retention policy or index the jobs.")
            self._stop_event.wait(CLEANUP_INTERVAL_S)


def _encode_snapshot(job: DecryptedJob, result: Any, workspace: JobWorkspace) -> bytes | None:
    if isinstance(result, HolterResult):
        return encode_snapshot(result)
    try:
        return encode_report(build_report(job, result, workspace))
    except UnknownJobError:
        return None
    except Exception:  # which must not withhold an urgent result from the worklist
        logger.exception("Cannot build the report of job %s.", job.id)
        return None
