"""Heart and vehicle features of single windows. Input series have shape (windows, seconds).

The order of the features is the models' input order, and the heart features' names are persisted
in baselines.
"""

import numpy as np

from ..streaming.time_grid import compute_finite_mean

MIN_COVERAGE = 0.5
# Mean and 10th, 50th and 90th percentiles of the log heart rate.
RATE_FEATURES = ("mean", "low", "median", "high")
# Logarithms of the standard deviation, and of mean absolute differences: first at a lag of 1 s,
# second, first at a lag of 4 s, and beat to beat.
VARIABILITY_FEATURES = ("spread", "change_1s", "curvature", "change_4s", "beat_change")
# Log power in bands that start at 0.03, 0.1, 0.17, 0.27 and 0.4 Hz.
BAND_FEATURES = ("slow_lf", "fast_lf", "slow_hf", "middle_hf", "fast_hf")
BAND_START_BINS = (1, 3, 5, 8, 12)
HEART_FEATURES = (
    *RATE_FEATURES,
    *VARIABILITY_FEATURES,
    *BAND_FEATURES,
    "late_rise",  # mean of the last EDGE_S, minus the window's mean
    "early_rise",  # the same for the first EDGE_S
    "skew",  # of the differences at a lag of 3 s
)
EDGE_S = 10

STEERING_RATE_THRESHOLDS_RAD_S = (0.0025, 0.005, 0.012, 0.03)
VEHICLE_FEATURES = (
    "steering_std",
    "steering_rate",
    "steering_acceleration",
    "mean_log_steering_rate",
    "mean_log_steering_acceleration",
    "max_steering_rate",
    "steering_reversal_fraction",
    "final_steering_rate",
    *(f"steering_{band}" for band in BAND_FEATURES),
    *(f"steering_rate_over_{threshold}" for threshold in STEERING_RATE_THRESHOLDS_RAD_S),
    "lateral_speed",
    "lateral_acceleration",
    "weaving",
    "speed_std",
    "speed_jerk",
)
MIN_SPEED_KMH = 20.0  # below it, steering is parking or turning
MIN_STEERING_SAMPLES = 5
# Cognitive load lowers the lateral speed, but visual distraction raises it above this value.
MIN_WEAVING_M_S = 0.09
# A lateral displacement above LANE_CHANGE_M within LANE_CHANGE_S is a lane change.
LANE_CHANGE_M = 1.5
LANE_CHANGE_S = 8


def has_coverage(series: np.ndarray) -> np.ndarray:
    """Check for each window whether more than `MIN_COVERAGE` of its values are finite."""
    return np.isfinite(series).mean(1) > MIN_COVERAGE


def compute_heart_features(log_rate: np.ndarray, beat_change: np.ndarray) -> np.ndarray:
    """Compute (HEART_FEATURES, windows). Only the feature `beat_change` needs beat times."""
    if np.isnan(log_rate).all():
        return np.full((len(HEART_FEATURES), len(log_rate)), np.nan)
    mean = compute_finite_mean(log_rate)
    difference_3s = _compute_difference(log_rate, 3)
    variability = [
        compute_std(log_rate),
        _compute_mean_abs(_compute_difference(log_rate)),
        _compute_mean_abs(_compute_difference(_compute_difference(log_rate))),
        _compute_mean_abs(_compute_difference(log_rate, 4)),
        compute_finite_mean(beat_change),
    ]
    third_moment = compute_finite_mean(difference_3s**2 * difference_3s)
    features = [
        mean,
        *_compute_quantiles(log_rate, 0.1, 0.5, 0.9),
        *np.log(np.array(variability) + 0.002),
        *_compute_log_band_powers(log_rate),
        compute_finite_mean(log_rate[:, -EDGE_S:]) - mean,
        compute_finite_mean(log_rate[:, :EDGE_S]) - mean,
        third_moment / (compute_finite_mean(difference_3s**2) + 1e-5) ** 1.5,
    ]
    return np.where(has_coverage(log_rate), features, np.nan)


