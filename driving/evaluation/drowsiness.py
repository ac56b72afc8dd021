"""Evaluate drowsiness: sleep onset, false alerts while seated or driving, and self-ratings."""

from dataclasses import replace
from datetime import time

import numpy as np

from ...shared.datasets import advitam, distracted_driving, drivedb, mmash_diary, slpdb
from ...shared.datasets.distracted_driving import NO_TASK_LABELS
from ...shared.datasets.drivedb import DRIVING_LABELS
from ...shared.evaluation.metrics import bootstrap_metric, compute_auroc
from ...shared.models.card import Metric
from ...shared.models.loader import load_model
from ...shared.spans import Span
from ..baseline import average_windows
from ..detectors.classifiers import StateClassifier
from ..features.history import FeatureHistory
from ..features.window_features import HEART_FEATURES, VEHICLE_FEATURES
from ..streaming.windows import WindowFeatures
from .calibration import CalibrationTarget
from .labelled_trips import LabelledTrip, load_trips, simulate_watch
from .metrics import REFERENCE_METHOD, PairedPredictions

STATE = "drowsiness"
CALIBRATION_TARGET = CalibrationTarget(
    negative_labels=("seated", *DRIVING_LABELS, *NO_TASK_LABELS),
    max_false_alerts_per_hour=0.13,
    raise_after=4,
    clear_after=16,
    clear_ratio=0.75,
    fatigue_weight=2.0,
)
SLPDB_START_TIME = time(23)  # assumed, since the annotation files have no clock
MIN_WAKE_BEFORE_ONSET_S = 120
MIN_SLEEP_AFTER_ONSET_S = 60
MAX_ALERT_DELAY_S = 300
MIN_SLEEPY_KSS = 7
WINDOWS_PER_ADVITAM_PERIOD = 24
NORMAL_90TH_PERCENTILE = 1.28
NORMAL_MEAN_ABS_TO_RMS = 0.8


def evaluate(max_subjects: int | None = None) -> list[Metric]:
    """Measure the model. Each subject's alerts use a threshold calibrated on other subjects.

    `max_subjects` does not limit mmash's excerpts, which set the threshold: a few subjects sit for
    too short a time to allow even one false alert.
    """
    nights = [
        replace(night, recording=replace(night.recording, start_time_of_day=SLPDB_START_TIME))
        for night in load_trips(slpdb.iter_subjects(max_subjects))
    ]
    trips = [*load_trips(mmash_diary.iter_subjects())]
    for dataset in (drivedb, distracted_driving):
        trips += load_trips(dataset.iter_subjects(max_subjects))
    trips += [*load_trips(mmash_diary.iter_days(max_subjects)), *nights]
    predictions = PairedPredictions.from_trips(STATE, trips).cross_calibrate(CALIBRATION_TARGET)
    excerpts, days, bed, road, simulator = map(
        predictions.select_dataset,
        (
            mmash_diary.NAME,
            mmash_diary.DAYS_NAME,
            slpdb.NAME,
            drivedb.NAME,
            distracted_driving.NAME,
        ),
    )
    recorded_days = days.relabel_trips(_drop_labels_without_beats)
    no_baseline = PairedPredictions.from_trips(
        STATE, (replace(night, baseline=None) for night in nights)
    )
    watch = PairedPredictions.from_trips(STATE, map(simulate_watch, nights))
    return [
        *(
            paired.measure_auroc(name, ["1"], ["W"], count_refusals=True)
            for name, paired in (
                ("slpdb AUROC, stage 1 against wake", bed),
                ("slpdb AUROC without a baseline", no_baseline),
                ("slpdb AUROC from a smoothed heart rate", watch),
            )
        ),
        *(
            paired.measure_auroc(name, labels, ["daytime"], count_refusals=True)
            for name, paired, labels in (
                ("mmash AUROC, sleep onset against daytime", days, ["onset"]),
                (
                    "mmash AUROC against daytime, without the onset that has no beats",
                    recorded_days,
                    ["onset"],
                ),
                (
                    "mmash AUROC against daytime, with two onsets from the diary",
                    recorded_days,
                    ["onset", "diary_onset"],
                ),
            )
        ),
        excerpts.measure_auroc(
            "mmash AUROC, sleep onset against sitting", ["onset"], ["seated"], count_refusals=True
        ),
        *excerpts.measure_detection("mmash sleep onsets", lambda trip: trip.select_spans("onset")),
        excerpts.measure_alert_rate("Alerts per hour seated by day, in mmash", ["seated"]),
        days.measure_alert_rate("Alerts per hour in mmash's day as one unbroken trip", ["daytime"]),
        *bed.measure_detection("slpdb sleep onsets", find_sleep_onsets),
        bed.measure_alert_fraction("Fraction of time awake in bed with an alert", ["W"]),
        road.measure_alert_rate("Alerts per hour on drivedb's driving", DRIVING_LABELS),
        simulator.measure_alert_rate("Alerts per hour in the simulator", NO_TASK_LABELS),
        measure_advitam_auroc(),
    ]


