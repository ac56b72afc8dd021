"""Compare three classifiers on the same folds: `python -m ecgid.driving.training.compare`."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ...shared.datasets import distracted_driving, drivedb, eegmat, mmash_diary, slpdb
from ...shared.datasets.distracted_driving import NO_TASK_LABELS, TASK_LABELS
from ...shared.models.card import Metric
from ...shared.training.loop import seed_generators
from ..evaluation.calibration import assign_folds
from ..evaluation.distraction import measure_controlled_auroc
from ..evaluation.metrics import PairedPredictions
from ..evaluation.predictions import predict_with_heart_rate
from . import distraction, drowsiness, stress
from .examples import InputBuilder, TripFeatures, collect_examples, fit_ensemble
from .networks import SpectrogramEnsemble
from .recipe import DEFAULT_STEP_COUNT, DriverStateRecipe

FOLD_COUNT = 4
CNN_STEP_COUNT = 400
CNN_BATCH_SIZE = 96
FRONT_END = "log-spectrogram"
SERIES_SCALES = (10, 0.1, 30, 1)  # for log heart rate, km/h, radians and metres
MAX_SCALED_VALUE = 4


class Contrast(NamedTuple):
    dataset_name: str
    positive_labels: Sequence[str]
    negative_labels: Sequence[str]


CONTRASTS = {
    "stress": [
        Contrast(eegmat.NAME, ["task"], ["rest"]),
        Contrast(drivedb.NAME, drivedb.DRIVING_LABELS, ["rest"]),
    ],
    "distraction": [Contrast(distracted_driving.NAME, TASK_LABELS, NO_TASK_LABELS)],
    "drowsiness": [
        Contrast(slpdb.NAME, ["1"], ["W"]),
        Contrast(mmash_diary.DAYS_NAME, ["onset"], ["daytime"]),
    ],
}


def compare_classifiers(
    recipe: DriverStateRecipe, max_subjects: int | None = None, step_count: int | None = None
) -> Iterator[Metric]:
    """Yield the AUROC of the linear and the CNN classifier, each with that of mean heart rate."""
    state = recipe.card.name
    all_trips = recipe.load_features(max_subjects)
    folds = assign_folds((features.trip.subject for features in all_trips), FOLD_COUNT)
    linear, _ = recipe.fit_classifiers(all_trips, folds, 0, step_count or DEFAULT_STEP_COUNT)
    for with_vehicle in (False, True) if state == "distraction" else (False,):
        trips = all_trips if with_vehicle else [trip.drop_vehicle() for trip in all_trips]
        series_builder = InputBuilder(
            recipe.blocks, partial(_build_series_inputs, with_vehicle=with_vehicle)
        )
        examples = collect_examples(trips, recipe.label_groups, series_builder)
        rng = seed_generators(0)
        cnn = SpectrogramEnsemble(examples.inputs.shape[1], len(folds), FRONT_END)
        training_mask = examples.build_training_mask(folds)
        fit_ensemble(
            cnn, examples, training_mask, rng, step_count or CNN_STEP_COUNT, CNN_BATCH_SIZE
        )
        for dataset_name, positive_labels, negative_labels in CONTRASTS[state]:
            test_trips = [item for item in trips if item.trip.dataset_name == dataset_name]
            reference = [
                predict_with_heart_rate(state, features.trip, features.windows)
                for features in test_trips
            ]
            for classifier_name, network, builder in (
                ("linear", linear, InputBuilder(recipe.blocks)),
                ("CNN and GRU", cnn, series_builder),
            ):
                paired = PairedPredictions(
                    [builder.predict_out_of_fold(network, folds, trip) for trip in test_trips],
                    reference,
                )
                name = f"{state}, {dataset_name}, {classifier_name}"
                name += ", with the vehicle" if with_vehicle else ""
                yield paired.measure_auroc(name, positive_labels, negative_labels)
                if state == "distraction":
                    yield measure_controlled_auroc(paired, name)


def _build_series_inputs(features: TripFeatures, *, with_vehicle: bool) -> np.ndarray:
    """Build (windows, series, seconds): heart rate minus its baseline, and the vehicle series."""
    series = features.windows.series.transpose(2, 0, 1).copy()
    series[:, 0] -= features.relative_features.baseline[0][:, None]
    series[:, 1:] -= series[:, 1:, -1:]
    scaled = np.nan_to_num(series * np.array(SERIES_SCALES)[:, None])
    scaled = scaled.clip(-MAX_SCALED_VALUE, MAX_SCALED_VALUE)
    return scaled if with_vehicle else scaled[:, :1]


if __name__ == "__main__":
    for module in (stress, distraction, drowsiness):
        for metric in compare_classifiers(module.RECIPE):
            print(metric, flush=True)