def compute_vehicle_features(
    speed_kmh: np.ndarray, steering_rad: np.ndarray, lane_position_m: np.ndarray
) -> np.ndarray:
    """Compute (VEHICLE_FEATURES, windows) from the seconds of lane keeping.

    Lane changes are excluded: they are normal driving, and in the training data they reveal the
    position on the route.
    """
    if np.isnan(steering_rad).all():
        return np.full((len(VEHICLE_FEATURES), len(steering_rad)), np.nan)
    is_lane_change = np.abs(_compute_difference(lane_position_m, LANE_CHANGE_S)) > LANE_CHANGE_M
    is_slow = speed_kmh < MIN_SPEED_KMH
    is_excluded = is_slow.copy()
    for offset in range(LANE_CHANGE_S + 1):
        is_excluded[:, offset : offset + is_lane_change.shape[1]] |= is_lane_change
    is_valid = has_coverage(steering_rad) & (compute_finite_mean(is_slow) < 0.5)

    steering_rad = np.where(is_excluded, np.nan, steering_rad)
    steering_rate = _compute_difference(steering_rad)
    steering_acceleration = _compute_difference(steering_rate)
    lateral_speed = _compute_difference(np.where(is_excluded, np.nan, lane_position_m))
    speed_jerk = _compute_difference(_compute_difference(speed_kmh))
    is_reversal = steering_rate[:, 1:] * steering_rate[:, :-1] < 0
    nan_or_zero = 0 * steering_rate  # adding it restores the NaNs that a comparison drops
    features = [
        np.log(compute_std(steering_rad) + 0.001),
        np.log(_compute_mean_abs(steering_rate) + 0.001),
        np.log(_compute_mean_abs(steering_acceleration) + 0.001),
        compute_finite_mean(np.log(np.abs(steering_rate) + 0.001)),
        compute_finite_mean(np.log(np.abs(steering_acceleration) + 0.001)),
        *np.log(_compute_quantiles(np.abs(steering_rate), 1.0) + 0.001),
        compute_finite_mean(is_reversal + _compute_difference(nan_or_zero)),
        np.log(_compute_mean_abs(steering_rate[:, -EDGE_S:]) + 0.001),
        *_compute_log_band_powers(3 * steering_rad),
        *(
            compute_finite_mean((np.abs(steering_rate) > threshold) + nan_or_zero)
            for threshold in STEERING_RATE_THRESHOLDS_RAD_S
        ),
        np.log(_compute_mean_abs(lateral_speed) + 0.005),
        np.log(_compute_mean_abs(_compute_difference(lateral_speed)) + 0.005),
        np.log(np.maximum(_compute_mean_abs(lateral_speed) + 0.005, MIN_WEAVING_M_S)),
        np.log(compute_std(speed_kmh) + 0.1),
        np.log(_compute_mean_abs(speed_jerk) + 0.02),
    ]
    is_valid &= np.isfinite(steering_rate).sum(1) >= MIN_STEERING_SAMPLES
    return np.where(is_valid, features, np.nan)


def _compute_difference(series: np.ndarray, lag_s: int = 1) -> np.ndarray:
    return series[:, lag_s:] - series[:, :-lag_s]


def _compute_mean_abs(series: np.ndarray) -> np.ndarray:
    return compute_finite_mean(np.abs(series))


def compute_std(series: np.ndarray) -> np.ndarray:
    """Compute the standard deviation of the finite values along the last axis."""
    return np.sqrt(compute_finite_mean((series - compute_finite_mean(series)[..., None]) ** 2))


def _compute_log_band_powers(series: np.ndarray) -> np.ndarray:
    length = series.shape[1]
    centered = np.nan_to_num(series - compute_finite_mean(series)[:, None])
    power = np.abs(np.fft.rfft(centered * np.hanning(length + 2)[1:-1]) / length) ** 2
    return np.log(np.add.reduceat(power, BAND_START_BINS, 1).T + 1e-6)


def _compute_quantiles(series: np.ndarray, *probabilities: float) -> np.ndarray:
    """Compute nearest-rank quantiles of the finite values, with shape (probabilities, windows)."""
    ranks = np.round(np.outer(probabilities, np.isfinite(series).sum(1) - 1)).astype(int)
    return np.sort(series)[np.arange(len(series)), ranks]
