"""Evaluate the diagnosis model on PTB-XL fold 9, and validate it externally on LUDB.

The twelve-lead metrics use the whole fold if its signals are present. The subset `ptbxl` serves
otherwise, and always for the baseline's training and for the metrics that need further passes.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import compress

import numpy as np

from ...shared.datasets import ludb, nstdb, ptbxl
from ...shared.errors import EcgidError
from ...shared.execution.threads import map_in_threads
from ...shared.models.card import Metric
from ...shared.patient import Patient
from ...shared.readers import read_recording
from ...shared.recording import Recording
from ...shared.signal.leads import add_limb_leads
from ..training.diagnosis.targets import build_label_matrix
from ..twelve_lead.diagnosis import Diagnosis
from ..twelve_lead.labels import (
    ACUTE_INDEX,
    AF_OR_FLUTTER,
    AGE_INDEX,
    FEMALE_INDEX,
    SUPERCLASSES,
    TARGET_INDEX_BY_CODE,
)
from ..twelve_lead.lead_sets import LEAD_SETS
from ..twelve_lead.network import get_thresholds, predict_window
from ..twelve_lead.statements import STATEMENTS
from ..urgency import IMMEDIATE, NO_FINDING, URGENCIES
from .attribution import measure_attribution
from .calibration import compute_calibration_error
from .diagnosis_baseline import MeasurementBaseline
from .diagnosis_ludb import measure_ludb
from .diagnosis_scores import (
    Diagnoses,
    LabelScores,
    diagnose_or_refuse,
    measure_fraction,
    stack_outputs,
)

type Records = Sequence[ptbxl.AnnotatedRecord]

ALL_LEADS = "twelve leads"  # a key of LEAD_SETS
BASELINE_RECORD_STRIDE = 3  # the baseline is fitted on every third training record of the subset
LISTED_CODES = (
    *SUPERCLASSES, "AMI", "IMI", "MI_LATERAL", "MI_POSTERIOR", "AFIB", "AFLT", "WPW", "AVB",
)  # fmt: skip
NOISY_RATE_HZ = 500
NOISE_STD_MV = {"bw": 0.2, "ma": 0.04}
POWERLINE_AMPLITUDE_MV = 0.1


def evaluate(*, record_stride: int = 1) -> list[Metric]:
    """Measure the card's metrics, on every record_stride-th record."""
    records = subset = ptbxl.list_annotated_subset(test=True)
    with suppress(EcgidError):
        records = ptbxl.list_annotated_records(test=True)
    training = ptbxl.list_annotated_subset(test=False)[:: BASELINE_RECORD_STRIDE * record_stride]
    baseline = MeasurementBaseline(_diagnose_records(training), build_label_matrix(training))
    return [
        *_measure_twelve_leads(records[::record_stride], baseline),
        *_measure_robustness(subset[::record_stride]),
        *measure_ludb(ludb.list_headers()[::record_stride], baseline),
    ]


def _diagnose_records(records: Records) -> Diagnoses:
    def diagnose_record(record: ptbxl.AnnotatedRecord) -> Diagnosis | None:
        patient = Patient(record.age, record.sex)
        return diagnose_or_refuse(read_recording(record.header).load(), patient)

    return list(map_in_threads(diagnose_record, records))


def _build_scores(records: Records, outputs: np.ndarray) -> LabelScores:
    patient_ids = np.array([record.patient_id for record in records])
    return LabelScores(labels=build_label_matrix(records), outputs=outputs, patient_ids=patient_ids)


def _measure_twelve_leads(records: Records, baseline: MeasurementBaseline) -> Iterator[Metric]:
    diagnoses = _diagnose_records(records)
    # The same windows again, without age and sex.
    trace_outputs = [
        predict_window(item.window).outputs if item and item.window else None for item in diagnoses
    ]
    outputs = stack_outputs(trace_outputs)
    outputs[:, ACUTE_INDEX] = [(item and item.acute_probability) or 0 for item in trace_outputs]
    scores = replace(
        _build_scores(records, outputs), baseline_outputs=baseline.predict_outputs(diagnoses)
    )
    informed_scores = _build_scores(records, stack_outputs(diagnoses))
    for name, variant in ((ALL_LEADS, scores), ("with age and sex", informed_scores)):
        yield variant.measure_codes(f"Superclass macro AUROC, {name}", SUPERCLASSES)
        yield variant.measure(f"Macro AUROC of all statements, {name}", range(len(STATEMENTS)))
    yield informed_scores.measure_codes("MI AUROC, with age and sex", ["MI"])
    for code in LISTED_CODES:
        yield scores.measure_codes(f"{code} AUROC, {ALL_LEADS}", [code])
    yield from _measure_infarction(ALL_LEADS, scores)
    yield _measure_localisation(scores)
    yield scores.measure("Acute versus old infarction, AUROC", [ACUTE_INDEX])
    yield scores.measure("Sex from the trace, AUROC", [FEMALE_INDEX])
    yield scores.measure(
        "Age from the trace, mean absolute error in years",
        [AGE_INDEX],
        lambda ages, estimates: np.abs(ages - estimates).mean(),
    )
    yield from _measure_urgency(diagnoses, scores.labels)


