"""The report's ECG strips: the findings, most urgent first, and examples of each shape group."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from ...shared.analysis import UNUSABLE_DESCRIPTIONS
from ...shared.report import (
    PaperMarker,
    ReportFigure,
    TimeAxis,
    draw_ecg_paper,
    draw_ecg_strip,
    read_paper_traces,
)
from ...shared.report.drawing import AMBER, BLUE, GREY, PURPLE, RED
from ...shared.spans import Span
from ..pauses import MIN_PAUSE_S, PauseDoubt
from .beat_classifier import select_best_leads
from .descriptions import (
    EPISODE_NAMES,
    describe_episode,
    format_duration,
    group_episodes,
    rank_episodes,
)
from .diary import describe_diary_event
from .labels import CLASS_NAMES
from .result import HolterResult
from .st_episodes import ST_KINDS

STRIP_S = 7.0
LEAD_IN_S = 2.0
MAX_FINDING_LEADS = 3
MAX_GROUP_LEADS = 2
# One of any other kind.
MAX_EPISODES_SHOWN = {"vf": 6, "vt": 5, "pause": 5, "av_block": 4, "af": 2, "svt": 2}
MIN_LABELLED_RR_MS = 380  # a shorter interval has no room for its label
LABEL_COLORS = {"N": GREY, "S": BLUE, "V": RED, "F": PURPLE, "Q": AMBER}
EXAMPLE_COUNT = 7
EXAMPLE_WIDTH_S = 1.0
EXAMPLE_BEFORE_S = 0.52
EXAMPLE_AFTER_S = 0.42


@dataclass(frozen=True)
class StripSelection:
    """A segment of the recording to draw."""

    caption: str
    start_s: float
    shaded: Span | None = None


def build_finding_strips(holter: HolterResult, axis: TimeAxis) -> Iterator[ReportFigure]:
    """Draw the selected strips, annotated with beat labels and RR intervals."""
    strips = *_select_episode_strips(holter, axis), *_select_beat_strips(holter, axis)
    return _draw_strips(holter, axis, strips)


def build_diary_strips(holter: HolterResult, axis: TimeAxis) -> Iterator[ReportFigure]:
    """Draw a strip for each diary entry within the recording."""
    strips = [
        StripSelection(describe_diary_event(event, axis.format_time), event.strip_s - LEAD_IN_S)
        for event in holter.diary
        if event.strip_s is not None
    ]
    return _draw_strips(holter, axis, strips)


def _draw_strips(
    holter: HolterResult, axis: TimeAxis, strips: Iterable[StripSelection]
) -> Iterator[ReportFigure]:
    beats = holter.beats
    recording = select_best_leads(holter.automatic.analysis, MAX_FINDING_LEADS)
    for strip in strips:
        start_s = max(min(strip.start_s, recording.end_s - STRIP_S), recording.start_s)
        visible = slice(*beats.times_s.searchsorted([start_s, start_s + STRIP_S]))
        times_s = beats.times_s[visible]
        markers = [
            PaperMarker(time_s, str(label), LABEL_COLORS[label])
            for time_s, label in zip(times_s, beats.labels[visible], strict=True)
        ]
        markers += [
            PaperMarker(time_s - rr_ms / 2000, f"{rr_ms:.0f}", GREY)
            for time_s, rr_ms in zip(times_s[1:], beats.rr_ms[visible][1:], strict=True)
            if rr_ms >= MIN_LABELLED_RR_MS
        ]
        drawing = draw_ecg_strip(
            recording,
            start_s,
            STRIP_S,
            markers=markers,
            shaded_ranges_s=[(strip.shaded.start_s, strip.shaded.end_s)] if strip.shaded else [],
            footer=f"From {axis.format_time(start_s)} ({start_s:.1f} s); intervals in ms",
        )
        yield ReportFigure(drawing, strip.caption)


def build_group_strips(
    holter: HolterResult, format_time: Callable[[float], str] = "{:.2f} s".format
) -> Iterator[ReportFigure]:
    """Draw each group's most typical beat, then examples spread over the recording."""
    automatic = holter.automatic
    recording = select_best_leads(automatic.analysis, MAX_GROUP_LEADS)
    for group_index, group in enumerate(holter.groups):
        members_s = automatic.analysis.beat_times_s[automatic.group_indices == group_index]
        if not len(members_s):  # the members were not stored
            members_s = np.array([group.typical_s])
        quantiles_s = members_s[(np.arange(1, EXAMPLE_COUNT) * len(members_s)) // EXAMPLE_COUNT]
        color = LABEL_COLORS.get(group.label, GREY)
        columns = []
        markers = []
        for index, time_s in enumerate(dict.fromkeys([group.typical_s, *quantiles_s.tolist()])):
            offset_s = index * EXAMPLE_WIDTH_S
            traces = read_paper_traces(
                recording, time_s - EXAMPLE_BEFORE_S, time_s + EXAMPLE_AFTER_S
            )
            columns.append([
                replace(trace, name="" if index else trace.name, offset_s=offset_s)
                for trace in traces
            ])  # fmt: skip
            markers.append(PaperMarker(offset_s + EXAMPLE_BEFORE_S, format_time(time_s), color))
        drawing = draw_ecg_paper(list(zip(*columns, strict=True)), STRIP_S, markers=markers)
        count = f"{group.beats:,} beat{'s' * (group.beats > 1)}{' of mixed shapes' * group.mixed}"
        class_name = CLASS_NAMES.get(group.label, "not beats")
        caption = f"{group.name}: {count}, {group.label} ({class_name})"
        if (automatic_label := automatic.groups[group_index].label) != group.label:
            caption += f", corrected from {automatic_label}"
        yield ReportFigure(drawing, caption)


def _select_episode_strips(holter: HolterResult, axis: TimeAxis) -> Iterator[StripSelection]:
    for kind, episodes in group_episodes(holter.episodes).items():
        for episode in rank_episodes(episodes)[: MAX_EPISODES_SHOWN.get(kind, 1)]:
            title = f"{EPISODE_NAMES[kind]} at {axis.format_time(episode.start_s)}"
            caption = f"{title}: {describe_episode(episode)}. {episode.note or ''}".strip()
            shaded = Span(kind, episode.start_s - 0.15, episode.end_s + 0.15)
            if kind in ("af", "flutter", "brady", "tachy", *ST_KINDS):
                yield StripSelection(caption, (episode.start_s + episode.end_s - STRIP_S) / 2)
                if kind == "af" and episode.start_s > axis.start_s + STRIP_S:
                    yield StripSelection("Its onset.", episode.start_s - LEAD_IN_S, shaded)
                continue
            lead_in_s = float(np.clip((STRIP_S - episode.duration_s) / 2, 1, STRIP_S / 2))
            yield StripSelection(caption, episode.start_s - lead_in_s, shaded)
            ends_after_strip = episode.duration_s > STRIP_S - 1 and episode.end_s < axis.end_s - 1
            if kind in ("vf", "vt", "pause") and ends_after_strip:
                yield StripSelection("Its end.", episode.end_s + LEAD_IN_S - STRIP_S, shaded)
        if kind == "pause":
            yield from _select_unusable_strips(holter, axis)


def _select_unusable_strips(holter: HolterResult, axis: TimeAxis) -> Iterator[StripSelection]:
    """Select the longest flat span, and the longest noisy span before and after the first beat.

    Each of them could conceal a cardiac arrest.
    """
    first_beat_s = holter.beats.times_s.min(initial=axis.end_s)
    flat_spans = [span for span in holter.unusable if span.kind == "flat"]
    noisy_spans = [span for span in holter.unusable if span.kind == "noisy"]
    asystole_note = f" It is not counted as a pause. {PauseDoubt.LEAD_OFF.value}"
    for spans, note in (
        (flat_spans, asystole_note),
        ([span for span in noisy_spans if span.start_s < first_beat_s], asystole_note),
        ([span for span in noisy_spans if span.start_s >= first_beat_s], ""),
    ):
        longest = max(spans, key=lambda span: span.duration_s, default=None)
        if longest and longest.duration_s >= MIN_PAUSE_S:
            period = (
                f"{axis.format_time(longest.start_s)} for {format_duration(longest.duration_s)}"
            )
            caption = f"Not analysed from {period}: {UNUSABLE_DESCRIPTIONS[longest.kind]}.{note}"
            yield StripSelection(caption, longest.start_s - LEAD_IN_S, longest)


def _select_beat_strips(holter: HolterResult, axis: TimeAxis) -> Iterator[StripSelection]:
    """Select the most frequent ectopic and overall morphologies, and the extreme rates."""
    time_by_title = {}
    for label in "VS":
        groups = [group for group in holter.groups if group.label == label and not group.mixed]
        if groups:
            largest = max(groups, key=lambda group: group.beats)
            time_by_title[f"Most frequent {CLASS_NAMES[label]} beat"] = largest.typical_s
    if (rate := holter.heart_rate) and holter.duration_s > 4 * STRIP_S:
        time_by_title[f"Minimum rate, {rate.min_bpm:.0f} bpm,"] = rate.min_at_s
        time_by_title[f"Maximum rate, {rate.max_bpm:.0f} bpm,"] = rate.max_at_s
    if holter.groups:
        largest = max(holter.groups, key=lambda group: group.beats)
        time_by_title["Most frequent beat"] = largest.typical_s
    for title, time_s in time_by_title.items():
        yield StripSelection(f"{title} at {axis.format_time(time_s)}.", time_s - STRIP_S / 2)
