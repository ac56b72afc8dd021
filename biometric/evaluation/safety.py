"""Measure replay detection, template refresh, large galleries and `watch`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...shared.analysis import Analysis, analyse, to_recording
from ...shared.datasets.heartprint import (
    ENROLLMENT_SESSION,
    LONG_TERM_SESSIONS,
    SHORT_TERM_SESSIONS,
    HeartprintRecord,
)
from ...shared.errors import UnusableError
from ...shared.models.card import Metric
from ...shared.readers import read_recording
from ...shared.recording import Recording
from ..features.embedding import average_embeddings
from ..features.samples import BiometricSample
from ..matching.calibration import NEAREST_DISTANCE_EXPONENT, get_open_set_threshold, get_threshold
from ..matching.templates import BiometricTemplate
from ..registry import Registry
from ..results import VerificationResult
from .rates import EventCount, bootstrap_rate, count_events
from .replay_transforms import make_edited_copies, make_looped_copies
from .stores import open_temporary_registry
from .wearer_monitor import WearerTrial, measure_wearer_monitor

GALLERY_SIZES = (1000, 5000)
PERSON = "subject"
LIVE_CHUNK_S = 1

Templates = Sequence[BiometricTemplate | None]  # one for each subject; None if enrollment failed


class VerificationErrors(NamedTuple):
    """A count for each subject."""

    false_non_matches: list[EventCount]  # including failures to acquire or enrol
    false_matches: list[EventCount]


@dataclass(frozen=True, eq=False)
class EmbeddedRecord:
    session: str
    analysis: Analysis
    embedding: np.ndarray | None  # None if the quality check failed


@dataclass(frozen=True, eq=False)
class SubjectRecords:
    records: list[EmbeddedRecord]

    def select_records(self, sessions: Sequence[str]) -> list[EmbeddedRecord]:
        return [record for record in self.records if record.session in sessions]

    def select_embeddings(self, sessions: Sequence[str]) -> list[np.ndarray]:
        records = self.select_records(sessions)
        return [record.embedding for record in records if record.embedding is not None]

    def build_template(self) -> BiometricTemplate | None:
        embeddings = self.select_embeddings([ENROLLMENT_SESSION])
        return BiometricTemplate(average_embeddings(np.array(embeddings))) if embeddings else None


def measure_safety(records: Sequence[HeartprintRecord]) -> list[Metric]:
    """Measure the subjects of `records`, who must be held out from the loaded model."""
    subjects = [
        SubjectRecords([_embed_record(record) for record in records if record.subject == subject])
        for subject in sorted({record.subject for record in records})
    ]
    templates = [subject.build_template() for subject in subjects]
    wearer_trials = [
        WearerTrial(template.vector, [record.analysis.recording for record in probes])
        for subject, template in zip(subjects, templates, strict=True)
        if template and (probes := subject.select_records(SHORT_TERM_SESSIONS))
    ]
    return [
        *_measure_replay_detection(subjects, is_live=False),
        *_measure_replay_detection(subjects, is_live=True),
        *_measure_refresh(subjects, templates),
        *_measure_large_galleries(subjects, templates),
        *measure_wearer_monitor(wearer_trials),
    ]


def _embed_record(record: HeartprintRecord) -> EmbeddedRecord:
    analysis = analyse(read_recording(record.header).load())
    try:
        return EmbeddedRecord(record.session, analysis, BiometricSample(analysis).embedding)
    except UnusableError:
        return EmbeddedRecord(record.session, analysis, None)


def _measure_replay_detection(subjects: list[SubjectRecords], *, is_live: bool) -> list[Metric]:
    """Enrol on one recording, present all the others, then copies and loops of one of them."""
    false_alarms = []
    accepted_attacks = []
    matching_attacks = []
    for index, subject in enumerate(subjects):
        usable = [record.analysis for record in subject.records if record.embedding is not None]
        if len(usable) < 2:
            continue
        original = usable[index % 2]  # alternately the enrollment and an attempt
        attacks = make_edited_copies(original.recording, index) | make_looped_copies(
            original, index
        )
        with open_temporary_registry() as registry:
            registry.enroll(PERSON, usable[0])
            genuine_results = _verify_without_lockout(registry, usable[1:], is_live)
            attack_results = _verify_without_lockout(registry, list(attacks.values()), is_live)
        is_matching = [
            result.score is not None and result.score >= result.threshold
            for result in attack_results
        ]
        false_alarms.append(count_events([result.reason == "replay" for result in genuine_results]))
        accepted_attacks.append(count_events(list(map(bool, attack_results))))
        matching_attacks.append(count_events(is_matching))
    suffix = " in a live login" if is_live else ""
    baseline = ("by score alone", matching_attacks)
    return [
        bootstrap_rate(
            f"Edited copies and loops accepted{suffix}", accepted_attacks, "attempts", baseline
        ),
        bootstrap_rate(f"Genuine recordings rejected as replays{suffix}", false_alarms, "attempts"),
    ]


def _verify_without_lockout(
    registry: Registry, probes: Sequence[Recording | Analysis], is_live: bool
) -> list[VerificationResult]:
    results = []
    for probe in probes:
        if is_live:
            recording = to_recording(probe)
            chunks = (recording.crop(*span) for span in recording.chunks(LIVE_CHUNK_S))
            results.append(registry.verify_live(PERSON, chunks))
        else:
            results.append(registry.verify(PERSON, probe))
        registry.unlock(PERSON)
    return results


def _measure_refresh(subjects: list[SubjectRecords], templates: Templates) -> list[Metric]:
    """Refresh with the subject's session 2, or with every impostor; then probe years later."""
    refreshed = []
    poisoned = []
    early_sessions = (ENROLLMENT_SESSION, *SHORT_TERM_SESSIONS)
    for subject, template in zip(subjects, templates, strict=True):
        refreshed.append(
            _refresh_template(template, subject.select_embeddings(SHORT_TERM_SESSIONS))
        )
        impostor_embeddings = _select_impostor_embeddings(subjects, subject, early_sessions)
        poisoned.append(_refresh_template(template, impostor_embeddings))
    baseline = ("without refresh", _count_errors(subjects, templates, LONG_TERM_SESSIONS))
    refreshed_errors = _count_errors(subjects, refreshed, LONG_TERM_SESSIONS)
    poisoned_errors = _count_errors(subjects, poisoned, LONG_TERM_SESSIONS)
    return [
        *_summarize_errors("Refreshed, 3L and 3R", refreshed_errors, *baseline),
        *_summarize_errors("Refreshed by every impostor, 3L and 3R", poisoned_errors, *baseline),
    ]


