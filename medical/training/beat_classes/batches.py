"""Training batches for the beat classifier: crops of consecutive beats from every source."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ....shared.datasets import mitdb
from ....shared.training.augment import sample_log_uniform
from ...holter.labels import N, S, V
from ...holter.windows import build_timing_channels, compute_reference_rr_ms
from .atrial_augmentation import (
    MIN_SINUS_RR_MS,
    simulate_atrial_ectopy,
    simulate_sinus_arrhythmia,
)
from .beat_augmentation import (
    perturb_conduction,
    perturb_rhythm,
    replace_ventricular_beats,
    simulate_fusion_beats,
)
from .generator import BeatGenerator
from .sequences import OTHER_RHYTHM, BeatSequence, SequenceSource, trim_margins
from .signal_augmentation import BeatSignalAugmenter

CROP_BEATS = 40
CROPS_PER_BATCH = {
    SequenceSource.HOLTER: 18,
    SequenceSource.NOISY_HOLTER: 3,
    SequenceSource.TACHYCARDIA: 1,
    SequenceSource.RESTING: 4,
    SequenceSource.HANDHELD: 3,
    SequenceSource.SYNTHETIC: 2,
    SequenceSource.FLUTTER: 1,
    SequenceSource.INTERVALS: 16,  # must be last, because these crops have no waveform rows
}
CONDUCTION_SOURCES = (SequenceSource.HOLTER, SequenceSource.RESTING)
ATRIAL_ECTOPY_PROBABILITY = 0.2
SINUS_ARRHYTHMIA_PROBABILITY = 0.2


@dataclass(eq=False, kw_only=True)
class _BeatBatch:
    """Stacked crops, with the fields of BeatSequence. The waveform arrays have fewer rows."""

    windows: np.ndarray
    dominant_beats: np.ndarray
    valid_mask: np.ndarray
    rr_ms: np.ndarray
    reference_rr_ms: np.ndarray
    classes: np.ndarray
    rhythms: np.ndarray


class BeatBatchSampler:
    """Sample crops, optionally with augmentation and with ectopic beats from generate_beats."""

    def __init__(
        self,
        rng: np.random.Generator,
        sequences: Sequence[BeatSequence],
        *,
        augment: bool = True,
        generate_beats: BeatGenerator | None = None,
    ) -> None:
        self.rng = rng
        self.augment = augment
        self.generate_beats = generate_beats
        self.pools = {
            source: [sequence for sequence in sequences if sequence.source is source]
            for source in SequenceSource
        }
        # mitdb has the most reliable labels, so its records are sampled twice as often.
        holter_pool = self.pools[SequenceSource.HOLTER]
        holter_pool += [item for item in holter_pool if item.subject_id in mitdb.DS1_RECORDS]
        self.ectopic_indices = {
            sequence: {label: np.flatnonzero(sequence.classes == label) for label in (S, V)}
            for sequence in sequences
        }
        self.ventricular_donors = [
            sequence for sequence in holter_pool if len(self.ectopic_indices[sequence][V]) > 2
        ]
        self.conducted_donor_beats = [
            sequence.dominant_beat
            for source in CONDUCTION_SOURCES
            for sequence in self.pools[source]
            if (sequence.classes == N).mean() > 0.7
        ]
        self.signal_augmenter = BeatSignalAugmenter(rng)

    def sample_batch(self) -> list[np.ndarray]:
        """Return the network's four inputs, the beat classes and the rhythm classes."""
        sequences = [
            pool[index]
            for source, count in CROPS_PER_BATCH.items()
            if (pool := self.pools[source])
            for index in self.rng.integers(len(pool), size=count)
        ]
        batch = self._stack_crops(sequences)
        for row, sequence in enumerate(sequences):
            if self.augment:
                self._augment_crop(batch, row, sequence.source)
            elif np.isnan(batch.reference_rr_ms[row]):
                batch.reference_rr_ms[row] = compute_reference_rr_ms(batch.rr_ms[row])
        if self.generate_beats:
            self._insert_generated_beats(batch, self.generate_beats)
        if self.augment:
            windows, dominant_beats = self.signal_augmenter.augment_batch(
                batch.windows, batch.dominant_beats, batch.valid_mask
            )
            self._augment_timing(batch)
        else:
            windows = trim_margins(batch.windows)
            dominant_beats = trim_margins(batch.dominant_beats)
        timing = build_timing_channels(batch.rr_ms, batch.reference_rr_ms[:, None])
        valid_mask = batch.valid_mask.astype(np.float32)
        return [windows, dominant_beats, valid_mask, timing, batch.classes, batch.rhythms]

    def _stack_crops(self, sequences: Sequence[BeatSequence]) -> _BeatBatch:
        crops = [(sequence, self._sample_beat_indices(sequence)) for sequence in sequences]
        waveform_crops = [
            (sequence, indices)
            for sequence, indices in crops
            if sequence.source is not SequenceSource.INTERVALS
        ]
        windows = np.stack([sequence.windows[:, indices] for sequence, indices in waveform_crops])
        return _BeatBatch(
            windows=windows.astype(np.float32),
            dominant_beats=np.stack([sequence.dominant_beat for sequence, _ in waveform_crops]),
            valid_mask=np.stack(
                [sequence.valid_mask[:, indices] for sequence, indices in waveform_crops]
            ),
            rr_ms=np.stack([sequence.rr_ms[indices] for sequence, indices in crops]),
            reference_rr_ms=np.array([sequence.reference_rr_ms for sequence in sequences]),
            classes=np.stack([sequence.classes[indices] for sequence, indices in crops]),
            rhythms=np.stack([sequence.rhythms[indices] for sequence, indices in crops]),
        )

    def _sample_beat_indices(self, sequence: BeatSequence) -> np.ndarray:
        """Sample consecutive beats, often around an ectopic one; a short sequence wraps around."""
        rng = self.rng
        beat_count = len(sequence.rr_ms)
        is_ventricular = sequence.source is SequenceSource.TACHYCARDIA or rng.random() < 0.4
        ectopic_indices = self.ectopic_indices[sequence][V if is_ventricular else S]
        if beat_count <= CROP_BEATS:
            return (np.arange(CROP_BEATS) + rng.integers(beat_count)) % beat_count
        ectopic_count = len(ectopic_indices)
        is_targeted = ectopic_count > 0 and rng.random() < 0.6 * min(ectopic_count / 30, 1)
        if is_targeted:
            included_index = ectopic_indices[rng.integers(ectopic_count)]
        else:
            included_index = rng.integers(beat_count)
        start = min(max(included_index - rng.integers(CROP_BEATS), 0), beat_count - CROP_BEATS)
        is_holter = sequence.source is SequenceSource.HOLTER
        if self.augment and is_targeted and is_holter and rng.random() < 0.25:
            return self._sample_dense_ectopy(sequence, int(start))
        return start + np.arange(CROP_BEATS)

    def _sample_dense_ectopy(self, sequence: BeatSequence, start: int) -> np.ndarray:
        """Skip normal beats far from ectopic ones, and repeat premature beats to form runs."""
        rng = self.rng
        indices = (start + np.arange(600)) % len(sequence.classes)
        is_ectopic = np.isin(sequence.classes[indices], (S, V))
        is_kept = np.convolve(is_ectopic, np.ones(rng.choice([2, 2, 3, 4])))[: len(indices)] > 0
        repeat_counts = rng.poisson(rng.choice([0, 0.5, 2, 5]), len(indices))
        is_premature = sequence.rr_ms[indices] < 0.85 * sequence.reference_rr_ms
        counts = is_kept + is_ectopic * is_premature * repeat_counts
        return np.resize(np.repeat(indices, counts), CROP_BEATS)

    def _augment_crop(self, batch: _BeatBatch, row: int, source: SequenceSource) -> None:
        rng = self.rng
        rr_ms = batch.rr_ms[row]
        classes = batch.classes[row]
        is_editable = source is SequenceSource.HOLTER and (batch.rhythms[row] == OTHER_RHYTHM).all()
        if source in CONDUCTION_SOURCES:
            self._augment_sinus_rhythm(batch, row)
        has_new_rhythm = is_editable and perturb_rhythm(rng, rr_ms, classes)
        if has_new_rhythm or np.isnan(batch.reference_rr_ms[row]) or rng.random() < 0.15:
            batch.reference_rr_ms[row] = compute_reference_rr_ms(rr_ms)
        if is_editable and rng.random() < 0.25:
            replace_ventricular_beats(rng, batch.windows[row], classes, self.ventricular_donors)
        if is_editable and rng.random() < 0.15:
            simulate_fusion_beats(rng, batch.windows[row], classes, rr_ms)
        if source in CONDUCTION_SOURCES and (classes == N).mean() > 0.3 and rng.random() < 0.25:
            dominant_beat = batch.dominant_beats[row]
            donor_beats = self.conducted_donor_beats
            perturb_conduction(rng, batch.windows[row], dominant_beat, classes, donor_beats)

    def _augment_sinus_rhythm(self, batch: _BeatBatch, row: int) -> None:
        """Add sinus arrhythmia or atrial ectopy to some crops of slow sinus rhythm."""
        rng = self.rng
        classes = batch.classes[row]
        is_sinus = (batch.rhythms[row] == OTHER_RHYTHM).all() and (classes == N).mean() > 0.85
        if not is_sinus or batch.reference_rr_ms[row] < MIN_SINUS_RR_MS:
            return
        crop = batch.windows[row], batch.dominant_beats[row], classes, batch.rr_ms[row]
        if rng.random() < SINUS_ARRHYTHMIA_PROBABILITY:
            simulate_sinus_arrhythmia(rng, *crop)
        if rng.random() < ATRIAL_ECTOPY_PROBABILITY:
            simulate_atrial_ectopy(rng, *crop, self.conducted_donor_beats)

    def _insert_generated_beats(self, batch: _BeatBatch, generate_beats: BeatGenerator) -> None:
        row_count = len(batch.windows)
        is_ectopic = np.isin(batch.classes[:row_count], (S, V))
        rows, beats = np.nonzero(is_ectopic & (self.rng.random((row_count, 1)) < 0.3))
        if len(rows):
            generated = generate_beats(batch.dominant_beats[rows], batch.classes[rows, beats])
            batch.windows[rows, :, beats] = generated

    def _augment_timing(self, batch: _BeatBatch) -> None:
        """Scale the heart rate, jitter the beat times and mark a few intervals as missing."""
        rng = self.rng
        row_count = len(batch.rr_ms)
        scales = sample_log_uniform(rng, 0.85, 1.25, row_count)
        jitter_ms = np.diff(rng.normal(0, 3, (row_count, CROP_BEATS + 1)))
        batch.rr_ms = batch.rr_ms * scales[:, None] + jitter_ms
        batch.rr_ms[rng.random(batch.rr_ms.shape) < 0.004] = np.nan
        batch.reference_rr_ms *= scales * sample_log_uniform(rng, 0.93, 1.07, row_count)
