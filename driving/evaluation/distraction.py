"""Evaluate distraction: simulator drives with and without a secondary task."""

from dataclasses import replace

from ...shared.datasets import distracted_driving
from ...shared.datasets.distracted_driving import NO_TASK_LABELS, TASK_LABELS, TASK_SPANS
from ...shared.models.card import Metric
from .calibration import CalibrationTarget
from .labelled_trips import load_trips
from .metrics import PairedPredictions

STATE = "distraction"
CALIBRATION_TARGET = CalibrationTarget(
    negative_labels=("none",),
    max_false_alerts_per_hour=1.7,
    raise_after=2,
    clear_after=2,
)


def evaluate(max_subjects: int | None = None) -> list[Metric]:
    """Measure the model. Each subject's alerts use thresholds calibrated on other subjects."""
    drives = list(load_trips(distracted_driving.iter_subjects(max_subjects)))
    with_vehicle = PairedPredictions.from_trips(STATE, drives)
    heart_only = PairedPredictions.from_trips(
        STATE, (replace(drive, vehicle=None) for drive in drives)
    )
    with_vehicle = with_vehicle.cross_calibrate(CALIBRATION_TARGET)
    return [
        *_measure_aurocs(with_vehicle, "with the vehicle"),
        *with_vehicle.measure_detection(
            "Texting episodes, with the vehicle", lambda trip: trip.select_spans("texting")
        ),
        with_vehicle.measure_alert_rate(
            "Alerts per hour without a task, with the vehicle", ["none"]
        ),
        *_measure_aurocs(heart_only, "heart alone"),
    ]


def measure_controlled_auroc(
    predictions: PairedPredictions, name: str, *, count_refusals: bool = False
) -> Metric:
    """Measure AUROC of the tasks against the same route positions in the drive without a task.

    The road itself shows in the steering, so comparing different positions inflates the AUROC.
    """
    controlled = predictions.relabel_trips(lambda trip: trip.restrict_labels(TASK_SPANS))
    return controlled.measure_auroc(
        f"{name}, route position controlled", TASK_LABELS, ["none"], count_refusals=count_refusals
    )


def _measure_aurocs(predictions: PairedPredictions, input_name: str) -> list[Metric]:
    uncontrolled_name = f"AUROC, {input_name}, confounded by route position"
    return [
        measure_controlled_auroc(predictions, f"AUROC, {input_name}"),
        measure_controlled_auroc(
            predictions, f"AUROC, {input_name}, refusals as misses", count_refusals=True
        ),
        predictions.measure_auroc(uncontrolled_name, TASK_LABELS, NO_TASK_LABELS),
        predictions.measure_auroc(
            f"{uncontrolled_name}, refusals as misses",
            TASK_LABELS,
            NO_TASK_LABELS,
            count_refusals=True,
        ),
    ]
