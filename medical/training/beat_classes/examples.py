"""Load the beat classifier's training sequences, with beats detected as in inference."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from ....shared.analysis import analyse
from ....shared.datasets import challenge_2017, ltafdb, mitdb, ptbxl, svdb, vfdb
from ....shared.datasets.rhythm_annotations import (
    compute_coverage,
    read_record_rhythms,
    read_rhythm_spans,
    select_spans,
)
from ....shared.evaluation.metrics import match_times
from ....shared.readers import read_recording
from ....shared.readers.formats.wfdb_annotations import read_beat_labels
from ....shared.recording import Recording
from ....shared.training.augment import RecordedNoise
from ...holter.labels import Q, V, map_symbols_to_classes
from ...holter.windows import RATE_HZ
from .flutter_synthesis import synthesize_sequence
from .sequences import AF, FLUTTER, OTHER_RHYTHM, BeatSequence, SequenceSource, extract_sequence
from .weak_labels import label_from_rhythms, label_from_statements, predict_rhythms

MAX_STRIPS_PER_CATEGORY = 400
SYNTHESIS_DONOR_COUNT = 800
NOISY_SEGMENT_S = 600
NOISE_BURST_SAMPLES = 10 * RATE_HZ
VENTRICULAR_FLUTTER_RECORD = "207"  # its flutter waves have no beat labels, but are not noise
RHYTHM_STATEMENTS = frozenset({"SR", "SARRH", "SBRAD", "STACH", "AFIB", "AFLT", "PACE", "BIGU"})
SELECTED_STATEMENTS = (
    "AFIB", "AFLT", "PACE", "PVC", "PAC", "CLBBB", "CRBBB", "WPW", "SARRH", "STACH", "SR",
)  # fmt: skip
STATEMENTS_BY_CHALLENGE_LABEL = {"normal": set(), "af": {"AFIB"}, "other": {"SVARR"}}


def load_sequences(
    rng: np.random.Generator, max_record_count: int | None = None
) -> list[BeatSequence]:
    """Load every source, with up to max_record_count records of each."""
    mitdb_headers = mitdb.get_headers(mitdb.DS1_RECORDS + mitdb.PACED_RECORDS)
    noise = RecordedNoise(RATE_HZ)
    sequences: list[BeatSequence] = []
    for header in (mitdb_headers + svdb.list_headers())[:max_record_count]:
        sequences += _read_holter(rng, noise, header, has_rhythm_labels=header in mitdb_headers)
    sequences += filter(None, map(_read_tachycardia, vfdb.list_headers()[:max_record_count]))
    sequences += _read_resting(rng, max_record_count)
    sequences += _read_handheld(rng, max_record_count)
    sequences += map(_read_intervals, ltafdb.list_headers()[:max_record_count])

    donor_sources = (SequenceSource.HOLTER, SequenceSource.RESTING)
    donors = [sequence for sequence in sequences if sequence.source in donor_sources]
    for index in rng.choice(len(donors), max_record_count or SYNTHESIS_DONOR_COUNT):
        if synthetic := synthesize_sequence(rng, noise, donors[index]):
            sequences.append(synthetic)
    return sequences


def _detect_sequence(
    source: SequenceSource, subject_id: str, recording: Recording
) -> tuple[BeatSequence | None, np.ndarray]:
    """Detect beats, and return their unlabelled sequence and their times in seconds."""
    analysis = analyse(recording)
    times_s = analysis.beat_times_s
    return extract_sequence(source, subject_id, recording, times_s, analysis.rr_ms), times_s


def _read_beat_rhythms(header: Path, rate_hz: float, times_s: np.ndarray) -> np.ndarray:
    """Read the annotated rhythm class at each of times_s."""
    spans = read_rhythm_spans(header.with_suffix(".atr"), rate_hz, times_s[-1] + 1)
    conditions = [
        compute_coverage(select_spans(spans, kind), times_s, times_s + 0.01) > 0
        for kind in ("AFIB", "AFL")
    ]
    return np.select(conditions, [AF, FLUTTER], OTHER_RHYTHM)


def _read_holter(
    rng: np.random.Generator, noise: RecordedNoise, header: Path, *, has_rhythm_labels: bool
) -> Iterator[BeatSequence]:
    """Yield an annotated record, and a noisy segment of it whose false detections are Q."""
    recording = read_recording(header).load()
    reference_s, symbols = read_beat_labels(header.with_suffix(".atr"), recording.rate_hz)
    for source, version in (
        (SequenceSource.HOLTER, recording),
        (SequenceSource.NOISY_HOLTER, _sample_noisy_segment(rng, noise, recording)),
    ):
        sequence, times_s = _detect_sequence(source, header.stem, version)
        if not sequence:
            continue
        if source is SequenceSource.NOISY_HOLTER and header.stem != VENTRICULAR_FLUTTER_RECORD:
            sequence.classes[:] = Q
        reference_indices, detected_indices = match_times(reference_s, times_s)
        sequence.classes[detected_indices] = map_symbols_to_classes(symbols[reference_indices])
        if has_rhythm_labels:
            sequence.rhythms[:] = _read_beat_rhythms(header, recording.rate_hz, times_s)
        else:  # svdb contains AF, but does not annotate it
            sequence.rhythms[:] = predict_rhythms(sequence)
        yield sequence


def _sample_noisy_segment(
    rng: np.random.Generator, noise: RecordedNoise, recording: Recording
) -> Recording:
    """Add tapered noise bursts to a random segment, and keep one or both of its leads."""
    start_s = int(rng.integers(1200))
    samples = np.nan_to_num(recording.resampled(RATE_HZ, start_s, start_s + NOISY_SEGMENT_S))
    chunks = samples.reshape(2, -1, NOISE_BURST_SAMPLES).transpose(1, 0, 2)
    amplitudes = np.median(np.ptp(chunks, axis=2), 0)[:, None]
    normalized = chunks / amplitudes
    bursts = (noise.add_noise(rng, normalized, 0.45, 0.5) - normalized).transpose(1, 0, 2)
    taper = np.hanning(NOISE_BURST_SAMPLES) ** 0.3
    samples = samples + amplitudes * (bursts * taper).reshape(2, -1)
    return Recording.from_samples(samples[: rng.integers(1, 3)], RATE_HZ, start_s=start_s)


def _read_tachycardia(header: Path) -> BeatSequence | None:
    """Read a vfdb record, or return None if it has no beats in VT."""
    recording = read_recording(header).load()
    sequence, times_s = _detect_sequence(SequenceSource.TACHYCARDIA, header.stem, recording)
    if not sequence:
        return None
    label_from_rhythms(sequence, times_s, read_record_rhythms(header, recording))
    return sequence if (sequence.classes == V).any() else None


def _select_resting_records(max_record_count: int | None) -> list[ptbxl.AnnotatedRecord]:
    """Select a limited number of PTB-XL records for each of `SELECTED_STATEMENTS`.

    With `max_record_count`, they come from the subset, which every data directory has.
    """
    if max_record_count:
        return ptbxl.list_annotated_subset(test=False)[:max_record_count]
    records = ptbxl.list_annotated_records(test=False)
    records = [record for record in records if record.statements & RHYTHM_STATEMENTS]
    selected = (
        [record for record in records if statement in record.statements][:MAX_STRIPS_PER_CATEGORY]
        for statement in SELECTED_STATEMENTS
    )
    return list(dict.fromkeys(chain.from_iterable(selected)))


def _read_resting(rng: np.random.Generator, max_record_count: int | None) -> Iterator[BeatSequence]:
    """Yield two random lead pairs of each PTB-XL record, or for flutter four with lead II."""
    for record in _select_resting_records(max_record_count):
        recording = read_recording(record.header).load()
        analysis = analyse(recording.select([0, 1, -5]))  # I, II and V2
        is_flutter = "AFLT" in record.statements
        lead_pairs = rng.permutation(len(recording.leads)).reshape(-1, 2)
        for lead_pair in lead_pairs[: 4 if is_flutter else 2]:
            sequence = extract_sequence(
                SequenceSource.FLUTTER if is_flutter else SequenceSource.RESTING,
                str(record.patient_id),
                recording.select([1, lead_pair[0]] if is_flutter else lead_pair),
                analysis.beat_times_s,
                analysis.rr_ms,
            )
            if sequence:
                label_from_statements(sequence, record.statements)
                yield sequence


def _read_handheld(
    rng: np.random.Generator, max_record_count: int | None
) -> Iterator[BeatSequence]:
    records = challenge_2017.list_records(test=False)
    for label, statements in STATEMENTS_BY_CHALLENGE_LABEL.items():
        headers = [record.header for record in records if record.label == label]
        for index in rng.permutation(len(headers))[: max_record_count or MAX_STRIPS_PER_CATEGORY]:
            recording = read_recording(headers[index]).load()
            sequence, _ = _detect_sequence(SequenceSource.HANDHELD, headers[index].stem, recording)
            if sequence:
                label_from_statements(sequence, statements)
                yield sequence


def _read_intervals(header: Path) -> BeatSequence:
    """Read an ltafdb record as a sequence with empty waveform arrays."""
    times_s, symbols = read_beat_labels(header.with_suffix(".atr"), ltafdb.RATE_HZ)
    empty = np.empty((2, 0))
    return BeatSequence(
        source=SequenceSource.INTERVALS,
        subject_id=header.stem,
        windows=empty,
        dominant_beat=empty,
        valid_mask=empty,
        rr_ms=np.diff(times_s, prepend=np.nan).astype(np.float32) * 1000,
        reference_rr_ms=np.nan,
        classes=map_symbols_to_classes(symbols).astype(np.int8),
        rhythms=_read_beat_rhythms(header, ltafdb.RATE_HZ, times_s).astype(np.int8),
    )
