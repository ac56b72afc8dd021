"""The Holter report."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from ...shared.report import (
    Block,
    Facts,
    Heading,
    Report,
    ReportFigure,
    Table,
    Text,
    TimeAxis,
    draw_chart,
)
from ...shared.spans import compute_overlap_s
from ..pauses import MIN_PAUSE_S
from ..report_blocks import build_patient_facts, build_sign_off_facts
from ..urgency import IMMEDIATE, URGENCIES
from .charts import build_time_axis, build_timeline_panel, build_trend_panel
from .descriptions import (
    EPISODE_NAMES,
    describe_episode,
    describe_findings,
    describe_not_assessed,
    format_af_burden,
    format_duration,
    format_kinds,
    get_episode_length,
    group_episodes,
)
from .diary import DIARY_WINDOW_S
from .episodes import BRADYCARDIA_BPM, MIN_SUSTAINED_S, TACHYCARDIA_BPM, find_ectopic_runs
from .heart_rate import compute_binned_rates
from .labels import map_symbols_to_classes
from .report_repolarization import build_repolarization_blocks
from .report_strips import build_diary_strips, build_finding_strips, build_group_strips
from .result import HolterResult
from .span_sets import compute_burden
from .st_episodes import ST_KINDS

URGENT_KINDS = ("vf", "vt", "pause")
SUMMARY_KINDS = (*URGENT_KINDS, "av_block", *ST_KINDS, "af", "flutter")
MISSING_VALUE = "–"
REVIEW_INSTRUCTIONS = (
    "Each row shows a group's most typical beat, then others spread over time. To relabel a group, "
    "list it in a corrections table with the columns group and label (N, S, V, F, Q, or X for no "
    "beat)."
)


def holter_report(holter: HolterResult, source: str = "") -> Report:
    """Build the report of a Holter analysis.

    Parameters
    ----------
    holter : HolterResult
        The result, with any corrections applied.
    source : str, optional
        The name of the input file, to show on the report.

    Returns
    -------
    Report
        The document, for `ecgid.shared.report.write_report`.
    """
    has_waveform = holter.recording.kind == "waveform"
    axis = build_time_axis(holter)
    findings = describe_findings(holter.episodes, axis.format_time)
    blocks: list[Block] = [
        build_patient_facts(holter.patient, holter.recording),
        Facts(list(iter_recording_facts(holter, source))),
        build_sign_off_facts(holter.sign_off),
        Heading("Summary"),
        Text(f"Urgency: {holter.urgency}", holter.urgency == URGENCIES[IMMEDIATE]),
        *(Text(findings[kind], kind in URGENT_KINDS) for kind in SUMMARY_KINDS if kind in findings),
        Facts(list(iter_summary_facts(holter, axis))),
        Heading("Episodes"),
        *_iter_episode_blocks(holter, axis),
        Heading("Heart rate and episodes over time"),
        ReportFigure(draw_chart(axis, build_trend_panel(holter))),
        ReportFigure(draw_chart(axis, build_timeline_panel(holter))),
        *build_repolarization_blocks(holter, axis),
    ]
    if holter.diary:
        blocks += [Heading("Diary"), _build_diary_table(holter, axis)]
        if has_waveform:
            blocks += build_diary_strips(holter, axis)
    if has_waveform:
        blocks += [
            Heading("Strips, most urgent first"),
            *build_finding_strips(holter, axis),
            Text("Of each kind, the longest and the fastest or slowest episodes are shown."),
        ]
    blocks += [Heading("By hour"), _build_hourly_table(holter, axis)]
    if has_waveform and holter.groups:
        blocks += [
            Heading("Shape groups for review"),
            Text(REVIEW_INSTRUCTIONS),
            *build_group_strips(holter),
        ]
    return Report("Holter report", blocks, holter.patient.id or source)


def iter_recording_facts(holter: HolterResult, source: str) -> Iterator[tuple[str, str]]:
    recording = holter.recording
    signal = "intervals alone, so no strips; premature beats count as Q"
    if recording.kind == "waveform":
        signal = f"{', '.join(recording.leads)} at {recording.rate_hz:g} Hz"
    yield "Duration", format_duration(holter.duration_s)
    yield "Signal", f"{source}: {signal}" if source else signal
    unusable_s: dict[str, float] = defaultdict(float)
    for span in holter.unusable:
        unusable_s[span.kind] += span.duration_s
    parts = [f"{format_duration(holter.analysable_s)} ({holter.analysable_fraction:.1%})"]
    parts += [f"{kind} {format_duration(total_s)}" for kind, total_s in unusable_s.items()]
    yield "Analysable", "; ".join(parts)
    count = len(holter.corrections)
    yield "Review", f"corrections applied: {count}" if count else "no corrections applied"


def iter_summary_facts(holter: HolterResult, axis: TimeAxis) -> Iterator[tuple[str, str]]:
    beats = holter.beats
    beat_count = len(beats.times_s)
    yield "Beats", f"{beat_count:,}"
    if rate := holter.heart_rate:
        minimum = f"minimum {rate.min_bpm:.0f} at {axis.format_time(rate.min_at_s)}"
        maximum = f"maximum {rate.max_bpm:.0f} at {axis.format_time(rate.max_at_s)}"
        yield "Heart rate", f"mean {rate.mean_bpm:.0f} bpm; {minimum}; {maximum}"
        max_index = np.nanargmax(beats.rr_ms)
        onset = axis.format_time(beats.times_s[max_index - 1])
        max_rr = f"{beats.rr_ms[max_index] / 1000:.2f} s at {onset}"
        yield "Longest analysed interval", f"{max_rr}; {np.sum(beats.rr_ms > 2000):,} over 2 s"

    def format_count(label: str) -> str:
        return f"{holter.counts[label]:,} ({holter.counts[label] / max(beat_count, 1):.1%})"

    if holter.recording.kind == "waveform":
        classes = map_symbols_to_classes(beats.labels)
        pairs_and_runs = list(find_ectopic_runs(beats.times_s, beats.rr_ms, classes, min_beats=2))
        runs = list(find_ectopic_runs(beats.times_s, beats.rr_ms, classes))
        for name, label, kind in (("Ventricular", "V", "vt"), ("Supraventricular", "S", "svt")):
            run_count = sum(episode.kind == kind for episode in holter.episodes)
            pair_count = sum(span.kind == kind for span in pairs_and_runs)
            pair_count -= sum(span.kind == kind for span in runs)
            counts = f"{format_count(label)}; pairs {pair_count:,}; runs {run_count:,}"
            yield f"{name} ({label})", counts
        yield "Fusion (F)", format_count("F")
        yield "Paced or unclassified (Q)", format_count("Q")
    else:
        yield "Premature beats (Q)", format_count("Q")
    yield "AF burden", format_af_burden(holter.af_burden)
    hrv = holter.hrv
    measures = [
        f"{name} {value:.{decimals}f}{unit}"
        for name, value, decimals, unit in (
            ("SDNN", hrv.sdnn_ms, 0, " ms"),
            ("SDANN", hrv.sdann_ms, 0, " ms"),
            ("RMSSD", hrv.rmssd_ms, 0, " ms"),
            ("pNN50", hrv.pnn50_percent, 1, "%"),
            ("LF/HF", hrv.lf_hf_ratio, 2, ""),
        )
        if value is not None
    ]
    yield "HRV", "; ".join([*measures, f"{hrv.nn_count:,} NN intervals"])


def _iter_episode_blocks(holter: HolterResult, axis: TimeAxis) -> Iterator[Block]:
    """Yield the table of detected kinds, then the kinds not detected and not assessed."""
    sustained = f"bpm for {MIN_SUSTAINED_S:g} s"
    names = EPISODE_NAMES | {
        "pause": f"Pause (≥ {MIN_PAUSE_S:g} s)",
        "brady": f"Bradycardia (< {BRADYCARDIA_BPM} {sustained})",
        "tachy": f"Tachycardia (> {TACHYCARDIA_BPM} {sustained})",
    }
    not_detected = []
    rows = []
    for kind, episodes in group_episodes(holter.episodes).items():
        if episodes:
            longest = max(episodes, key=get_episode_length)
            rows.append([
                names[kind],
                f"{len(episodes):,}",
                format_duration(sum(episode.duration_s for episode in episodes)),
                describe_episode(longest),
                axis.format_time(longest.start_s),
            ])  # fmt: skip
        elif kind not in holter.not_assessed:
            not_detected.append(kind)
    if rows:
        yield Table(["Kind", "Count", "Total", "Longest", "At"], rows)
    if not_detected:
        yield Text(f"Not detected: {format_kinds(not_detected, names)}.")
    yield from map(Text, describe_not_assessed(holter.not_assessed_reasons))


def _build_diary_table(holter: HolterResult, axis: TimeAxis) -> Table:
    rows = [[axis.format_time(event.time_s), event.symptom, event.rhythm] for event in holter.diary]
    return Table(["Time", "Symptom", f"Rhythm within {DIARY_WINDOW_S} s"], rows)


def _build_hourly_table(holter: HolterResult, axis: TimeAxis) -> Table:
    hours_s = axis.list_clock_multiples_s(3600)
    inner_edges_s = [time_s for time_s in hours_s if axis.start_s + 1 < time_s < axis.end_s - 1]
    edges_s = np.array([axis.start_s, *inner_edges_s, axis.end_s])
    starts_s = edges_s[:-1]
    ends_s = edges_s[1:]
    beats = holter.beats
    episodes_by_kind = group_episodes(holter.episodes)

    def count_events(times_s: np.ndarray | Sequence[float]) -> list[str]:
        return [f"{count:,}" for count in np.histogram(times_s, edges_s)[0]]

    def count_episodes(kind: str) -> list[str]:
        return count_events([episode.start_s for episode in episodes_by_kind[kind]])

    def format_values(values: np.ndarray, format_spec: str) -> list[str]:
        return [
            MISSING_VALUE if np.isnan(value) else format(value, format_spec) for value in values
        ]

    unusable_fractions = compute_overlap_s(holter.unusable, starts_s, ends_s) / (ends_s - starts_s)
    rates = compute_binned_rates(beats.times_s, beats.rr_ms, edges_s)
    columns = {
        "From": [axis.format_time(start_s, seconds=False) for start_s in starts_s],
        "Analysed": format_values((1 - unusable_fractions).clip(0, 1), ".0%"),
        "Beats": count_events(beats.times_s),
        "Min bpm": format_values(rates.min_bpm, ".0f"),
        "Mean": format_values(rates.mean_bpm, ".0f"),
        "Max": format_values(rates.max_bpm, ".0f"),
    }
    if holter.recording.kind == "waveform":
        for label, kind in (("V", "vt"), ("S", "svt")):
            columns[label] = count_events(beats.times_s[beats.labels == label])
            columns[f"{label} runs"] = count_episodes(kind)
    columns["Q"] = count_events(beats.times_s[beats.labels == "Q"])
    columns["Pauses"] = count_episodes("pause")
    af_burdens = compute_burden(episodes_by_kind["af"], holter.unusable, starts_s, ends_s)
    columns["AF"] = format_values(af_burdens, ".0%")
    return Table(list(columns), list(zip(*columns.values(), strict=True)))
