"""External validation of the diagnosis model on LUDB, which is from another hospital."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...shared.datasets import ludb
from ...shared.evaluation.metrics import bootstrap_metric
from ...shared.models.card import Metric
from ...shared.readers import read_recording
from ...shared.recording import Recording
from ..twelve_lead.diagnosis import Diagnosis
from ..twelve_lead.labels import (
    AF_OR_FLUTTER,
    AGE_INDEX,
    ATRIAL_FIBRILLATION_CODES,
    TARGET_INDEX_BY_CODE,
)
from .diagnosis_baseline import MeasurementBaseline
from .diagnosis_scores import LabelScores, diagnose_or_refuse, measure_fraction, stack_outputs

AF_PATTERN = r"Atrial f"


class _LudbTask(NamedTuple):
    name: str
    code: str
    pattern: str  # matches the diagnoses of a positive record


LUDB_TASKS = (
    _LudbTask("infarction or scar", "MI", r"#STEMI|Scar formation"),
    _LudbTask("infarction, scar or suspected NSTEMI", "MI", r"STEMI|Scar formation"),
    _LudbTask("any hypertrophy", "HYP", r"hypertrophy"),
    _LudbTask("left ventricular hypertrophy", "LVH", r"Left ventricular hypertrophy"),
    _LudbTask("any block", "CD", r"block|conduction delay"),
    _LudbTask("AF or flutter", AF_OR_FLUTTER, AF_PATTERN),
)


def measure_ludb(headers: Sequence[Path], baseline: MeasurementBaseline) -> Iterator[Metric]:
    """Measure the labels that LUDB shares, with each header's age and sex, and rate invariance."""
    recordings = [read_recording(header).load() for header in headers]
    diagnoses = [diagnose_or_refuse(recording) for recording in recordings]
    outputs = stack_outputs(diagnoses)
    baseline_outputs = baseline.predict_outputs(diagnoses)
    diagnosis_texts = [ludb.read_diagnoses(header) for header in headers]
    for task in LUDB_TASKS:
        labels = np.full(outputs.shape, np.nan)
        is_positive = [bool(re.search(task.pattern, text)) for text in diagnosis_texts]
        labels[:, TARGET_INDEX_BY_CODE[task.code]] = is_positive
        scores = LabelScores(
            labels=labels,
            outputs=outputs,
            patient_ids=np.arange(len(headers)),
            baseline_outputs=baseline_outputs,
        )
        yield scores.measure_codes(f"LUDB, {task.code} AUROC for {task.name}", [task.code])

    has_af = np.array([bool(re.search(AF_PATTERN, text)) for text in diagnosis_texts])
    is_named = [_is_af_named(diagnosis) for diagnosis in diagnoses]
    yield measure_fraction("LUDB, AF or flutter named where present", [*compress(is_named, has_af)])
    yield measure_fraction("LUDB, AF or flutter named where absent", [*compress(is_named, ~has_af)])

    downsampled = [diagnose_or_refuse(_downsample_to_100_hz(item)) for item in recordings]
    has_same_findings = [
        _get_finding_codes(at_500_hz) == _get_finding_codes(at_100_hz)
        for at_500_hz, at_100_hz in zip(diagnoses, downsampled, strict=True)
    ]
    yield measure_fraction("LUDB, identical findings at 100 and 500 Hz", has_same_findings)
    yield bootstrap_metric(
        "LUDB, largest change of a probability from 500 to 100 Hz, median",
        list(np.abs(outputs - stack_outputs(downsampled))[:, :AGE_INDEX].max(1)),
        lambda changes: float(np.median(changes)),
        f"{len(headers)} records",
    )


def _is_af_named(diagnosis: Diagnosis | None) -> bool:
    lines = diagnosis.coded_interpretation.lines if diagnosis else ()
    return any(line.code in ATRIAL_FIBRILLATION_CODES for line in lines)


def _get_finding_codes(diagnosis: Diagnosis | None) -> set[str]:
    return {finding.code for finding in diagnosis.findings} if diagnosis else set()


def _downsample_to_100_hz(recording: Recording) -> Recording:
    downsampled = Recording.from_samples(recording.resampled(100), 100)
    return replace(recording, rate_hz=downsampled.rate_hz, source=downsampled.source)
