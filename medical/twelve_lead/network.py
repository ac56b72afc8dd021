"""Inference with the `diagnosis` model on one window, and calibration of its outputs."""

from dataclasses import dataclass
from functools import cached_property
from math import isnan
from typing import Literal

import numpy as np

from ...shared.models.loader import load_model
from ...shared.signal.activations import apply_sigmoid
from .labels import (
    ACUTE_INDEX,
    AF_OR_FLUTTER,
    AGE_INDEX,
    ATRIAL_FIBRILLATION_CODES,
    CODE_BY_STATEMENT,
    FEMALE_INDEX,
    OUTPUT_COUNT,
    TARGET_INDEX_BY_CODE,
    TARGETS,
    list_not_assessed,
)
from .lead_sets import UNNAMED_LEAD, select_lead_set
from .network_inputs import AGE_MEAN_YEARS, AGE_STD_YEARS, DiagnosisInputs, build_network_inputs
from .statements import STATEMENTS
from .windows import EcgWindow

type InfarctStage = Literal["acute", "old"]

# Between these probabilities of an acute stage, an infarct's age is undetermined.
MAX_OLD_PROBABILITY = 0.02
MIN_ACUTE_PROBABILITY = 0.5
_FORMAT_1_INPUT_COUNT = 4
# (group, target): whether the target's statements are all in the group.
_IS_IN_GROUP = np.array(
    [[set(target) <= set(group) for target in TARGETS] for group in TARGETS[len(STATEMENTS) :]]
)


@dataclass(frozen=True, eq=False)
class NetworkOutputs:
    """The calibrated outputs for a window or a recording. What is not assessed is None."""

    values: np.ndarray  # see `OUTPUT_COUNT`; NaN where the model has no such output
    leads: tuple[str, ...]
    in_millivolts: bool

    @cached_property
    def probabilities(self) -> dict[str, float | None]:
        """The probability of each of `CODES`."""
        probabilities = {code: self._optional_values[i] for code, i in TARGET_INDEX_BY_CODE.items()}
        not_assessed = list_not_assessed(self.leads, self.in_millivolts)
        return probabilities | {label.code: None for label in not_assessed}

    @cached_property
    def statements(self) -> dict[str, float | None]:
        """The probability of each of `STATEMENTS`."""
        return {
            statement: self.probabilities[CODE_BY_STATEMENT[statement]] and value
            for statement, value in zip(STATEMENTS, self._optional_values, strict=False)
        }

    @cached_property
    def positive_codes(self) -> frozenset[str]:
        """The codes that reach their thresholds, with at most one of fibrillation and flutter."""
        codes = {
            code
            for code, threshold in get_thresholds().items()
            if (self.probabilities[code] or 0) >= threshold
        }
        if af_codes := codes & {AF_OR_FLUTTER, *ATRIAL_FIBRILLATION_CODES}:
            likelier = max(
                ATRIAL_FIBRILLATION_CODES, key=lambda code: self.probabilities[code] or 0
            )
            codes = codes - af_codes | {likelier}
        return frozenset(codes)

    @property
    def acute_probability(self) -> float | None:
        """The probability that an infarct is acute, given that there is one."""
        return self._get_named_lead_value(ACUTE_INDEX)

    @property
    def infarct_stage(self) -> InfarctStage | None:
        """The stage of an infarct; None if it is undetermined, or if there is no infarct."""
        if self.acute_probability is None or "MI" not in self.positive_codes:
            return None
        if self.acute_probability >= MIN_ACUTE_PROBABILITY:
            return "acute"
        # A wall that the leads do not face may be acutely injured.
        is_old = self.acute_probability <= MAX_OLD_PROBABILITY
        return "old" if is_old and select_lead_set(self.leads) == "twelve leads" else None

    @property
    def estimated_age(self) -> float | None:
        """The age in years, estimated from the trace alone."""
        return self._get_named_lead_value(AGE_INDEX)

    @property
    def female_probability(self) -> float | None:
        """The probability of female sex, estimated from the trace alone."""
        return self._get_named_lead_value(FEMALE_INDEX)

    @cached_property
    def _optional_values(self) -> list[float | None]:
        return [None if isnan(value) else value for value in self.values.tolist()]

    def _get_named_lead_value(self, index: int) -> float | None:
        return None if UNNAMED_LEAD in self.leads else self._optional_values[index]


