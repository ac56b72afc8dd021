"""Interpretation of a resting ECG: findings, measurements, ST criteria and urgency."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...shared.analysis import Analysis, RecordingSource, to_analysis
from ...shared.errors import UnusableError
from ...shared.patient import Patient
from ...shared.progress import Progress, no_progress
from ...shared.recording import Recording
from ...shared.spans import Span
from ..arguments import build_report_arguments
from ..sign_off import SignOff
from ..urgency import IMMEDIATE, NO_FINDING, URGENCIES
from ..vf import find_ventricular_rhythms
from .attribution import Evidence, compute_evidence
from .comparison import Matcher, compare_diagnoses
from .examination import RuleAlert, examine_window
from .interpretation import Interpretation, Line, Severity
from .interpretation.lines import uncapitalize
from .interpretation.rhythm import VENTRICULAR_NAMES, list_ventricular_lines
from .interpretation.summary import UNCLEAR_CODE
from .labels import ATRIAL_FIBRILLATION_CODES, LABELS, NotAssessed, list_not_assessed
from .lead_sets import list_unseen_territories
from .limitations import iter_limitations
from .measurements import Measurements, delineate_median_beat
from .network import WindowPrediction, get_thresholds
from .prediction_timeline import EMERGENCY, PredictionTimeline
from .preprocessing import WINDOW_S
from .result import Diagnosis, Finding
from .st_patterns import StCriteria
from .statements import STATEMENTS
from .windows import MIN_INTERVALS, WindowReader

CONFOUNDER_CODES = frozenset({"PACE", "CLBBB"})  # these decide which ST rules apply to a window


def diagnose(
    recording: RecordingSource,
    patient: Patient | None = None,
    *,
    previous: RecordingSource | None = None,
    match: Matcher | None = None,
    sign_off: SignOff | None = None,
    with_evidence: bool = False,
    progress: Progress = no_progress,
) -> Diagnosis:
    """Interpret a resting ECG with the diagnostic network and the ST criteria.

    Parameters
    ----------
    recording : path, Recording or Analysis
        A waveform of any length: twelve leads, the six limb leads, lead I or any other subset.
    patient : Patient, optional
        The identifier, age and sex. Each overrides the file's.
    previous : path, Recording or Analysis, optional
        An earlier ECG of the same patient, to compare with.
    match : callable, optional
        Decides whether `previous` is of the same patient, such as `ecgid.match_recordings`.
    sign_off : SignOff, optional
        The reader who confirms the result. By default it is unconfirmed.
    with_evidence : bool, optional
        Whether to compute the occlusion attribution of each abnormal finding.
    progress : callable, optional
        Called with a stage name and its completed fraction.

    Returns
    -------
    Diagnosis
        The interpretation, with its findings, alerts, measurements and urgency.

    Raises
    ------
    UnreadableError
        If `recording` cannot be read or holds no waveform.
    UnusableError
        If it shows neither VF, VT nor three beats within a 10 s window.
    """
    analysis = to_analysis(recording, progress)
    patient = analysis.recording.patient.override(patient)
    diagnosis = _interpret_analysis(analysis, patient, with_evidence, progress)
    if sign_off:
        diagnosis = replace(diagnosis, sign_off=sign_off)
    if previous is None:
        return diagnosis
    previous_analysis = to_analysis(previous, parameter="previous")
    previous_patient = replace(patient, id=None).override(previous_analysis.recording.patient)
    try:
        previous_diagnosis = _interpret_analysis(
            previous_analysis, previous_patient, False, progress
        )
    except UnusableError as error:  # which must not withhold the current result
        text = f"The previous ECG could not be compared. {error}"
        limitations = (*diagnosis.limitations, text)
        return replace(diagnosis, limitations=limitations, warnings=(*diagnosis.warnings, text))
    return compare_diagnoses(diagnosis, previous_diagnosis, match)


def build_diagnosis_arguments(
    previous: Path | None, explain: bool, **options: Any
) -> dict[str, Any]:
    """Convert the head's options to keyword arguments of `diagnose`."""
    return build_report_arguments(**options) | {"previous": previous, "with_evidence": explain}


