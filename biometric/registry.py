"""The public interface for enrollment, verification and identification."""

import dataclasses
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from ..shared.analysis import RecordingSource
from ..shared.database import Database, audit, open_database, validate_name
from ..shared.database.connection import Location
from ..shared.database.encryption import EncryptedRepository
from ..shared.database.key_file import KeyFile
from ..shared.errors import EcgidError, UnusableError
from ..shared.execution.stalls import Stall
from ..shared.progress import Progress, no_progress
from ..shared.recording import Recording
from .features.embedding import get_model_id
from .features.samples import (
    BiometricSample,
    EnrollmentSources,
    compute_fingerprints,
    extract_probe,
    extract_samples,
)
from .matching.calibration import DEFAULT_FAR, get_open_set_threshold
from .matching.cohort import CohortCache
from .matching.enrollment import EnrollmentOptions, store_enrollment
from .matching.identification import NO_MATCH_MESSAGE, GallerySearch
from .matching.live_login import verify_stream
from .matching.name_index import NameIndex
from .matching.templates import BiometricTemplate
from .matching.verification import VerificationPolicy, verify_probe
from .matching.wearer_monitor import WearerEvent, monitor_wearer
from .matching.wearer_session import WearerSession
from .replay.detection import find_copied_source
from .replay.fingerprints import FingerprintSource
from .results import (
    AlreadyEnrolledError,
    EnrolledPerson,
    EnrollmentResult,
    IdentificationResult,
    KeyRotationResult,
    VerificationResult,
)
from .storage.repository import RegistryTransaction, begin_transaction, is_enrolled, iter_people


