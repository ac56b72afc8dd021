"""The resting ECG report: the page that a clinician signs, then the comparison and the evidence."""

from collections import defaultdict
from collections.abc import Iterator

from ...shared.report import (
    Block,
    Columns,
    Facts,
    Heading,
    PageBreak,
    Report,
    ReportFigure,
    Table,
    Text,
)
from ..report_blocks import build_patient_facts, build_sign_off_facts
from ..urgency import IMMEDIATE, URGENCIES
from .comparison import Comparison
from .descriptions import describe_comparison, describe_st_criteria
from .drawings import draw_median_beat_overlay, draw_median_beats, draw_resting_ecg
from .labels import LABELS
from .measurements import LeadLevels, Measurements
from .result import Diagnosis

MAX_EVIDENCE_FIGURES = 4
COLUMN_FRACTIONS = (0.22, 0.18, 0.6)
COLUMN_FRACTIONS_WITH_DEVICE = (0.21, 0.17, 0.41, 0.21)
MISSING_VALUE = "–"
LEVEL_ROWS = {  # field of `LeadLevels`: (title, format specification)
    "st_mv": ("ST at J, mV", "+z.2f"),
    "st_60_mv": ("ST at J + 60 ms, mV", "+z.2f"),
    "q_ms": ("Q width, ms", ".0f"),
    "q_mv": ("Q depth, mV", ".2f"),
    "r_mv": ("R, mV", ".2f"),
    "s_mv": ("S, mV", ".2f"),
    "t_mv": ("T, mV", "+z.2f"),
}


def build_diagnosis_report(diagnosis: Diagnosis, input_name: str = "") -> Report:
    """Build the report. It shows evidence if `diagnose` was called with `with_evidence`."""
    blocks: list[Block] = [
        _build_header(diagnosis),
        *_iter_notes(diagnosis),
        build_sign_off_facts(diagnosis.sign_off),
        ReportFigure(draw_resting_ecg(diagnosis)),
        PageBreak(),
    ]
    if diagnosis.comparison:
        blocks += [*_iter_comparison_blocks(diagnosis, diagnosis.comparison), PageBreak()]
    blocks += _iter_evidence_blocks(diagnosis)
    return Report("Resting ECG", blocks, diagnosis.patient.id or input_name)


def _build_header(diagnosis: Diagnosis) -> Columns:
    columns: list[list[Text | Facts]] = [
        [build_patient_facts(diagnosis.patient, diagnosis.recording)],
        [_build_measurement_facts(diagnosis.measurements)],
        list(_iter_interpretation_texts(diagnosis)),
    ]
    if not diagnosis.device_interpretation:
        return Columns(columns, COLUMN_FRACTIONS)
    title = Text("The device's interpretation", bold=True)
    columns.append([title, Text("; ".join(diagnosis.device_interpretation))])
    return Columns(columns, COLUMN_FRACTIONS_WITH_DEVICE)


def _build_measurement_facts(measurements: Measurements) -> Facts:
    def format_values(unit: str, *values: float | None) -> str:
        if all(value is None for value in values):
            return MISSING_VALUE
        texts = (MISSING_VALUE if value is None else f"{value:.0f}" for value in values)
        return f"{' / '.join(texts)}{unit}"

    axes_deg = (measurements.p_axis_deg, measurements.axis_deg, measurements.t_axis_deg)
    return Facts(
        [
            ("Rate", format_values(" bpm", measurements.heart_rate_bpm)),
            ("PR", format_values(" ms", measurements.pr_ms)),
            ("QRS", format_values(" ms", measurements.qrs_ms)),
            ("QT / QTcF", format_values(" ms", measurements.qt_ms, measurements.qtc_ms)),
            ("P-R-T axes", format_values("°", *axes_deg)),
        ]
    )


def _iter_interpretation_texts(diagnosis: Diagnosis) -> Iterator[Text]:
    *lines, summary = diagnosis.coded_interpretation.format_lines()
    is_immediate = diagnosis.urgency == URGENCIES[IMMEDIATE]
    yield Text(f"Automatic interpretation (urgency: {diagnosis.urgency})", is_immediate, bold=True)
    yield from (Text(line.text, urgent=line.urgency == IMMEDIATE) for line in lines)
    yield Text(summary.text, bold=True)