def _interpret_analysis(
    analysis: Analysis, patient: Patient, with_evidence: bool, progress: Progress
) -> Diagnosis:
    recording = analysis.recording
    recording.require_kind("a diagnosis", "waveform")

    def is_emergency(prediction: WindowPrediction) -> bool:
        outputs = prediction.outputs
        codes = outputs.positive_codes
        return examine_window(recording, prediction.window, outputs, codes, patient).is_emergency

    ventricular = find_ventricular_rhythms(analysis)
    reader = WindowReader(analysis, excluded=ventricular)
    timeline = PredictionTimeline(
        reader, is_emergency, progress, age=patient.age_years, sex=patient.sex
    )
    if not timeline.row_count:
        if ventricular:
            return _build_ventricular_diagnosis(recording, patient, ventricular)
        analysis.require_beats(MIN_INTERVALS + 1, "a diagnosis")
        raise UnusableError(
            f"A diagnosis needs {MIN_INTERVALS + 1} clear beats within one {WINDOW_S:g} s window: "
            f"{analysis.describe_main_artifact()}."
        )

    outputs = timeline.outputs
    findings = _list_positive_findings(timeline)
    prediction = timeline.get_prediction(_select_measured_row(timeline, findings))
    window = prediction.window
    elsewhere = [finding for finding in findings if _is_elsewhere(finding, prediction)]
    codes = outputs.positive_codes - {finding.code for finding in elsewhere}
    codes |= prediction.outputs.positive_codes & CONFOUNDER_CODES
    examination = examine_window(recording, window, outputs, codes, patient)
    features = examination.features
    interpretation = _extend_interpretation(examination.interpretation, ventricular, elsewhere)
    is_normal = interpretation.severity <= Severity.VARIANT and "CD" not in features.codes
    codes = features.codes if is_normal else features.codes - {"NORM"}
    findings = [finding for finding in findings if finding.code in codes or finding in elsewhere]
    limitations = list(iter_limitations(analysis, prediction, features))
    return Diagnosis(
        urgency=URGENCIES[interpretation.urgency],
        interpretation=interpretation.format_texts(),
        device_interpretation=recording.device_interpretation,
        alerts=(*map(_build_ventricular_alert, ventricular), *examination.alerts),
        findings=tuple(_add_evidence(findings, timeline) if with_evidence else findings),
        probabilities=outputs.probabilities,
        statements=outputs.statements,
        infarct_stage=outputs.infarct_stage if "MI" in codes else None,
        estimated_age=outputs.estimated_age,
        female_probability=outputs.female_probability,
        thresholds=dict(get_thresholds()),
        not_assessed=list_not_assessed(outputs.leads, outputs.in_millivolts),
        measurements=features.measurements,
        measured_s=(window.start_s, window.end_s),
        st_criteria=features.st_criteria,
        leads=tuple(features.measurements.leads or window.leads),
        unseen_territories=list_unseen_territories(window.leads),
        dead_leads=window.dead_leads,
        arms_swapped=prediction.arms_swapped,
        warnings=tuple(map(str, limitations)),
        limitations=tuple(limitation.text for limitation in limitations),
        patient=patient,
        coded_interpretation=interpretation,
        recording=recording,
        window=window,
        beat_waves=examination.beat_waves,
    )


def _list_positive_findings(timeline: PredictionTimeline) -> list[Finding]:
    """List the labels that reach their thresholds, the most urgent and probable first."""
    thresholds = get_thresholds()
    findings = [
        Finding(
            code,
            LABELS[code].name,
            timeline.outputs.probabilities[code] or 0,
            thresholds[code],
            *timeline.get_segment_bounds_s(code),
        )
        for code in sorted(timeline.outputs.positive_codes)
    ]
    return sorted(findings, key=lambda item: (-LABELS[item.code].urgency, -item.probability))


