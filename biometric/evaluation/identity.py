"""Measure identity across days and devices, against a template-correlation baseline."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...shared.analysis import Analysis, analyse
from ...shared.datasets import ecgiddb, heartprint, ptbxl
from ...shared.datasets.heartprint import HeartprintRecord
from ...shared.errors import UnusableError
from ...shared.evaluation.metrics import bootstrap_metric
from ...shared.models.card import Metric
from ...shared.readers import read_recording
from ..features.beat_template import PQRST_MASK
from ..features.embedding import compute_beat_template, compute_embedding, get_dimension_count
from ..matching.calibration import get_open_set_threshold, get_threshold
from . import trials
from .enrollment import (
    ADD_ONE_RECORDING_KINDS,
    RefusalCounts,
    TrialKind,
    count_refusals,
    summarize_refusals,
)
from .held_out_models import use_held_out_model
from .live_login import LiveLogins, run_live_logins, summarize_live_logins
from .safety import measure_safety
from .small_stores import (
    FalseMatchesBySize,
    count_small_store_false_matches,
    summarize_small_stores,
)
from .stores import (
    Rate,
    StoreCounts,
    StoreSubject,
    count_store_errors,
    pool_store_counts,
    summarize_store,
)
from .trials import SubjectScores
from .wearer_monitor import LaterDayResult, WearerTrial, run_later_day_trials, summarize_later_day

BASELINE_NAME = "correlation of average beats"
TEST_FOLD = 1  # the only Heartprint fold that was not used for tuning
VERIFICATION_RATES = (Rate.FNMR, Rate.UNENROLLED_FMR)
POOLED_FOLDS_NOTE = "pooled with the tuning folds 2 and 3"


class EmbeddedRecordings(NamedTuple):
    """Unit vectors with a row for each recording; NaN for one that fails the quality check."""

    analyses: list[Analysis]
    model: np.ndarray
    baseline: np.ndarray


class ComparedScores(NamedTuple):
    model: list[SubjectScores]
    baseline: list[SubjectScores]


class FoldResults(NamedTuple):
    short_term: ComparedScores
    long_term: ComparedScores
    short_term_store: StoreCounts
    long_term_store: StoreCounts
    two_day_store: StoreCounts  # enrolled on sessions 1 and 2, and probed years later
    binary_store: StoreCounts
    small_stores: FalseMatchesBySize
    live_logins: list[LiveLogins]
    wearers: list[LaterDayResult]
    refusals: dict[TrialKind, list[RefusalCounts]]


def evaluate() -> list[Metric]:
    """Measure every figure of the identity card."""
    return [*measure_heartprint(), *measure_ecg_id(), measure_ptbxl_fpir()]


def measure_heartprint() -> list[Metric]:
    """Cross-validate: measure each fold, as one store, with the model trained without it."""
    results = {}
    for fold in heartprint.FOLDS:
        with use_held_out_model(fold):
            results[fold] = _measure_fold(heartprint.list_records(fold))
    with use_held_out_model(TEST_FOLD):
        safety_metrics = measure_safety(heartprint.list_records(TEST_FOLD))
    test_name = f"Heartprint fold {TEST_FOLD}, session 2"
    return [
        *(
            replace(metric, count=f"{metric.count}, {POOLED_FOLDS_NOTE}")
            for metric in _summarize_folds(list(results.values()))
        ),
        *_summarize_accuracy(test_name, results[TEST_FOLD].short_term),
        *summarize_store(test_name, results[TEST_FOLD].short_term_store),
        *safety_metrics,
    ]


def measure_ecg_id() -> list[Metric]:
    """Enrol on each ECG-ID subject's first recording, and probe with the others."""
    records = ecgiddb.list_records()
    subjects = np.array([record.subject for record in records])
    dates = np.array([record.date for record in records])
    is_enrollment = np.array([record.is_enrollment for record in records])
    enrollment_dates = {record.subject: record.date for record in records if record.is_enrollment}
    is_later_day = dates != [enrollment_dates[subject] for subject in subjects]
    vectors = _compute_vectors([record.header for record in records])
    score_probes = partial(_score_probes, vectors, subjects, is_enrollment)
    refusals = count_refusals(vectors.model, subjects, is_enrollment, dates)
    store_subjects = _group_by_subject(vectors, subjects, is_enrollment, ~is_enrollment)
    return [
        *_summarize_accuracy("ECG-ID", score_probes(~is_enrollment)),
        *summarize_store("ECG-ID", count_store_errors(store_subjects)),
        *summarize_small_stores("ECG-ID", [count_small_store_false_matches(store_subjects)]),
        *_summarize_accuracy("ECG-ID, a later day only", score_probes(is_later_day)),
        *summarize_refusals("ECG-ID", refusals, ADD_ONE_RECORDING_KINDS),
    ]


