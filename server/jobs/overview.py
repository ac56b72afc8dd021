"""What the case page shows of a recording and a Holter, in a size independent of the duration."""

import math
from typing import Any

import numpy as np

from ...medical.holter import HolterResult
from ...medical.holter.block_types import BLOCK_NOTES
from ...medical.holter.charts import LANE_NAMES
from ...medical.holter.clock import TimeOfDayAxis, build_clock_axis
from ...medical.holter.descriptions import (
    EPISODE_NAMES,
    describe_findings,
    describe_not_assessed,
    group_episodes,
    rank_episodes,
)
from ...medical.holter.heart_rate import compute_binned_rates
from ...medical.holter.report import iter_recording_facts, iter_summary_facts
from ...shared.patient import Patient
from ...shared.recording import Recording
from .envelope import decimate_extrema

MAX_TREND_POINTS = 5000
MIN_RATE_STEP_S = 5


def describe_recording(recording: Recording, patient: Patient) -> dict[str, Any]:
    """Describe `recording`. `clock` is the local time at 0 s, as on the report."""
    axis = build_clock_axis(recording)
    return {
        "kind": recording.kind,
        "start_s": recording.start_s,
        "end_s": recording.end_s,
        "leads": recording.leads,
        "units": recording.units,
        "clock": axis.start_time and axis.start_time.replace(tzinfo=None),
        "has_date": axis.start_time is not None and not isinstance(axis, TimeOfDayAxis),
        "patient": patient,
    }


def build_holter_overview(holter: HolterResult) -> dict[str, Any]:
    """Return the findings, episodes and trends of `holter`, without its beats."""
    axis = build_clock_axis(holter.recording)
    episodes_by_kind = group_episodes(holter.episodes)
    findings = [
        {"text": text, "episode": holter.episodes.index(rank_episodes(episodes_by_kind[kind])[0])}
        for kind, text in describe_findings(holter.episodes, axis.format_time).items()
    ]
    return {
        "findings": findings,
        "not_assessed": describe_not_assessed(holter.not_assessed_reasons),
        "facts": [*iter_summary_facts(holter, axis), *iter_recording_facts(holter, "")],
        "kinds": {
            kind: {"name": name, "short_name": LANE_NAMES[kind]}
            for kind, name in EPISODE_NAMES.items()
        },
        "block_types": {str(subtype): note for subtype, note in BLOCK_NOTES.items()},
        "episodes": holter.episodes,
        "unusable": holter.unusable,
        "groups": holter.groups,
        "diary": holter.diary,
        "heart_rate": _build_rate_trend(holter),
        "st_trend": _build_st_trend(holter),
        "qtc_trend": holter.qtc_trend,
    }


def select_beats(
    holter: HolterResult, start_s: float, end_s: float, only: str | None, limit: int | None
) -> dict[str, np.ndarray]:
    """Return the first `limit` beats from `start_s` to `end_s`, each with the interval before it.

    `only` restricts them to one label, or to the group of that name.
    """
    beats = holter.beats
    indices = np.arange(*beats.times_s.searchsorted([start_s, end_s]))
    if only:
        group_indices = [index for index, group in enumerate(holter.groups) if group.name == only]
        is_member = np.isin(beats.group_indices[indices], group_indices)
        indices = indices[is_member | (beats.labels[indices] == only)]
    indices = indices[:limit]
    return {
        "times_s": beats.times_s[indices],
        "labels": beats.labels[indices],
        "rr_ms": beats.rr_ms[indices].round(),
    }


def _build_rate_trend(holter: HolterResult) -> dict[str, np.ndarray]:
    """A bin without a valid interval, such as in VF, has no rate."""
    recording = holter.recording
    bin_count = int(np.clip(holter.duration_s / MIN_RATE_STEP_S, 2, MAX_TREND_POINTS))
    edges_s = np.linspace(recording.start_s, recording.end_s, bin_count + 1)
    rates = compute_binned_rates(holter.beats.times_s, holter.beats.rr_ms, edges_s)
    trend = {"times_s": (edges_s[1:] + edges_s[:-1]) / 2} | rates._asdict()
    return {name: values.round(1) for name, values in trend.items()}


def _build_st_trend(holter: HolterResult) -> dict[str, Any] | None:
    """Keep each bin's extremes, so that a short episode still shows."""
    if not (trend := holter.st_trend):
        return None
    factor = math.ceil(len(trend.times_s) / MAX_TREND_POINTS)
    low_mv, high_mv = decimate_extrema(trend.levels_mv, trend.levels_mv, factor).astype(float)
    bounds_s = decimate_extrema(trend.times_s[None], trend.times_s[None], factor)
    return {
        "leads": trend.leads,
        "times_s": bounds_s.mean((0, 1)),
        "low_mv": low_mv.round(3),
        "high_mv": high_mv.round(3),
    }
