"""Regression bounds for the shipped models, on held-out subjects of the public data."""

import numpy as np
import pytest

from ecgid.driving.detectors.classifiers import StateClassifier
from ecgid.driving.evaluation import distraction, drowsiness, needs_help, stress
from ecgid.driving.evaluation.labelled_trips import load_trips
from ecgid.driving.evaluation.metrics import PairedPredictions
from ecgid.shared.datasets import distracted_driving, drivedb, eegmat, slpdb
from ecgid.shared.datasets.distracted_driving import NO_TASK_LABELS, TASK_LABELS
from ecgid.shared.models.loader import load_model

pytestmark = pytest.mark.usefixtures("data")

SUBJECT_COUNT = 3
# Bounds around the values that the shipped weights give on the first SUBJECT_COUNT subjects.
METRIC_BOUNDS = {
    "stress": {
        "eegmat AUROC, arithmetic against rest": (0.97, 1.0),
        "drivedb AUROC, driving against rest": (0.92, 0.97),
        "drivedb AUROC, refusals as misses": (0.89, 0.935),
        "drivedb AUROC from a smoothed heart rate": (0.91, 0.96),
        "drivedb AUROC, city against highway": (0.71, 0.77),
        "Alerts per hour on the highway": (0.0, 1.5),
        "Alerts per hour in the city": (1.5, 3.0),
    },
    "distraction": {
        "AUROC, with the vehicle, route position controlled": (0.86, 0.92),
        "AUROC, with the vehicle, confounded by route position": (0.93, 0.98),
        "AUROC, heart alone, route position controlled": (0.73, 0.78),
        "Texting episodes, with the vehicle: sensitivity": (0.8, 1.0),
        "Alerts per hour without a task, with the vehicle": (0.0, 1.7),
    },
    "drowsiness": {
        "slpdb AUROC, stage 1 against wake": (0.70, 0.76),  # two subjects; all 16 are tested below
        "slpdb AUROC from a smoothed heart rate": (0.72, 0.77),
        "slpdb sleep onsets: sensitivity": (0.9, 1.0),
        "Fraction of time awake in bed with an alert": (0.2, 0.35),
        "mmash AUROC, sleep onset against daytime": (0.93, 0.97),
        "mmash sleep onsets: sensitivity": (0.85, 1.0),
        "Alerts per hour seated by day, in mmash": (0.0, 0.25),
        "Alerts per hour on drivedb's driving": (0.0, 0.5),
        "advitam AUROC, self-rated KSS of 7 or more": (0.55, 0.60),
    },
}


@pytest.mark.parametrize(
    ("state", "dataset", "max_subjects", "positive_labels", "negative_labels", "min_auroc"),
    [
        ("stress", eegmat, 6, ["task"], ["rest"], 0.85),
        ("stress", drivedb, 3, drivedb.DRIVING_LABELS, ["rest"], 0.85),
        ("distraction", distracted_driving, 5, TASK_LABELS, NO_TASK_LABELS, 0.83),
        ("drowsiness", slpdb, None, ["1"], ["W"], 0.79),
    ],
)
def test_model_reaches_the_minimum_auroc_on_held_out_subjects(
    state, dataset, max_subjects, positive_labels, negative_labels, min_auroc
):
    paired = PairedPredictions.from_trips(state, load_trips(dataset.iter_subjects(max_subjects)))
    assert paired.measure_auroc("", positive_labels, negative_labels).value > min_auroc


@pytest.mark.parametrize("protocol", [stress, distraction, drowsiness], ids=METRIC_BOUNDS)
def test_protocol_metrics_are_within_bounds_and_ordered_as_in_the_card(protocol):
    values = {metric.name: metric.value for metric in protocol.evaluate(SUBJECT_COUNT)}
    for name, (lower_bound, upper_bound) in METRIC_BOUNDS[protocol.STATE].items():
        assert lower_bound <= values[name] <= upper_bound, name
    card_names = [metric.name for metric in load_model(protocol.STATE).card.figures]
    assert list(values) == [name for name in card_names if name in values]


def test_reapplying_the_card_rules_reproduces_the_scorer_alerts():
    trips = load_trips(distracted_driving.iter_subjects(SUBJECT_COUNT))
    predictions = PairedPredictions.from_trips("distraction", trips).model
    classifier = StateClassifier(load_model("distraction"))
    assert any(prediction.alerts for prediction in predictions)
    for prediction in predictions:
        recomputed = prediction.apply_rule(classifier.rule)
        expected = [(alert.raised_s, alert.end_s) for alert in prediction.alerts]
        assert [(alert.raised_s, alert.end_s) for alert in recomputed.alerts] == expected


def test_needs_help_is_raised_in_recorded_vf_and_not_in_recorded_driving(data):
    delays = needs_help.measure_record_delays(data / "vfdb/424.hea")
    assert delays.asystole_s == [0, 0]
    assert delays.vf_s and np.max(delays.vf_s) <= 30
    assert needs_help.count_false_alerts("", [data / "drivedb/drive17a.hea"]).value == 0
