"""Cache trip summaries in a long-running process, so that a listing decrypts only what changed."""

import threading
from contextlib import suppress
from itertools import batched

import sqlalchemy as sa

from ...shared.database import StoreError
from ...shared.database.cipher import CIPHERTEXT_VERSION, NONCE_BYTES
from ...shared.database.encryption import EncryptedRepository
from . import records
from .policy import FleetPolicy, read_policy
from .ranking import TripSummary, sort_by_priority, summarize_trip
from .store import ALL_TRIPS, TripFilter
from .tables import trips

IDS_PER_QUERY = 5000
MAX_PRELOADED_TRIPS = 50_000

# Each write of a summary has a new random nonce, which therefore identifies its version.
_NONCE = sa.func.substr(
    trips.c.encrypted_summary, len(CIPHERTEXT_VERSION) + 1, NONCE_BYTES, type_=sa.LargeBinary
)


class TripSummaryCache:
    """Each call checks the store, so it sees other processes' changes. Thread-safe."""

    def __init__(self, repository: EncryptedRepository) -> None:
        self._repository = repository
        self._lock = threading.Lock()
        self._policy: FleetPolicy | None = None
        self._summaries: dict[tuple[int, bytes], TripSummary] = {}  # by trip id and nonce

    def preload(self) -> None:
        """Decrypt all summaries ahead of the first listing, unless there are too many."""
        with suppress(StoreError):  # the first listing reports it
            with self._repository.database.begin_read() as connection:
                count_query = sa.select(sa.func.count()).select_from(trips)
                trip_count = connection.execute(count_query).scalar_one()
            if trip_count <= MAX_PRELOADED_TRIPS:
                self.list_trips(ALL_TRIPS)

    def list_trips(self, trip_filter: TripFilter) -> list[TripSummary]:
        """Return what `Fleet.list_trips` returns."""
        with self._lock, self._repository.begin_read() as transaction:
            connection = transaction.connection
            policy = read_policy(connection)
            if policy != self._policy:
                self._policy = policy
                self._summaries = {}
            is_selected = sa.and_(*trip_filter._build_conditions())
            query = sa.select(trips.c.id, _NONCE, is_selected).order_by(trips.c.id)
            rows = connection.execute(query).all()
            stored_keys = {(trip_id, nonce) for trip_id, nonce, _ in rows}
            for key in self._summaries.keys() - stored_keys:
                del self._summaries[key]
            nonces = {trip_id: nonce for trip_id, nonce, is_match in rows if is_match}
            missing_ids = [key[0] for key in nonces.items() if key not in self._summaries]
            uncached: dict[int, TripSummary] = {}
            for ids in batched(missing_ids, IDS_PER_QUERY, strict=False):
                for record in records.read_summaries(transaction, trips.c.id.in_(ids)):
                    summary = summarize_trip(record, policy)
                    if summary.is_live:  # its lease expires without a write
                        uncached[summary.id] = summary
                    else:
                        self._summaries[summary.id, nonces[summary.id]] = summary
            return sort_by_priority(
                uncached.get(key[0]) or self._summaries[key] for key in nonces.items()
            )
