"""Turn the class probabilities of consecutive windows, 1 s apart, into ventricular episodes.

An episode grows from a seed of likely windows. A sustained rhythm seldom stops for a few seconds,
so its seed extends through weaker evidence. The network does not see amplitude, which decides here
what doubtful windows mean: larger than the onset they are artifact, and much smaller, asystole.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..shared.models.loader import load_model
from ..shared.recording import Recording
from ..shared.spans import Span, find_runs
from .vf_classifier import BEATS, NOISE, VF, VT, read_windows

MAX_PROBABILITY = 0.998  # bounds the evidence of one window
SUSTAINED_S = 15
ONSET_S = 30
AVERAGING_S = 20
MIN_MEAN_PROBABILITY = 0.675
SHORT_STRIP_WINDOWS = 6
MIN_SHORT_STRIP_PROBABILITY = 0.85
MIN_DECAYED_PROBABILITY = 0.93
MIN_RECOVERY_S = 10
MIN_RECOVERY_PROBABILITY = 0.9  # of beats
MAX_EXTENSION_S = 120
MAX_GAP_S = 1
# Relative to the amplitude at the onset of the arrest:
MAX_DECAYED_AMPLITUDE = 0.55
MIN_MASKING_AMPLITUDE = 1.1
# A window scores +1 for a ventricular rhythm, -1 for beats or decay, and for noise:
MASKING_NOISE_SCORE = 0.3
QUIET_NOISE_SCORE = -0.2
MAX_SCORE_DROP = 8
EDGE_COST = 0.3  # per window, so that an episode bridges doubtful windows but does not end in them
KIND_MEMORY_S = 300  # VF seldom turns into VT
KIND_LOOKAHEAD_S = 7
MIN_VF_FRACTION = 0.1  # of the probability of VF or VT: in doubt, report the more urgent one


class _Episode(NamedTuple):
    start: int
    stop: int
    merge_stop: int  # an episode that starts by this window continues this one


def find_episode_windows(
    recording: Recording, ends_s: np.ndarray, probabilities: np.ndarray
) -> list[tuple[int, int]]:
    """Find the start and stop window of each episode, given `probabilities` (windows, classes)."""
    ventricular = probabilities[:, VF] + probabilities[:, VT]
    has_beats = probabilities[:, BEATS] > MIN_RECOVERY_PROBABILITY
    episodes: list[_Episode] = []
    onset_amplitude = 0.0  # while there is no arrest

    def measure_relative_amplitudes(windows: slice) -> np.ndarray:
        return _measure_amplitudes(recording, ends_s[windows]) / onset_amplitude

    for start, stop in zip(*find_runs(_select_seeds(ventricular)), strict=True):
        if onset_amplitude and has_beats[episodes[-1].stop : start].sum() >= MIN_RECOVERY_S:
            onset_amplitude = 0.0
        onset = slice(start, min(stop, start + ONSET_S))
        if (
            onset_amplitude
            and ventricular[start:stop].mean() < MIN_DECAYED_PROBABILITY
            and np.median(measure_relative_amplitudes(onset)) < MAX_DECAYED_AMPLITUDE
        ):
            continue
        if stop - start >= SUSTAINED_S:
            if not onset_amplitude:
                onset_amplitude = float(np.median(_measure_amplitudes(recording, ends_s[onset])))
            before = slice(max(start - MAX_EXTENSION_S, 0), start)
            amplitudes = measure_relative_amplitudes(before).clip(max=1)  # noise is no onset
            start -= _measure_extension(probabilities[before][::-1], amplitudes[::-1])[0]
        while episodes and start <= episodes[-1].merge_stop:
            previous = episodes.pop()
            start, stop = min(start, previous.start), max(stop, previous.stop)
        added_count, max_gap = 0, MAX_GAP_S
        if onset_amplitude and stop - start >= SUSTAINED_S:
            after = slice(stop, stop + MAX_EXTENSION_S)
            amplitudes = measure_relative_amplitudes(after)
            added_count, max_gap = _measure_extension(probabilities[after], amplitudes)
        episodes.append(_Episode(start, stop + added_count, stop + max_gap))
    return [(episode.start, episode.stop) for episode in episodes]


def split_by_kind(probabilities: np.ndarray, edges_s: list[float]) -> Iterator[Span]:
    """Split one episode into VF and VT. Masked windows keep the last kind that was seen."""
    ventricular = probabilities[:, VF] + probabilities[:, VT]
    evidence = probabilities[:, VF] - MIN_VF_FRACTION * ventricular
    evidence = evidence[np.maximum.accumulate(np.arange(len(evidence)) * (ventricular >= 0.5))]
    totals = np.convolve(evidence, np.ones(KIND_MEMORY_S + KIND_LOOKAHEAD_S))
    is_vf = totals[KIND_LOOKAHEAD_S:][: len(evidence)] >= 0
    changes = np.flatnonzero(np.diff(is_vf)) + 1
    for start, stop in pairwise([0, *changes.tolist(), len(is_vf)]):
        yield Span("vf" if is_vf[start] else "vt", edges_s[start], edges_s[stop])


def _select_seeds(ventricular: np.ndarray) -> np.ndarray:
    """Return a mask of the runs that are confident, or likely on average for `AVERAGING_S`.

    A run is confident if its evidence adds up to that of two windows at `sure_probability`.
    """
    settings = load_model("vf").card.settings
    likely = settings["likely_probability"]
    evidence = np.log((1 - likely) / (1 - ventricular.clip(max=MAX_PROBABILITY)))
    min_evidence = 2 * np.log((1 - likely) / (1 - settings["sure_probability"]))
    is_seed = np.zeros(len(ventricular), bool)
    for start, stop in zip(*find_runs(ventricular >= likely), strict=True):
        is_seed[start:stop] = evidence[start:stop].sum() >= min_evidence
    length = min(AVERAGING_S, len(ventricular))
    min_mean = np.interp(
        length,
        [SHORT_STRIP_WINDOWS, AVERAGING_S],
        [MIN_SHORT_STRIP_PROBABILITY, MIN_MEAN_PROBABILITY],
    )
    means = np.convolve(ventricular, np.ones(length) / length, "valid")
    for start, stop in zip(*find_runs(means > min_mean), strict=True):
        indices = start + np.flatnonzero(ventricular[start : stop + length - 1] >= min_mean)
        is_seed[indices[0] : indices[-1] + 1] = True
    return is_seed


def _measure_extension(probabilities: np.ndarray, amplitudes: np.ndarray) -> tuple[int, int]:
    """Count the windows that extend an episode, and those that it can bridge to another.

    The windows are ordered away from the episode, and `amplitudes` are relative to its onset.
    """
    noise = probabilities[:, NOISE]
    scores = probabilities[:, VF] + probabilities[:, VT] - probabilities[:, BEATS]
    scores += noise * np.where(
        amplitudes > MIN_MASKING_AMPLITUDE, MASKING_NOISE_SCORE, QUIET_NOISE_SCORE
    )
    scores -= amplitudes < MAX_DECAYED_AMPLITUDE
    totals = np.cumulative_sum(scores, include_initial=True)
    max_gap = int((np.maximum.accumulate(totals) - totals < MAX_SCORE_DROP).cumprod().sum()) - 1
    gains = np.cumulative_sum((scores - EDGE_COST * (1 - noise))[:max_gap], include_initial=True)
    return int(gains.argmax()), max_gap


def _measure_amplitudes(recording: Recording, ends_s: np.ndarray) -> np.ndarray:
    """Measure each window's median slope over all leads, which ignores wander and a shock."""
    if not len(ends_s):
        return np.empty(0)
    windows = read_windows(recording, ends_s)
    slopes = np.median(np.abs(windows[..., 2:] - windows[..., :-2]), 2)
    return np.linalg.norm(slopes, axis=0) + 1e-30