def measure_ptbxl_fpir() -> Metric:
    """Search for each PTB-XL test patient in a gallery of all the others."""
    headers = {
        record.metadata["patient_id"]: record.header for record in ptbxl.list_records(test=True)
    }
    embeddings = _compute_vectors(list(headers.values())).model
    embeddings = embeddings[np.isfinite(embeddings[:, 0])]
    scores = embeddings @ embeddings.T - 2 * np.eye(len(embeddings))
    gallery_size = len(embeddings) - 1
    thresholds = [get_open_set_threshold(gallery_size, score) for score in np.sort(scores)[:, -2]]
    is_false_positive = scores.max(1) >= thresholds
    return bootstrap_metric(
        f"FPIR in a gallery of {gallery_size} ptbxl patients, lead I (%)",
        list(100.0 * is_false_positive),
        lambda percentages: float(np.mean(percentages)),
        f"{len(embeddings)} people",
        ("at verify's fixed threshold", 100 * np.mean(scores.max(1) >= get_threshold())),
    )


def _measure_fold(records: Sequence[HeartprintRecord]) -> FoldResults:
    subjects = np.array([record.subject for record in records])
    sessions = np.array([record.session for record in records])
    is_enrollment = sessions == heartprint.ENROLLMENT_SESSION
    is_short_term = np.isin(sessions, heartprint.SHORT_TERM_SESSIONS)
    is_long_term = np.isin(sessions, heartprint.LONG_TERM_SESSIONS)
    vectors = _compute_vectors([record.header for record in records])
    group = partial(_group_by_subject, vectors, subjects)
    short_term_subjects = group(is_enrollment, is_short_term)
    probes_by_name = {
        str(subject): list(compress(vectors.analyses, is_short_term & (subjects == subject)))
        for subject in np.unique(subjects[is_short_term])
    }
    templates = trials.build_templates(vectors.model, subjects, is_enrollment)
    wearer_trials = [
        WearerTrial(template, [probe.recording for probe in probes])
        for subject, template in zip(np.unique(subjects), templates, strict=True)
        if np.isfinite(template[0]) and (probes := probes_by_name.get(str(subject)))
    ]
    return FoldResults(
        short_term=_score_probes(vectors, subjects, is_enrollment, is_short_term),
        long_term=_score_probes(vectors, subjects, is_enrollment, is_long_term),
        short_term_store=count_store_errors(short_term_subjects),
        long_term_store=count_store_errors(group(is_enrollment, is_long_term)),
        two_day_store=count_store_errors(group(~is_long_term, is_long_term), force=True),
        binary_store=count_store_errors(short_term_subjects, binary=True),
        small_stores=count_small_store_false_matches(short_term_subjects),
        live_logins=run_live_logins(short_term_subjects, probes_by_name),
        wearers=run_later_day_trials(wearer_trials),
        refusals=count_refusals(vectors.model, subjects, is_enrollment, sessions),
    )


