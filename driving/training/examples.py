"""Build weighted training examples from labelled trips, and fit an ensemble to them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from ...shared.spans import Span
from ...shared.training.loop import fit_network, predict_batched
from ..baseline import adapt_baseline
from ..detectors.classifiers import convert_to_scores, has_alert_input, is_scorable
from ..evaluation.labelled_trips import LabelledTrip
from ..evaluation.predictions import TripPrediction, estimate_fatigue_risks, find_fold_index
from ..features.history import FeatureHistory, RelativeFeatures
from ..streaming.windows import WindowFeatures, extract_window_features

LEARNING_RATE = 1e-2


class LabelGroup(NamedTuple):
    """The windows of one data set that have one of `labels`."""

    dataset_name: str
    labels: tuple[str, ...]
    target: float  # the score to learn
    sampling_weight: float  # of the whole group
    within: Sequence[Span] | None = None  # restricts the group to these times of each trip
    subtype: int = 0  # of a positive group: the index of the classifier that learns it


@dataclass(frozen=True, eq=False)
class TripFeatures:
    """A labelled trip with its window features."""

    trip: LabelledTrip
    windows: WindowFeatures

    @classmethod
    def from_trip(cls, trip: LabelledTrip) -> Self:
        return cls(trip, extract_window_features(trip.recording, trip.vehicle))

    @cached_property
    def relative_features(self) -> RelativeFeatures:
        baseline = adapt_baseline(self.trip.baseline, self.trip.recording)
        return FeatureHistory(baseline).extend(self.windows)

    def drop_baseline(self) -> Self:
        return replace(self, trip=replace(self.trip, baseline=None))

    def drop_vehicle(self) -> Self:
        return replace(self, windows=replace(self.windows, vehicle=self.windows.vehicle * np.nan))


@dataclass(frozen=True)
class InputBuilder:
    """Builds a network's input: the feature `blocks`, or else the output of `build_custom`."""

    blocks: Sequence[str]
    build_custom: Callable[[TripFeatures], np.ndarray] | None = None

    def build_inputs(self, features: TripFeatures) -> np.ndarray:
        if self.build_custom:
            return self.build_custom(features).astype(np.float32)
        return features.relative_features.build_matrix(self.blocks).astype(np.float32)

    def predict_out_of_fold(
        self, network: nn.Module, folds: list[list[str]], features: TripFeatures
    ) -> TripPrediction:
        """Score a trip with the ensemble member that held its subject out."""
        fold_index = find_fold_index(folds, features.trip.subject)
        assert fold_index is not None
        logits = predict_batched(network, self.build_inputs(features))[:, fold_index]
        return TripPrediction(
            trip=features.trip,
            ends_s=features.windows.end_s,
            scores=convert_to_scores(logits, is_scorable(self.blocks, features.windows)),
            can_alert=has_alert_input(self.blocks, features.windows),
            fatigue_risks=estimate_fatigue_risks(features.trip, features.windows),
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class WindowExamples:
    """Training examples, one per window along the first axis of each field."""

    inputs: np.ndarray
    targets: np.ndarray
    sampling_weights: np.ndarray
    subjects: np.ndarray
    subtypes: np.ndarray

    def build_training_mask(self, folds: list[list[str]], subtype_count: int = 1) -> np.ndarray:
        """Mark the examples from which each member learns, as (examples, folds * subtypes).

        A member learns from the subjects outside its fold: all negatives, and its own subtype.
        """
        is_training = np.column_stack([~np.isin(self.subjects, fold) for fold in folds])
        is_own_subtype = self.subtypes[:, None] % subtype_count == np.arange(subtype_count)
        is_relevant = is_own_subtype | (self.targets[:, None] == 0)
        return (is_training[:, :, None] & is_relevant[:, None]).reshape(len(self.subjects), -1)


def collect_examples(
    trips: Iterable[TripFeatures], groups: Sequence[LabelGroup], builder: InputBuilder
) -> WindowExamples:
    """Collect the scorable windows that lie entirely within the labels of a group."""
    inputs = []
    group_indices = []
    subjects = []
    for features in trips:
        trip = features.trip
        trip_inputs = builder.build_inputs(features)
        scorable_mask = is_scorable(builder.blocks, features.windows)
        for group_index, group in enumerate(groups):
            if group.dataset_name == trip.dataset_name:
                labelled = trip.restrict_labels(group.within) if group.within else trip
                mask = labelled.mask_windows(features.windows.end_s, *group.labels) & scorable_mask
                inputs.append(trip_inputs[mask])
                group_indices += [group_index] * len(inputs[-1])
                subjects += [trip.subject] * len(inputs[-1])
    group_values = np.array([(group.target, group.sampling_weight) for group in groups], np.float32)
    targets, group_weights = group_values[group_indices].T
    return WindowExamples(
        inputs=np.concatenate(inputs),
        targets=targets,
        sampling_weights=group_weights / np.bincount(group_indices)[group_indices],
        subjects=np.array(subjects),
        subtypes=np.array([group.subtype for group in groups])[group_indices],
    )


def fit_ensemble(
    network: nn.Module,
    examples: WindowExamples,
    training_mask: np.ndarray,
    rng: np.random.Generator,
    step_count: int,
    batch_size: int = 256,
) -> None:
    """Train all members at once, each on the examples in its column of `training_mask`."""
    probabilities = examples.sampling_weights / examples.sampling_weights.sum()
    batches = iter(rng.choice(len(training_mask), (step_count, batch_size), p=probabilities))

    def sample_batch() -> list[np.ndarray]:
        indices = next(batches)
        return [
            examples.inputs[indices],
            examples.targets[indices, None],
            training_mask[indices].astype(np.float32),
        ]

    def compute_loss(inputs: Tensor, targets: Tensor, loss_mask: Tensor) -> Tensor:
        logits = network(inputs).float()
        return binary_cross_entropy_with_logits(logits, targets.expand_as(logits), loss_mask)

    fit_network(network, sample_batch, compute_loss, step_count, learning_rate=LEARNING_RATE)
