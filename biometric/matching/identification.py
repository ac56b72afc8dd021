"""Open-set 1:N identification: rank the gallery for one embedding."""

import heapq
import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np

from ...shared.database.encryption import EncryptedRepository
from ...shared.progress import Progress, no_progress
from ..features.embedding import get_model_id
from ..results import Candidate, IdentificationResult
from ..storage.repository import RegistryTransaction, begin_transaction
from .calibration import DEFAULT_FAR, get_open_set_threshold, get_threshold
from .cohort import Cohort

if TYPE_CHECKING:
    from .gallery_index import GalleryIndex

EXTRA_CANDIDATE_COUNT = 5  # rescored beyond `top`, to cover the index's quantisation error
MIN_INDEXED_GALLERY_SIZE = 500  # scoring a smaller gallery is faster than importing FAISS
MAX_SHORTLIST_LENGTH = 10_000
UPGRADES_PER_TRANSACTION = 10  # bounds the time for which logins wait for the write lock
NO_MATCH_MESSAGE = "No enrolled person reaches the threshold."


class GallerySearch:
    """Searches one store, and keeps the index of a large gallery current. It is thread-safe."""

    def __init__(self, repository: EncryptedRepository) -> None:
        self._repository = repository
        self._index: GalleryIndex | None = None
        self._indexed_model_id = ""
        self._indexed_revision = ""
        self._lock = threading.Lock()

    @contextmanager
    def begin_transaction(
        self, dimension_count: int, progress: Progress = no_progress
    ) -> Iterator[RegistryTransaction]:
        """Begin a transaction for `rank_candidates`, once the index has every earlier change."""
        with self._lock:
            with begin_transaction(self._repository) as transaction:
                transaction.check_key()
                is_same_model = self._indexed_model_id == get_model_id()
                if is_same_model and self._indexed_revision == transaction.revision:
                    yield transaction
                    return
            self._upgrade_templates(transaction.enrolled_count, progress)
            needs_index = transaction.enrolled_count >= MIN_INDEXED_GALLERY_SIZE
            if not (needs_index and is_same_model):
                self._index = None
            if needs_index:
                from .gallery_index import GalleryIndex

                self._index = self._index or GalleryIndex(dimension_count)
                self._index.synchronize(self._repository, progress)
            self._indexed_model_id = get_model_id()
            self._indexed_revision = transaction.revision
            with begin_transaction(self._repository) as transaction:
                yield transaction

    def rank_candidates(
        self, transaction: RegistryTransaction, cohort: Cohort, embedding: np.ndarray, top: int
    ) -> IdentificationResult:
        """Score the shortlist against the stored templates, so that scores equal `verify`'s."""
        person_ids = None
        if self._index and top <= MAX_SHORTLIST_LENGTH:
            person_ids = self._index.find_candidate_ids(embedding, top + EXTRA_CANDIDATE_COUNT)
        templates = {
            row.person: template for row, template in transaction.iter_templates(person_ids)
        }
        scores = {name: template.compute_score(embedding) for name, template in templates.items()}
        names = heapq.nsmallest(top, scores, key=lambda name: (-scores[name], name))
        cohort_scores = [
            float(cohort.compute_scores(name, templates[name].vector, embedding)) for name in names
        ]
        candidates = tuple(
            Candidate(name, scores[name], get_threshold(DEFAULT_FAR, cohort_score))
            for name, cohort_score in zip(names, cohort_scores, strict=True)
        )
        runner_up_score = heapq.nlargest(2, scores.values())[1] if len(scores) > 1 else math.nan
        threshold = get_open_set_threshold(transaction.enrolled_count, runner_up_score)
        person = candidates[0].person if candidates and candidates[0].score >= threshold else None
        unknown_message = NO_MATCH_MESSAGE if candidates else "Nobody is enrolled."
        return IdentificationResult(
            decision="match" if person else "unknown",
            person=person,
            candidates=candidates,
            threshold=threshold,
            enrolled=transaction.enrolled_count,
            message="The heartbeat matches." if person else unknown_message,
            model=get_model_id(),
        )

    def _upgrade_templates(self, enrolled_count: int, progress: Progress) -> None:
        """Rebuild the templates that another model made."""
        upgraded_count = 0
        while True:
            with begin_transaction(self._repository) as transaction:
                rows = transaction.list_outdated_people(UPGRADES_PER_TRANSACTION)
                for row in rows:
                    transaction.load_template(row)
            if not rows:
                return
            upgraded_count += len(rows)
            fraction = upgraded_count / max(enrolled_count, upgraded_count)
            progress("Re-embedding for the new model", fraction)
