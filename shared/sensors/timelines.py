"""Convert a sensor's packets to consecutive chunks, with gaps where the signal was lost.

Within a run of signal, time comes from the samples or intervals themselves. Arrival times, which
have jitter, determine only where a run ends and how long the gap after it is.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..errors import UnreadableError
from ..readers.heart_rate import MAX_READING_DELAY_S, ReadingTimes, build_heart_rate_recording
from ..readers.intervals import (
    MAX_INTERVAL_S,
    MIN_INTERVAL_S,
    TimedIntervals,
    build_interval_recording,
)
from ..readers.stream import WAVEFORM_CHUNK_S
from ..readers.waveform import build_gaps
from ..recording import Recording, RecordingKind
from ..spans import Span, find_runs
from .connection import Arrival
from .packets import HeartRateMeasurement, SampleBlock

MAX_PACKET_DELAY_S = 2.5  # a notification can follow its beat by 1 s, and the radio adds latency
MIN_SERIES_GAP_S = 0.25  # long enough for the reader to find it in a saved file
READING_PERIOD_S = 1.0
MAX_READINGS_WITHOUT_INTERVALS = 10  # after these, the sensor is taken to send heart rate alone
RATE_CHECK_DURATION_S = 5.0
MAX_RATE_MISMATCH = 0.1  # relative
HEART_RATE_FORMAT = "bluetooth"


class WaveformTimeline:
    """Assembles `SampleBlock` packets. Time starts at the first valid sample."""

    def __init__(self, format: str, rate_hz: float, units: str | None) -> None:
        self.has_signal = False
        self._format = format
        self._rate_hz = rate_hz
        self._units = units
        self._pending = np.empty(0, np.float32)
        self._yielded_count = 0
        self._last_arrival_s = 0.0
        self._last_timestamp_ns: int | None = None
        self._gap_count = 0  # missing samples inserted since the last block
        self._is_interrupted = False
        self._rate_check_start_s = 0.0
        self._rate_check_count = 0

    def add_arrival(self, arrival: Arrival) -> Iterator[Recording]:
        """Yield the chunk that `arrival` completes, if any."""
        time_s, packet = arrival
        if isinstance(packet, SampleBlock):
            self._add_block(time_s, packet)
        elif self.has_signal:
            self._is_interrupted |= packet is not None
            self._extend_gap(time_s - self._last_arrival_s - MAX_PACKET_DELAY_S)
        if len(self._pending) >= WAVEFORM_CHUNK_S * self._rate_hz:
            yield from self.flush_chunks()

    def flush_chunks(self) -> Iterator[Recording]:
        """Yield the samples that are in no chunk yet."""
        samples = self._pending
        if not len(samples):
            return
        gap_edges = self._yielded_count + np.array(find_runs(np.isnan(samples)))
        chunk = Recording.from_samples(
            samples,
            self._rate_hz,
            ["ECG"],
            units=self._units,
            start_s=self._yielded_count / self._rate_hz,
            format=self._format,
            gaps=build_gaps(*(gap_edges / self._rate_hz)),
        )
        self._yielded_count += len(samples)
        self._pending = samples[:0]
        yield chunk

    def _add_block(self, time_s: float, block: SampleBlock) -> None:
        samples = block.samples
        if not self.has_signal:
            if np.isnan(samples).all():
                return
            samples = samples[np.isnan(samples).argmin() :]
            self.has_signal = True
            self._rate_check_start_s = time_s
        else:
            self._calibrate_rate(block)
            gap_s = self._measure_gap_s(time_s, block)
            self._extend_gap(gap_s)
            if block.timestamp_ns is None:
                self._check_rate(time_s, len(samples), bool(gap_s or np.isnan(samples).any()))
        self._pending = np.append(self._pending, samples)
        self._last_arrival_s = time_s
        self._last_timestamp_ns = block.timestamp_ns
        self._gap_count = 0
        self._is_interrupted = False

    def _calibrate_rate(self, block: SampleBlock) -> None:
        """Take the rate from the sensor's clock, until the first chunk fixes it.

        A Polar H10 samples up to 5% off its nominal rate, but has accurate timestamps.
        """
        if self._yielded_count or block.timestamp_ns is None or self._last_timestamp_ns is None:
            return
        duration_s = (block.timestamp_ns - self._last_timestamp_ns) / 1e9
        if abs(duration_s * self._rate_hz / len(block.samples) - 1) <= MAX_RATE_MISMATCH:
            self._rate_hz = round(len(block.samples) / duration_s, 2)

    def _measure_gap_s(self, time_s: float, block: SampleBlock) -> float:
        """Measure the gap before `block`, by the sensor's clock unless that has jumped."""
        duration_s = len(block.samples) / self._rate_hz
        delay_s = time_s - self._last_arrival_s - duration_s
        is_gap = self._is_interrupted or self._gap_count or delay_s > MAX_PACKET_DELAY_S
        if block.timestamp_ns is not None and self._last_timestamp_ns is not None:
            gap_s = (block.timestamp_ns - self._last_timestamp_ns) / 1e9 - duration_s
            if abs(gap_s) < duration_s / 2:
                return 0.0
            if 0 < gap_s < delay_s + MAX_PACKET_DELAY_S:
                return gap_s
            is_gap = True
        return max(delay_s, 1 / self._rate_hz) if is_gap else 0.0

    def _extend_gap(self, duration_s: float) -> None:
        """Append missing samples until the gap after the last block lasts `duration_s`."""
        if (count := round(duration_s * self._rate_hz) - self._gap_count) > 0:
            self._pending = np.append(self._pending, np.full(count, np.nan, np.float32))
            self._gap_count += count

    def _check_rate(self, time_s: float, sample_count: int, has_gap: bool) -> None:
        """Compare `rate_hz` with the arrival rate in the first complete span without a gap."""
        if self._rate_check_start_s == np.inf:
            return
        if has_gap:
            self._rate_check_start_s = time_s
            self._rate_check_count = 0
            return
        self._rate_check_count += sample_count
        if (duration_s := time_s - self._rate_check_start_s) < RATE_CHECK_DURATION_S:
            return
        self._rate_check_start_s = np.inf
        measured_rate_hz = self._rate_check_count / duration_s
        if abs(measured_rate_hz / self._rate_hz - 1) > MAX_RATE_MISMATCH:
            raise UnreadableError(
                f"The sensor sends about {measured_rate_hz:.0f} samples per second, but `rate_hz`"
                f" is {self._rate_hz:g}."
            )


