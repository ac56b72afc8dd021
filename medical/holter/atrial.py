"""AF, flutter and sinus acceleration, from RR intervals, P waves and the beat classifier."""

from typing import NamedTuple

import numpy as np

from ...shared.signal.activations import apply_sigmoid
from ...shared.signal.rolling import compute_rolling_median
from ...shared.spans import Span, find_runs, merge_spans
from ..af import MIN_EPISODE_S, find_af
from .av_block import MAX_PR_JITTER_MS, Conduction
from .episodes import MIN_RUN_BEATS, find_sustained_spans
from .interval_classifier import classify_intervals, compute_logit, count_nearby, is_gap_nearby
from .labels import N, S
from .p_waves import CLEAR_SCORE
from .span_sets import subtract_spans

# Half-widths, in beats:
SMOOTHING_BEATS = 7
AF_SMOOTHING_BEATS = 3
DROP_SMOOTHING_BEATS = 10
GAP_DISTANCE_BEATS = 30
CONDUCTED_BEATS = 2
CLUSTER_BEATS = 3  # ectopic beats this close belong to one cluster
MIN_FLUTTER_PROBABILITY = 0.8
MIN_FLUTTER_S = 15.0
P_WAVE_LOGIT = 3.0  # against AF, where every beat has a P wave at a fixed PR interval
BLOCK_LOGIT = 8.0  # against AF, where non-conducted P waves explain the rhythm
INTERVALS_ONLY_LOGIT = 0.7  # AF is rarer in use than in the training batches
GAP_LOGIT = 1.0  # against AF, where poor contact disturbs the beat times
MIN_AF_BEATS = 5
MIN_AF_S = 2.0
MIN_SHORT_AF_LOGIT = -0.5  # of each beat
# Of the sum of logits over a short episode:
MIN_SHORT_AF_EVIDENCE = 5.0
MIN_ISOLATED_WAVEFORM_EVIDENCE = 30.0
MIN_ISOLATED_INTERVAL_EVIDENCE = 45.0
# Ratios of an interval in a run to the intervals just outside it:
ABRUPT_ONSET_RATIO = 0.87
ABRUPT_OFFSET_RATIO = 0.7
MAX_MISSED_BEAT_FRACTION = 0.03  # rarer abrupt changes in mid-run are missed beats
MAX_ECTOPIC_P_SCORE = 0.45
MIN_VISIBLE_P_RR_MS = 600  # at a higher rate, the T wave distorts a sinus P wave
REFERENCE_BEATS = 30
MIN_SINUS_P_SCORE = 0.8
MIN_SINUS_RR_MS = 700
MIN_PAUSE_RATIO = 1.7  # to the next interval


class WaveformEvidence(NamedTuple):
    """Arrays with one element per beat."""

    af: np.ndarray  # the beat classifier's probability
    flutter: np.ndarray
    conduction: Conduction


def find_atrial_episodes(
    times_s: np.ndarray,
    rr_ms: np.ndarray,
    is_ectopic: np.ndarray,
    waveform: WaveformEvidence | None,
) -> list[Span]:
    """Find non-overlapping spans of kind `af` and `flutter`.

    Ectopy explains the irregularity of the intervals beside an `is_ectopic` beat.
    """
    if len(times_s) < 2:
        return []
    if waveform is None:
        is_near_gap = is_gap_nearby(rr_ms, GAP_DISTANCE_BEATS)
        logits = classify_intervals(rr_ms, is_ectopic if is_ectopic.any() else None).af
        logits -= INTERVALS_ONLY_LOGIT + GAP_LOGIT * is_near_gap
        return find_af_spans(times_s, rr_ms, logits, MIN_ISOLATED_INTERVAL_EVIDENCE)
    logits = classify_intervals(rr_ms, is_ectopic).af + compute_waveform_logits(waveform)
    flutter = compute_rolling_median(waveform.flutter, SMOOTHING_BEATS, SMOOTHING_BEATS)
    is_flutter = (flutter > MIN_FLUTTER_PROBABILITY) & np.isfinite(rr_ms)
    flutter_spans = find_sustained_spans("flutter", times_s, is_flutter, MIN_FLUTTER_S)
    af_spans = find_af_spans(times_s, rr_ms, logits, MIN_ISOLATED_WAVEFORM_EVIDENCE)
    af_spans = subtract_spans(af_spans, flutter_spans)
    return flutter_spans + [span for span in af_spans if span.duration_s >= MIN_AF_S]


def find_af_spans(
    times_s: np.ndarray, rr_ms: np.ndarray, logits: np.ndarray, min_isolated_evidence: float
) -> list[Span]:
    """Find sustained AF, and short episodes whose `logits` add up to enough evidence.

    A short irregular run is more probably AF in a patient who also has sustained AF. Without
    any, it needs `min_isolated_evidence`.
    """
    sustained = find_af(times_s, rr_ms, apply_sigmoid(logits))
    min_evidence = MIN_SHORT_AF_EVIDENCE if sustained else min_isolated_evidence
    starts, stops = find_runs(logits >= MIN_SHORT_AF_LOGIT)
    totals = np.append(0, np.nancumsum(logits - MIN_SHORT_AF_LOGIT, dtype=float))
    is_episode = (stops - starts >= MIN_AF_BEATS) & (totals[stops] - totals[starts] >= min_evidence)
    starts = starts[is_episode]
    bounds_s = np.c_[times_s[starts] - rr_ms[starts] / 1000, times_s[stops[is_episode] - 1]]
    short = [Span("af", *edges_s) for edges_s in bounds_s.tolist()]
    short = [span for span in short if span.duration_s <= MIN_EPISODE_S]
    return list(merge_spans([*sustained, *short]))


