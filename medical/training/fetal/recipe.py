"""Train the fetal QRS detectors: one network for each cross-validation fold of the records."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from torch import Tensor, nn

from ....shared.datasets import challenge_2013, ludb, mitdb
from ....shared.datasets.base import get_credits
from ....shared.models.card import ModelCard
from ....shared.models.registry import TrainOptions
from ....shared.readers import read_recording
from ....shared.training.export import export_model
from ....shared.training.loop import fit_network, seed_generators
from ..fold_ensemble import FoldEnsemble
from .batches import FetalExample, build_example, sample_batch
from .network import FetalNetwork

STEP_COUNT = 800
MIN_STEPS_FOR_ALL_RECORDS = 50
ADULT_EXCERPT_STARTS_S = (60, 600, 1200)
CARD = ModelCard(
    name="fetal",
    summary="Detects fetal QRS complexes in abdominal leads, after the maternal ECG is cancelled.",
    input="One or more abdominal leads, at 200 Hz or more, for 8 s or more.",
    training_data=get_credits("challenge-2013", "mitdb", "ludb"),
    protocol=(
        "Four-fold cross-validation by record, with one network per fold; inference averages the "
        "four. Several records can be of one woman, who is not identified, so the same pregnancy "
        "may be on both sides of a fold. A detection counts within 50 ms of a reference beat, "
        "between the first and the last reference beat. Beats in spans that are reported as "
        "unusable count as missed, and no record is excluded. Adults without a fetus train from "
        "DS1 and LUDB's training part, and test from DS2 and LUDB's test part."
    ),
    weaknesses=[
        "The training set is 50 minutes, with no labelled fetal arrhythmia. Bradycardia is "
        "simulated by erasing every other beat.",
        "Twins are not separated.",
        "The fetal signal is often too weak from about 28 to 32 weeks of gestation, so that no "
        "fetal heartbeat is found. That is never evidence of its absence.",
        "A fetal rhythm that stays locked to the maternal beats is withheld.",
        "F1 varies between training runs: a second run of the recipe gave 0.965.",
    ],
    test_sets_used_for_tuning=[
        "challenge-2013 (cancellation, tracking and thresholds were developed on all its records)"
    ],
    settings={"min_beat_probability": 0.2, "min_presence_probability": 0.35},
)


def train(options: TrainOptions) -> None:
    """Train the model, and write its weights and card to options.output_directory."""
    rng = seed_generators(options.seed)
    step_count = options.steps or STEP_COUNT
    stride = 1 if step_count >= MIN_STEPS_FOR_ALL_RECORDS else 11
    headers = challenge_2013.list_headers()[::stride]
    abdominal = [
        build_example(read_recording(header), challenge_2013.read_fetal_beats_s(header))
        for header in headers
    ]
    adults = _build_adult_examples(stride)
    ensemble = FoldEnsemble()
    for fold_index in range(challenge_2013.FOLD_COUNT):
        examples = [
            example
            for example, header in zip(abdominal, headers, strict=True)
            if challenge_2013.get_fold_index(header) != fold_index
        ]
        ensemble.append(_fit_member(rng, examples, adults, step_count))
    inputs, _ = sample_batch(rng, abdominal, adults)
    export_model(ensemble, [inputs], CARD, options.output_directory, dynamic_axes=(0, 1, 2))


def _build_adult_examples(stride: int) -> list[FetalExample]:
    recordings = [read_recording(header) for header in ludb.list_headers(test=False)[::stride]]
    for header in mitdb.get_headers([*mitdb.DS1_RECORDS, *mitdb.PACED_RECORDS])[::stride]:
        recording = read_recording(header)
        recordings += [recording.crop(start_s, start_s + 60) for start_s in ADULT_EXCERPT_STARTS_S]
    return [build_example(recording, np.empty(0)) for recording in recordings]


def _fit_member(
    rng: np.random.Generator,
    abdominal: Sequence[FetalExample],
    adults: Sequence[FetalExample],
    step_count: int,
) -> nn.Module:
    network = FetalNetwork()

    def compute_loss(inputs: Tensor, targets: Tensor) -> Tensor:
        return nn.functional.binary_cross_entropy_with_logits(network(inputs), targets)

    next_batch = partial(sample_batch, rng, abdominal, adults)
    fit_network(network, next_batch, compute_loss, step_count, learning_rate=8e-3)
    return network
