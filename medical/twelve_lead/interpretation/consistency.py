"""Reconciliation of the network's labels with the measurements and with each other."""

from collections.abc import Collection, Mapping

from ....shared.patient import Patient
from ..labels import ATRIAL_FIBRILLATION_CODES
from ..measurements import MIN_WIDE_QRS_MS, Measurements
from ..st_criteria import MIN_BLOCK_QRS_MS
from ..voltage import has_lvh_voltage, list_low_voltage_groups
from . import limits

type Probabilities = Mapping[str, float | None]

SINUS_CODES = frozenset({"SR", "SARRH", "STACH", "SBRAD"})
AV_BLOCK_CODES = frozenset({"AVB", "1AVB", "LPR"})
P_WAVE_CODES = SINUS_CODES | AV_BLOCK_CODES | {"PAC", "SVARR", "LAO/LAE", "RAO/RAE"}
LEFT_BLOCK_CODES = frozenset({"CLBBB", "ILBBB"})
RIGHT_BLOCK_CODES = frozenset({"CRBBB", "IRBBB"})
FASCICULAR_CODES = frozenset({"LAFB/LPFB", "LAFB", "LPFB"})
BLOCK_CODES = LEFT_BLOCK_CODES | RIGHT_BLOCK_CODES | FASCICULAR_CODES | {"IVCD"}
INFARCT_CODES = frozenset({"MI", "AMI", "IMI", "LMI", "MI_LATERAL", "MI_POSTERIOR"})
HIGH_VOLTAGE_CODES = frozenset({"VCLVH", "HVOLT"})
ISCHAEMIA_CODES = frozenset({"ISC", "ISCA", "ISCI"})
ST_CODES = frozenset({"NST", "STD"})
T_CODES = frozenset({"NDT", "NT", "LOWT", "INVT"})
# These presume normal ventricular activation.
MORPHOLOGY_CODES = frozenset({
    *INFARCT_CODES, *HIGH_VOLTAGE_CODES, *ISCHAEMIA_CODES, *ST_CODES, *T_CODES,
    "HYP", "LVH", "RVH", "STTC", "STTC_OTHER", "DIG", "QWAVE", "ABQRS",
})  # fmt: skip


def reconcile_codes(
    network_codes: Collection[str],
    probabilities: Probabilities,
    measurements: Measurements,
    patient: Patient,
) -> frozenset[str]:
    """Remove the codes that a measurement or a stronger code excludes, and add those it implies."""
    codes = set(network_codes)
    _reconcile_rhythm(codes, probabilities, measurements)
    _reconcile_activation(codes, probabilities, measurements)
    _reconcile_fascicles(codes, measurements.axis_deg)
    _reconcile_voltage(codes, measurements, patient)
    qtc_ms = measurements.qtc_adjusted_ms
    if qtc_ms is not None and qtc_ms < limits.get_min_borderline_qtc_ms(patient):
        codes.discard("LNGQT")
    return frozenset(codes)


def is_high_degree_block_likelier(probabilities: Probabilities) -> bool:
    """Return whether an AV block is more probably of second or third degree than of first."""
    first, second, third = (probabilities.get(code) or 0 for code in ("1AVB", "2AVB", "3AVB"))
    return second + third > first


def _reconcile_rhythm(
    codes: set[str], probabilities: Probabilities, measurements: Measurements
) -> None:
    if not codes.isdisjoint(ATRIAL_FIBRILLATION_CODES):
        codes -= P_WAVE_CODES
    rate_bpm = round(measurements.heart_rate_bpm or 0)
    if rate_bpm >= limits.MIN_NORMAL_BPM:
        codes.discard("SBRAD")
    if rate_bpm <= limits.MAX_NORMAL_BPM:
        codes.discard("STACH")
    if codes & {"SBRAD", "STACH"}:
        codes.discard("SR")
    pr_ms = measurements.pr_ms
    if pr_ms is not None and pr_ms <= limits.MAX_NORMAL_PR_MS:
        codes -= {"1AVB", "LPR"} if is_high_degree_block_likelier(probabilities) else AV_BLOCK_CODES
    if pr_ms is not None and pr_ms > limits.MAX_PRE_EXCITED_PR_MS:
        codes.discard("WPW")


