"""The state that the routes of one server process share."""

from ..biometric import Registry
from ..biometric.matching.calibration import check_far
from ..driving.fleet import Fleet
from ..driving.fleet.summary_cache import TripSummaryCache
from ..shared.database import open_database
from ..shared.database.connection import Location
from ..shared.database.encryption import EncryptedRepository
from ..shared.database.key_file import KeyFile
from .jobs.cache import WorkspaceCache
from .jobs.queue import JobQueue
from .jobs.repository import JobRepository
from .jobs.retention import JobRetention
from .jobs.runner import JobRunner
from .jobs.worklist import Worklist
from .settings import Settings
from .workloads import WorkloadLimiter


class Service:
    """Owns the database, and the registry, fleet and jobs that are stored in it.

    Construction fails if the store's key is missing, or if `settings.far` is not calibrated.
    """

    def __init__(self, db: Location | None = None, settings: Settings | None = None) -> None:
        self.settings = settings or Settings()
        check_far(self.settings.far)
        self.database = open_database(db)
        self.repository = EncryptedRepository(self.database, KeyFile())
        self.repository.check_key()
        self.registry = Registry(self.repository)
        self.fleet = Fleet(self.database, registry=self.registry)
        self.trip_summaries = TripSummaryCache(self.repository)
        self.jobs = JobRepository(self.repository)
        self.queue = JobQueue(self.repository)
        self.workspaces = WorkspaceCache(self.jobs)
        self.worklist = Worklist(self.repository)
        self.retention = JobRetention(self.repository)
        self.runner = JobRunner(
            self.jobs, self.queue, self.workspaces, self.worklist, self.retention
        )
        self.workloads = WorkloadLimiter(max(self.settings.max_connections // 2, 1))
        self.stream_count = 0  # open WebSockets

    def close(self) -> None:
        self.database.close()
