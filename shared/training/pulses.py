"""The training recipe of the pulse detector."""

from itertools import chain

from torch import Tensor, nn

from ..datasets import bidmc
from ..datasets.base import get_credits
from ..models.card import ModelCard
from ..models.registry import TrainOptions
from .backbones import UNet
from .beats import compute_beat_loss
from .export import export_model
from .loop import fit_network, seed_generators
from .pulse_examples import PulseSampler, read_pulse_series, simulate_pulse_series

STEP_COUNT = 2400
BATCH_SIZE = 32
SIMULATED_SERIES_COUNT = 300

CARD = ModelCard(
    name="pulses",
    summary="Detects pulses in a PPG, and rates its signal quality for every second.",
    input="PPG at 25 Hz or more, at any gain and polarity; the network reads its slopes at 25 Hz.",
    training_data=get_credits("bidmc"),
    protocol=(
        "Trained on the 25 bidmc patients with patient % 4 != 1, and on simulated pulses and "
        "motion. "
        "The reference is the beats that the QRS detector finds in the simultaneous ECG, "
        "where that is usable, with a 150 ms window at each detector's best constant delay. A beat "
        "without a pulse, or in a span marked unusable, counts as missed. NeuroKit reads the "
        "output of ppg_clean. Each minute's rhythm is labelled without context, by the af model; a "
        "refusal in AF counts as a miss."
    ),
    weaknesses=[
        "Measured only on finger sensors in intensive care, not on a wrist or in motion.",
        "The reference beats are model-labelled, and their errors count against both detectors.",
        "Rhythmic motion can be detected as pulses.",
        "An early beat may eject too little blood to give a pulse, so fast AF is undercounted.",
        "Frequent premature beats can be labelled as AF. The other rhythm labels are not measured.",
    ],
    settings={
        "beat_threshold": 0.3,
        "usable_quality": 0.1,
        "clear_quality": 0.6,
        "clear_s": 4,
        "min_rhythm_coverage": 0.5,
        "min_irregular_quality": 0.8,
    },
    test_sets_used_for_tuning=[
        "mimic-perform-af (its errors influenced the augmentation and clear_quality)",
        "bidmc's test patients (scored repeatedly; one prompted a correction of the reference)",
    ],
)


class PulseDetectorNetwork(nn.Module):
    """Maps slopes (batch, 1, frames) to the three channels of `QrsDetectorNetwork`."""

    def __init__(self) -> None:
        super().__init__()
        self.filters = nn.Conv1d(1, 16, 11, padding=5, bias=False)
        self.body = UNet(16, 16, 32, 3, (1, 2, 4, 8))

    def forward(self, slopes: Tensor) -> Tensor:
        return self.body(self.filters(slopes).relu())


def train(options: TrainOptions) -> None:
    """Train the detector and export it to `options.output_directory`."""
    rng = seed_generators(options.seed)
    step_count = options.steps or STEP_COUNT
    headers = list(chain.from_iterable(bidmc.list_headers_by_patient(test=False)))
    # A smoke test of a few steps uses a few series.
    series = [read_pulse_series(header) for header in headers[:step_count]]
    series += [simulate_pulse_series(rng) for _ in range(min(SIMULATED_SERIES_COUNT, step_count))]
    sampler = PulseSampler(rng, series)
    network = PulseDetectorNetwork()
    fit_network(
        network,
        lambda: sampler.sample_batch(BATCH_SIZE),
        lambda slopes, *targets: compute_beat_loss(network(slopes), *targets),
        step_count,
        learning_rate=1e-2,
        weight_decay=0.02,
    )
    example = sampler.sample_batch(3).slopes
    export_model(network, [example], CARD, options.output_directory, dynamic_axes=(0, 2))
