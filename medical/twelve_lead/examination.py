"""Rule-based examination of one window: measurements, ST criteria, interpretation and alerts."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from ...shared.patient import Patient
from ...shared.recording import Recording
from ...shared.signal.leads import TWELVE_LEADS
from ..urgency import IMMEDIATE, ROUTINE, SOON, URGENCIES
from .additional_leads import compute_additional_beats
from .delineator import Wave
from .fibrillatory_waves import has_fibrillatory_waves
from .interpretation import EcgFeatures, Interpretation, interpret_features, limits, reconcile_codes
from .interpretation.consistency import has_lbbb_morphology
from .interpretation.rhythm import get_rate_urgency, is_wide_complex_tachycardia
from .interpretation.summary import UNCLEAR_CODE
from .labels import AF_OR_FLUTTER, ATRIAL_FIBRILLATION_CODES
from .measurements import delineate_median_beat, measure_window
from .network import NetworkOutputs
from .pacing import has_pacing_spikes
from .preprocessing import WINDOW_S
from .st_criteria import apply_st_criteria
from .windows import EcgWindow

MIN_SUSPECTED_AF_PROBABILITY = 0.05  # from which fibrillatory waves decide


@dataclass(frozen=True)
class RuleAlert:
    """A result of a rule or of the VF detector, as opposed to a finding of the network."""

    code: str
    urgency: str  # one of URGENCIES
    text: str


@dataclass(frozen=True, kw_only=True)
class Examination:
    beat_waves: dict[str, Wave]
    features: EcgFeatures
    interpretation: Interpretation
    alerts: tuple[RuleAlert, ...]  # the most urgent first

    @property
    def is_emergency(self) -> bool:
        return self.interpretation.urgency == IMMEDIATE


def examine_window(
    recording: Recording,
    window: EcgWindow,
    outputs: NetworkOutputs,
    network_codes: Collection[str],
    patient: Patient,
) -> Examination:
    """Apply all rules. `network_codes` are the positive codes that apply to this window."""
    codes = set(network_codes)
    beat_waves = delineate_median_beat(
        window, in_af=not codes.isdisjoint(ATRIAL_FIBRILLATION_CODES)
    )
    measurements = measure_window(window, beat_waves, compute_additional_beats(recording, window))
    has_spikes = window.in_millivolts and has_pacing_spikes(
        recording, window, beat_waves.get("qrs")
    )
    if has_spikes:
        codes.add("PACE")
    elif has_lbbb_morphology(measurements):  # right ventricular pacing is negative in V6
        codes.discard("PACE")
    is_af_by_rule = _is_af_missed(window, beat_waves, codes, outputs)
    if is_af_by_rule:
        codes.add("AFIB")
        beat_waves = delineate_median_beat(window, in_af=True)
        measurements = replace(measurements, pr_ms=None, p_axis_deg=None)
    reconciled_codes = reconcile_codes(codes, outputs.probabilities, measurements, patient)
    features = EcgFeatures(
        codes=reconciled_codes,
        measurements=measurements,
        st_criteria=apply_st_criteria(
            measurements, patient, reconciled_codes, outputs.probabilities["MI"] or 0
        ),
        patient=patient,
        probabilities=outputs.probabilities,
        statements=outputs.statements,
        infarct_stage=outputs.infarct_stage,
        has_isolated_ectopy=window.ectopic_beat_count <= 1
        and recording.duration_s < 1.5 * WINDOW_S,
        is_complete=window.in_millivolts and window.leads == TWELVE_LEADS,
    )
    interpretation = interpret_features(features)
    alerts = list(_iter_alerts(features, interpretation))
    if has_spikes:
        alerts.append(_build_alert("pacing", ROUTINE, "pacemaker spikes before wide complexes"))
    if is_af_by_rule:
        alerts.append(_build_alert("fibrillatory_waves", SOON, "fibrillatory waves in V1"))
    if "CLBBB" in reconciled_codes - codes:
        alerts.append(_build_alert("left_block", SOON, "left bundle-branch block morphology"))
    return Examination(
        beat_waves=beat_waves,
        features=features,
        interpretation=interpretation,
        alerts=tuple(sorted(alerts, key=lambda alert: -URGENCIES.index(alert.urgency))),
    )


def _is_af_missed(
    window: EcgWindow, beat_waves: dict[str, Wave], codes: set[str], outputs: NetworkOutputs
) -> bool:
    """Look for fibrillatory waves where the network doubts, and in pacing without a P wave."""
    if not codes.isdisjoint(ATRIAL_FIBRILLATION_CODES) or not window.in_millivolts:
        return False
    is_suspected = (outputs.probabilities[AF_OR_FLUTTER] or 0) >= MIN_SUSPECTED_AF_PROBABILITY
    is_hidden = "PACE" in codes and "p" not in beat_waves
    return (is_suspected or is_hidden) and has_fibrillatory_waves(window)


def _iter_alerts(features: EcgFeatures, interpretation: Interpretation) -> Iterator[RuleAlert]:
    for pattern in features.st_criteria.patterns:
        if pattern.urgency >= SOON:
            yield _build_alert(f"st_{pattern.sign}", pattern.urgency, str(pattern))
    measurements = features.measurements
    rate_bpm = round(measurements.heart_rate_bpm or 0)
    if is_wide_complex_tachycardia(measurements):
        yield _build_alert(
            "wide_and_fast", IMMEDIATE, f"wide-complex tachycardia at {rate_bpm} bpm"
        )
    elif urgency := get_rate_urgency(measurements):
        name = "bradycardia" if rate_bpm < limits.MIN_NORMAL_BPM else "tachycardia"
        yield _build_alert("heart_rate", urgency, f"{name} at {rate_bpm} bpm")
    if (qtc_ms := measurements.qtc_adjusted_ms or 0) >= limits.MIN_MARKED_QTC_MS:
        yield _build_alert("long_qt", SOON, f"QTc of {qtc_ms:.0f} ms")
    if any(line.code == UNCLEAR_CODE for line in interpretation.lines):
        text = "Nothing abnormal reaches its threshold, but the ECG is not clearly normal"
        yield RuleAlert("unclear", URGENCIES[ROUTINE], text)


def _build_alert(code: str, urgency: int, text: str) -> RuleAlert:
    return RuleAlert(code, URGENCIES[urgency], f"Rule: {text}")
