"""Transient ST elevation and depression, against the patient's own reference level.

A change of posture turns the heart's axis, which moves the QRS complex and the ST level together,
in one step. So does a change of conduction. Ischaemia develops over a minute or more, so such a
step moves the reference instead.
"""

from collections.abc import Iterator
from itertools import pairwise
from statistics import median
from typing import NamedTuple

import numpy as np

from ...shared.spans import Span, find_runs, merge_spans
from .episodes import Episode, build_episode
from .repolarization import EPOCH_S, StTrend

ST_KINDS = {"st_elevation": 1, "st_depression": -1}  # with the sign of the deviation
MIN_DEVIATION_MV = 0.1
MIN_EPISODE_S = 30
EDGE_DEVIATION_MV = 0.05  # an episode begins and ends at this deviation
MAX_GAP_S = 30
INITIAL_REFERENCE_EPOCHS = 90
MAX_DRIFT_MV = 0.1 * EPOCH_S / 3600  # per epoch, that the reference follows outside episodes
MAX_NORMALIZATION_EPOCHS = 120  # a level nearer to zero for this long is the new reference
PLATEAU_EPOCHS = 6
TRANSITION_EPOCHS = 2
MIN_QRS_CHANGE = 0.1  # of an axis shift, relative to the QRS complex's size
MIN_CONDUCTION_CHANGE = 0.3  # as in intermittent pre-excitation
MAX_PLATEAU_RANGE = 0.5  # relative to the step
MIN_QRS_NORM_MV = 1.0  # in a small QRS complex, ischaemia alone is a large relative change
MIN_SHIFT_MV = 0.07
MIN_STEP_FRACTION = 0.75  # of the change between the plateaus, that occurs in the transition


class _Shift(NamedTuple):
    previous_index: int  # of the last epoch at the old level
    level_mv: float


class _LeadEpisode(NamedTuple):
    span: Span
    lead: str
    peak_mv: float


def find_st_episodes(trend: StTrend, times_s: np.ndarray, rr_ms: np.ndarray) -> list[Episode]:
    """Find the episodes over all leads. Each note gives the peak deviation of each lead."""
    candidates = [
        episode
        for lead_index in range(len(trend.leads))
        for episode in _iter_lead_episodes(trend, lead_index)
    ]
    episodes = []
    for kind in ST_KINDS:
        members = [candidate for candidate in candidates if candidate.span.kind == kind]
        for span in merge_spans((member.span for member in members), MAX_GAP_S):
            within = [
                member for member in members if span.start_s <= member.span.start_s < span.end_s
            ]
            by_peak = sorted(within, key=lambda member: abs(member.peak_mv))
            peaks_mv = {member.lead: member.peak_mv for member in by_peak}
            peaks = ", ".join(f"{peak_mv:+.2f} mV in {lead}" for lead, peak_mv in peaks_mv.items())
            episodes.append(build_episode(span, times_s, rr_ms, f"Peak deviation {peaks}."))
    return episodes


def _iter_lead_episodes(trend: StTrend, lead_index: int) -> Iterator[_LeadEpisode]:
    epochs = np.flatnonzero(np.isfinite(trend.levels_mv[lead_index]))
    if len(epochs) * EPOCH_S < 2 * MIN_EPISODE_S:
        return
    levels_mv = trend.levels_mv[lead_index, epochs]
    qrs_mv = trend.qrs_mv[:, epochs].astype(np.float32)
    deviations_mv = _compute_deviations(levels_mv, _find_shifts(levels_mv, qrs_mv))
    times_s = trend.times_s[epochs]
    reference_indices = np.flatnonzero(np.abs(deviations_mv) < EDGE_DEVIATION_MV)
    segment_starts = np.flatnonzero(np.diff(times_s) > MAX_GAP_S + EPOCH_S) + 1
    for segment in np.split(np.arange(len(epochs)), segment_starts):
        for kind, sign in ST_KINDS.items():
            for members, onset in _iter_deviating_runs(segment, sign * deviations_mv[segment]):
                preceding_count = reference_indices.searchsorted(members[0])
                references = reference_indices[: max(preceding_count, PLATEAU_EPOCHS)]
                if len(references) and (
                    _compare_epochs(qrs_mv[:, references[-PLATEAU_EPOCHS:]], qrs_mv[:, onset])
                    > MIN_CONDUCTION_CHANGE
                ):
                    continue
                first_s, last_s = times_s[members[[0, -1]]].tolist()
                span = Span(kind, first_s - EPOCH_S / 2, last_s + EPOCH_S / 2)
                peak_mv = sign * float(np.abs(deviations_mv[members]).max())
                yield _LeadEpisode(span, trend.leads[lead_index], peak_mv)


