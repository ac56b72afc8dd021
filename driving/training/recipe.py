"""The steps that the three recipes share: fit, calibrate on out-of-fold scores, and export."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Self

import numpy as np

from ...shared.datasets import eegmat
from ...shared.datasets.subject_trips import SubjectTrips
from ...shared.errors import UnusableError
from ...shared.models.card import Metric, ModelCard
from ...shared.models.registry import TrainOptions
from ...shared.training.export import export_model
from ...shared.training.loop import seed_generators
from ..detectors.classifiers import has_vehicle_input
from ..evaluation.calibration import CalibrationTarget, assign_folds
from ..evaluation.labelled_trips import (
    MANIFEST_DATASET_NAME,
    NEGATIVE_LABEL,
    POSITIVE_LABEL,
    load_trips,
    read_labelled_manifest,
    simulate_watch,
)
from ..evaluation.metrics import PairedPredictions
from ..evaluation.predictions import TripPrediction, predict_with_heart_rate
from ..streaming.time_grid import WINDOW_S
from .examples import (
    InputBuilder,
    LabelGroup,
    TripFeatures,
    WindowExamples,
    collect_examples,
    fit_ensemble,
)
from .networks import LinearEnsemble, SubtypeUnion

DEFAULT_STEP_COUNT = 1500
# A run with fewer steps is a smoke test, and loads only a few subjects of each data set.
MIN_FULL_DATA_STEPS = 100
SMOKE_TEST_SUBJECT_COUNT = 2
MIN_DRIVERS_PER_LABEL = 3
INPUT_DESCRIPTION = (
    "Features of each 30 s window of a waveform, RR intervals or heart rate, relative to the"
    " driver's baseline and to earlier windows."
)
CROSS_VALIDATION_PROTOCOL = (
    "Ten classifiers each hold out one fold of the subjects (`unseen`). Evaluation scores each"
    " subject with the classifier that held them out; inference averages all ten. The shipped"
    " thresholds are calibrated on all out-of-fold scores, but alert rates, sensitivities and"
    " delays are measured with thresholds calibrated on other subjects only, by ten-fold"
    " cross-validation. Features and hysteresis settings were selected on the same subjects, so"
    " the metrics are somewhat optimistic."
)


@dataclass(frozen=True, kw_only=True)
class DriverStateRecipe:
    card: ModelCard
    loaders: Sequence[Callable[[int | None], Iterable[SubjectTrips]]]
    label_groups: Sequence[LabelGroup]
    blocks: Sequence[str]
    calibration_target: CalibrationTarget
    noise_std: float = 0.2

    def train(self, options: TrainOptions) -> None:
        """Train on the public data or on `options.labelled_manifest`, and export the model."""
        step_count = options.steps or DEFAULT_STEP_COUNT
        if options.labelled_manifest:
            labelled_trips = read_labelled_manifest(options.labelled_manifest, self.card.name)
            trips = [trip for trip in map(TripFeatures.from_trip, labelled_trips) if trip.windows]
            _check_driver_counts(trips)
            self._adapt_to_manifest()._train_on_trips(trips, step_count, options)
        else:
            max_subjects = SMOKE_TEST_SUBJECT_COUNT if step_count < MIN_FULL_DATA_STEPS else None
            self._train_on_trips(self.load_features(max_subjects), step_count, options)

    def load_features(self, max_subjects: int | None = None) -> list[TripFeatures]:
        return [
            TripFeatures.from_trip(trip)
            for iter_subjects in self.loaders
            for trip in load_trips(iter_subjects(max_subjects))
        ]

    def fit_classifiers(
        self, trips: Sequence[TripFeatures], folds: list[list[str]], seed: int, step_count: int
    ) -> tuple[SubtypeUnion, WindowExamples]:
        rng = seed_generators(seed)
        augmented_trips = self._augment_trips(trips)
        examples = collect_examples(augmented_trips, self.label_groups, InputBuilder(self.blocks))
        subtype_count = 1 + max(group.subtype for group in self.label_groups)
        training_mask = examples.build_training_mask(folds, subtype_count)
        members = LinearEnsemble(examples.inputs, training_mask.shape[1], self.noise_std)
        fit_ensemble(members, examples, training_mask, rng, step_count)
        return SubtypeUnion(members, subtype_count).eval(), examples

    def _train_on_trips(
        self, trips: list[TripFeatures], step_count: int, options: TrainOptions
    ) -> None:
        folds = assign_folds(features.trip.subject for features in trips)
        network, examples = self.fit_classifiers(trips, folds, options.seed, step_count)
        builder = InputBuilder(self.blocks)
        predictions = [builder.predict_out_of_fold(network, folds, trip) for trip in trips]
        settings = {
            "blocks": list(self.blocks),
            "unseen": [] if options.labelled_manifest else folds,  # a card names no real driver
            "rule": asdict(self.calibration_target.calibrate(predictions)),
        }
        card = replace(self.card, settings=settings)
        if options.labelled_manifest:
            card = replace(card, figures=self._measure_manifest(trips, predictions))
            print(*card.figures, sep="\n", file=sys.stderr)
        export_model(network, [examples.inputs[:8]], card, options.output_directory)

    def _augment_trips(self, trips: Iterable[TripFeatures]) -> Iterator[TripFeatures]:
        """Yield each trip, and variants without a baseline, without a vehicle and from a watch."""
        for features in trips:
            yield features
            if features.trip.dataset_name != eegmat.NAME:  # a 1 min trip would be its own baseline
                yield features.drop_baseline()
            if has_vehicle_input(self.blocks, features.windows).any():
                yield features.drop_vehicle()
            if features.trip.recording.kind == "intervals":
                yield TripFeatures.from_trip(simulate_watch(features.trip))

    def _adapt_to_manifest(self) -> Self:
        card = replace(
            self.card,
            training_data=["A fleet's own labelled trips"],
            protocol="Each driver is scored by a classifier that held them out, and alerts use a"
            " threshold calibrated on other drivers.",
            weaknesses=["It has been evaluated on this fleet only."],
            test_sets_used_for_tuning=[],
        )
        return replace(
            self,
            card=card,
            label_groups=(
                LabelGroup(MANIFEST_DATASET_NAME, (NEGATIVE_LABEL,), 0.0, 1.0),
                LabelGroup(MANIFEST_DATASET_NAME, (POSITIVE_LABEL,), 1.0, 1.0),
            ),
            calibration_target=replace(self.calibration_target, negative_labels=(NEGATIVE_LABEL,)),
        )

    def _measure_manifest(
        self,
        trips: list[TripFeatures],
        predictions: list[TripPrediction],
    ) -> list[Metric]:
        """Measure a fleet's model, with each driver's thresholds calibrated on other drivers."""
        reference = [
            predict_with_heart_rate(self.card.name, features.trip, features.windows)
            for features in trips
        ]
        paired = PairedPredictions(predictions, reference).cross_calibrate(self.calibration_target)
        return [
            paired.measure_auroc("AUROC", [POSITIVE_LABEL], [NEGATIVE_LABEL], count_refusals=True),
            *paired.measure_detection("Episodes", lambda trip: trip.select_spans(POSITIVE_LABEL)),
            paired.measure_alert_rate("False alerts per hour", [NEGATIVE_LABEL]),
        ]


def _check_driver_counts(trips: Sequence[TripFeatures]) -> None:
    """Raise `UnusableError` unless enough drivers have a valid window with each label."""
    for value, label in enumerate((NEGATIVE_LABEL, POSITIVE_LABEL)):
        drivers = set()
        for features in trips:
            mask = features.trip.mask_windows(features.windows.end_s, label)
            if np.isfinite(features.windows.heart[0, mask]).any():
                drivers.add(features.trip.subject)
        if len(drivers) < MIN_DRIVERS_PER_LABEL:
            raise UnusableError(
                f"Training needs {MIN_DRIVERS_PER_LABEL} drivers with {WINDOW_S} s or more of"
                f" usable signal labelled {value}, but the manifest has {len(drivers)}."
            )
