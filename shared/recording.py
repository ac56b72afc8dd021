"""`Recording`: the type that every reader returns and every head accepts."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, time
from numbers import Real
from typing import Literal, Self

import numpy as np
import soxr
from numpy.typing import ArrayLike

from .errors import UnreadableError
from .patient import Patient
from .results import format_repr
from .signal.filters import interpolate_missing
from .signal.ppg_names import are_ppg_names
from .signal.units import MILLIVOLTS_PER_UNIT, normalise_unit
from .spans import Span, find_runs

RecordingKind = Literal["waveform", "ppg", "intervals", "heart_rate"]
SampleSource = Callable[[int, int], np.ndarray]

KIND_NAMES: dict[RecordingKind, str] = {
    "waveform": "an ECG waveform",
    "ppg": "a pulse waveform (PPG)",
    "intervals": "beat-to-beat intervals",
    "heart_rate": "heart rate alone",
}
RESAMPLING_MARGIN_S = 0.5
MAX_LEADS = 64


@dataclass(frozen=True, eq=False, kw_only=True)
class Recording:
    """An ECG or PPG waveform, a series of beat times or a heart-rate series.

    Create one with `read_recording` or `Recording.from_samples`. All times are in seconds from
    the start of the file, also after `crop`.

    Attributes
    ----------
    format : str
        The name of the source format.
    start_s, end_s : float
        The time range that the recording covers, in seconds.
    kind : {"waveform", "ppg", "intervals", "heart_rate"}
        What the recording holds. "waveform" is an ECG; "ppg" is a pulse waveform, which has the
        same attributes and methods.
    start_time : datetime or None
        The date and time at 0 s, if the file states them.
    start_time_of_day : time or None
        The time at 0 s, for a file that states a time but no date.
    gaps : tuple of Span
        Sorted spans without data. A waveform reads as NaN there.
    units : str or None
        "mV" for a calibrated waveform, or None if the scale is unknown.
    patient : Patient
        The identifier, age and sex that the file states. Names and birth dates are never kept.
    device_interpretation : tuple of str
        The statements that the recording device, such as an ECG cart, stored in the file.
    rate_hz : float
        The sampling rate of a waveform, in Hz; NaN for the other kinds.
    leads : tuple of str
        The lead names of a waveform.
    source : callable or None
        For a waveform, `source(first, stop)` returns that range of samples as float32 with shape
        (leads, samples), and NaN for missing samples.
    times_s : ndarray
        For intervals, the time of each beat; for heart rate, the time of each reading.
    heart_rate_bpm : ndarray
        For heart rate, the readings in beats per minute.
    long_intervals : tuple of Span
        For intervals, those that are too long to be reliable. Each also lies within a gap, and
        `crop` does not clip them.
    """

    format: str
    end_s: float
    start_s: float = 0.0
    kind: RecordingKind = "waveform"
    start_time: datetime | None = None
    start_time_of_day: time | None = None
    gaps: tuple[Span, ...] = ()
    units: str | None = None
    patient: Patient = field(default_factory=Patient)
    device_interpretation: tuple[str, ...] = ()

    rate_hz: float = math.nan
    leads: tuple[str, ...] = ()
    source: SampleSource | None = field(default=None, repr=False)

    times_s: np.ndarray = field(default_factory=lambda: np.empty(0), repr=False)
    heart_rate_bpm: np.ndarray = field(default_factory=lambda: np.empty(0), repr=False)
    long_intervals: tuple[Span, ...] = field(default=(), repr=False)

    def __repr__(self) -> str:
        details = ("rate_hz", "leads", "units") if self.has_samples else ("times_s",)
        return format_repr(self, "format", "kind", "start_s", "end_s", *details, "gaps")

    @classmethod
    def from_samples(
        cls,
        samples: ArrayLike,
        rate_hz: float,
        leads: Sequence[str] | None = None,
        *,
        units: str | None = None,
        start_s: float = 0.0,
        format: str = "array",
        start_time: datetime | None = None,
        gaps: tuple[Span, ...] = (),
    ) -> Self:
        """Create a waveform recording from an array.

        Parameters
        ----------
        samples : array_like
            Shape (samples,) or (leads, samples); a (samples, leads) array is transposed. NaN and
            infinite values are missing samples.
        rate_hz : float
            The sampling rate, in Hz.
        leads : sequence of str, optional
            One name for each lead. The default is ECG1, ECG2 and so on. Names such as "PPG" or
            "PLETH" make the recording a PPG.
        units : {"nV", "uV", "mV", "V"}, optional
            The unit of `samples`, which are converted to mV. By default the scale is unknown.
        start_s : float
            The time of the first sample, in seconds.
        format : str
            The name to report as the source format.
        start_time : datetime, optional
            The date and time at 0 s.
        gaps : tuple of Span
            Sorted spans without data, where `samples` holds NaN.

        Returns
        -------
        Recording
            A waveform, which shares memory with `samples` if no conversion is needed.

        Raises
        ------
        UnreadableError
            If an argument is invalid.
        """
        if not isinstance(rate_hz, Real) or not 0 < rate_hz < math.inf:
            raise UnreadableError(f"rate_hz must be a positive number, got {rate_hz!r}.")
        if not math.isfinite(start_s):
            raise UnreadableError(f"start_s must be finite, got {start_s!r}.")
        lead_names = () if leads is None else (leads,) if isinstance(leads, str) else tuple(leads)
        rows = _convert_to_lead_rows(samples, len(lead_names))
        if units is not None:
            if (scale := MILLIVOLTS_PER_UNIT.get(normalise_unit(str(units)) or "")) is None:
                raise UnreadableError(f"units must be nV, uV, mV, V or None, got {units!r}.")
            rows = rows if scale == 1 else rows * np.float32(scale)
        offset = round(start_s * rate_hz)
        return cls(
            format=format,
            kind="ppg" if are_ppg_names(lead_names) else "waveform",
            start_s=offset / rate_hz,
            end_s=(offset + rows.shape[1]) / rate_hz,
            rate_hz=float(rate_hz),
            leads=lead_names or tuple(f"ECG{index + 1}" for index in range(len(rows))),
            units=None if units is None else "mV",
            start_time=start_time,
            gaps=gaps,
            source=lambda first, stop: rows[:, first - offset : stop - offset],
        )

    @property
    def duration_s(self) -> float:
        """The length of the recording, in seconds."""
        return self.end_s - self.start_s

    @property
    def has_samples(self) -> bool:
        """Whether the recording is an ECG or PPG waveform, which `read` accepts."""
        return self.kind in ("waveform", "ppg")

    def replace_start_time(self, start: datetime | time | None) -> Self:
        """Return a copy with another clock time at 0 s.

        Parameters
        ----------
        start : datetime or time or None
            The clock time. Exactly midnight without a date counts as None, because devices write
            it as a placeholder.

        Returns
        -------
        Recording
            A copy with `start_time` and `start_time_of_day` replaced.
        """
        if isinstance(start, time):
            time_of_day = None if start == time() else start
            return replace(self, start_time=None, start_time_of_day=time_of_day)
        return replace(self, start_time=start, start_time_of_day=None)

    def require_kind(self, purpose: str, *kinds: RecordingKind) -> None:
        """Check that the recording is of a supported kind.

        Parameters
        ----------
        purpose : str
            The operation to name in the error message.
        *kinds : {"waveform", "ppg", "intervals", "heart_rate"}
            The kinds that the operation supports.

        Raises
        ------
        UnreadableError
            If `kind` is not one of `kinds`.
        """
        if self.kind not in kinds:
            supported = " or ".join(KIND_NAMES[kind] for kind in kinds)
            raise UnreadableError(
                f"The file holds {KIND_NAMES[self.kind]}, but {purpose} needs {supported}."
            )

    def read(self, start_s: float | None = None, end_s: float | None = None) -> np.ndarray:
        """Read a range of the waveform at its own sampling rate.

        Parameters
        ----------
        start_s, end_s : float, optional
            The range, in seconds. The default is the whole recording.

        Returns
        -------
        ndarray
            float32 with shape (leads, samples), and NaN where samples are missing or outside the
            recording. It may be a view of the recording's memory, so do not modify it.

        Raises
        ------
        UnreadableError
            If the recording is not a waveform.
        """
        self.require_kind("reading samples", "waveform", "ppg")
        first = round((self.start_s if start_s is None else start_s) * self.rate_hz)
        stop = round((self.end_s if end_s is None else end_s) * self.rate_hz)
        return self._read_samples(first, stop)

    def resampled(
        self, rate_hz: float, start_s: float | None = None, end_s: float | None = None
    ) -> np.ndarray:
        """Read a range of the waveform at another sampling rate.

        Adjacent ranges can be concatenated without a discontinuity.

        Parameters
        ----------
        rate_hz : float
            The output sampling rate, in Hz.
        start_s, end_s : float, optional
            The range, in seconds. The default is the whole recording.

        Returns
        -------
        ndarray
            A new float32 array with shape (leads, samples), and NaN where samples are missing or
            outside the recording.

        Raises
        ------
        UnreadableError
            If the recording is not a waveform.
        """
        self.require_kind("resampling", "waveform", "ppg")
        start_s = self.start_s if start_s is None else start_s
        end_s = self.end_s if end_s is None else end_s
        sample_count = round((end_s - start_s) * rate_hz)
        # Choose the margin that starts closest to a source sample, to avoid a phase error.
        margins = math.ceil(RESAMPLING_MARGIN_S * rate_hz) + np.arange(math.ceil(rate_hz))
        positions = (start_s - margins / rate_hz) * self.rate_hz
        best_index = np.abs(positions - positions.round()).round(3).argmin()
        margin = int(margins[best_index])
        requested = slice(margin, margin + sample_count)
        source_samples = self._read_samples(
            round(positions[best_index]), math.ceil((end_s + RESAMPLING_MARGIN_S) * self.rate_hz)
        )
        if rate_hz == self.rate_hz:
            return source_samples[:, requested].copy()
        is_missing = np.isnan(source_samples)
        incomplete_leads = np.flatnonzero(is_missing.any(1))
        filled = source_samples.copy() if len(incomplete_leads) else source_samples
        for index in incomplete_leads:
            filled[index] = interpolate_missing(filled[index])
        resampled = soxr.resample(filled.T, self.rate_hz, rate_hz, "MQ")
        output = np.ascontiguousarray(resampled[requested].T, np.float32)
        for index in incomplete_leads:
            gap_runs = np.array(find_runs(is_missing[index]))
            gap_edges = np.ceil(gap_runs * rate_hz / self.rate_hz - 0.01) - margin
            for first, stop in gap_edges.clip(0, sample_count).astype(int).T:
                output[index, first:stop] = np.nan
        return output

    def chunks(self, length_s: float) -> Iterator[tuple[float, float]]:
        """Split the recording's time range into consecutive chunks.

        Parameters
        ----------
        length_s : float
            The length of a chunk, in seconds. The last one may be shorter.

        Yields
        ------
        tuple of float
            The start and end of each chunk, in seconds.
        """
        for index in range(math.ceil(self.duration_s / length_s - 1e-9)):
            start_s = self.start_s + index * length_s
            yield start_s, min(start_s + length_s, self.end_s)

    def crop(self, start_s: float, end_s: float) -> Self:
        """Restrict the recording to a time range, without reading samples.

        Parameters
        ----------
        start_s, end_s : float
            The range, in seconds. It is clipped to the recording.

        Returns
        -------
        Recording
            The part in that range. Its times still count from the start of the file.
        """
        start_s = min(max(start_s, self.start_s), self.end_s)
        end_s = max(min(end_s, self.end_s), start_s)
        in_range = slice(
            np.searchsorted(self.times_s, start_s), self.times_s.searchsorted(end_s, "right")
        )
        return replace(
            self,
            start_s=start_s,
            end_s=end_s,
            times_s=self.times_s[in_range],
            heart_rate_bpm=self.heart_rate_bpm[in_range],
            gaps=tuple(
                Span(gap.kind, max(gap.start_s, start_s), min(gap.end_s, end_s))
                for gap in self.gaps
                if gap.end_s > start_s and gap.start_s < end_s
            ),
        )

    def load(self) -> Self:
        """Read the whole waveform into memory, which makes many small reads faster.

        Returns
        -------
        Recording
            The same recording, backed by an array.
        """
        in_memory = self.from_samples(self.read(), self.rate_hz, self.leads, start_s=self.start_s)
        return replace(self, source=in_memory.source)

    def select(self, indices: Sequence[int]) -> Self:
        """Select leads, without reading samples.

        Parameters
        ----------
        indices : sequence of int
            Indices into `leads`, in the requested order.

        Returns
        -------
        Recording
            The recording with only those leads.
        """
        lead_indices = list(indices)
        if lead_indices == list(range(len(self.leads))):
            return self
        return replace(
            self,
            leads=tuple(self.leads[index] for index in lead_indices),
            source=lambda first, stop: self._read_samples(first, stop)[lead_indices],
        )

    def _read_samples(self, first: int, stop: int) -> np.ndarray:
        """Read samples `first` to `stop`, padded with NaN outside the recording."""
        assert self.source is not None
        valid_first = max(first, round(self.start_s * self.rate_hz))
        valid_stop = min(stop, round(self.end_s * self.rate_hz))
        if valid_first < valid_stop and (valid_first, valid_stop) == (first, stop):
            return self.source(first, stop)
        padded = np.full((len(self.leads), max(stop - first, 0)), np.nan, np.float32)
        if valid_first < valid_stop:
            valid = slice(valid_first - first, valid_stop - first)
            padded[:, valid] = self.source(valid_first, valid_stop)
        return padded


def _convert_to_lead_rows(samples: ArrayLike, name_count: int) -> np.ndarray:
    """Convert `samples` to float32 (leads, samples). `name_count` is 0 for unnamed leads."""
    try:
        array = np.asarray(samples)
    except ValueError:
        raise UnreadableError("samples must have the same length in every lead.") from None
    if array.dtype.kind not in "iuf":
        raise UnreadableError(f"samples must be real numbers, got dtype {array.dtype}.")
    if array.ndim not in (1, 2):
        raise UnreadableError(f"samples must have 1 or 2 dimensions, got shape {array.shape}.")
    rows = np.atleast_2d(array.astype(np.float32, copy=False))
    if len(rows) != name_count and 0 < rows.shape[1] <= MAX_LEADS < len(rows):
        rows = np.ascontiguousarray(rows.T)
    if not len(rows):
        raise UnreadableError(f"samples must hold at least one lead, got shape {array.shape}.")
    if name_count and name_count != len(rows):
        raise UnreadableError(
            f"leads has {name_count} names, but samples of shape {array.shape} has"
            f" {len(rows)} leads."
        )
    is_infinite = np.isinf(rows)
    return np.where(is_infinite, np.nan, rows) if is_infinite.any() else rows
