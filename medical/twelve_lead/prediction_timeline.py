"""Aggregation of per-window predictions over a recording of any length."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

from ...shared.progress import Progress
from ..urgency import NO_FINDING, SOON
from .labels import AGE_INDEX, FEMALE_INDEX, LABELS, OUTPUT_COUNT, TARGET_INDEX_BY_CODE
from .network import NetworkOutputs, WindowPrediction, get_thresholds, predict_window
from .window_sampling import find_nearest_samples, sample_adaptively
from .windows import WindowReader

# A segment is a tenth of the usable windows, within these limits.
MIN_SEGMENT_WINDOWS = 3
MAX_SEGMENT_WINDOWS = 30
# A finding must fill 30% of a segment, so a continuous one always covers a sampled window.
SAMPLES_PER_SEGMENT = 4
MAX_STABLE_CHANGE = 0.25  # of an urgent code's probability, between two sampled windows
MAX_REGULAR_RR_RATIO = 1.25  # of the longest to the shortest interval of a window
THRESHOLD_MARGIN = 0.15  # a segment whose mean is this near to a threshold is read in full
EMERGENCY = "emergency"  # aggregated like a code: 1 in a window where a rule says `immediate`
MIN_EMERGENCY_FRACTION = 0.5  # of the windows of a segment
_COLUMN_BY_CODE = TARGET_INDEX_BY_CODE | {EMERGENCY: OUTPUT_COUNT}
_URGENT_CODES = [EMERGENCY, *(code for code in LABELS if LABELS[code].urgency >= SOON)]
_URGENT_COLUMNS = [_COLUMN_BY_CODE[code] for code in _URGENT_CODES]
_NORMAL_COLUMNS = [_COLUMN_BY_CODE[code] for code in LABELS if LABELS[code].urgency == NO_FINDING]
_DEMOGRAPHIC_COLUMNS = [FEMALE_INDEX, AGE_INDEX]


class PredictionTimeline:
    """The predictions of all usable windows, one row each.

    A code's overall probability is the maximum of its moving average over one segment, or the
    minimum for a normal code. Age and sex are averaged over all rows. Without a usable window,
    only `row_count` is defined.

    In a long recording, the windows of regular rhythm are sampled: densely where an urgent code
    changes, and in full where one is near its threshold. The others repeat the nearest sample.
    """

    def __init__(
        self,
        reader: WindowReader,
        is_emergency: Callable[[WindowPrediction], bool],
        progress: Progress,
        *,
        age: float | None = None,
        sex: str | None = None,
    ) -> None:
        self._reader = reader
        self._is_emergency = is_emergency
        self._predict_window = partial(predict_window, age=age, sex=sex)
        self._cache: dict[int, WindowPrediction] = {}  # one window at most, to bound memory
        self._regular_indices = [
            index
            for index, rr_ms in reader.rr_ms_by_window.items()
            if rr_ms.max() <= MAX_REGULAR_RR_RATIO * rr_ms.min()
        ]
        samples = self._sample_windows(progress)
        self.row_count = 0
        if all(row is None for row in samples.values()):
            return
        self._aggregate_rows(samples)
        while pending := self._list_marginal_windows() - samples.keys():
            samples |= {index: self._compute_row(index) for index in pending}
            self._aggregate_rows(samples)
        typical = self.get_prediction(self.find_typical_row()).window
        self.outputs = NetworkOutputs(self._values[:-1], typical.leads, typical.in_millivolts)
        self.has_emergency = bool(self._values[-1] >= MIN_EMERGENCY_FRACTION)

    def get_prediction(self, row_index: int) -> WindowPrediction:
        """Return one row's prediction, recomputing it unless it was the last one used."""
        prediction = self._predict(self._source_indices[row_index])
        assert prediction
        return prediction

    def find_typical_row(self) -> int:
        """Find the row nearest to the mean of all rows."""
        deviations = np.delete(self._rows - self._rows.mean(0), _DEMOGRAPHIC_COLUMNS, 1)
        return int(np.nansum(np.abs(deviations), 1).argmin())

    def find_representative_row(self, code: str) -> int:
        """Find the row in the segment of `code` that is nearest to its mean, but not below it."""
        column = _COLUMN_BY_CODE[code]
        start = int(self._segment_starts[column])
        values = self._rows[start : start + self._segment_length, column]
        return start + int(np.where(values >= values.mean() - 1e-9, values, np.inf).argmin())

    def get_segment_bounds_s(self, code: str) -> tuple[float, float]:
        """Return the start and end of the segment that determines the probability of `code`."""
        indices = self._get_segment_windows(code)
        start_s, _ = self._reader.bounds_s[indices[0]]
        _, end_s = self._reader.bounds_s[indices[-1]]
        return start_s, end_s

    def _sample_windows(self, progress: Progress) -> dict[int, np.ndarray | None]:
        """Compute rows by window index; None for a window without a valid lead."""
        indices = self._reader.rr_ms_by_window.keys()
        stride = max(_compute_segment_length(len(indices)) // SAMPLES_PER_SEGMENT, 1)
        samples = {}
        irregular_indices = sorted(indices - set(self._regular_indices))
        for index in irregular_indices:
            samples[index] = self._compute_row(index)
            progress("Reading irregular rhythm", len(samples) / len(irregular_indices))
        return samples | sample_adaptively(
            self._compute_row, _is_different, self._regular_indices, stride, progress
        )

    def _aggregate_rows(self, samples: Mapping[int, np.ndarray | None]) -> None:
        """Fill the rows from `samples`, and find each column's segment and value."""
        sampled_indices = [index for index in self._regular_indices if index in samples]
        nearest_indices = find_nearest_samples(sampled_indices, self._regular_indices)
        sources = {index: index for index in samples}
        sources.update(zip(self._regular_indices, nearest_indices, strict=True))
        self._window_indices = sorted(
            index for index, source in sources.items() if samples[source] is not None
        )
        self._source_indices = [sources[index] for index in self._window_indices]
        self._rows = rows = np.array([samples[source] for source in self._source_indices])
        self.row_count = len(rows)
        self._segment_length = length = _compute_segment_length(len(rows))
        sums = np.cumsum(np.vstack([0 * rows[0], rows]), 0)
        means = (sums[length:] - sums[:-length]) / length
        self._segment_starts = means.argmax(0)
        self._segment_starts[_NORMAL_COLUMNS] = means[:, _NORMAL_COLUMNS].argmin(0)
        self._values = means[self._segment_starts, np.arange(means.shape[1])]
        self._values[_DEMOGRAPHIC_COLUMNS] = rows[:, _DEMOGRAPHIC_COLUMNS].mean(0)

    def _list_marginal_windows(self) -> set[int]:
        """List the windows in the segment of each urgent code that is near its threshold."""
        thresholds = get_thresholds() | {EMERGENCY: MIN_EMERGENCY_FRACTION}
        return {
            index
            for code in thresholds.keys() & _URGENT_CODES
            if abs(self._values[_COLUMN_BY_CODE[code]] - thresholds[code]) < THRESHOLD_MARGIN
            for index in self._get_segment_windows(code)
        }

    def _get_segment_windows(self, code: str) -> list[int]:
        start = self._segment_starts[_COLUMN_BY_CODE[code]]
        return self._window_indices[start : start + self._segment_length]

    def _compute_row(self, index: int) -> np.ndarray | None:
        if not (prediction := self._predict(index)):
            return None
        is_emergency = len(self._reader.bounds_s) > 1 and self._is_emergency(prediction)
        return np.append(prediction.outputs.values, is_emergency)

    def _predict(self, index: int) -> WindowPrediction | None:
        if index not in self._cache and (window := self._reader.read_window(index)):
            self._cache = {index: self._predict_window(window)}
        return self._cache.get(index)


def _compute_segment_length(row_count: int) -> int:
    return min(max(row_count // 10, MIN_SEGMENT_WINDOWS), MAX_SEGMENT_WINDOWS, row_count)


def _is_different(first_row: np.ndarray | None, last_row: np.ndarray | None) -> bool:
    """Compare two rows. None is a window without a valid lead, which differs from any other."""
    if first_row is None or last_row is None:
        return True
    return bool((np.abs(first_row - last_row)[_URGENT_COLUMNS] > MAX_STABLE_CHANGE).any())