def _iter_notes(diagnosis: Diagnosis) -> Iterator[Text]:
    if comparison := diagnosis.comparison:
        counts = (
            f"{len(comparison.new)} new, {len(comparison.resolved)} no longer present; "
            f"measurements changed: {len(comparison.changed)}"
        )
        yield Text(f"Compared with the previous ECG (next page), findings: {counts}.")
        if comparison.warnings:
            yield Text(" ".join(comparison.warnings), urgent=True)
    if diagnosis.limitations:
        yield Text(f"Limitations: {' '.join(diagnosis.limitations)}")


def _iter_comparison_blocks(diagnosis: Diagnosis, comparison: Comparison) -> Iterator[Block]:
    previous = comparison.previous
    title, *changes = describe_comparison(comparison)
    yield Heading(title)
    yield from (Text(warning, urgent=True) for warning in comparison.warnings)
    yield from map(Text, changes)
    if diagnosis.window and previous.window:
        caption = "Median beats: this ECG in black, the previous one in red"
        yield ReportFigure(draw_median_beat_overlay(diagnosis.window, previous.window), caption)
    yield from (PageBreak(), Heading("The previous ECG"), _build_header(previous))
    yield ReportFigure(draw_resting_ecg(previous))


def _iter_evidence_blocks(diagnosis: Diagnosis) -> Iterator[Block]:
    if diagnosis.findings:
        yield from (Heading("Findings of the neural network"), _build_findings_table(diagnosis))
    yield from _build_median_beat_figures(diagnosis)
    yield Heading("Measured ST, T and Q-wave criteria")
    yield from (Text(f"Rule: {pattern}") for pattern in diagnosis.st_criteria.patterns)
    yield from map(Text, describe_st_criteria(diagnosis.st_criteria))
    if diagnosis.measurements.leads:
        yield _build_levels_table(diagnosis.measurements.leads)
    if diagnosis.not_assessed:
        yield Heading("Not assessed by the neural network")
        yield from _iter_not_assessed_texts(diagnosis)


def _build_findings_table(diagnosis: Diagnosis) -> Table:
    rows = [
        [
            f"{finding.name} ({finding.code})",
            f"{finding.probability:.2f}",
            f"{finding.threshold:.2f}",
            f"{finding.start_s:.0f} to {finding.end_s:.0f} s",
            str(finding.evidence or ""),
        ]
        for finding in diagnosis.findings
    ]
    return Table(("Finding", "Probability", "Threshold", "Segment", "Strongest evidence"), rows)


def _build_median_beat_figures(diagnosis: Diagnosis) -> list[ReportFigure]:
    """Draw the median beats once for each finding with evidence in a lead, or else unshaded."""
    if not (window := diagnosis.window):
        return []
    codes = {finding.code for finding in diagnosis.findings}
    cues_by_name = {
        finding.name: finding.evidence.cues
        for finding in diagnosis.findings
        if finding.evidence
        and not any(_is_narrower(code, finding.code) for code in codes)  # that is drawn instead
        and finding.start_s <= window.start_s < finding.end_s
        and any(cue.lead for cue in finding.evidence.cues[:1])
    }
    return [
        ReportFigure(
            draw_median_beats(window, diagnosis.beat_waves, cues),
            f"{name}: darker shade, more evidence",
        )
        for name, cues in list(cues_by_name.items())[:MAX_EVIDENCE_FIGURES]
    ] or [ReportFigure(draw_median_beats(window, diagnosis.beat_waves), "Median beats")]


def _is_narrower(code: str, other_code: str) -> bool:
    return set(LABELS[code].statements) < set(LABELS[other_code].statements)


def _build_levels_table(leads: dict[str, LeadLevels]) -> Table:
    rows = []
    for field, (title, format_spec) in LEVEL_ROWS.items():
        values = (getattr(lead, field) for lead in leads.values())
        rows.append(
            [title, *("" if value is None else format(value, format_spec) for value in values)]
        )
    return Table(("", *leads), rows)


def _iter_not_assessed_texts(diagnosis: Diagnosis) -> Iterator[Text]:
    names_by_reason = defaultdict(list)
    for label in diagnosis.not_assessed:
        names_by_reason[label.reason].append(label.name)
    for reason, names in names_by_reason.items():
        yield Text(f"{reason.capitalize()}: {', '.join(names)}.")