def _reconcile_activation(
    codes: set[str], probabilities: Probabilities, measurements: Measurements
) -> None:
    """Leave at most one of ventricular pacing, pre-excitation and the bundle-branch blocks."""
    qrs_ms = measurements.qrs_ms
    if "PACE" in codes:
        if qrs_ms is None or qrs_ms >= MIN_BLOCK_QRS_MS:
            codes -= MORPHOLOGY_CODES | BLOCK_CODES | AV_BLOCK_CODES | SINUS_CODES
            codes -= {"CD", "WPW", "LVOLT"}
            return
        # Before a narrow complex a spike is atrial or an artifact, and must not hide an infarct.
        codes -= {"PACE"} if codes & INFARCT_CODES else SINUS_CODES
    if "WPW" in codes:
        codes -= MORPHOLOGY_CODES | BLOCK_CODES | AV_BLOCK_CODES
        return

    if has_lbbb_morphology(measurements):
        codes -= RIGHT_BLOCK_CODES
        codes.add("CLBBB")
    if qrs_ms is not None and qrs_ms < limits.MIN_INCOMPLETE_LBBB_QRS_MS:
        codes -= LEFT_BLOCK_CODES
    if qrs_ms is not None and qrs_ms < limits.MIN_INCOMPLETE_RBBB_QRS_MS:
        if codes & RIGHT_BLOCK_CODES and codes.isdisjoint(FASCICULAR_CODES | AV_BLOCK_CODES):
            codes.discard("CD")
        codes -= RIGHT_BLOCK_CODES
    if blocks := codes & (LEFT_BLOCK_CODES | RIGHT_BLOCK_CODES):
        block = max(sorted(blocks), key=lambda code: probabilities.get(code) or 0)
        if qrs_ms is not None:  # the network decides the side, and the duration the degree
            side = "L" if block in LEFT_BLOCK_CODES else "R"
            block = f"{'C' if qrs_ms >= MIN_WIDE_QRS_MS else 'I'}{side}BBB"
        codes -= blocks | {"IVCD"}
        codes.add(block)
    elif qrs_ms is not None and qrs_ms >= MIN_WIDE_QRS_MS:
        codes.add("IVCD")
    elif qrs_ms is not None and qrs_ms < limits.MAX_NORMAL_QRS_MS:
        codes.discard("IVCD")
    if "CLBBB" in codes:
        codes -= MORPHOLOGY_CODES | FASCICULAR_CODES
    if "ILBBB" in codes:
        codes -= FASCICULAR_CODES


def _reconcile_fascicles(codes: set[str], axis_deg: float | None) -> None:
    """Let the axis decide which fascicle is blocked, if any."""
    blocks = codes & FASCICULAR_CODES
    codes -= FASCICULAR_CODES
    if not blocks or axis_deg is None:
        return
    if limits.MIN_LEFT_AXIS_DEG <= axis_deg <= limits.MAX_LAFB_AXIS_DEG:
        block = "LAFB"
    elif axis_deg >= limits.MAX_NORMAL_AXIS_DEG:
        block = "LPFB"
    else:
        return
    if block in blocks or blocks == {"LAFB/LPFB"}:
        codes |= {"LAFB/LPFB", block}


def _reconcile_voltage(codes: set[str], measurements: Measurements, patient: Patient) -> None:
    if not (levels := measurements.leads):
        codes -= {"LVOLT", *HIGH_VOLTAGE_CODES}
        return
    low_groups = list_low_voltage_groups(levels)
    has_high_voltage = has_lvh_voltage(levels, patient)
    if not has_high_voltage:
        codes -= HIGH_VOLTAGE_CODES
    if "chest" in low_groups:
        codes -= {"LVH", *HIGH_VOLTAGE_CODES}
    if low_groups and not codes & {"LVH", *HIGH_VOLTAGE_CODES}:
        codes.add("LVOLT")
    else:
        codes.discard("LVOLT")


def has_lbbb_morphology(measurements: Measurements) -> bool:
    """Return whether the QRS complex is very wide, negative in V1, and positive in I and V6."""
    leads = measurements.leads or {}
    is_very_wide = (measurements.qrs_ms or 0) >= limits.MIN_LBBB_MORPHOLOGY_QRS_MS
    if not is_very_wide or not {"I", "V1", "V6"} <= leads.keys():
        return False
    r_ratios = {name: lead.r_mv / max(lead.depth_mv, 0.01) for name, lead in leads.items()}
    return r_ratios["V1"] < 0.33 and r_ratios["I"] > 2 and r_ratios["V6"] > 2
