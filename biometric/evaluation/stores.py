"""Measure `verify` and `identify` with default settings, through a temporary `Registry`."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...shared.analysis import Analysis
from ...shared.errors import UnusableError
from ...shared.models.card import Metric
from ..matching.calibration import get_open_set_threshold, get_threshold
from ..registry import Registry
from ..results import IdentificationResult, MismatchedRecordingsError
from .rates import EventCount, bootstrap_rate, count_events


class StoreSubject(NamedTuple):
    name: str
    enrollment: list[Analysis]
    probes: np.ndarray  # embeddings; a row of NaN failed the quality check


class Rate(StrEnum):
    FNMR = "FNMR"
    FMR = "FMR"
    UNENROLLED_FMR = "FMR of unenrolled impostors"
    FNIR = "FNIR"
    FPIR = "FPIR"


TRIAL_UNITS = {
    Rate.FNMR: "probes",
    Rate.FMR: "pairs",
    Rate.UNENROLLED_FMR: "pairs",
    Rate.FNIR: "searches",
    Rate.FPIR: "searches",
}


class StoreCounts(NamedTuple):
    """A count for each subject, by rate."""

    default: dict[Rate, list[EventCount]]
    fixed_threshold: dict[Rate, list[EventCount]]  # without the cohort and the runner-up


@contextmanager
def open_temporary_registry(
    subjects: Sequence[StoreSubject] = (), *, binary: bool = False, force: bool = False
) -> Iterator[Registry]:
    """Open a new store, with those of `subjects` that `enroll` does not refuse."""
    with (
        tempfile.TemporaryDirectory() as directory,
        Registry(Path(directory, "store.db"), Path(directory, "keys.json")) as registry,
    ):
        for subject in subjects:
            with suppress(UnusableError, MismatchedRecordingsError):
                registry.enroll(subject.name, subject.enrollment, binary=binary, force=force)
        yield registry


def count_store_errors(
    subjects: Sequence[StoreSubject], *, binary: bool = False, force: bool = False
) -> StoreCounts:
    """Search one store of `subjects` for each probe, with and without the probe's subject.

    The candidates carry `verify`'s thresholds, so one search gives every 1:1 decision.
    """
    counts = StoreCounts(defaultdict(list), defaultdict(list))
    with open_temporary_registry(subjects, binary=binary, force=force) as registry:
        for subject in subjects:
            if not len(subject.probes):
                continue
            probes = subject.probes[np.isfinite(subject.probes[:, 0])]
            mated = non_mated = [registry.rank_embedding(probe, len(subjects)) for probe in probes]
            if subject.name in registry:
                template = registry.get_template(subject.name)
                registry.delete(subject.name)
                non_mated = [registry.rank_embedding(probe, len(subjects)) for probe in probes]
                registry.add_templates({subject.name: template})
            for rate_counts, is_fixed in zip(counts, (False, True), strict=True):
                for rate, count in _count_errors(subject, mated, non_mated, is_fixed).items():
                    rate_counts[rate].append(count)
    return counts


def pool_store_counts(stores: Sequence[StoreCounts]) -> StoreCounts:
    return StoreCounts(
        default={
            rate: [count for store in stores for count in store.default[rate]] for rate in Rate
        },
        fixed_threshold={
            rate: [count for store in stores for count in store.fixed_threshold[rate]]
            for rate in Rate
        },
    )


def summarize_store(
    name: str, counts: StoreCounts, rates: Sequence[Rate] = tuple(Rate)
) -> list[Metric]:
    return [
        bootstrap_rate(
            f"{name}: {rate} at the default threshold",
            counts.default[rate],
            TRIAL_UNITS[rate],
            (_get_baseline_name(rate), counts.fixed_threshold[rate]),
        )
        for rate in rates
    ]


def _get_baseline_name(rate: Rate) -> str:
    if rate in (Rate.FNIR, Rate.FPIR):
        return "a threshold from the gallery size alone"
    return "a small store's fixed threshold"


def _count_errors(
    subject: StoreSubject,
    mated: list[IdentificationResult],
    non_mated: list[IdentificationResult],
    is_fixed: bool,
) -> dict[Rate, EventCount]:
    fixed_threshold = get_threshold()

    def list_matches(searches: list[IdentificationResult], *, is_genuine: bool) -> list[bool]:
        return [
            candidate.score >= (fixed_threshold if is_fixed else candidate.threshold)
            for search in searches
            for candidate in search.candidates
            if (candidate.person == subject.name) == is_genuine
        ]

    def get_person(search: IdentificationResult) -> str | None:
        if not is_fixed:
            return search.person
        best = search.candidates[0]
        return best.person if best.score >= get_open_set_threshold(search.enrolled) else None

    probe_count = len(subject.probes)
    match_count = sum(list_matches(mated, is_genuine=True))
    named_count = sum(get_person(search) == subject.name for search in mated)
    return {
        Rate.FNMR: EventCount(probe_count - match_count, probe_count),
        Rate.FMR: count_events(list_matches(mated, is_genuine=False)),
        Rate.UNENROLLED_FMR: count_events(list_matches(non_mated, is_genuine=False)),
        Rate.FNIR: EventCount(probe_count - named_count, probe_count),
        Rate.FPIR: count_events([get_person(search) is not None for search in non_mated]),
    }