class Registry:
    """The enrolled people of one store.

    Threads may share a registry, and processes may share a store. Use it as a context manager,
    or call `close`. `name in registry` tests whether a name is enrolled.

    Parameters
    ----------
    db : str, Path, Database or EncryptedRepository, optional
        A SQLite path, a database URL, or an open store, which the caller then closes. The default
        is `ECGID_DB`, or else a file in the user's data directory.
    key_file : str or Path, optional
        The key file. The default is `ECGID_KEY_FILE`, or else a file in the user's configuration
        directory. An `EncryptedRepository` has its own.

    Raises
    ------
    StoreError
        If the store cannot be opened.
    """

    def __init__(
        self,
        db: Location | Database | EncryptedRepository | None = None,
        key_file: Location | None = None,
    ) -> None:
        self._owns_database = not isinstance(db, Database | EncryptedRepository)
        if isinstance(db, EncryptedRepository):
            if key_file is not None:
                raise EcgidError("key_file must be None when db is an EncryptedRepository.")
            self.repository = db
        else:
            database = db if isinstance(db, Database) else open_database(db)
            self.repository = EncryptedRepository(database, KeyFile(key_file))
        self.database = self.repository.database
        self.key_file = self.repository.key_file
        self._search = GallerySearch(self.repository)
        self._name_index = NameIndex()
        self._cohort_cache = CohortCache()

    def enroll(
        self,
        person: str,
        recordings: EnrollmentSources,
        *,
        add: bool = False,
        replace: bool = False,
        binary: bool = False,
        force: bool = False,
        actor: str | None = None,
    ) -> EnrollmentResult:
        """Enrol a person from their usable recordings. After an error, nothing is stored.

        Parameters
        ----------
        person : str
            The name, of 1 to 200 characters. It is case-sensitive.
        recordings : path, Recording or Analysis, or an iterable or mapping of them
            Waveforms of 15 s or more. A mapping's keys label the recordings in messages, and its
            values may be functions that read them.
        add : bool
            Add the recordings to an existing enrollment.
        replace : bool
            Replace an existing enrollment.
        binary : bool
            Store a 512-bit template.
        force : bool
            Skip the checks for mismatched recordings and similar names.
        actor : str, optional
            The caller's name in the audit log.

        Returns
        -------
        EnrollmentResult
            The number of stored recordings, and those that were excluded.

        Raises
        ------
        UnusableError
            If no recording passes the quality check.
        UnreadableError
            If no recording can be read as a waveform.
        AlreadyEnrolledError
            If `person` is enrolled, and neither `add` nor `replace` is set.
        MismatchedRecordingsError
            If a recording appears to be of another person.
        SimilarNameError
            If `person` is new and resembles an enrolled name.
        """
        person = validate_name(person)
        options = EnrollmentOptions(add=add, replace=replace, binary=binary, force=force)
        if not options.allows_existing and person in self:
            raise AlreadyEnrolledError(person)
        samples, excluded = extract_samples(recordings)
        for sample in samples.values():
            sample.prepare_replay_features()
        with self._begin_transaction() as transaction:
            result = store_enrollment(
                transaction, self._name_index, person, samples, options, actor
            )
        return dataclasses.replace(result, left_out=excluded)

    def add_templates(self, templates: Mapping[str, np.ndarray]) -> None:
        """Bulk-load synthetic templates, for load tests.

        This skips the enrollment checks and the audit log, and stores no signal, so the templates
        cannot be rebuilt for another model.

        Parameters
        ----------
        templates : mapping of str to numpy.ndarray
            A unit vector with shape (dimensions,) for each new name.
        """
        named_templates = {
            validate_name(person): BiometricTemplate(vector) for person, vector in templates.items()
        }
        if named_templates:
            with self._begin_transaction() as transaction:
                transaction.add_people(named_templates)

    def verify(
        self,
        person: str,
        recording: RecordingSource,
        *,
        far: float = DEFAULT_FAR,
        other_lr: float | None = None,
        refresh: bool = False,
        actor: str | None = None,
    ) -> VerificationResult:
        """Decide a login (1:1), with replay detection and lockout.

        Parameters
        ----------
        person : str
            The claimed name.
        recording : path, Recording or Analysis
            The probe waveform. It is valid for one attempt.
        far : float
            The target false match rate (FMR), from 0.001 to 0.1.
        other_lr : float, optional
            The likelihood ratio of an independent second factor, above 0.
        refresh : bool
            Blend a high-confidence match into the template.
        actor : str, optional
            The caller's name in the audit log.

        Returns
        -------
        VerificationResult
            The decision. A poor signal gives "retry", and an unknown name "reject".

        Raises
        ------
        UnreadableError
            If `recording` cannot be read as a waveform.
        EcgidError
            If `far` or `other_lr` is out of range.
        """
        person = validate_name(person)
        policy = VerificationPolicy(far=far, other_lr=other_lr, refresh=refresh)
        return self._verify_and_audit("verify", person, extract_probe(recording), policy, actor)

    def verify_live(
        self,
        person: str,
        chunks: Iterable[Recording | Stall],
        *,
        far: float = DEFAULT_FAR,
        other_lr: float | None = None,
        refresh: bool = False,
        actor: str | None = None,
    ) -> VerificationResult:
        """Run `verify` on a live waveform, and read only until the evidence suffices.

        A clear match is accepted after 8 beats. Any other is decided after 25 beats, after 60 s,
        or when the stream ends or stalls. The whole call is one attempt. A stream that arrives
        faster than real time is then read on for about a second, so that its rest is no new login.

        Parameters
        ----------
        person : str
            The claimed name.
        chunks : iterable of Recording
            Consecutive chunks, as `read_stream` and `read_sensor` yield them.
        far : float
            The target false match rate (FMR) of the whole attempt, from 0.001 to 0.1.
        other_lr : float, optional
            The likelihood ratio of an independent second factor, above 0.
        refresh : bool
            Blend a high-confidence match into the template.
        actor : str, optional
            The caller's name in the audit log.

        Returns
        -------
        VerificationResult
            The decision. Its `duration_s` is the time to that decision.

        Raises
        ------
        UnreadableError
            If `chunks` cannot be read as a waveform.
        EcgidError
            If `far` or `other_lr` is out of range.
        """
        person = validate_name(person)
        verify = partial(self._verify_and_audit, "verify", person, actor=actor)
        policy = VerificationPolicy(far=far, other_lr=other_lr, refresh=refresh)
        return verify_stream(chunks, policy, verify, partial(self._store_live_fingerprints, person))

    def verify_wearer(
        self,
        person: str,
        recording: RecordingSource | None,
        *,
        far: float = DEFAULT_FAR,
        actor: str | None = None,
    ) -> VerificationResult:
        """Run `verify` on a trip or stream segment, before a device is told who the wearer is.

        Parameters
        ----------
        person : str
            The claimed name.
        recording : path, Recording, Analysis or None
            The probe waveform. None stands for no new signal, and still reports a lockout.
        far : float
            The target false match rate (FMR), from 0.001 to 0.1.
        actor : str, optional
            The caller's name in the audit log.

        Returns
        -------
        VerificationResult
            The decision.
        """
        if recording is None:
            probe: BiometricSample | UnusableError = UnusableError("There is no new signal.")
        else:
            probe = extract_probe(recording)
        policy = VerificationPolicy(far=far, fingerprint_source=FingerprintSource.WEARER)
        return self._verify_and_audit("verify_wearer", validate_name(person), probe, policy, actor)

    def open_wearer_session(
        self, person: str, *, far: float = DEFAULT_FAR, actor: str | None = None
    ) -> WearerSession:
        """Create a buffer that passes a device's live stream to `verify_wearer`.

        Parameters
        ----------
        person : str
            The claimed name.
        far : float
            The target false match rate (FMR), from 0.001 to 0.1.
        actor : str, optional
            The caller's name in the audit log.

        Returns
        -------
        WearerSession
            A context manager, which stores the remaining beat fingerprints on exit.
        """
        return WearerSession(
            partial(self.verify_wearer, person, far=far, actor=actor),
            partial(self._store_wearer_fingerprints, validate_name(person)),
        )

    def identify(
        self,
        recording: RecordingSource,
        top: int = 5,
        *,
        actor: str | None = None,
        progress: Progress = no_progress,
    ) -> IdentificationResult:
        """Search the gallery (1:N). This is no login: it ignores replays and lockouts.

        Parameters
        ----------
        recording : path, Recording or Analysis
            The probe waveform.
        top : int
            The maximum number of candidates, at least 1.
        actor : str, optional
            The caller's name in the audit log.
        progress : callable
            Receives a description and a fraction while the index is updated.

        Returns
        -------
        IdentificationResult
            The decision and the candidates. A poor signal gives "retry".

        Raises
        ------
        UnreadableError
            If `recording` cannot be read as a waveform.
        """
        probe = extract_probe(recording)
        if isinstance(probe, UnusableError):
            return self._request_retry(probe, actor)
        return self.identify_embedding(probe.embedding, top, actor=actor, progress=progress)

    def identify_login(
        self, recording: RecordingSource, *, far: float = DEFAULT_FAR, actor: str | None = None
    ) -> IdentificationResult:
        """Run `identify`, and count the recording as a login attempt on the best candidate.

        A replay or a lockout gives the same decision and message as a non-mated subject, so that
        neither confirms a match. The audit entry has the reason.

        Parameters
        ----------
        recording : path, Recording or Analysis
            The probe waveform. It is valid for one attempt.
        far : float
            The target false match rate (FMR) of the attempt, from 0.001 to 0.1.
        actor : str, optional
            The caller's name in the audit log.

        Returns
        -------
        IdentificationResult
            The decision, with at most one candidate.
        """
        probe = extract_probe(recording)
        policy = VerificationPolicy(far=far)
        if isinstance(probe, UnusableError):
            return self._request_retry(probe, actor)
        probe.prepare_replay_features()
        with self._search.begin_transaction(len(probe.embedding)) as transaction:
            cohort = self._cohort_cache.get_cohort(transaction)
            result = self._search.rank_candidates(transaction, cohort, probe.embedding, 1)
            person = None
            details: dict[str, Any] = {}
            if result.candidates:
                person = result.candidates[0].person
                verification = verify_probe(transaction, cohort, person, probe, policy)
                details = {"reason": verification.reason, "score": verification.score}
                if not verification:
                    result = dataclasses.replace(
                        result, decision="unknown", person=None, message=NO_MATCH_MESSAGE
                    )
            details["threshold"] = result.threshold
            audit.record_event(
                transaction.connection, "identify", person, result.decision, actor, **details
            )
        return result

    def identify_embedding(
        self,
        embedding: np.ndarray,
        top: int = 5,
        *,
        actor: str | None = None,
        progress: Progress = no_progress,
    ) -> IdentificationResult:
        """Run `identify` on an embedding of the current model.

        Parameters
        ----------
        embedding : numpy.ndarray
            A unit vector with shape (dimensions,).
        top : int
            The maximum number of candidates, at least 1.
        actor : str, optional
            The caller's name in the audit log.
        progress : callable
            Receives a description and a fraction while the index is updated.

        Returns
        -------
        IdentificationResult
            The decision and the candidates.
        """
        _check_top(top)
        with self._search.begin_transaction(len(embedding), progress) as transaction:
            cohort = self._cohort_cache.get_cohort(transaction)
            result = self._search.rank_candidates(transaction, cohort, embedding, top)
            details = {"score": result.candidates[0].score} if result.candidates else {}
            details["threshold"] = result.threshold
            audit.record_event(
                transaction.connection, "identify", result.person, result.decision, actor, **details
            )
        return result

    def rank_embedding(self, embedding: np.ndarray, top: int = 5) -> IdentificationResult:
        """Run `identify_embedding` without an audit entry, to time the search alone.

        Parameters
        ----------
        embedding : numpy.ndarray
            A unit vector with shape (dimensions,).
        top : int
            The maximum number of candidates, at least 1.

        Returns
        -------
        IdentificationResult
            The decision and the candidates.
        """
        _check_top(top)
        with self._search.begin_transaction(len(embedding)) as transaction:
            cohort = self._cohort_cache.get_cohort(transaction)
            return self._search.rank_candidates(transaction, cohort, embedding, top)

    def watch(
        self,
        person: str,
        source: RecordingSource | Iterable[Recording | Stall],
        *,
        actor: str | None = None,
    ) -> Iterator[WearerEvent]:
        """Verify the wearer continuously. This is no login: it ignores replays and lockouts.

        Parameters
        ----------
        person : str
            The expected wearer.
        source : path, Recording, Analysis or iterable of Recording
            A whole waveform, or the chunks of a live stream.
        actor : str, optional
            The caller's name in the audit log.

        Returns
        -------
        iterator of WearerEvent
            An event for each change of state.

        Raises
        ------
        UnknownPersonError
            If `person` is not enrolled, or is deleted meanwhile.
        UnusableError
            If `source` ends without a "verified" or "changed" event.
        """
        person = validate_name(person)
        for event in monitor_wearer(self.get_template(person), source):
            with self._begin_transaction() as transaction:
                transaction.require_person(person)  # a deleted name must not return to the log
                audit.record_event(
                    transaction.connection, "watch", person, event.kind, actor, score=event.score
                )
            yield event

    def get_template(self, person: str) -> np.ndarray:
        """Return a person's decrypted template.

        Parameters
        ----------
        person : str
            The enrolled name.

        Returns
        -------
        numpy.ndarray
            The vector, with shape (dimensions,), whose dot product with an embedding is the score.

        Raises
        ------
        UnknownPersonError
            If `person` is not enrolled.
        """
        with self._begin_transaction() as transaction:
            row = transaction.require_person(validate_name(person))
            return transaction.require_template(row).vector

    def list_people(self) -> Iterator[EnrolledPerson]:
        """List the enrolled people. This needs no key.

        Returns
        -------
        iterator of EnrolledPerson
            Everyone, in enrollment order. A read transaction stays open until it is exhausted.
        """
        return iter_people(self.database)

    def export_person(
        self,
        person: str,
        path: Location,
        *,
        documents: Mapping[str, Any] | None = None,
        actor: str | None = None,
    ) -> int:
        """Write a person's data, unencrypted, to a ZIP file that only its owner can read.

        Parameters
        ----------
        person : str
            The enrolled name.
        path : str or Path
            A new file, which receives `person.json` and a CSV file for each enrollment signal.
        documents : mapping of str to object, optional
            Further JSON documents, by file name. With any, `person` need not be enrolled.
        actor : str, optional
            The caller's name in the audit log.

        Returns
        -------
        int
            The number of exported signals.

        Raises
        ------
        UnknownPersonError
            If `person` is not enrolled, and there are no `documents`.
        EcgidError
            If `path` exists, or its directory does not.
        """
        from .storage.personal_data import write_person_archive

        return write_person_archive(
            self.repository, validate_name(person), Path(path), documents or {}, actor
        )

    def delete(self, person: str, *, actor: str | None = None) -> None:
        """Erase a person's template, signals, fingerprints and index entry. This needs no key.

        Their name in the audit log is replaced by a pseudonym.

        Parameters
        ----------
        person : str
            The enrolled name.
        actor : str, optional
            The caller's name in the audit log.

        Raises
        ------
        UnknownPersonError
            If `person` is not enrolled.
        """
        with self._begin_transaction() as transaction:
            row = transaction.require_person(validate_name(person))
            transaction.delete_person(row)
            self._cohort_cache.clear()
            audit.record_event(transaction.connection, "delete", row.person, actor=actor)
            audit.pseudonymise_person(transaction.connection, row.person)
        self.database.scrub()

    def unlock(self, person: str, *, actor: str | None = None) -> None:
        """End a lockout and reset the rejection count. This needs no key.

        Parameters
        ----------
        person : str
            The enrolled name.
        actor : str, optional
            The caller's name in the audit log.

        Raises
        ------
        UnknownPersonError
            If `person` is not enrolled.
        """
        with self._begin_transaction() as transaction:
            row = transaction.require_person(validate_name(person))
            transaction.reset_lockout(row.person)
            audit.record_event(transaction.connection, "unlock", row.person, actor=actor)

    def rotate_key(self, *, actor: str | None = None) -> KeyRotationResult:
        """Re-encrypt the store under a new key in one transaction, then destroy the old key.

        Parameters
        ----------
        actor : str, optional
            The caller's name in the audit log.

        Returns
        -------
        KeyRotationResult
            The number of enrolled people, and the copies of the store that need the old key.

        Raises
        ------
        StoreError
            If the store has no key yet, or the key file lacks it.
        """
        rotation = self.repository.rotate_key(actor=actor)
        return KeyRotationResult(
            people=rotation.enrolled_count, old_key_kept_for=rotation.old_key_kept_for
        )

    def export_key(self, path: Location, *, actor: str | None = None) -> None:
        """Write a recovery copy of the store's key, which is itself a key file.

        Parameters
        ----------
        path : str or Path
            A new file.
        actor : str, optional
            The caller's name in the audit log.

        Raises
        ------
        StoreError
            If the store has no key yet, or the key file lacks it.
        """
        self.repository.export_key(path, actor=actor)

    def check_key(self) -> None:
        """Check that the key file holds the store's key.

        Raises
        ------
        StoreError
            If it does not.
        """
        self.repository.check_key()

    def find_inconsistencies(self) -> list[str]:
        """Decrypt every person's data, and check it against the stored counts.

        Returns
        -------
        list of str
            A description of each inconsistency; empty for an intact store.

        Raises
        ------
        StoreError
            If a value cannot be decrypted.
        """
        from .storage.consistency import iter_inconsistencies

        with self._begin_transaction() as transaction:
            return list(iter_inconsistencies(transaction))

    def close(self) -> None:
        """Close the database, unless the caller opened it."""
        if self._owns_database:
            self.database.close()

    def __contains__(self, person: str) -> bool:
        return is_enrolled(self.database, validate_name(person))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _begin_transaction(self) -> AbstractContextManager[RegistryTransaction]:
        return begin_transaction(self.repository)

    def _verify_and_audit(
        self,
        action: str,
        person: str,
        probe: BiometricSample | UnusableError,
        policy: VerificationPolicy,
        actor: str | None,
    ) -> VerificationResult:
        if isinstance(probe, BiometricSample):
            probe.prepare_replay_features()
        with self._begin_transaction() as transaction:
            transaction.check_key()
            cohort = self._cohort_cache.get_cohort(transaction)
            result = verify_probe(transaction, cohort, person, probe, policy)
            if not policy.is_final(result):
                return result
            if result.reason == "unknown_person":
                person = audit.compute_pseudonym(transaction.connection, person)
            audit.record_event(
                transaction.connection,
                action,
                person,
                result.decision,
                actor,
                reason=result.reason,
                score=result.score,
                far=policy.far,
                threshold=result.threshold,
                other_lr=policy.other_lr,
            )
        return result

    def _store_wearer_fingerprints(self, person: str, recording: Recording) -> None:
        if len(fingerprints := compute_fingerprints(recording)):
            with self._begin_transaction() as transaction:
                if transaction.find_person(person):
                    transaction.add_fingerprints(person, FingerprintSource.WEARER, fingerprints)

    def _store_live_fingerprints(
        self, person: str, source: FingerprintSource, fingerprints: np.ndarray
    ) -> None:
        """Store `fingerprints` unless they are a copy: a run stored twice is weaker evidence."""
        if len(fingerprints):
            with self._begin_transaction() as transaction:
                stored = transaction.load_fingerprints(person)
                if transaction.find_person(person) and not find_copied_source(fingerprints, stored):
                    transaction.add_fingerprints(person, source, fingerprints)

    def _request_retry(self, error: UnusableError, actor: str | None) -> IdentificationResult:
        with self._begin_transaction() as transaction:
            transaction.check_key()
            audit.record_event(transaction.connection, "identify", None, "retry", actor)
        return IdentificationResult(
            decision="retry",
            threshold=get_open_set_threshold(transaction.enrolled_count),
            enrolled=transaction.enrolled_count,
            message=str(error),
            model=get_model_id(),
        )


def _check_top(top: int) -> None:
    if top < 1:
        raise EcgidError(f"`top` must be at least 1, got {top}.")
