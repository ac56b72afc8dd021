"""The lines for intraventricular conduction, the QRS axis, voltage and hypertrophy."""

from collections.abc import Iterator

from ...urgency import NO_FINDING, SOON
from ..labels import ATRIAL_FIBRILLATION_CODES, LABELS
from ..st_patterns import Cause
from ..voltage import list_low_voltage_groups
from . import limits
from .consistency import AV_BLOCK_CODES, HIGH_VOLTAGE_CODES
from .lines import EcgFeatures, Line, Severity, join_words, uncapitalize

BLOCK_SEVERITIES = {
    "CLBBB": Severity.ABNORMAL,
    "ILBBB": Severity.ABNORMAL,
    "CRBBB": Severity.ABNORMAL,
    "IRBBB": Severity.BORDERLINE,
    "IVCD": Severity.ABNORMAL,
    "LAFB": Severity.ABNORMAL,
    "LPFB": Severity.ABNORMAL,
}
CHAMBER_CODES = ("LAO/LAE", "RAO/RAE", "RVH")


def iter_conduction_lines(features: EcgFeatures) -> Iterator[Line]:
    codes = features.codes
    if "WPW" in codes:
        yield Line(
            "WPW", "Ventricular pre-excitation (Wolff-Parkinson-White pattern)", urgency=SOON
        )
    for code, severity in BLOCK_SEVERITIES.items():
        if code in codes:
            is_bifascicular = code in ("LAFB", "LPFB") and "CRBBB" in codes
            text = LABELS[code].name + (" (bifascicular block)" if is_bifascicular else "")
            yield Line(code, text, severity, LABELS[code].urgency)
    is_explained = codes & {"WPW", *BLOCK_SEVERITIES, *AV_BLOCK_CODES} or _has_left_axis(features)
    if "CD" in codes and not is_explained:
        yield Line("CD", "Possible minor conduction disturbance", Severity.BORDERLINE)


def iter_axis_lines(features: EcgFeatures) -> Iterator[Line]:
    """Yield an axis deviation, unless pacing, pre-excitation or a fascicular block implies it."""
    axis_deg = features.measurements.axis_deg
    if axis_deg is None or features.is_ventricular_paced or features.codes & {"WPW", "LAFB/LPFB"}:
        return
    if axis_deg < limits.MIN_LEFT_AXIS_DEG:
        yield Line("EXTREME_AXIS", "Extreme axis deviation")
    elif _has_left_axis(features):
        yield Line("LEFT_AXIS", "Left axis deviation", Severity.BORDERLINE)
    elif axis_deg > limits.MAX_RIGHTWARD_AXIS_DEG:
        yield Line("RIGHT_AXIS", "Right axis deviation", Severity.BORDERLINE)
    elif axis_deg > limits.MAX_NORMAL_AXIS_DEG:
        yield Line("RIGHT_AXIS", "Rightward axis", Severity.VARIANT, NO_FINDING)


def iter_hypertrophy_lines(features: EcgFeatures) -> Iterator[Line]:
    codes = features.codes
    if "LVOLT" in codes and not features.is_ventricular_paced:
        groups = list_low_voltage_groups(features.measurements.leads or {})
        text = f"Low QRS voltage in the {join_words(groups)} leads"
        yield Line(f"LVOLT {groups[-1]}", text, Severity.BORDERLINE)
    for code in CHAMBER_CODES:
        if code in codes:
            yield Line(code, LABELS[code].name)
    if has_repolarisation_abnormality_of_lvh(features):
        yield Line("LVH", f"{LABELS['LVH'].name} with repolarisation abnormality")
    elif "LVH" in codes:
        yield Line("LVH", LABELS["LVH"].name)
    elif codes & HIGH_VOLTAGE_CODES:
        text = "Voltage criteria for left ventricular hypertrophy, may be a normal variant"
        yield Line("LVH", text, Severity.BORDERLINE)
    elif "HYP" in codes and codes.isdisjoint(CHAMBER_CODES):
        has_p_wave = features.measurements.pr_ms and codes.isdisjoint(ATRIAL_FIBRILLATION_CODES)
        candidates = ("LVH", *CHAMBER_CODES) if has_p_wave else ("LVH", "RVH")
        code = max(candidates, key=lambda code: features.probabilities.get(code) or 0)
        yield Line("HYP", f"Possible {uncapitalize(LABELS[code].name)}", Severity.BORDERLINE)


def has_repolarisation_abnormality_of_lvh(features: EcgFeatures) -> bool:
    is_secondary = any(item.cause is Cause.HYPERTROPHY for item in features.st_criteria.patterns)
    return is_secondary or {"LVH", "STTC"} <= features.codes


def _has_left_axis(features: EcgFeatures) -> bool:
    return (features.measurements.axis_deg or 0) < limits.MIN_NORMAL_AXIS_DEG