def _measure_urgency(diagnoses: Diagnoses, labels: np.ndarray) -> Iterator[Metric]:
    is_normal, is_infarct, is_hypertrophy = (
        labels[:, TARGET_INDEX_BY_CODE[code]] == 1 for code in ("NORM", "MI", "HYP")
    )
    for group, is_in_group, urgency in (
        ("Normal records", is_normal, IMMEDIATE),
        ("Normal records", is_normal, NO_FINDING),
        ("Hypertrophy without infarction", is_hypertrophy & ~is_infarct, IMMEDIATE),
        ("Infarcts", is_infarct, NO_FINDING),
        ("Acute infarcts", is_infarct & (labels[:, ACUTE_INDEX] == 1), IMMEDIATE),
    ):
        outcomes = [
            bool(diagnosis and diagnosis.urgency == URGENCIES[urgency])
            for diagnosis in compress(diagnoses, is_in_group)
        ]
        yield measure_fraction(f"{group} given the urgency '{URGENCIES[urgency]}'", outcomes)


def _measure_robustness(records: Records) -> Iterator[Metric]:
    """Measure fewer leads, noise, lead reversal and attribution, without age and sex."""
    recordings = [add_limb_leads(read_recording(record.header)).load() for record in records]
    for lead_set, leads in LEAD_SETS.items():
        selections = [_select_leads(recording, leads) for recording in recordings]
        diagnoses = list(map_in_threads(diagnose_or_refuse, selections))
        scores = _build_scores(records, stack_outputs(diagnoses))
        if lead_set == ALL_LEADS:
            yield from _measure_sampling_origins(records, scores)
            yield from measure_attribution(diagnoses)
        else:
            yield scores.measure_codes(f"Superclass macro AUROC, {lead_set}", SUPERCLASSES)
            for code in ("MI", AF_OR_FLUTTER):
                yield scores.measure_codes(f"{code} AUROC, {lead_set}", [code])
            yield from _measure_infarction(lead_set, scores)
        yield from _measure_lead_reversal(lead_set, diagnoses)

    diagnoses = list(map_in_threads(diagnose_or_refuse, list(_add_noise(recordings))))
    name = "Superclass macro AUROC, with added noise and powerline interference"
    yield _build_scores(records, stack_outputs(diagnoses)).measure_codes(name, SUPERCLASSES)


def _measure_sampling_origins(records: Records, scores: LabelScores) -> Iterator[Metric]:
    subset = ptbxl.list_records(test=True)
    resampled_headers = {header for header, row in subset if row["resampled_here"] == "1"}
    is_resampled = np.array([record.header in resampled_headers for record in records])
    for origin, mask in (
        ("all records of the subset", np.ones(len(records), bool)),
        ("records published at 100 Hz", ~is_resampled),
        ("records downsampled from 500 Hz", is_resampled),
    ):
        if mask.any():
            name = f"Superclass macro AUROC, {origin}"
            yield scores.select_records(mask).measure_codes(name, SUPERCLASSES)


def _measure_infarction(lead_set: str, scores: LabelScores) -> Iterator[Metric]:
    threshold = get_thresholds()["MI"]

    def compute_sensitivity(labels: np.ndarray, probabilities: np.ndarray) -> float:
        return (probabilities[labels == 1] >= threshold).mean()

    def compute_specificity(labels: np.ndarray, probabilities: np.ndarray) -> float:
        return (probabilities[labels == 0] < threshold).mean()

    for name, statistic in (
        (f"sensitivity at {threshold}", compute_sensitivity),
        (f"specificity at {threshold}", compute_specificity),
        ("calibration error", compute_calibration_error),
    ):
        yield scores.measure_codes(f"MI {name}, {lead_set}", ["MI"], statistic)


def _measure_lead_reversal(lead_set: str, diagnoses: Diagnoses) -> Iterator[Metric]:
    windows = [diagnosis.window for diagnosis in diagnoses if diagnosis and diagnosis.window]
    is_detected = [predict_window(window.swap_arm_leads()).arms_swapped for window in windows]
    yield measure_fraction(f"Arm lead reversal sensitivity, {lead_set}", is_detected)
    is_flagged = [bool(diagnosis and diagnosis.arms_swapped) for diagnosis in diagnoses]
    yield measure_fraction(f"Arm lead reversal false positive rate, {lead_set}", is_flagged)


def _measure_localisation(scores: LabelScores) -> Metric:
    columns = [TARGET_INDEX_BY_CODE["AMI"], TARGET_INDEX_BY_CODE["IMI"]]
    single_wall = scores.select_records(scores.labels[:, columns].sum(1) == 1)
    labels = single_wall.labels[:, columns]
    probabilities = single_wall.outputs[:, columns]
    is_correct = (probabilities[labels == 1] > probabilities[labels == 0]).tolist()
    return measure_fraction("Anterior versus inferior infarction, accuracy", is_correct)


def _select_leads(recording: Recording, leads: Sequence[str]) -> Recording:
    return recording.select([recording.leads.index(lead) for lead in leads])


def _add_noise(recordings: Sequence[Recording]) -> Iterator[Recording]:
    """Add powerline interference, and baseline wander and muscle noise from nstdb's test half."""
    rng = np.random.default_rng(0)
    tracks = nstdb.load_noise_tracks(NOISY_RATE_HZ, test=True)
    for recording in recordings:
        samples = recording.resampled(NOISY_RATE_HZ)
        indices = np.arange(samples.shape[1])
        phases = 2 * np.pi * rng.choice([50, 60]) * indices / NOISY_RATE_HZ
        samples += POWERLINE_AMPLITUDE_MV * np.sin(phases)
        for kind, std_mv in NOISE_STD_MV.items():
            starts = rng.integers(len(tracks[kind]) - len(indices), size=(len(samples), 1))
            samples += std_mv * tracks[kind][starts + indices]
        yield Recording.from_samples(samples, NOISY_RATE_HZ, recording.leads, units="mV")
