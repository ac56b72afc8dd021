"""The lines for ST and T changes that are no emergency, and for the QT interval."""

from collections import defaultdict
from collections.abc import Iterator

from ...urgency import IMMEDIATE, SOON
from ..measurements import MIN_WIDE_QRS_MS
from ..st_patterns import CAUSE_DESCRIPTIONS, CONTRADICTION, SIGN_NAMES, Cause, Sign, StPattern
from . import limits
from .consistency import INFARCT_CODES, ISCHAEMIA_CODES, ST_CODES, T_CODES
from .depolarisation import has_repolarisation_abnormality_of_lvh
from .infarction import describe_leads, describe_territories
from .lines import EcgFeatures, Line, Severity, join_words


def iter_st_t_lines(features: EcgFeatures) -> Iterator[Line]:
    """Yield the measured changes, or else the network's. Beside an ST alarm, yield nothing."""
    patterns = features.st_criteria.patterns
    if any(pattern.urgency == IMMEDIATE for pattern in patterns):
        return
    if elevations := [pattern for pattern in patterns if pattern.sign is Sign.ELEVATION]:
        yield _build_elevation_line(elevations)
    changes = [
        pattern for pattern in patterns if pattern.sign in (Sign.DEPRESSION, Sign.T_INVERSION)
    ]
    if primary := [pattern for pattern in changes if pattern.cause is None]:
        yield _build_primary_change_line(primary, features)
    elif features.codes & ISCHAEMIA_CODES:
        yield _build_ischaemia_line(features)
    elif has_repolarisation_abnormality_of_lvh(features):
        return
    elif changes and (cause := changes[0].cause):
        yield Line("SECONDARY_STT", f"ST and T-wave changes, {CAUSE_DESCRIPTIONS[cause]}")
    elif line := _build_non_specific_line(features) or _build_t_axis_line(features):
        yield line


def iter_qt_lines(features: EcgFeatures) -> Iterator[Line]:
    measurements = features.measurements
    qtc_ms = measurements.qtc_adjusted_ms
    if qtc_ms is None:
        if "LNGQT" in features.codes:
            yield Line("LNGQT", "Possibly prolonged QT interval", Severity.BORDERLINE)
        return
    is_wide = (measurements.qrs_ms or 0) >= MIN_WIDE_QRS_MS
    value = f"(QTc {qtc_ms:.0f} ms{', adjusted for the wide QRS' if is_wide else ''})"
    if qtc_ms >= limits.MIN_MARKED_QTC_MS:
        yield Line("LNGQT", f"Markedly prolonged QT interval {value}", urgency=SOON)
    elif qtc_ms >= limits.MIN_PROLONGED_QTC_MS:
        yield Line("LNGQT", f"Prolonged QT interval {value}")
    elif qtc_ms >= limits.get_min_borderline_qtc_ms(features.patient):
        yield Line("LNGQT", f"Borderline prolonged QT interval {value}", Severity.BORDERLINE)
    elif qtc_ms <= limits.MAX_SHORT_QTC_MS and not is_wide:
        yield Line("SHORT_QT", f"Short QT interval {value}", Severity.BORDERLINE)


def _build_elevation_line(patterns: list[StPattern]) -> Line:
    cause = patterns[0].cause or Cause.EARLY_REPOLARISATION
    text = f"ST elevation in {describe_leads(patterns)}, {CAUSE_DESCRIPTIONS[cause]}"
    severity = Severity.BORDERLINE if cause is Cause.EARLY_REPOLARISATION else Severity.ABNORMAL
    return Line(f"STE {cause}", text, severity, max(pattern.urgency for pattern in patterns))


def _build_primary_change_line(patterns: list[StPattern], features: EcgFeatures) -> Line:
    signs_by_leads = defaultdict(list)
    for sign in (Sign.DEPRESSION, Sign.T_INVERSION):
        if matching := [pattern for pattern in patterns if pattern.sign is sign]:
            signs_by_leads[describe_leads(matching)].append(SIGN_NAMES[sign])
    changes = [f"{join_words(signs)} in {leads}" for leads, signs in signs_by_leads.items()]
    territory = describe_territories(patterns)
    text = f"{join_words(changes)}, consider {territory} ischaemia"
    if any(pattern.is_contradicted for pattern in patterns):
        text += f"; {CONTRADICTION}"
    urgency = SOON if features.codes & ISCHAEMIA_CODES else max(item.urgency for item in patterns)
    return Line("ISCHAEMIA", text, urgency=urgency)


def _build_ischaemia_line(features: EcgFeatures) -> Line:
    territories = []
    if "ISCA" in features.codes:
        probabilities = {
            "anterior": features.sum_statements("ISCAN", "ISCAS"),
            "anterolateral": features.sum_statements("ISCAL"),
            "lateral": features.sum_statements("ISCLA"),
        }
        territories.append(max(probabilities, key=probabilities.__getitem__))
    if "ISCI" in features.codes:
        territories.append("inferior")
    if not territories and has_repolarisation_abnormality_of_lvh(features):
        return Line("ISCHAEMIA", "Ischaemia superimposed on hypertrophy not excluded", urgency=SOON)
    location = f"{join_words(territories)} " if territories else ""
    text = f"ST and T-wave abnormality, consider {location}ischaemia"
    return Line("ISCHAEMIA", text, urgency=SOON)


def _build_non_specific_line(features: EcgFeatures) -> Line | None:
    codes = features.codes
    parts = ["ST"] * bool(codes & ST_CODES) + ["T-wave"] * bool(codes & T_CODES)
    is_qt_change = "LNGQT" in codes and "DIG" not in codes
    if not parts and (is_qt_change or not codes & {"STTC", "STTC_OTHER", "DIG"}):
        return None
    text = f"Non-specific {join_words(parts or ['ST', 'T-wave'])} abnormality"
    return Line("STTC", text + (", possibly digitalis effect" if "DIG" in codes else ""))


def _build_t_axis_line(features: EcgFeatures) -> Line | None:
    """Report a T axis that is abnormal and far from that of a normally conducted QRS complex."""
    measurements = features.measurements
    t_axis_deg = measurements.t_axis_deg
    is_wide = (measurements.qrs_ms or 0) >= MIN_WIDE_QRS_MS
    is_explained = is_wide or features.codes & {"PACE", "WPW", "LVH", *INFARCT_CODES}
    if t_axis_deg is None or measurements.axis_deg is None or is_explained:
        return None
    min_axis_deg, max_axis_deg = limits.NORMAL_T_AXIS_RANGE_DEG
    angle_deg = abs((t_axis_deg - measurements.axis_deg + 180) % 360 - 180)
    if min_axis_deg <= t_axis_deg <= max_axis_deg or angle_deg <= limits.MAX_NORMAL_QRS_T_ANGLE_DEG:
        return None
    return Line("T_AXIS", "Abnormal T axis, with a wide QRS-T angle", Severity.BORDERLINE)
