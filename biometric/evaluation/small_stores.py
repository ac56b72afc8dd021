"""Measure `verify` with default settings in stores that are too small for a cohort."""

from collections.abc import Mapping, Sequence
from itertools import batched
from typing import NamedTuple

import numpy as np

from ...shared.models.card import Metric
from .rates import EventCount, bootstrap_rate, count_events
from .stores import Rate, StoreSubject, open_temporary_registry

STORE_SIZES = (1, 5, 20)
MIN_EXHAUSTIVE_SIZE = 5  # a smaller store gets a sample of the impostor probes, to bound the time

FalseMatchesBySize = dict[int, list[EventCount]]  # a count for each probe subject


class _Probe(NamedTuple):
    subject_name: str
    embedding: np.ndarray


def count_small_store_false_matches(subjects: Sequence[StoreSubject]) -> FalseMatchesBySize:
    """Split `subjects` into stores of each of STORE_SIZES, and present all others' probes."""
    with open_temporary_registry(subjects) as registry:
        templates = {name: registry.get_template(name) for name, *_ in subjects if name in registry}
    probes = [
        _Probe(subject.name, embedding)
        for subject in subjects
        for embedding in subject.probes
        if np.isfinite(embedding[0])
    ]
    return {size: _count_false_matches(templates, probes, size) for size in STORE_SIZES}


def summarize_small_stores(name: str, results: Sequence[FalseMatchesBySize]) -> list[Metric]:
    return [
        bootstrap_rate(
            f"{name}: {Rate.FMR} in stores of {size}",
            [count for result in results for count in result[size]],
            "pairs",
        )
        for size in STORE_SIZES
    ]


def _count_false_matches(
    templates: Mapping[str, np.ndarray], probes: Sequence[_Probe], store_size: int
) -> list[EventCount]:
    matches_by_subject: dict[str, list[bool]] = {probe.subject_name: [] for probe in probes}
    stride = max(MIN_EXHAUSTIVE_SIZE // store_size, 1)
    groups = batched(templates, store_size, strict=False)
    for store_index, names in enumerate(group for group in groups if len(group) == store_size):
        with open_temporary_registry() as registry:
            registry.add_templates({name: templates[name] for name in names})
            for subject_name, embedding in probes[store_index % stride :: stride]:
                matches_by_subject[subject_name] += [
                    candidate.score >= candidate.threshold
                    for candidate in registry.rank_embedding(embedding, store_size).candidates
                    if candidate.person != subject_name
                ]
    return list(map(count_events, matches_by_subject.values()))