def _summarize_folds(folds: Sequence[FoldResults]) -> list[Metric]:
    short_name = "Heartprint, session 2"
    long_name = "Heartprint, sessions 3L and 3R"
    short_term_store = pool_store_counts([fold.short_term_store for fold in folds])
    stores_by_name = {
        long_name: [fold.long_term_store for fold in folds],
        f"{long_name}, enrolled on two days": [fold.two_day_store for fold in folds],
        f"{short_name}, binary templates": [fold.binary_store for fold in folds],
    }
    logins = [login for fold in folds for login in fold.live_logins]
    refusals = {kind: [row for fold in folds for row in fold.refusals[kind]] for kind in TrialKind}
    return [
        *_summarize_accuracy(short_name, _pool_scores([fold.short_term for fold in folds])),
        *summarize_store(short_name, short_term_store),
        *summarize_small_stores(short_name, [fold.small_stores for fold in folds]),
        *summarize_live_logins(f"{short_name}, live login", logins, short_term_store),
        *_summarize_accuracy(long_name, _pool_scores([fold.long_term for fold in folds])),
        *(
            metric
            for name, stores in stores_by_name.items()
            for metric in summarize_store(name, pool_store_counts(stores), VERIFICATION_RATES)
        ),
        *summarize_refusals("Heartprint", refusals),
        *summarize_later_day(short_name, [wearer for fold in folds for wearer in fold.wearers]),
    ]


def _pool_scores(folds: Sequence[ComparedScores]) -> ComparedScores:
    return ComparedScores(
        model=[subject for fold in folds for subject in fold.model],
        baseline=[subject for fold in folds for subject in fold.baseline],
    )


def _group_by_subject(
    vectors: EmbeddedRecordings,
    subjects: np.ndarray,
    is_enrollment: np.ndarray,
    is_probe: np.ndarray,
) -> list[StoreSubject]:
    return [
        StoreSubject(
            name=str(subject),
            enrollment=list(compress(vectors.analyses, is_enrollment & (subjects == subject))),
            probes=vectors.model[is_probe & (subjects == subject)].astype(np.float32),
        )
        for subject in np.unique(subjects)
    ]


def _compute_vectors(headers: Sequence[Path]) -> EmbeddedRecordings:
    embeddings = np.full((len(headers), get_dimension_count()), np.nan)
    beats = np.full((len(headers), PQRST_MASK.sum()), np.nan)
    analyses = [analyse(read_recording(header).select([0]).load()) for header in headers]
    for index, analysis in enumerate(analyses):
        try:
            embeddings[index] = compute_embedding(analysis)
        except UnusableError:
            continue
        beats[index] = compute_beat_template(analysis).samples[PQRST_MASK]
    beats -= beats.mean(1, keepdims=True)
    beats /= np.linalg.norm(beats, axis=1, keepdims=True)
    return EmbeddedRecordings(analyses, embeddings, beats)


def _score_probes(
    vectors: EmbeddedRecordings,
    subjects: np.ndarray,
    is_enrollment: np.ndarray,
    is_probe: np.ndarray,
) -> ComparedScores:
    scores = trials.compute_score_matrix(vectors.model, subjects, is_enrollment)
    baseline_scores = trials.compute_score_matrix(vectors.baseline, subjects, is_enrollment)
    return ComparedScores(
        model=trials.split_scores(scores, subjects, is_probe),
        baseline=trials.split_scores(baseline_scores, subjects, is_probe),
    )


def _summarize_accuracy(test_set: str, scores: ComparedScores) -> list[Metric]:
    statistics = {"EER": trials.compute_eer_percent, "rank-1": trials.compute_rank_one_percent}
    return [
        _bootstrap_percent(
            f"{test_set}: {name}",
            scores.model,
            statistic,
            (BASELINE_NAME, statistic(scores.baseline)),
        )
        for name, statistic in statistics.items()
    ]


def _bootstrap_percent(
    name: str,
    scores: list[SubjectScores],
    statistic: Callable[[Sequence[SubjectScores]], float],
    baseline: tuple[str, float] | None = None,
) -> Metric:
    count = f"{len(scores)} people, {sum(len(subject.genuine) for subject in scores)} probes"
    return bootstrap_metric(f"{name} (%)", scores, statistic, count, baseline)