def _iter_deviating_runs(
    indices: np.ndarray, deviations_mv: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the `indices` of each positive episode, and those of its first 30 s above 0.1 mV."""
    min_length = MIN_EPISODE_S // EPOCH_S
    for start, stop in zip(*find_runs(deviations_mv >= EDGE_DEVIATION_MV), strict=True):
        run_starts, run_stops = find_runs(deviations_mv[start:stop] >= MIN_DEVIATION_MV)
        if len(onsets := start + run_starts[run_stops - run_starts >= min_length]):
            yield indices[start:stop], indices[onsets[0] : onsets[0] + min_length]


def _compare_epochs(before_mv: np.ndarray, after_mv: np.ndarray) -> float:
    """Compute the QRS change between the medians of two (leads, epochs, points) arrays."""
    return _compute_qrs_change(np.median(before_mv, 1), np.median(after_mv, 1))


def _compute_qrs_change(before_mv: np.ndarray, after_mv: np.ndarray) -> float:
    """Compute the relative distance between two QRS complexes with shape (leads, points)."""
    size_mv = max(float(np.nansum(before_mv**2)) ** 0.5, MIN_QRS_NORM_MV)
    return float(np.nansum((after_mv - before_mv) ** 2)) ** 0.5 / size_mv


def _find_shifts(levels_mv: np.ndarray, qrs_mv: np.ndarray) -> dict[int, _Shift]:
    """Find the epochs with a new reference. An axis shift's plateau must have one conduction."""
    changes = _find_conduction_changes(levels_mv, qrs_mv)
    return changes | {
        index: shift
        for index, shift in _find_axis_shifts(levels_mv, qrs_mv).items()
        if changes.keys().isdisjoint(range(shift.previous_index, index + PLATEAU_EPOCHS))
    }


def _find_axis_shifts(levels_mv: np.ndarray, qrs_mv: np.ndarray) -> dict[int, _Shift]:
    """Map each epoch at which the ST level and the QRS complex have stepped to the new level.

    `levels_mv` has shape (epochs,), and `qrs_mv` (leads, epochs, points).
    """
    jumps_mv = levels_mv[TRANSITION_EPOCHS:] - levels_mv[:-TRANSITION_EPOCHS]
    shifts = {}
    for start in np.flatnonzero(np.abs(jumps_mv) >= MIN_SHIFT_MV).tolist():
        before = slice(max(start - 2, 0), start + 1)
        after = slice(start + TRANSITION_EPOCHS, start + TRANSITION_EPOCHS + PLATEAU_EPOCHS)
        new_level_mv = median(levels_mv[after].tolist())
        total_mv = new_level_mv - median(levels_mv[before].tolist())
        if abs(total_mv) < MIN_SHIFT_MV or jumps_mv[start] / total_mv < MIN_STEP_FRACTION:
            continue
        is_steady = np.ptp(levels_mv[after]) <= MAX_PLATEAU_RANGE * abs(total_mv)
        min_change = MIN_QRS_CHANGE if is_steady else MIN_CONDUCTION_CHANGE
        if _compare_epochs(qrs_mv[:, before], qrs_mv[:, after]) > min_change:
            shifts[after.start] = _Shift(start, new_level_mv)
    return shifts


def _find_conduction_changes(levels_mv: np.ndarray, qrs_mv: np.ndarray) -> dict[int, _Shift]:
    """Find the epochs whose ST level and QRS complex both differ from the previous epoch's.

    Pre-excitation and bundle-branch block switch within a beat, and may last for one epoch only.
    """
    starts = [
        index
        for index in (np.flatnonzero(np.abs(np.diff(levels_mv)) >= MIN_DEVIATION_MV) + 1).tolist()
        if _compute_qrs_change(qrs_mv[:, index - 1], qrs_mv[:, index]) > MIN_CONDUCTION_CHANGE
    ]
    return {
        start: _Shift(start - 1, median(levels_mv[start:stop][:PLATEAU_EPOCHS].tolist()))
        for start, stop in pairwise([*starts, len(levels_mv)])
    }


def _compute_deviations(levels_mv: np.ndarray, shifts: dict[int, _Shift]) -> np.ndarray:
    """Subtract a reference that follows axis shifts and slow drift, and holds during an episode."""
    reference_mv = float(np.median(levels_mv[: min([INITIAL_REFERENCE_EPOCHS, *shifts])]))
    deviations_mv = np.zeros(len(levels_mv))
    normalized_count = 0
    for index, level_mv in enumerate(levels_mv.tolist()):
        shift = shifts.get(index)
        if shift and abs(deviations_mv[shift.previous_index]) < MIN_DEVIATION_MV:
            reference_mv = shift.level_mv
        deviations_mv[index] = deviation_mv = level_mv - reference_mv
        if abs(deviation_mv) < MIN_DEVIATION_MV:
            reference_mv += max(-MAX_DRIFT_MV, min(deviation_mv, MAX_DRIFT_MV))
        is_nearer_zero = abs(level_mv) + EDGE_DEVIATION_MV < abs(reference_mv)
        normalized_count = normalized_count + 1 if is_nearer_zero else 0
        if normalized_count == MAX_NORMALIZATION_EPOCHS:
            recent = slice(index + 1 - normalized_count, index + 1)
            reference_mv = float(np.median(levels_mv[recent]))
            deviations_mv[recent] = 0
            normalized_count = 0
    return deviations_mv
