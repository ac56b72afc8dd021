"""Causal beat and emergency detection in a waveform.

The QRS detector is not causal, so at each step it receives only the segment that ends there, and
later samples cannot change its output. One call per segment would be slow, so a batch of segments
is concatenated, with NaN padding between them that exceeds the detector's receptive field.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import soxr

from ...medical.causal_detectors import screen_segments
from ...shared.analysis import Analysis
from ...shared.execution.threads import map_in_threads
from ...shared.progress import no_progress
from ...shared.recording import Recording
from ...shared.signal.artifacts import find_artifacts
from ...shared.signal.filters import interpolate_missing
from ...shared.signal.qrs_detector import (
    FRAME_HZ,
    QRS_DETECTOR,
    RATE_HZ as DETECTOR_RATE_HZ,
    detect_beats,
)
from ...shared.spans import Span, compute_overlap_s, intersect_spans, merge_spans
from ..detectors.emergency import Emergency, detect_emergency
from .time_grid import STEP_S

SEGMENT_S = 20
PADDING_S = 4  # before each segment, and after the last; the network sees 2.8 s to each side
PADDED_SEGMENT_S = SEGMENT_S + PADDING_S
EXTENDED_SEGMENT_S = 40  # for asystole detection, which needs the preceding beats
SEGMENTS_PER_BATCH = 24  # fills one inference call of the QRS detector
ANALYSED_GAP_S = 120  # of each gap, so that the detectors see the signal end; the rest is skipped
MAX_PENDING_BATCHES = 16  # bounds memory use


@dataclass(frozen=True, eq=False)
class AnalysedSegment:
    """The detections in one segment. Times are seconds from the start of the trip."""

    analysis: Analysis
    rr_ms: np.ndarray
    emergency: Emergency


class SegmentStream:
    """Buffers the chunks of a waveform, and analyses its segments."""

    def __init__(self, first_chunk: Recording) -> None:
        self._origin_s = first_chunk.start_s
        self._rate_hz = first_chunk.rate_hz
        self._leads = first_chunk.leads
        self._chunks: list[Recording] = []

    def add_chunk(self, chunk: Recording) -> None:
        self._chunks.append(chunk)

    def analyse_segments(self, ends_s: np.ndarray) -> Iterator[AnalysedSegment | None]:
        """Yield the segments that end at `ends_s` (None within a gap)."""
        gaps = merge_spans(gap for chunk in self._chunks for gap in chunk.gaps)
        stops_s = self._origin_s + ends_s
        is_empty = (
            compute_overlap_s(gaps, stops_s - ANALYSED_GAP_S, stops_s) > ANALYSED_GAP_S - 1e-6
        )
        segments = self._analyse_in_batches(ends_s[~is_empty])
        for is_segment_empty in is_empty.tolist():
            yield None if is_segment_empty else next(segments)

    def read_segment(self, end_s: float, duration_s: int = SEGMENT_S) -> Recording:
        """Read the samples of the `duration_s` before `end_s`."""
        stop_index = int(self._compute_stop_indices(np.array(end_s)))
        samples = self._read_samples(stop_index - round(duration_s * self._rate_hz), stop_index)
        return Recording.from_samples(
            samples, self._rate_hz, self._leads, start_s=end_s - duration_s
        )

    def discard_old_samples(self, end_s: float) -> None:
        """Keep only the samples that the segments after `end_s` need."""
        keep_from_s = self._origin_s + end_s - EXTENDED_SEGMENT_S - 1
        self._chunks = [
            chunk.crop(keep_from_s, chunk.end_s).load() if chunk.duration_s > STEP_S else chunk
            for chunk in self._chunks
            if chunk.end_s > keep_from_s
        ]

    def _analyse_in_batches(self, ends_s: np.ndarray) -> Iterator[AnalysedSegment]:
        """Analyse segments in batches that never span a gap, whose samples would be read."""
        runs = np.split(ends_s, np.flatnonzero(np.diff(ends_s) > STEP_S) + 1)
        batches = [
            run[index : index + SEGMENTS_PER_BATCH]
            for run in runs
            for index in range(0, len(run), SEGMENTS_PER_BATCH)
        ]
        for batch_index in range(0, len(batches), MAX_PENDING_BATCHES):
            pending_batches = batches[batch_index : batch_index + MAX_PENDING_BATCHES]
            for segments in map_in_threads(self._analyse_batch, pending_batches):
                yield from segments

    def _analyse_batch(self, ends_s: np.ndarray) -> list[AnalysedSegment]:
        rate_hz = self._rate_hz
        segment_length = round(SEGMENT_S * rate_hz)
        stop_indices = self._compute_stop_indices(ends_s)
        samples = self._read_samples(stop_indices[0] - segment_length, stop_indices[-1])
        start_indices = stop_indices - stop_indices[0]
        segment_samples = np.stack(
            [samples[:, start : start + segment_length] for start in start_indices], 1
        )
        batch = _analyse_concatenation(_concatenate_segments(segment_samples, rate_hz))
        offsets_s = PADDED_SEGMENT_S * np.arange(len(ends_s)) + PADDING_S  # within `batch`
        is_candidate = screen_segments(batch, offsets_s, SEGMENT_S)
        rr_ms = batch.rr_ms.round(3)

        segments = []
        for index, offset_s in enumerate(offsets_s.tolist()):
            start_s = float(ends_s[index]) - SEGMENT_S
            stop_offset_s = offset_s + SEGMENT_S
            beats = slice(*batch.beat_times_s.searchsorted([offset_s, stop_offset_s]))
            unusable = intersect_spans([Span("noisy", offset_s, stop_offset_s)], batch.unusable)
            analysis = Analysis(
                Recording.from_samples(
                    segment_samples[:, index], rate_hz, self._leads, start_s=start_s
                ),
                (batch.beat_times_s[beats] - offset_s).round(6) + start_s,
                tuple(_shift_span(span, start_s - offset_s) for span in unusable),
                batch.lead_quality[:, offset_s:stop_offset_s],
            )
            emergency = Emergency()
            if (
                is_candidate[index]
                and np.isfinite(batch.recording.read(offset_s, stop_offset_s)).any()
            ):
                extended_segment = self.read_segment(ends_s[index], EXTENDED_SEGMENT_S)
                emergency = detect_emergency(analysis, extended_segment)
            segments.append(AnalysedSegment(analysis, rr_ms[beats], emergency))
        return segments

    def _compute_stop_indices(self, ends_s: np.ndarray) -> np.ndarray:
        return np.floor((self._origin_s + ends_s) * self._rate_hz + 1e-6).astype(int)

    def _read_samples(self, start_index: int, stop_index: int) -> np.ndarray:
        """Read (leads, samples) across chunks, with NaN where no chunk has data."""
        rate_hz = self._rate_hz
        samples = np.full((len(self._leads), stop_index - start_index), np.nan, np.float32)
        for chunk in self._chunks:
            overlap_start = max(start_index, round(chunk.start_s * rate_hz))
            overlap_stop = min(stop_index, round(chunk.end_s * rate_hz))
            if overlap_start < overlap_stop:
                destination = slice(overlap_start - start_index, overlap_stop - start_index)
                samples[:, destination] = chunk.read(
                    overlap_start / rate_hz, overlap_stop / rate_hz
                )
        return samples


def _concatenate_segments(segment_samples: np.ndarray, rate_hz: float) -> Recording:
    """Resample, pad and concatenate (leads, segments, samples) for the QRS detector.

    Segments are resampled independently, so the output is bit-identical for any batch size.
    """
    rows = segment_samples.reshape(-1, segment_samples.shape[2]).copy()
    # Resampling hides flat and clipped samples, so find them first.
    row_artifacts = find_artifacts(rows, rate_hz, 0)
    for row_index in np.flatnonzero(np.isnan(rows).any(1)).tolist():
        rows[row_index] = interpolate_missing(rows[row_index])
    # Detrend to zero at both ends, where a discontinuity would cause ringing.
    ramp = np.linspace(0, 1, rows.shape[1], dtype=np.float32)
    rows -= rows[:, :1] + (rows[:, -1:] - rows[:, :1]) * ramp
    resampled = soxr.resample(rows.T, rate_hz, DETECTOR_RATE_HZ, "MQ").T
    resampled = resampled[:, : SEGMENT_S * DETECTOR_RATE_HZ]
    for row, artifacts in zip(resampled, row_artifacts, strict=True):
        for span in artifacts:
            row[round(span.start_s * DETECTOR_RATE_HZ) : round(span.end_s * DETECTOR_RATE_HZ)] = (
                np.nan
            )
    padded = np.full((len(rows), PADDED_SEGMENT_S * DETECTOR_RATE_HZ), np.nan, np.float32)
    padded[:, PADDING_S * DETECTOR_RATE_HZ :][:, : resampled.shape[1]] = resampled
    leads = padded.reshape(len(segment_samples), -1)
    leads = np.hstack([leads, leads[:, : PADDING_S * DETECTOR_RATE_HZ]])
    return Recording.from_samples(leads, DETECTOR_RATE_HZ)


def _analyse_concatenation(recording: Recording) -> Analysis:
    """Detect beats without any step that looks past the padding, into another segment.

    So each segment is normalised and refined alone. With several leads no beat is refined, since
    the best lead depends on the other segments.
    """

    def build_inputs(slopes: np.ndarray) -> np.ndarray:
        segments, final_padding = np.hsplit(slopes, [-PADDING_S * DETECTOR_RATE_HZ])
        rows = QRS_DETECTOR.build_inputs(segments.reshape(-1, PADDED_SEGMENT_S * DETECTOR_RATE_HZ))
        return np.hstack([rows.reshape(len(slopes), -1), final_padding])

    def refine_frames(frames: np.ndarray, slopes: np.ndarray, evidence: np.ndarray) -> np.ndarray:
        if len(recording.leads) > 1:
            return frames
        edges_s = np.arange(PADDING_S // 2, recording.end_s, PADDED_SEGMENT_S)
        segment_frames = np.split(frames, frames.searchsorted(FRAME_HZ * edges_s))
        return np.concatenate(
            [QRS_DETECTOR.refine_frames(part, slopes, evidence) for part in segment_frames]
        )

    detector = QRS_DETECTOR._replace(build_inputs=build_inputs, refine_frames=refine_frames)
    return Analysis(recording, *detect_beats(recording, detector, no_progress))


def _shift_span(span: Span, shift_s: float) -> Span:
    return Span(span.kind, span.start_s + shift_s, span.end_s + shift_s)
