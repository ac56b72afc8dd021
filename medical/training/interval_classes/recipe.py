"""Train the interval classifier: two networks, each without half of the strap wearers."""

import itertools

import numpy as np
import torch
from torch import Tensor, nn

from ....shared.datasets.base import get_credits
from ....shared.models.card import ModelCard
from ....shared.models.registry import TrainOptions
from ....shared.training.backbones import DilatedNet
from ....shared.training.export import export_model
from ....shared.training.loop import fit_network, seed_generators
from ...holter.interval_classifier import CHANNEL_COUNT, MODEL_NAME, IntervalLogits
from ..fold_ensemble import FoldEnsemble
from .batches import IntervalBatchSampler
from .examples import FOLD_COUNT, load_training_records

STEP_COUNT = 2000
MIN_STEPS_FOR_ALL_RECORDS = 50
WIDTH = 32
DILATIONS = (1, 2, 4, 8, 16, 24, 1)
CARD = ModelCard(
    name=MODEL_NAME,
    summary=(
        "Estimates for each RR interval whether it is in AF, and whether it comes from a missed or "
        "false beat. The Holter analysis uses it, with or without a waveform."
    ),
    input="RR intervals, the output of the model `af`, and optionally which beats are ectopic.",
    training_data=get_credits("ltafdb", "svdb", "mitdb", "nsr2db", "vitaldb", "mmash"),
    protocol=(
        "Two networks, trained with spliced AF of 6 to 40 beats and simulated strap artifacts; "
        "each omits half of mmash. The recipe was developed on held-out training subjects. Tested "
        "through the Holter pipeline on intervals alone: on afdb's unaudited beat times, with "
        "flutter counted as not AF, and on vitaldb's odd cases, with flutter counted as AF. Each "
        "mmash subject is scored by the network that did not train on them, but the rules for "
        "artifacts were developed on all eleven."
    ),
    weaknesses=[
        "Intervals cannot tell AF from multifocal atrial tachycardia or dense, irregular ectopy.",
        "Second-degree AV block can read as AF, and AF with a recurring fixed interval is missed.",
        "Short episodes need much more evidence in a recording without sustained AF, so there "
        "most are missed. All of afdb's patients have AF.",
        "A true pause within 30 s of a gap or of false beats is taken for signal loss.",
        "Near a gap, an irregular rhythm over 180 bpm is taken for false beats.",
    ],
    settings={"fold_count": FOLD_COUNT},
    test_sets_used_for_tuning=[
        "mmash (the rules for artifacts, and the prior of AF)",
        "afdb and vitaldb's odd cases (scored more than once during development)",
    ],
)


def train(options: TrainOptions) -> None:
    """Train the model, and write its weights and card to options.output_directory."""
    step_count = options.steps or STEP_COUNT
    records = load_training_records(1 if step_count < MIN_STEPS_FOR_ALL_RECORDS else None)
    sampler = IntervalBatchSampler(seed_generators(options.seed), records)
    ensemble = FoldEnsemble(
        DilatedNet(CHANNEL_COUNT, WIDTH, len(IntervalLogits._fields), DILATIONS)
        for _ in range(FOLD_COUNT)
    )
    step_indices = itertools.count()

    def compute_loss(channels: Tensor, targets: Tensor, weights: Tensor, folds: Tensor) -> Tensor:
        # Batch statistics leak the crop length, so batch norm is frozen for the last 40% of steps.
        ensemble.train(next(step_indices) < 0.6 * step_count)
        losses = []
        for fold_index, network in enumerate(ensemble):
            if (rows := (folds != fold_index).all(1)).any():
                losses.append(
                    nn.functional.binary_cross_entropy_with_logits(
                        network(channels[rows]).float(),
                        0.002 + 0.996 * targets[rows],  # label smoothing
                        weights[rows],
                    )
                )
        return torch.stack(losses).sum()

    fit_network(ensemble, sampler.sample_batch, compute_loss, step_count, learning_rate=6e-3)
    example = np.random.default_rng(0).normal(size=(2, CHANNEL_COUNT, 300))
    export_model(ensemble, [example], CARD, options.output_directory, dynamic_axes=(0, 2))
