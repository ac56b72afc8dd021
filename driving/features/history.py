"""Window features relative to the baseline and to earlier windows: the models' input.

A model card lists feature blocks, each written `GROUP SUMMARY` or `GROUP SUMMARY - SUMMARY`, such
as `rate mean:8 - baseline`. A group is a key of `FEATURE_GROUPS`. A summary is `now`, `baseline`,
or `STATISTIC:N` over the last N windows.
"""

from collections.abc import Sequence

import numpy as np

from ..baseline import Baseline, get_feature_vector
from ..streaming.time_grid import HistoryBuffer, compute_finite_mean
from ..streaming.windows import WindowFeatures
from .window_features import HEART_FEATURES, RATE_FEATURES, VEHICLE_FEATURES, compute_std

HISTORY_WINDOW_COUNT = 240  # one hour
FALLBACK_BASELINE_WINDOW_COUNT = 19  # five minutes
MAX_BATCH_WINDOWS = 64  # bounds the memory that a long trip's statistics use
# Numerators and denominators. The features are logarithms, so a difference is a ratio. Its parts
# are strongly correlated, so a regularized classifier would hardly learn it from them.
RATIOS = (
    ("beat_change", "spread"),
    ("beat_change", "change_4s"),
    ("slow_hf", "slow_lf"),
    ("middle_hf", "slow_lf"),
    ("change_1s", "change_4s"),
    ("curvature", "change_1s"),
    ("high", "median"),
    ("median", "low"),
    ("mean", "median"),
)
RATIO_INDICES = np.array([[*map(HEART_FEATURES.index, pair)] for pair in RATIOS]).T
MEASURED_FEATURE_COUNT = len(HEART_FEATURES) + len(VEHICLE_FEATURES)
FEATURE_COUNT = MEASURED_FEATURE_COUNT + len(RATIOS)
MIN_STD = 0.005
VEHICLE_GROUP = "driving"
FEATURE_GROUPS = {
    "mean_rate": [0],
    "rate": list(range(len(RATE_FEATURES))),
    "vagal": [HEART_FEATURES.index(name) for name in ("change_1s", "beat_change", "slow_hf")],
    "variability": list(range(len(RATE_FEATURES), len(HEART_FEATURES))),
    "heart": list(range(len(HEART_FEATURES))),
    VEHICLE_GROUP: list(range(len(HEART_FEATURES), MEASURED_FEATURE_COUNT)),
    "ratio": list(range(MEASURED_FEATURE_COUNT, FEATURE_COUNT)),
}
STATISTICS = {
    "mean": compute_finite_mean,
    "log_std": lambda values: np.log(compute_std(values) + MIN_STD),
    "min": lambda values: np.fmin.reduce(values, -1),
    "max": lambda values: np.fmax.reduce(values, -1),
}


class RelativeFeatures:
    """Builds feature blocks for consecutive windows, and caches summaries between models."""

    def __init__(self, history: np.ndarray, baseline: np.ndarray) -> None:
        self._history = history  # (FEATURE_COUNT, windows, HISTORY_WINDOW_COUNT)
        self.baseline = baseline  # (HEART_FEATURES, windows)
        self._summary_cache: dict[tuple[str, str], np.ndarray] = {}

    def build_matrix(self, blocks: Sequence[str]) -> np.ndarray:
        """Concatenate `blocks` to shape (windows, inputs), with NaN for missing values."""
        return np.vstack([self._build_block(block) for block in blocks]).T

    def _build_block(self, block: str) -> np.ndarray:
        minuend, _, reference = block.partition(" - ")
        group, summary = minuend.split()
        values = self._compute_summary(group, summary)
        return values - self._compute_summary(group, reference) if reference else values

    def _compute_summary(self, group: str, summary: str) -> np.ndarray:
        indices = FEATURE_GROUPS[group]
        if summary == "now":
            return self._history[indices, :, -1]
        if summary == "baseline":
            return self.baseline[indices]
        if (group, summary) not in self._summary_cache:
            statistic, window_count = summary.split(":")
            recent = self._history[..., -int(window_count) :]
            batches = np.array_split(recent, recent.shape[1] // MAX_BATCH_WINDOWS + 1, 1)
            self._summary_cache[group, summary] = np.hstack(
                [_compute_statistic(statistic, batch, indices) for batch in batches]
            )
        return self._summary_cache[group, summary]


def _compute_statistic(statistic: str, history: np.ndarray, indices: list[int]) -> np.ndarray:
    """Reduce the sliding windows `history[indices]`, without reading them within a gap."""
    latest_values = history[indices, :, -1]
    if np.isnan(latest_values).all() and np.isnan(history[indices, :1]).all():
        return latest_values
    return STATISTICS[statistic](history[indices])


class FeatureHistory:
    """The features of a trip's last hour.

    Where `baseline` lacks a feature, the running mean of the first valid windows replaces it.
    """

    def __init__(self, baseline: Baseline | None) -> None:
        features = (
            get_feature_vector(baseline) if baseline else np.full(len(HEART_FEATURES), np.nan)
        )
        self._baseline = features[:, None]
        self._buffer = HistoryBuffer(FEATURE_COUNT, HISTORY_WINDOW_COUNT)
        self._initial_features = np.empty((len(HEART_FEATURES), 0))

    def extend(self, windows: WindowFeatures) -> RelativeFeatures:
        """Append `windows`, and return their relative features."""
        fallback = np.empty_like(windows.heart)
        fallback[:] = compute_finite_mean(self._initial_features)[:, None]
        remaining_count = FALLBACK_BASELINE_WINDOW_COUNT - self._initial_features.shape[1]
        for index in np.flatnonzero(np.isfinite(windows.heart[0]))[:remaining_count]:
            self._initial_features = np.column_stack(
                [self._initial_features, windows.heart[:, index]]
            )
            fallback[:, index:] = compute_finite_mean(self._initial_features)[:, None]
        ratios = np.subtract(*windows.heart[RATIO_INDICES])
        history = self._buffer.extend(np.vstack([windows.heart, windows.vehicle, ratios]))
        baseline = np.where(np.isnan(self._baseline), fallback, self._baseline)
        return RelativeFeatures(history, baseline)
