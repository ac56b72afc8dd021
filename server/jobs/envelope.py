"""Min/max decimation of a waveform for display, in a time independent of its duration."""

import math
import threading
from dataclasses import dataclass

import numpy as np

from ...shared.recording import Recording
from ...shared.report import read_paper_traces

MAX_DETAIL_SPAN_S = 600  # a longer span is decimated from the cached overview
MIN_SPAN_S = 0.2
OVERVIEW_STEP_S = 1.0
OVERVIEW_STEPS_PER_CHUNK = 1800


@dataclass(frozen=True, eq=False, kw_only=True)
class WaveformEnvelope:
    """The minimum and maximum of each step, with shape (leads, steps), so that no peak is lost."""

    whole_s: tuple[float, float]  # the recording's start and end
    leads: tuple[str, ...]
    units: str | None  # if None, each lead is normalised to about 1
    start_s: float
    step_s: float
    low: np.ndarray
    high: np.ndarray


class EnvelopeReader:
    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        self._lock = threading.Lock()
        self._overview: np.ndarray | None = None

    def read_envelope(self, start_s: float, end_s: float, max_steps: int) -> WaveformEnvelope:
        """Return the envelope from `start_s` to `end_s`, clipped to the recording."""
        recording = self.recording
        recording.require_kind("a trace", "waveform", "ppg")
        start_s = max(min(start_s, recording.end_s - MIN_SPAN_S), recording.start_s)
        end_s = max(min(end_s, recording.end_s), start_s + MIN_SPAN_S)
        if end_s - start_s <= MAX_DETAIL_SPAN_S:
            traces = read_paper_traces(recording, start_s, end_s)
            low = high = np.array([trace.samples for trace in traces])
            step_s = 1 / traces[0].rate_hz
        else:
            step_s = _get_overview_step_length(recording) / recording.rate_hz
            first_index = int((start_s - recording.start_s) / step_s)
            last_index = int((end_s - recording.start_s) / step_s)
            low, high = self._get_overview()[:, :, first_index : last_index + 1]
            start_s = recording.start_s + first_index * step_s
        factor = math.ceil(low.shape[1] / max_steps)
        low, high = decimate_extrema(low, high, factor).astype(float).round(3)
        return WaveformEnvelope(
            whole_s=(recording.start_s, recording.end_s),
            leads=recording.leads,
            units=recording.units,
            start_s=start_s,
            step_s=step_s * factor,
            low=low,
            high=high,
        )

    def _get_overview(self) -> np.ndarray:
        with self._lock:
            if self._overview is None:
                self._overview = _compute_overview(self.recording)
            return self._overview


def _get_overview_step_length(recording: Recording) -> int:
    return round(OVERVIEW_STEP_S * recording.rate_hz)


def _compute_overview(recording: Recording) -> np.ndarray:
    """Compute each step's extrema relative to its mean, with shape (2, leads, steps)."""
    step_length = _get_overview_step_length(recording)
    chunk_s = OVERVIEW_STEPS_PER_CHUNK * step_length / recording.rate_hz
    chunks = []
    for start_s, end_s in recording.chunks(chunk_s):
        samples = recording.read(start_s, end_s)
        starts = np.arange(0, samples.shape[1], step_length)
        finite_counts = np.add.reduceat(np.isfinite(samples), starts, 1, np.int32)
        means = np.add.reduceat(np.nan_to_num(samples), starts, 1) / finite_counts.clip(1)
        chunks.append((decimate_extrema(samples, samples, step_length) - means).astype(np.float32))
    overview = np.concatenate(chunks, 2)
    if recording.units != "mV":
        scales = np.percentile(np.nan_to_num(np.abs(overview)).max(0), 90, 1, keepdims=True)
        overview /= np.where(scales > 0, scales, 1)
    return overview


def decimate_extrema(low: np.ndarray, high: np.ndarray, factor: int) -> np.ndarray:
    """Reduce every `factor` steps to their minimum and maximum, with shape (2, leads, steps)."""
    starts = np.arange(0, low.shape[1], factor)
    return np.stack([np.fmin.reduceat(low, starts, 1), np.fmax.reduceat(high, starts, 1)])