@dataclass(frozen=True, eq=False)
class WindowPrediction:
    window: EcgWindow  # after correcting any arm lead reversal
    outputs: NetworkOutputs
    arms_swapped: bool


def get_thresholds() -> dict[str, float]:
    """Return the probability at which each code becomes a finding. Rare codes have none."""
    return load_model("diagnosis").card.settings["thresholds"]


def predict_window(
    window: EcgWindow, age: float | None = None, sex: str | None = None
) -> WindowPrediction:
    """Predict calibrated outputs, after detecting and correcting arm lead reversal."""
    logits, swap_logits = run_network(build_network_inputs(window, age, sex))
    swap_thresholds = load_model("diagnosis").card.settings["swap_logits"]
    is_reversed = bool(swap_logits[0] > swap_thresholds[select_lead_set(window.leads)])
    arms_swapped = "I" in window.leads and is_reversed
    if arms_swapped:
        window = window.swap_arm_leads()
        logits, _ = run_network(build_network_inputs(window, age, sex))
    values = calibrate_logits(logits, window.leads)[0]
    outputs = NetworkOutputs(values, window.leads, window.in_millivolts)
    return WindowPrediction(window, outputs, arms_swapped)


def run_network(inputs: DiagnosisInputs) -> tuple[np.ndarray, np.ndarray]:
    """Return the logits as (rows, `OUTPUT_COUNT`), and the logits of arm lead reversal."""
    model = load_model("diagnosis")
    is_format_1 = "format" not in model.card.settings
    logits, swap_logits = model.run(*inputs[: _FORMAT_1_INPUT_COUNT if is_format_1 else None])
    return _expand_outputs(logits), swap_logits


def calibrate_logits(logits: np.ndarray, leads: tuple[str, ...]) -> np.ndarray:
    """Convert `run_network`'s logits to probabilities, and to an age in years.

    Each group of statements is raised to the highest probability within it.
    """
    calibration = load_model("diagnosis").card.settings["calibration"][select_lead_set(leads)]
    slopes, intercepts = _expand_outputs(
        np.array([calibration["slopes"], calibration["intercepts"]])
    )
    scaled = logits * slopes + intercepts
    values = apply_sigmoid(scaled)
    values[:, AGE_INDEX] = AGE_MEAN_YEARS + AGE_STD_YEARS * scaled[:, AGE_INDEX]
    groups = values[:, len(STATEMENTS) : len(TARGETS)]
    members = np.nan_to_num(values[:, None, : len(TARGETS)]) * _IS_IN_GROUP
    np.maximum(groups, members.max(2), out=groups)
    return values


def _expand_outputs(columns: np.ndarray) -> np.ndarray:
    """Arrange (rows, model outputs) as (rows, `OUTPUT_COUNT`), with NaN for absent outputs.

    A card without `format`, from version 0.1, has an output for each key of its `thresholds`, and
    a single one for fibrillation and flutter.
    """
    settings = load_model("diagnosis").card.settings
    if "format" in settings:
        return columns
    expanded = np.full((len(columns), OUTPUT_COUNT), np.nan)
    expanded[:, [TARGET_INDEX_BY_CODE[code] for code in settings["thresholds"]]] = columns
    for code in ("AFLT", AF_OR_FLUTTER):
        expanded[:, TARGET_INDEX_BY_CODE[code]] = expanded[:, TARGET_INDEX_BY_CODE["AFIB"]]
    return expanded
