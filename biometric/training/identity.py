"""The identity recipe: train without each fold to calibrate and evaluate, then on all folds."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logsumexp
from sklearn.linear_model import LogisticRegression
from torch import Tensor, nn

from ...shared.datasets import heartprint, ptbxl_visits
from ...shared.models.registry import TrainOptions
from ...shared.training.export import export_model
from ...shared.training.half_precision import convert_weights_to_float16
from ...shared.training.loop import predict_batched, seed_generators
from ..evaluation import trials
from ..evaluation.held_out_models import get_held_out_directory
from ..evaluation.trials import SubjectScores, pool_scores
from ..matching.calibration import TARGET_FPIR, compute_search_scale
from .card import CARD
from .embedder import CROSS_DOMAIN_BATCH, IN_DOMAIN_BATCH, fit_embedder
from .networks import DIMENSION_COUNT, EmbeddingEnsemble, ShapeNetwork
from .pairs import compute_similarity_weights
from .subjects import IdentityTrainingSet, load_training_set

# One ensemble member for each batch composition. More steps overfit Heartprint's subjects.
MEMBER_STEP_COUNTS = {IN_DOMAIN_BATCH: 1200, CROSS_DOMAIN_BATCH: 1400}
FARS = (0.001, 0.003, 0.01, 0.03, 0.1)
FMR_SAFETY_FACTOR = 0.5  # healthy subjects of one age on another device match up to twice as often
SAMPLING_SAFETY_FACTOR = 0.85  # for the sampling error of 100 calibration subjects
ENROLLMENT_FMR = 0.1  # the fraction of non-mated recordings that pass the enrollment check
MIN_SUBJECT_LIMIT = 40  # for each data set, when `options.steps` shortens the recipe


class FoldScores(NamedTuple):
    raw: list[SubjectScores]
    normalised: list[SubjectScores]  # 1 - distance / cohort distance; -inf without a cohort


def train(options: TrainOptions) -> None:
    """Train, calibrate and export the identity model and its three held-out variants."""
    if options.steps is None:
        ptbxl_visits.require_signals("Training the identity model")
    limit = options.steps and max(10 * options.steps, MIN_SUBJECT_LIMIT)
    training_set = load_training_set(seed_generators(options.seed), limit)
    networks = {
        fold: _fit_ensemble(training_set, fold, options) for fold in (*heartprint.FOLDS, None)
    }
    scores_by_fold = {
        fold: _score_fold(networks[fold], training_set, fold) for fold in heartprint.FOLDS
    }
    for held_out_fold, network in networks.items():
        calibration_scores = [
            scores for fold, scores in scores_by_fold.items() if fold != held_out_fold
        ]
        directory = options.output_directory
        if held_out_fold is not None:
            directory = get_held_out_directory(directory, held_out_fold)
        directory.mkdir(exist_ok=True)
        card = replace(CARD, settings=calibrate_scores(calibration_scores))
        model = export_model(network, [training_set.heartprint_views[:4, 0]], card, directory)
        convert_weights_to_float16(model.path)


def calibrate_scores(folds: Sequence[FoldScores]) -> dict[str, Any]:
    """Compute the card settings that `matching.calibration` reads, from held-out scores."""
    subjects = [subject for fold in folds for subject in fold.raw]
    genuine, impostor = pool_scores(subjects)
    normalised = pool_scores([subject for fold in folds for subject in fold.normalised]).impostor
    all_scores = np.concatenate([genuine, impostor])[:, None]
    classifier = LogisticRegression(alpha=1e-4, class_weight="balanced")
    slope = classifier.fit(all_scores, np.arange(len(all_scores)) < len(genuine)).coef_.item()
    # This intercept gives the impostors' likelihood ratios a mean of 1, as fusion requires.
    intercept = np.log(len(impostor)) - logsumexp(slope * impostor)
    settings = {
        "dimensions": DIMENSION_COUNT,
        "fars": FARS,
        **_fit_threshold_curve(impostor, FMR_SAFETY_FACTOR),
        "enrollment_threshold": round(float(np.quantile(impostor, 1 - ENROLLMENT_FMR)), 4),
        "log_likelihood_ratio": [round(slope, 4), round(float(intercept), 4)],
        "search_distance_factor": _fit_search_distance_factor(subjects),
        "cohort": None,
    }
    if len(normalised):  # the folds of a shortened recipe are too small for a cohort
        settings["cohort"] = _fit_threshold_curve(normalised, SAMPLING_SAFETY_FACTOR)
    return settings


def _fit_search_distance_factor(subjects: Sequence[SubjectScores]) -> float:
    """Find the scaled distance within which TARGET_FPIR of non-mated searches have a candidate."""
    distances = []
    for subject in subjects:
        runner_up_scores, best_scores = np.sort(subject.impostor)[:, -2:].T
        scales = compute_search_scale(subject.impostor.shape[1], runner_up_scores)
        distances.extend((1 - best_scores) / scales)
    return round(float(np.quantile(distances, SAMPLING_SAFETY_FACTOR * TARGET_FPIR)), 4)


def _fit_threshold_curve(impostor: np.ndarray, safety_factor: float) -> dict[str, Any]:
    """Compute the threshold for each of FARS, and the exponent that extrapolates below them."""
    thresholds = np.quantile(impostor, 1 - safety_factor * np.array(FARS))
    tail_power = np.log((1 - thresholds[2]) / (1 - thresholds[0])) / np.log(FARS[2] / FARS[0])
    return {
        "thresholds": [round(float(threshold), 4) for threshold in thresholds],
        "tail_power": round(float(tail_power), 4),
    }


def _fit_ensemble(
    training_set: IdentityTrainingSet, held_out_fold: int | None, options: TrainOptions
) -> nn.Module:
    members = []
    for index, (composition, step_count) in enumerate(MEMBER_STEP_COUNTS.items()):
        seed_generators(options.seed + index)
        step_count = options.steps or step_count
        members.append(
            fit_embedder(ShapeNetwork(), training_set, held_out_fold, step_count, composition)
        )
    is_training = [record.fold != held_out_fold for record in training_set.records]
    heartprint_shapes = Tensor(training_set.heartprint_views[is_training, 0])
    external_shapes = Tensor(training_set.external_views[:, 0])
    external_weights = compute_similarity_weights(external_shapes, heartprint_shapes) ** 2
    return EmbeddingEnsemble(members, heartprint_shapes, external_shapes, external_weights).eval()


def _score_fold(network: nn.Module, training_set: IdentityTrainingSet, fold: int) -> FoldScores:
    """Score the later sessions of `fold` against a store of its first sessions."""
    indices = [index for index, record in enumerate(training_set.records) if record.fold == fold]
    embeddings = predict_batched(network, training_set.heartprint_views[indices, 0])
    subjects = np.array([training_set.records[index].subject for index in indices])
    sessions = np.array([training_set.records[index].session for index in indices])
    is_enrollment = sessions == heartprint.ENROLLMENT_SESSION
    templates = trials.build_templates(embeddings, subjects, is_enrollment)
    scores = embeddings @ templates.T
    cohort_scores = trials.compute_cohort_scores(embeddings, subjects, templates)
    return FoldScores(
        raw=trials.split_scores(scores, subjects, ~is_enrollment),
        normalised=trials.split_scores(
            1 - (1 - scores) / (1 - cohort_scores), subjects, ~is_enrollment
        ),
    )