def _select_measured_row(timeline: PredictionTimeline, findings: Sequence[Finding]) -> int:
    if timeline.has_emergency:
        return timeline.find_representative_row(EMERGENCY)
    if findings and _is_abnormal(findings[0]):
        return timeline.find_representative_row(findings[0].code)
    return timeline.find_typical_row()


def _is_abnormal(finding: Finding) -> bool:
    return LABELS[finding.code].urgency != NO_FINDING


def _is_elsewhere(finding: Finding, measured: WindowPrediction) -> bool:
    """Return whether `finding` is abnormal, and applies only to another part of the recording."""
    is_in_segment = finding.start_s <= measured.window.start_s < finding.end_s
    is_in_window = is_in_segment or finding.code in measured.outputs.positive_codes
    return _is_abnormal(finding) and not is_in_window


def _extend_interpretation(
    interpretation: Interpretation, ventricular: Sequence[Span], elsewhere: Sequence[Finding]
) -> Interpretation:
    """Add what lies outside the measured window."""
    first_lines = list_ventricular_lines(ventricular)
    last_lines = [
        Line(
            item.code,
            f"From {item.start_s:.0f} s to {item.end_s:.0f} s: {uncapitalize(item.name)}",
            urgency=LABELS[item.code].urgency,
        )
        for item in elsewhere
    ]
    if not first_lines and not last_lines:
        return interpretation
    lines = [line for line in interpretation.lines if line.code != UNCLEAR_CODE]
    return replace(interpretation, lines=(*first_lines, *lines, *last_lines))


def _add_evidence(findings: Sequence[Finding], timeline: PredictionTimeline) -> list[Finding]:
    """Attribute the abnormal findings only, since a normal one rests on the absence of signs."""
    in_af = any(finding.code in ATRIAL_FIBRILLATION_CODES for finding in findings)
    row_by_code = {
        finding.code: timeline.find_representative_row(finding.code)
        for finding in findings
        if _is_abnormal(finding)
    }
    evidence: dict[str, Evidence] = {}
    for row_index in set(row_by_code.values()):
        window = timeline.get_prediction(row_index).window
        codes = [code for code in row_by_code if row_by_code[code] == row_index]
        evidence |= compute_evidence(window, delineate_median_beat(window, in_af=in_af), codes)
    return [replace(finding, evidence=evidence.get(finding.code)) for finding in findings]


def _build_ventricular_alert(span: Span) -> RuleAlert:
    text = f"{VENTRICULAR_NAMES[span.kind]} from {span.start_s:.0f} s to {span.end_s:.0f} s"
    return RuleAlert(span.kind, URGENCIES[IMMEDIATE], text)


def _build_ventricular_diagnosis(
    recording: Recording, patient: Patient, ventricular: Sequence[Span]
) -> Diagnosis:
    """Build the result for a recording with VF or VT and no usable window."""
    reason = "there are no beats to assess"
    names = {code: label.name for code, label in LABELS.items()}
    start_s = ventricular[0].start_s
    interpretation = Interpretation(tuple(list_ventricular_lines(ventricular)))
    return Diagnosis(
        urgency=URGENCIES[IMMEDIATE],
        interpretation=interpretation.format_texts(),
        device_interpretation=recording.device_interpretation,
        alerts=tuple(map(_build_ventricular_alert, ventricular)),
        findings=(),
        probabilities=dict.fromkeys(names),
        statements=dict.fromkeys(STATEMENTS),
        thresholds=dict(get_thresholds()),
        not_assessed=tuple(NotAssessed(code, name, reason) for code, name in names.items()),
        measurements=Measurements(heart_rate_bpm=None),
        measured_s=(start_s, min(start_s + WINDOW_S, recording.end_s)),
        st_criteria=StCriteria(stood_down=reason),
        patient=patient,
        coded_interpretation=interpretation,
        recording=recording,
    )