class HeartRateTimeline:
    """Assembles `HeartRateMeasurement` packets as intervals or, if they have none, heart rate."""

    def __init__(self) -> None:
        self._kind: RecordingKind | None = None
        self._readings: list[Arrival] = []  # those received while the kind is unknown
        self._origin_s = 0.0  # the arrival time that corresponds to 0 s
        self._end_s = 0.0
        self._is_interrupted = False

    @property
    def has_signal(self) -> bool:
        return self._kind is not None

    def add_arrival(self, arrival: Arrival) -> Iterator[Recording]:
        """Yield the chunks that `arrival` completes."""
        time_s, packet = arrival
        if not isinstance(packet, HeartRateMeasurement) or not packet.has_contact:
            self._is_interrupted |= self.has_signal and packet is not None
            yield from self._extend_gap(time_s)
        elif self._kind is None:
            yield from self._detect_kind(time_s, packet)
        elif self._kind == "intervals" and packet.rr_s:
            yield self._build_interval_chunk(time_s, np.array(packet.rr_s))
        elif self._kind == "heart_rate" and packet.heart_rate_bpm:
            yield self._build_reading_chunk(time_s, packet.heart_rate_bpm)
        else:
            yield from self._extend_gap(time_s)

    def flush_chunks(self) -> Iterator[Recording]:
        """Yield nothing, because each packet is a complete chunk."""
        return iter(())

    def _detect_kind(self, time_s: float, packet: HeartRateMeasurement) -> Iterator[Recording]:
        if packet.rr_s:
            self._kind = "intervals"
            self._origin_s = time_s - sum(packet.rr_s)
            yield from self.add_arrival(Arrival(time_s, packet))
        elif packet.heart_rate_bpm:
            self._readings.append(Arrival(time_s, packet))
            if len(self._readings) == MAX_READINGS_WITHOUT_INTERVALS:
                self._kind = "heart_rate"
                self._origin_s = self._readings[0].time_s
                for reading in self._readings:
                    yield from self.add_arrival(reading)

    def _extend_gap(self, time_s: float) -> Iterator[Recording]:
        """Yield a gap, unless the next packet may still continue the signal, as after a pause."""
        end_s = time_s - self._origin_s - MAX_PACKET_DELAY_S
        timeout_s = MAX_INTERVAL_S if self._kind == "intervals" else MAX_READING_DELAY_S
        min_duration_s = READING_PERIOD_S if self._is_interrupted else timeout_s
        if self._kind is None or end_s - self._end_s < min_duration_s:
            return
        start_s, self._end_s = self._end_s, end_s
        self._is_interrupted = True
        yield Recording(
            format=HEART_RATE_FORMAT,
            kind=self._kind,
            start_s=start_s,
            end_s=end_s,
            units="ms" if self._kind == "intervals" else "bpm",
            gaps=(Span("missing", start_s, end_s),),
        )

    def _build_interval_chunk(self, time_s: float, rr_s: np.ndarray) -> Recording:
        lag_s = time_s - self._origin_s - self._end_s - rr_s.sum()
        is_gap = self._is_interrupted or lag_s > MAX_PACKET_DELAY_S
        gap_s = max(lag_s, MIN_SERIES_GAP_S) if is_gap else 0.0
        self._origin_s += min(lag_s - gap_s, 0.0)  # the packet with the least latency sets it
        ends_s = self._end_s + gap_s + rr_s.cumsum()
        is_valid = (rr_s >= MIN_INTERVAL_S) & (rr_s <= MAX_INTERVAL_S)
        intervals = TimedIntervals(ends_s - rr_s, ends_s, is_valid)
        chunk = build_interval_recording(HEART_RATE_FORMAT, intervals, "ms", start_s=self._end_s)
        self._end_s = chunk.end_s
        self._is_interrupted = not is_valid[-1]
        return chunk

    def _build_reading_chunk(self, time_s: float, heart_rate_bpm: int) -> Recording:
        reading_time_s = max(time_s - self._origin_s, self._end_s)
        # The chunk ends at its reading, because the time of the next one is not known yet.
        reading_times = ReadingTimes(np.array([reading_time_s]), 0.0)
        chunk = build_heart_rate_recording(
            HEART_RATE_FORMAT, reading_times, np.array([float(heart_rate_bpm)]), start_s=self._end_s
        )
        if self._is_interrupted:
            chunk = replace(chunk, gaps=(Span("missing", self._end_s, reading_time_s),))
        self._end_s = chunk.end_s
        self._is_interrupted = False
        return chunk
