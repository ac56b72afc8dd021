"""Fit the diagnosis model's networks: the ensemble's members, and the reversal detector."""

import torch
from torch import Tensor, nn

from ....shared.training.loop import fit_network, seed_generators
from ...twelve_lead.labels import (
    AF_OR_FLUTTER,
    AGE_INDEX,
    FEMALE_INDEX,
    OUTPUT_COUNT,
    SUPERCLASSES,
    TARGET_INDEX_BY_CODE,
)
from ...twelve_lead.network_inputs import AGE_MEAN_YEARS, AGE_STD_YEARS
from .batches import DiagnosisBatchSampler
from .examples import DiagnosisExamples
from .networks import MEMBER_SIZE, DiagnosisNetwork, LeadReversalNetwork

LEARNING_RATE = 6e-3
WEIGHT_DECAY = 0.15
AGE_LOSS_WEIGHT = 4.0
LOSS_WEIGHTS = torch.ones(OUTPUT_COUNT)
LOSS_WEIGHTS[[TARGET_INDEX_BY_CODE[code] for code in (*SUPERCLASSES, AF_OR_FLUTTER)]] = 3
LOSS_WEIGHTS[FEMALE_INDEX] = 4


def fit_member(examples: DiagnosisExamples, step_count: int, seed: int) -> DiagnosisNetwork:
    """Fit one member of the ensemble."""
    sampler = DiagnosisBatchSampler(seed_generators(seed), examples)
    network = DiagnosisNetwork(MEMBER_SIZE)

    def compute_loss(*batch: Tensor) -> Tensor:
        return _compute_loss(network(*batch[:-1]), _standardize_ages(batch[-1]))

    fit_network(
        network,
        sampler.sample_batch,
        compute_loss,
        step_count,
        learning_rate=LEARNING_RATE,
        weight_decay=WEIGHT_DECAY,
    )
    return network


def fit_reversal_network(
    examples: DiagnosisExamples, step_count: int, seed: int
) -> LeadReversalNetwork:
    """Fit the detector of arm lead reversal."""
    sampler = DiagnosisBatchSampler(seed_generators(seed), examples, mix_probability=0)
    network = LeadReversalNetwork()

    def compute_loss(beats: Tensor, lead_mask: Tensor, targets: Tensor) -> Tensor:
        return nn.functional.binary_cross_entropy_with_logits(network(beats, lead_mask), targets)

    fit_network(
        network,
        sampler.sample_reversal_batch,
        compute_loss,
        step_count,
        learning_rate=LEARNING_RATE,
        weight_decay=WEIGHT_DECAY,
    )
    return network


def _standardize_ages(labels: Tensor) -> Tensor:
    ages = (labels[:, AGE_INDEX:] - AGE_MEAN_YEARS) / AGE_STD_YEARS
    return torch.cat([labels[:, :AGE_INDEX], ages], 1)


def _compute_loss(outputs: Tensor, labels: Tensor) -> Tensor:
    """Sum the cross-entropies and the Huber loss of the standardized age, skipping NaN labels."""
    weights = LOSS_WEIGHTS.to(labels.device) * labels.isfinite()
    labels = labels.nan_to_num()
    cross_entropies = nn.functional.binary_cross_entropy_with_logits(
        outputs[:, :AGE_INDEX], labels[:, :AGE_INDEX], reduction="none"
    )
    age_losses = nn.functional.smooth_l1_loss(
        outputs[:, AGE_INDEX:], labels[:, AGE_INDEX:], reduction="none", beta=0.3
    )
    losses = torch.cat([cross_entropies, AGE_LOSS_WEIGHT * age_losses], 1)
    return (weights * losses).sum(1).mean() / 10
