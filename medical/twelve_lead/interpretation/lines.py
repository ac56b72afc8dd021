"""One line of an interpretation, and the features from which the lines are derived."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum

from ....shared.patient import Patient
from ...urgency import ROUTINE
from ..measurements import Measurements
from ..st_patterns import StCriteria


class Severity(IntEnum):
    NORMAL = 0
    VARIANT = 1  # the ECG is "otherwise normal"
    BORDERLINE = 2
    ABNORMAL = 3


@dataclass(frozen=True)
class Line:
    """One statement about the ECG."""

    code: str  # the same for the same finding in another ECG, even if the wording differs
    text: str
    severity: Severity = Severity.ABNORMAL
    urgency: int = ROUTINE  # an index into URGENCIES
    modifies_rhythm: bool = False  # printed after the rhythm, as in "Sinus rhythm with …"


@dataclass(frozen=True, kw_only=True)
class EcgFeatures:
    """Everything that the interpretation depends on."""

    codes: frozenset[str]  # from `reconcile_codes`
    measurements: Measurements
    st_criteria: StCriteria
    patient: Patient = field(default_factory=Patient)
    probabilities: Mapping[str, float | None] = field(default_factory=dict)  # by code
    statements: Mapping[str, float | None] = field(default_factory=dict)  # by SCP statement
    infarct_stage: str | None = None
    has_isolated_ectopy: bool = False  # at most one ectopic beat, in a recording of one window
    is_complete: bool = True  # twelve leads, in millivolts

    @property
    def is_ventricular_paced(self) -> bool:
        return "PACE" in self.codes and self.st_criteria.is_confounded

    def sum_statements(self, *statements: str) -> float:
        """Sum the probabilities of `statements`, of which those not assessed count as 0."""
        return sum(self.statements.get(statement) or 0 for statement in statements)


def join_words(words: Sequence[str]) -> str:
    """Join `words` as in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def capitalize(text: str) -> str:
    """Capitalise the first letter only, which keeps abbreviations such as ST."""
    return text[:1].upper() + text[1:]


def uncapitalize(text: str) -> str:
    """Lower the first letter, unless the text starts with an abbreviation."""
    return text[0].lower() + text[1:] if text[1:2].islower() else text
