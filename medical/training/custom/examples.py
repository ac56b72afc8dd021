"""Read a custom head's recordings, and split their patients into folds."""

import sys
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ....shared.analysis import analyse
from ....shared.errors import EcgidError, UnusableError
from ....shared.patient import Patient
from ....shared.readers import ReadOptions, read_recording
from ...custom.inputs import TraceInputs, build_trace_inputs, read_windows, select_matching_windows
from ...twelve_lead.windows import EcgWindow
from .manifest import LabelledFile

FOLD_COUNT = 4
MIN_PATIENT_COUNT = 40
MIN_CLASS_PATIENT_COUNT = 10


@dataclass(frozen=True, eq=False, kw_only=True)
class CustomExamples:
    """`inputs` and `recording_indices` have a row per window, the other arrays per recording."""

    inputs: TraceInputs
    recording_indices: np.ndarray
    targets: np.ndarray  # one-hot classes, or one column of numbers
    baseline_features: np.ndarray  # age, sex and heart rate; NaN where unknown
    patient_indices: np.ndarray
    folds: np.ndarray
    classes: list[str]  # empty for a number
    leads: tuple[str, ...]
    in_millivolts: bool


@dataclass(frozen=True, eq=False)
class _LoadedFile:
    file: LabelledFile
    patient: Patient
    windows: list[EcgWindow]


def read_examples(files: Sequence[LabelledFile], options: ReadOptions, seed: int) -> CustomExamples:
    """Read `files`, in the lead set and unit that most share, within `options.leads`.

    An unlabelled or unusable recording is skipped with a message. An unreadable one is an error.
    """
    labelled = [file for file in files if file.label is not None]
    if unlabelled_count := len(files) - len(labelled):
        print(f"Skipped {unlabelled_count} rows without a label.", file=sys.stderr)
    _require_enough_patients(labelled)

    def add_windows(item: _LoadedFile) -> _LoadedFile:
        recording = read_recording(item.file.path, options)
        patient = recording.patient.override(item.patient)
        # Without its single beats, a window takes a tenth of the memory.
        windows = [
            replace(window, single_beats=np.empty(0)) for window in read_windows(analyse(recording))
        ]
        return _LoadedFile(item.file, patient, windows)

    loaded = _map_usable(add_windows, [_LoadedFile(file, file.patient, []) for file in labelled])
    formats = Counter((item.windows[0].leads, item.windows[0].in_millivolts) for item in loaded)
    ((head_leads, in_millivolts), _), *_ = formats.most_common(1)

    def select_windows(item: _LoadedFile) -> _LoadedFile:
        windows = item.windows
        if not set(windows[0].leads) <= set(head_leads):
            windows = read_windows(analyse(read_recording(item.file.path, options)), head_leads)
        return replace(item, windows=select_matching_windows(windows, head_leads, in_millivolts))

    return _build_examples(_map_usable(select_windows, loaded), head_leads, in_millivolts, seed)


def _map_usable(
    function: Callable[[_LoadedFile], _LoadedFile], items: Sequence[_LoadedFile]
) -> list[_LoadedFile]:
    """Apply `function`, skip the items that it finds unusable, and require enough of the rest."""
    results = []
    for item in items:
        try:
            results.append(function(item))
        except UnusableError as error:
            print(f"Skipped {item.file.path}: {error}", file=sys.stderr)
        except EcgidError as error:
            raise type(error)(f"{item.file.path}: {error}") from error
    _require_enough_patients([item.file for item in results])
    return results


def _require_enough_patients(files: Sequence[LabelledFile]) -> None:
    patient_count = len({file.patient_id for file in files})
    if patient_count < MIN_PATIENT_COUNT:
        raise EcgidError(
            f"A custom head needs at least {MIN_PATIENT_COUNT} patients with a label and a usable "
            f"recording, got {patient_count}."
        )
    counts = Counter(label for label, _ in {(file.label, file.patient_id) for file in files})
    label, count = min(counts.items(), key=lambda item: (item[1], item[0]))
    if len(counts) == 1:
        raise EcgidError(f"A custom head needs at least two different labels, got only '{label}'.")
    if isinstance(label, str) and count < MIN_CLASS_PATIENT_COUNT:
        raise EcgidError(
            f"Each class needs at least {MIN_CLASS_PATIENT_COUNT} patients, but '{label}' has "
            f"{count}."
        )


def _build_examples(
    loaded: Sequence[_LoadedFile], leads: tuple[str, ...], in_millivolts: bool, seed: int
) -> CustomExamples:
    labels = np.array([item.file.label for item in loaded])
    classes = np.unique(labels).tolist() if isinstance(labels[0], str) else []
    targets = (labels[:, None] == classes if classes else labels[:, None]).astype(float)
    _, patient_indices = np.unique([item.file.patient_id for item in loaded], return_inverse=True)
    baseline_features = [
        (
            item.patient.age_years,
            item.patient.sex and item.patient.sex == "female",
            60_000 / np.mean([window.mean_rr_ms for window in item.windows]),
        )
        for item in loaded
    ]
    # A patient's stratum is their rarest class, or their highest number.
    strata = targets @ np.argsort(np.argsort(-targets.sum(0))) if classes else targets[:, 0]
    return CustomExamples(
        inputs=build_trace_inputs([window for item in loaded for window in item.windows]),
        recording_indices=np.repeat(range(len(loaded)), [len(item.windows) for item in loaded]),
        targets=targets,
        baseline_features=np.array(baseline_features, float),
        patient_indices=patient_indices,
        folds=assign_folds(patient_indices, strata, seed),
        classes=classes,
        leads=leads,
        in_millivolts=in_millivolts,
    )


def assign_folds(patient_indices: np.ndarray, strata: np.ndarray, seed: int) -> np.ndarray:
    """Assign each recording its patient's fold, round-robin in order of the highest stratum."""
    patient_strata = np.full(patient_indices.max() + 1, -np.inf)
    np.maximum.at(patient_strata, patient_indices, strata)
    order = np.lexsort([np.random.default_rng(seed).random(len(patient_strata)), patient_strata])
    return order.argsort()[patient_indices] % FOLD_COUNT