def find_sleep_onsets(night: LabelledTrip) -> list[Span]:
    """Find the five minutes after each transition from sustained wake to sustained sleep."""
    wake_ends_s = {
        span.end_s
        for span in night.select_spans("W", "baseline")
        if span.duration_s >= MIN_WAKE_BEFORE_ONSET_S
    }
    return [
        Span("onset", span.start_s, span.start_s + MAX_ALERT_DELAY_S)
        for span in night.select_spans(*slpdb.SLEEP_LABELS)
        if span.duration_s >= MIN_SLEEP_AFTER_ONSET_S and span.start_s in wake_ends_s
    ]


def _drop_labels_without_beats(day: LabelledTrip) -> LabelledTrip:
    labels = (span for span in day.labels if mmash_diary.has_beats(day.recording, span))
    return replace(day, labels=tuple(labels))


def measure_advitam_auroc() -> Metric:
    """Measure the score at the end of each drive against the driver's own sleepiness rating."""
    classifier = StateClassifier(load_model(STATE))
    subjects = [
        np.array(
            [
                (drive.final_kss >= MIN_SLEEPY_KSS, *_score_advitam_drive(classifier, drive))
                for drive in drives
            ]
        )
        for drives in advitam.iter_subjects()
    ]
    is_sleepy, _, reference_scores = np.vstack(subjects).T
    return bootstrap_metric(
        f"advitam AUROC, self-rated KSS of {MIN_SLEEPY_KSS} or more",
        subjects,
        lambda resampled: compute_auroc(*np.vstack(resampled).T[:2]),
        f"{len(subjects)} people, {len(is_sleepy)} drives, {is_sleepy.sum():.0f} sleepy",
        (REFERENCE_METHOD, compute_auroc(is_sleepy, reference_scores)),
    )


def _score_advitam_drive(
    classifier: StateClassifier, drive: advitam.RatedDrive
) -> tuple[float, float]:
    """Return the model's mean score in the last period, and the reference method's score."""
    heart = np.transpose([*map(_estimate_heart_features, drive.periods)])
    heart = heart.repeat(WINDOWS_PER_ADVITAM_PERIOD, 1)
    vehicle = np.full((len(VEHICLE_FEATURES), heart.shape[1]), np.nan)
    windows = replace(WindowFeatures.create_empty(), heart=heart, vehicle=vehicle)
    resting = _estimate_heart_features(drive.baseline)
    features = FeatureHistory(average_windows(np.transpose([resting, resting]))).extend(windows)
    model_score = classifier.score(windows, features)[-WINDOWS_PER_ADVITAM_PERIOD:].mean()
    return model_score, resting[0] - heart[0, -1]


def _estimate_heart_features(hrv: advitam.HrvSummary) -> np.ndarray:
    """Estimate six of `HEART_FEATURES` for normally distributed intervals. The rest are NaN."""
    log_rate = np.log(60_000 / hrv.mean_nn_ms)
    log_rate_std = hrv.sdnn_ms / hrv.mean_nn_ms
    estimates = {
        "mean": log_rate,
        "low": log_rate - NORMAL_90TH_PERCENTILE * log_rate_std,
        "median": log_rate,
        "high": log_rate + NORMAL_90TH_PERCENTILE * log_rate_std,
        "spread": np.log(log_rate_std),
        "beat_change": np.log(NORMAL_MEAN_ABS_TO_RMS * hrv.rmssd_ms / hrv.mean_nn_ms),
    }
    return np.array([estimates.get(name, np.nan) for name in HEART_FEATURES])
