"""Train the twelve-lead identity model, and calibrate it on patients whom it never saw."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from ....shared.datasets import ptbxl_visits
from ....shared.models.registry import TrainOptions
from ....shared.training.export import export_model
from ....shared.training.half_precision import convert_weights_to_float16
from ....shared.training.loop import fit_network, predict_batched, seed_generators
from ..networks import Whitening
from .card import CARD
from .network import ConcatenatedNetworks, TwelveLeadNetwork
from .pairs import PairSampler
from .patients import TrainingPatients, load_patients, load_short_run_patients

MEMBER_COUNT = 2
STEP_COUNT = 1100  # of each member
LOSS_SCALE = 12.0
WHITENING_STRENGTH = 0.7  # from 0 to 1
FARS = (0.001, 0.003, 0.01, 0.03, 0.1)
FMR_SAFETY_FACTOR = 0.5  # another hospital's patients can match twice as often


def train(options: TrainOptions) -> None:
    """Train, calibrate and export the model. Only a run with `steps` can lack the full PTB-XL."""
    is_short_run = options.steps and not ptbxl_visits.has_signals()
    patients = load_short_run_patients() if is_short_run else load_patients()
    seeds = range(MEMBER_COUNT * options.seed, MEMBER_COUNT * (options.seed + 1))
    ensemble = ConcatenatedNetworks(
        [_fit_member(patients, seed, options.steps or STEP_COUNT) for seed in seeds]
    )
    network = nn.Sequential(ensemble, _fit_whitening(ensemble, patients.repeat_visits)).eval()
    settings = _calibrate_thresholds(predict_batched(network, patients.calibration_visits))
    card = replace(CARD, settings=settings)
    model = export_model(network, [patients.single_visits[:4]], card, options.output_directory)
    convert_weights_to_float16(model.path)


def _fit_member(patients: TrainingPatients, seed: int, step_count: int) -> nn.Module:
    sampler = PairSampler(seed_generators(seed), patients)
    network = TwelveLeadNetwork()
    compute_loss = partial(_compute_contrastive_loss, network)
    fit_network(
        network,
        sampler.sample_batch,
        compute_loss,
        step_count,
        learning_rate=5e-3,
        weight_decay=0.1,
    )
    return network


def _compute_contrastive_loss(network: nn.Module, shapes: Tensor) -> Tensor:
    """Compute the InfoNCE loss of finding each row's mate among all other rows."""
    embeddings = network(shapes)
    logits = (LOSS_SCALE * embeddings @ embeddings.T).float().fill_diagonal_(-torch.inf)
    mates = torch.arange(len(shapes), device=shapes.device).roll(len(shapes) // 2)
    return cross_entropy(logits, mates)


def _fit_whitening(network: nn.Module, repeat_visits: list[np.ndarray]) -> Whitening:
    """Attenuate the directions in which one patient's embeddings vary between days."""
    embeddings = predict_batched(network, np.concatenate(repeat_visits))
    groups = np.split(embeddings, np.cumsum([len(visits) for visits in repeat_visits[:-1]]))
    residuals = np.concatenate([group - group.mean(0) for group in groups])
    variances, directions = np.linalg.eigh(residuals.T @ residuals)
    relative_variances = variances / (variances.mean() + 1e-12)
    stds = np.sqrt(WHITENING_STRENGTH * relative_variances + 1 - WHITENING_STRENGTH)
    return Whitening(embeddings.mean(0), directions / stds)


def _calibrate_thresholds(embeddings: np.ndarray) -> dict[str, Any]:
    """Compute the card's settings from one embedding of each held-out patient."""
    impostor_scores = (embeddings @ embeddings.T)[np.triu_indices(len(embeddings), 1)]
    thresholds = np.quantile(impostor_scores, 1 - FMR_SAFETY_FACTOR * np.array(FARS))
    return {"fars": FARS, "thresholds": [round(float(threshold), 4) for threshold in thresholds]}