def _refresh_template(
    template: BiometricTemplate | None, embeddings: list[np.ndarray]
) -> BiometricTemplate | None:
    for embedding in embeddings:
        if template and template.is_confident_match(embedding):
            template = template.blend_embedding(embedding)
    return template


def _measure_large_galleries(subjects: list[SubjectRecords], templates: Templates) -> list[Metric]:
    """Search with session 2, extrapolating the best non-mated score to each of GALLERY_SIZES."""
    counts: dict[int, list[EventCount]] = {size: [] for size in GALLERY_SIZES}
    for subject, template in zip(subjects, templates, strict=True):
        probe_count = len(subject.select_records(SHORT_TERM_SESSIONS))
        probes = subject.select_embeddings(SHORT_TERM_SESSIONS)
        others = np.array([other.vector for other in templates if other and other is not template])
        for size in GALLERY_SIZES:
            distance_ratio = (len(others) / size) ** NEAREST_DISTANCE_EXPONENT
            match_count = sum(
                template.compute_score(probe)
                >= get_open_set_threshold(size, 1 - distance_ratio * (1 - (others @ probe).max()))
                for probe in probes
                if template
            )
            counts[size].append(EventCount(probe_count - match_count, probe_count))
    return [
        bootstrap_rate(f"FNIR extrapolated to a gallery of {size:,}", counts[size], "searches")
        for size in GALLERY_SIZES
    ]


def _count_errors(
    subjects: list[SubjectRecords], templates: Templates, sessions: Sequence[str]
) -> VerificationErrors:
    """Count each template's errors on the probes of `sessions`, at the fixed threshold."""
    errors = VerificationErrors([], [])
    for subject, template in zip(subjects, templates, strict=True):
        probe_count = len(subject.select_records(sessions))
        match_count = _count_matches(template, subject.select_embeddings(sessions))
        errors.false_non_matches.append(EventCount(probe_count - match_count, probe_count))
        impostors = _select_impostor_embeddings(subjects, subject, sessions)
        errors.false_matches.append(EventCount(_count_matches(template, impostors), len(impostors)))
    return errors


def _count_matches(template: BiometricTemplate | None, embeddings: list[np.ndarray]) -> int:
    if template is None:
        return 0
    threshold = get_threshold()
    return sum(template.compute_score(embedding) >= threshold for embedding in embeddings)


def _select_impostor_embeddings(
    subjects: list[SubjectRecords], target: SubjectRecords, sessions: Sequence[str]
) -> list[np.ndarray]:
    impostors = (subject for subject in subjects if subject is not target)
    return [vector for impostor in impostors for vector in impostor.select_embeddings(sessions)]


def _summarize_errors(
    name: str, errors: VerificationErrors, baseline_name: str, baseline: VerificationErrors
) -> list[Metric]:
    fnmr_baseline = (baseline_name, baseline.false_non_matches)
    fmr_baseline = (baseline_name, baseline.false_matches)
    return [
        bootstrap_rate(f"{name}: FNMR", errors.false_non_matches, "probes", fnmr_baseline),
        bootstrap_rate(f"{name}: FMR", errors.false_matches, "pairs", fmr_baseline),
    ]
