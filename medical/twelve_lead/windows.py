"""Windows of about 10 s as the networks' inputs: valid leads, in the order of `INPUT_LEADS`."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from ...shared.analysis import Analysis
from ...shared.signal.leads import LIMB_LEADS, TWELVE_LEADS, derive_limb_leads, rank_leads
from ...shared.signal.median_beat import (
    BEAT_TIMES_S,
    RATE_HZ,
    compute_median_beat,
    correct_baseline,
    get_beat_slice,
    read_filtered_samples,
)
from ...shared.spans import Span, compute_overlap_s
from .delineator import Wave, delineate_leads
from .lead_sets import ARM_SWAP_ORDER, ARM_SWAP_SIGNS, INPUT_LEADS, UNNAMED_LEAD
from .preprocessing import compute_window_bounds_s
from .rhythm_features import compute_atrial_features, compute_timing_features

MIN_INTERVALS = 2
STRIP_RATE_HZ = 50
MAX_PREMATURE_RR_RATIO = 0.85  # to the mean interval
MAX_FLAT_FRACTION = 0.01  # of the largest lead's QRS amplitude
# The typical peak-to-peak amplitude of each lead's median beat in PTB-XL.
REFERENCE_AMPLITUDES_MV = np.array(
    [0.85, 0.8, 0.65, 0.75, 0.65, 0.6, 1, 1.6, 1.5, 1.55, 1.4, 1.1, 1]
)
MAX_GAIN_RATIO = 12  # further from the reference amplitudes, the file's stated unit must be wrong


@dataclass(frozen=True, eq=False, kw_only=True)
class EcgWindow:
    """The median beat and rhythm features of one window. Lead axes follow `INPUT_LEADS`."""

    start_s: float
    end_s: float
    median_beat: np.ndarray  # (leads, samples), zero outside `lead_mask`
    single_beats: np.ndarray  # the dominant beats, as (leads, beats, samples)
    strip: np.ndarray  # the whole window as (leads, samples) at `STRIP_RATE_HZ`, zero where missing
    beat_times_s: np.ndarray  # of the dominant beats
    mean_rr_ms: float
    ectopic_beat_count: int  # of the beats that are premature or not dominant
    lead_mask: np.ndarray
    timing_features: np.ndarray
    atrial_features: np.ndarray  # (leads, features)
    dead_leads: tuple[str, ...]
    in_millivolts: bool  # otherwise scaled to `REFERENCE_AMPLITUDES_MV`

    @cached_property
    def waves(self) -> list[Wave]:
        """All waves in the median beat, including those of its neighbours."""
        return delineate_leads(self.median_beat[self.lead_mask], float(BEAT_TIMES_S[0]))

    @cached_property
    def leads(self) -> tuple[str, ...]:
        return tuple(name for index, name in enumerate(INPUT_LEADS) if self.lead_mask[index])

    def swap_arm_leads(self) -> Self:
        """Apply, or undo, a reversal of the arm electrodes."""
        return replace(
            self,
            median_beat=self.median_beat[ARM_SWAP_ORDER] * ARM_SWAP_SIGNS[:, None],
            single_beats=self.single_beats[ARM_SWAP_ORDER] * ARM_SWAP_SIGNS[:, None, None],
            strip=self.strip[ARM_SWAP_ORDER] * ARM_SWAP_SIGNS[:, None],
            lead_mask=self.lead_mask[ARM_SWAP_ORDER],
            atrial_features=self.atrial_features[ARM_SWAP_ORDER],
        )


class ArrangedLeads(NamedTuple):
    beats: np.ndarray  # (INPUT_LEADS, beats, samples)
    lead_mask: np.ndarray
    dead_leads: tuple[str, ...]


class LeadArtifacts(NamedTuple):
    is_flat: np.ndarray
    is_noise: np.ndarray


class WindowReader:
    """Reads the windows of a recording on demand, without the beats in `excluded`.

    It reads those of `leads` that the recording has, or else its best lead as `UNNAMED_LEAD`.
    """

    def __init__(
        self,
        analysis: Analysis,
        excluded: Sequence[Span] = (),
        leads: Collection[str] = TWELVE_LEADS,
    ) -> None:
        recording = analysis.recording
        self.bounds_s = compute_window_bounds_s(recording)
        self._lead_names = [
            name for name in TWELVE_LEADS if name in recording.leads and name in leads
        ]
        lead_indices = [recording.leads.index(name) for name in self._lead_names]
        if not lead_indices:
            self._lead_names = [UNNAMED_LEAD]
            lead_indices = rank_leads(analysis)[:1]
        self._recording = recording.select(lead_indices)
        times_s = analysis.beat_times_s
        previous_times_s = np.append(times_s[:1] - 1e-3, times_s[:-1])
        is_kept = compute_overlap_s(excluded, previous_times_s, times_s) == 0
        self._times_s = times_s[is_kept]
        self._rr_ms = analysis.rr_ms[is_kept]
        self._beat_slices = [slice(*row) for row in self._times_s.searchsorted(self.bounds_s)]
        self.rr_ms_by_window: dict[int, np.ndarray] = {}  # the finite ones, if there are enough
        for index, beat_slice in enumerate(self._beat_slices):
            rr_ms = self._rr_ms[beat_slice]
            if len(valid_ms := rr_ms[np.isfinite(rr_ms)]) >= MIN_INTERVALS:
                self.rr_ms_by_window[index] = valid_ms

    def read_window(self, index: int) -> EcgWindow | None:
        """Read the window at `bounds_s[index]`, or return None without enough beats or leads."""
        if index not in self.rr_ms_by_window:
            return None
        start_s, end_s = self.bounds_s[index]
        beat_slice = self._beat_slices[index]
        samples = read_filtered_samples(self._recording, start_s, end_s)
        median = compute_median_beat(samples, self._times_s[beat_slice] - start_s)
        # The median beat is prepended as beat 0, so that one step derives the leads of both.
        stacked = np.concatenate([median.samples[:, None], median.beats], 1)
        beats, lead_mask, dead_leads = _arrange_leads(stacked, self._lead_names)
        if not lead_mask.any():
            return None
        median_beat = np.nan_to_num(correct_baseline(beats[:, 0]))
        amplitudes = np.ptp(median_beat[lead_mask], axis=1)
        gain = float(np.median(amplitudes / REFERENCE_AMPLITUDES_MV[lead_mask]))
        in_millivolts = self._recording.units == "mV" and 1 / MAX_GAIN_RATIO < gain < MAX_GAIN_RATIO
        strip = _build_strip(samples, self._lead_names, lead_mask, dead_leads)
        if not in_millivolts:
            strip = strip / gain
            median_beat = median_beat / gain
            beats = beats / gain
        rr_ms = self._rr_ms[beat_slice]
        mean_rr_ms = float(self.rr_ms_by_window[index].mean())
        is_premature = rr_ms < MAX_PREMATURE_RR_RATIO * mean_rr_ms
        return EcgWindow(
            start_s=start_s,
            end_s=end_s,
            median_beat=median_beat,
            single_beats=beats[:, 1:],
            strip=strip,
            beat_times_s=start_s + median.times_s[median.is_dominant],
            mean_rr_ms=mean_rr_ms,
            ectopic_beat_count=int((is_premature | ~median.is_dominant).sum()),
            lead_mask=lead_mask,
            timing_features=compute_timing_features(median, rr_ms),
            atrial_features=compute_atrial_features(beats[:, 1:], beats[:, 0]),
            dead_leads=dead_leads,
            in_millivolts=in_millivolts,
        )


def _build_strip(
    samples: np.ndarray, lead_names: list[str], lead_mask: np.ndarray, dead_leads: tuple[str, ...]
) -> np.ndarray:
    """Downsample the leads in `lead_mask`, deriving the limb leads that were not recorded."""
    factor = RATE_HZ // STRIP_RATE_HZ
    length = samples.shape[1] // factor
    downsampled = np.mean([samples[:, start::factor][:, :length] for start in range(factor)], 0)
    strip = np.zeros((len(INPUT_LEADS), length), np.float32)
    source_leads = [name for name in lead_names if name in LIMB_LEADS and name not in dead_leads]
    if len(source_leads) >= 2:
        sources = downsampled[[lead_names.index(name) for name in source_leads[:2]]]
        strip[: len(LIMB_LEADS)] = derive_limb_leads(sources, source_leads[:2])
    for name, lead in zip(lead_names, downsampled, strict=True):
        if name not in dead_leads:
            strip[INPUT_LEADS.index(name)] = lead
    return np.nan_to_num(strip * lead_mask[:, None])


def _arrange_leads(stacked: np.ndarray, lead_names: list[str]) -> ArrangedLeads:
    """Order the valid leads as `INPUT_LEADS`, deriving all limb leads from the first two."""
    input_indices = np.array([INPUT_LEADS.index(name) for name in lead_names])
    artifacts = _detect_lead_artifacts(stacked)
    is_valid = ~(artifacts.is_flat | artifacts.is_noise)
    beats = np.zeros((len(INPUT_LEADS), *stacked.shape[1:]), np.float32)
    beats[input_indices[is_valid]] = stacked[is_valid]
    lead_mask = np.zeros(len(INPUT_LEADS), bool)
    lead_mask[input_indices[is_valid]] = True

    source_indices = np.flatnonzero(lead_mask[: len(LIMB_LEADS)])[:2]
    if len(source_indices) == 2:
        source_leads = [LIMB_LEADS[index] for index in source_indices]
        limb_beats = derive_limb_leads(beats[source_indices], source_leads)
        beats[: len(LIMB_LEADS)] = limb_beats
        lead_mask[: len(LIMB_LEADS)] = True
        if not is_valid.all():
            derived = _detect_lead_artifacts(limb_beats)
            if derived.is_flat[:3].any() or derived.is_noise[:2].any():
                # An electrode has failed, not only a channel, so the derivation is invalid.
                derived_indices = np.flatnonzero(np.arange(len(LIMB_LEADS)) != source_indices[0])
                beats[derived_indices] = 0
                lead_mask[derived_indices] = False
            else:  # a limb lead perpendicular to the cardiac axis is small, but valid
                is_perpendicular = np.isin(input_indices, np.flatnonzero(derived.is_noise))
                is_valid |= is_perpendicular & ~artifacts.is_flat
    return ArrangedLeads(beats, lead_mask, tuple(np.array(lead_names)[~is_valid].tolist()))


def _detect_lead_artifacts(stacked: np.ndarray) -> LeadArtifacts:
    """Detect flat leads, and leads with no QRS above the noise. Beat 0 is the median beat."""
    qrs = stacked[..., get_beat_slice(-0.06, 0.06)]
    slopes = np.nan_to_num(qrs[..., 3:] - qrs[..., :-3])
    amplitudes = np.ptp(np.nan_to_num(qrs[:, 0]), axis=1)
    signal_power = np.square(slopes[:, 0]).mean(-1)
    residual_powers = np.square(slopes[:, 1:] - slopes[:, :1]).mean(-1)
    has_signal = slopes[:, 1:].any(-1)
    beat_counts = has_signal.sum(1)
    ordered = np.sort(np.where(has_signal, residual_powers, np.inf))
    noise_power = ordered[np.arange(len(ordered)), beat_counts // 2]
    return LeadArtifacts(
        is_flat=amplitudes <= MAX_FLAT_FRACTION * amplitudes.max(),
        is_noise=signal_power < noise_power * 3 / np.maximum(beat_counts, 3),
    )
