"""The lines for the rhythm, AV conduction and premature beats."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ....shared.spans import Span
from ...urgency import IMMEDIATE, NO_FINDING, ROUTINE, SOON
from ..labels import ATRIAL_FIBRILLATION_CODES, LABELS
from ..measurements import MIN_WIDE_QRS_MS, Measurements
from . import limits
from .consistency import AV_BLOCK_CODES, SINUS_CODES, is_high_degree_block_likelier
from .lines import EcgFeatures, Line, Severity

VENTRICULAR_NAMES = {"vf": "Ventricular fibrillation or flutter", "vt": "Ventricular tachycardia"}
ECTOPY_NAMES = {
    "PVC": "Premature ventricular complexes",
    "PAC": "Premature atrial complexes",
    "BIGU": "Bigeminy",
}


def iter_rhythm_lines(features: EcgFeatures) -> Iterator[Line]:
    """Yield exactly one rhythm, and then what modifies it."""
    rhythm = _build_rhythm_line(features)
    rate_urgency = get_rate_urgency(features.measurements)
    if rate_urgency == IMMEDIATE:
        rhythm = replace(rhythm, severity=Severity.ABNORMAL)
    yield replace(rhythm, urgency=max(rhythm.urgency, rate_urgency))
    for line in (*_iter_av_conduction_lines(features), *_iter_ectopy_lines(features, rhythm)):
        yield replace(line, modifies_rhythm=True)


def list_ventricular_lines(episodes: Sequence[Span]) -> list[Line]:
    """List a line for each kind among the episodes of `find_ventricular_rhythms`, VF first."""
    kinds = {episode.kind for episode in episodes}
    return [
        Line(kind.upper(), name, urgency=IMMEDIATE)
        for kind, name in VENTRICULAR_NAMES.items()
        if kind in kinds
    ]


def get_rate_urgency(measurements: Measurements) -> int:
    """Return the urgency of the heart rate, as an index into `URGENCIES`."""
    rate_bpm = round(measurements.heart_rate_bpm or 0)
    is_extreme = not limits.MIN_ROUTINE_BPM <= rate_bpm <= limits.MAX_ROUTINE_BPM
    if is_extreme or is_wide_complex_tachycardia(measurements):
        return IMMEDIATE
    return NO_FINDING if limits.MIN_BENIGN_BPM <= rate_bpm <= limits.MAX_NORMAL_BPM else ROUTINE


def is_wide_complex_tachycardia(measurements: Measurements) -> bool:
    is_fast = round(measurements.heart_rate_bpm or 0) >= limits.MIN_WIDE_TACHYCARDIA_BPM
    return is_fast and (measurements.qrs_ms or 0) >= MIN_WIDE_QRS_MS


def _build_rhythm_line(features: EcgFeatures) -> Line:
    codes = features.codes
    measurements = features.measurements
    rate_bpm = round(measurements.heart_rate_bpm or 0)
    af_code = next((code for code in ATRIAL_FIBRILLATION_CODES if code in codes), None)
    if af_code:
        return Line(af_code, LABELS[af_code].name + _describe_response(features), urgency=SOON)
    if is_wide_complex_tachycardia(measurements):
        return Line("WCT", "Wide-complex tachycardia, ventricular tachycardia not excluded")
    if "PACE" in codes:
        is_ventricular = features.is_ventricular_paced
        return Line("PACE", "Ventricular-paced rhythm" if is_ventricular else "Paced rhythm")
    # The network infers sinus bradycardia and tachycardia largely from the rate.
    is_extreme_rate = not limits.MIN_ROUTINE_BPM <= rate_bpm <= limits.MAX_ROUTINE_BPM
    is_doubtful = is_extreme_rate and measurements.pr_ms is None
    is_named_sinus = not codes.isdisjoint(SINUS_CODES) and not is_doubtful
    if not is_named_sinus and rate_bpm > limits.MAX_ROUTINE_BPM and measurements.qrs_ms:
        return Line("SVT", "Supraventricular tachycardia")
    if not is_named_sinus and measurements.pr_ms is None:
        if rate_bpm < limits.MIN_BENIGN_BPM:
            text = "Bradycardia without conducted P waves, consider AV block or sinus arrest"
            return Line("ESCAPE", text, urgency=SOON)
        name = "Tachycardia" if rate_bpm > limits.MAX_NORMAL_BPM else "Rhythm"
        return Line("UNDETERMINED", f"{name} of undetermined origin", Severity.BORDERLINE)
    kind = "rhythm"
    if not limits.MIN_NORMAL_BPM <= rate_bpm <= limits.MAX_NORMAL_BPM:
        kind = "bradycardia" if rate_bpm < limits.MIN_NORMAL_BPM else "tachycardia"
    min_axis_deg, max_axis_deg = limits.SINUS_P_AXIS_RANGE_DEG
    p_axis_deg = measurements.p_axis_deg
    if p_axis_deg is not None and not min_axis_deg <= p_axis_deg <= max_axis_deg:
        text = f"Unusual P axis, possible ectopic atrial {kind}"
        return Line("ECTOPIC_ATRIAL", text, Severity.BORDERLINE)
    severity = Severity.NORMAL if kind == "rhythm" else Severity.VARIANT
    name = "Marked sinus" if rate_bpm < limits.MIN_ROUTINE_BPM else "Sinus"
    code = {"rhythm": "SR", "bradycardia": "SBRAD", "tachycardia": "STACH"}[kind]
    return Line(code, f"{name} {kind}", severity, NO_FINDING)


def _describe_response(features: EcgFeatures) -> str:
    """Describe the ventricular response to atrial fibrillation or flutter."""
    rate_bpm = round(features.measurements.heart_rate_bpm or 0)
    if is_wide_complex_tachycardia(features.measurements):
        return " with a rapid, wide-complex response, ventricular tachycardia not excluded"
    if "PACE" in features.codes:
        return " with ventricular pacing"
    if rate_bpm > limits.MAX_NORMAL_BPM:
        return " with rapid ventricular response"
    return " with slow ventricular response" if rate_bpm < limits.MIN_NORMAL_BPM else ""


def _iter_av_conduction_lines(features: EcgFeatures) -> Iterator[Line]:
    codes = features.codes
    pr_ms = features.measurements.pr_ms
    if features.is_ventricular_paced or codes & {"WPW", *ATRIAL_FIBRILLATION_CODES}:
        return
    if "AVB" in codes and is_high_degree_block_likelier(features.probabilities):
        yield Line("HIGH_AVB", "Possible second- or third-degree AV block", urgency=SOON)
    elif is_wide_complex_tachycardia(features.measurements):
        return
    elif pr_ms is None:
        if codes & AV_BLOCK_CODES:
            yield Line("1AVB", "Possible AV block", Severity.BORDERLINE)
    elif pr_ms > limits.MAX_BORDERLINE_PR_MS:
        yield Line("1AVB", "First-degree AV block")
    elif pr_ms > limits.MAX_NORMAL_PR_MS and codes & AV_BLOCK_CODES:
        yield Line("1AVB", "Borderline first-degree AV block", Severity.BORDERLINE)
    elif pr_ms > limits.MAX_NORMAL_PR_MS:  # within the measurement error of the limit
        yield Line("1AVB", "Borderline long PR interval", Severity.VARIANT, NO_FINDING)
    elif pr_ms < limits.MIN_NORMAL_PR_MS:
        yield Line("SHORT_PR", "Short PR interval", Severity.VARIANT, NO_FINDING)


def _iter_ectopy_lines(features: EcgFeatures, rhythm: Line) -> Iterator[Line]:
    codes = features.codes
    if "SARRH" in codes and rhythm.code in SINUS_CODES and not codes & {"PAC", "SVARR"}:
        yield Line("SARRH", "Sinus arrhythmia", Severity.VARIANT, NO_FINDING)
    for code, name in ECTOPY_NAMES.items():
        if code == "PVC" and rhythm.code in ATRIAL_FIBRILLATION_CODES:
            name = "Premature ventricular or aberrantly conducted complexes"
        if code in codes:
            yield Line(code, name, Severity.ABNORMAL if code == "BIGU" else Severity.BORDERLINE)
    if "SVARR" in codes and "PAC" not in codes:
        yield Line("SVARR", "Supraventricular arrhythmia", Severity.BORDERLINE)