def compute_waveform_logits(waveform: WaveformEvidence) -> np.ndarray:
    """Compute what the waveform adds to each beat's logit of AF."""
    conduction = waveform.conduction
    probability = (waveform.af + waveform.flutter).astype(np.float32)
    probability = compute_rolling_median(probability, AF_SMOOTHING_BEATS, AF_SMOOTHING_BEATS)
    median_pr_ms = compute_rolling_median(conduction.pr_ms, SMOOTHING_BEATS, SMOOTHING_BEATS)
    is_conducted = np.abs(conduction.pr_ms - median_pr_ms) < MAX_PR_JITTER_MS
    is_conducted &= conduction.p_scores >= CLEAR_SCORE
    conducted_fraction = count_nearby(is_conducted, CONDUCTED_BEATS) / (2 * CONDUCTED_BEATS + 1)
    is_block = count_nearby(conduction.blocked_counts > 0, DROP_SMOOTHING_BEATS) > 1
    is_block |= count_nearby(conduction.is_dissociated, DROP_SMOOTHING_BEATS) > 0
    against_af = P_WAVE_LOGIT * conducted_fraction**2 + BLOCK_LOGIT * is_block
    return compute_logit(probability) - against_af


def is_sinus_after_pause(
    classes: np.ndarray, rr_ms: np.ndarray, conduction: Conduction
) -> np.ndarray:
    """Return which S beats seem premature only because the interval before them is a pause.

    They have the same P wave and PR interval as the normal beat that ends the pause.
    """
    has_sinus_p = conduction.p_scores >= MIN_SINUS_P_SCORE
    is_sinus = (classes == S) & has_sinus_p & (rr_ms >= MIN_SINUS_RR_MS)
    is_sinus &= np.abs(np.diff(conduction.pr_ms, prepend=np.nan)) < MAX_PR_JITTER_MS
    is_sinus[1:] &= (classes[:-1] == N) & has_sinus_p[:-1]
    is_sinus[1:] &= rr_ms[:-1] > MIN_PAUSE_RATIO * rr_ms[1:]
    return is_sinus


def is_sinus_acceleration(
    is_premature: np.ndarray,
    classes: np.ndarray,
    rr_ms: np.ndarray,
    p_scores: np.ndarray | None = None,
) -> np.ndarray:
    """Return which `is_premature` beats belong to a gradual acceleration of the sinus node.

    An ectopic run has an abrupt onset or offset, or P waves whose `p_scores` are far below those
    of the beats before it. Bigeminy is no acceleration, however slight its prematurity.
    """
    if not is_premature.any():
        return is_premature
    padded_ms = np.pad(rr_ms, 2, constant_values=np.nan)
    pair_means_ms = (padded_ms[1:] + padded_ms[:-1]) / 2  # a premature beat and its pause cancel
    before_ms = pair_means_ms[:-3]
    after_ms = pair_means_ms[3:]
    in_cluster = count_nearby(classes != N, CLUSTER_BEATS) > 0
    is_gradual = np.zeros(len(is_premature), bool)
    edge_beats = 3 * CLUSTER_BEATS
    for cluster in map(slice, *find_runs(in_cluster), strict=True):
        cluster_ms = rr_ms[cluster]
        if (is_premature[cluster] & np.isfinite(cluster_ms)).sum() >= MIN_RUN_BEATS:
            run_ms = np.nanmedian(cluster_ms[is_premature[cluster]])
            limit_ms = np.fmax(
                ABRUPT_ONSET_RATIO * before_ms[cluster], ABRUPT_OFFSET_RATIO * after_ms[cluster]
            )
            is_abrupt = (limit_ms > np.maximum(cluster_ms, run_ms)) & (cluster_ms < 1.3 * run_ms)
            has_abrupt_edge = is_abrupt[:edge_beats].any() or is_abrupt[-edge_beats:].any()
            if p_scores is not None and run_ms >= MIN_VISIBLE_P_RR_MS and cluster.start:
                reference_scores = p_scores[max(cluster.start - REFERENCE_BEATS, 0) : cluster.start]
                run_score = np.median(p_scores[cluster][is_premature[cluster]])
                if run_score <= MAX_ECTOPIC_P_SCORE and np.median(reference_scores) >= CLEAR_SCORE:
                    continue
            is_gradual[cluster] = (
                not has_abrupt_edge and is_abrupt.mean() < MAX_MISSED_BEAT_FRACTION
            )
    is_bigeminy = (count_nearby(is_premature, 1) == 1) & (count_nearby(is_premature, 2) > 1)
    is_abrupt = rr_ms < ABRUPT_ONSET_RATIO * padded_ms[1:-3]
    return is_premature & is_gradual & ~is_abrupt & ~is_bigeminy
