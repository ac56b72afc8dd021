"""The recipe for distraction.

Texting makes the steering more erratic, and a cognitive task makes it steadier, so each has its own
classifier. Both must stay linear. Tasks occur at fixed times, and a nonlinear classifier learns
the elapsed time from how little the first windows differ from the trip's running mean.
"""

from ...shared.datasets import distracted_driving
from ...shared.datasets.base import get_credits
from ...shared.datasets.distracted_driving import NAME as SIMULATOR, TASK_SPANS
from ...shared.models.card import ModelCard
from ..evaluation.distraction import CALIBRATION_TARGET
from .examples import LabelGroup
from .recipe import CROSS_VALIDATION_PROTOCOL, INPUT_DESCRIPTION, DriverStateRecipe

SUMMARIES = ("mean:60", *(f"mean:{window_count} - mean:60" for window_count in (1, 3, 6, 12, 20)))
RECIPE = DriverStateRecipe(
    card=ModelCard(
        name="distraction",
        summary="A secondary task while driving: cognitive, emotional or texting.",
        input=f"{INPUT_DESCRIPTION} Also steering, lane position and speed, if given.",
        training_data=get_credits(SIMULATOR),
        protocol="Tasks occur at fixed route positions, and the road itself shows in the steering."
        " The primary metric therefore compares tasks with the same times of drive 4, which has no"
        " task; the confounded metrics compare them with all time without a task, and overstate"
        f" the accuracy. {CROSS_VALIDATION_PROTOCOL} Windows of drives 4 to 7 lie entirely in or"
        " out of a task; the baseline is drive 3. Windows with heart rate dropouts are refused.",
        weaknesses=[
            "It was trained on one simulator's highway, without real bends, traffic or steering.",
            "It detects changes: a task that began before the trip or lasts long is missed.",
            "The heart alone cannot tell distraction from traffic or stress, so it never alerts.",
        ],
        test_sets_used_for_tuning=[SIMULATOR],
    ),
    loaders=(distracted_driving.iter_subjects,),
    label_groups=(
        LabelGroup(SIMULATOR, ("cognitive", "emotional"), target=1.0, sampling_weight=0.66),
        LabelGroup(SIMULATOR, ("texting",), target=1.0, sampling_weight=0.9, subtype=1),
        LabelGroup(SIMULATOR, ("none",), target=0.0, sampling_weight=0.45),
        # The same route positions without a task, so that the road does not predict the target.
        LabelGroup(SIMULATOR, ("none",), target=0.0, sampling_weight=0.8, within=TASK_SPANS),
        LabelGroup(SIMULATOR, ("between",), target=0.0, sampling_weight=0.5),
    ),
    blocks=(
        *(f"{group} {summary}" for group in ("heart", "driving") for summary in SUMMARIES),
        *(f"rate now - {summary}" for summary in ("baseline", "min:4", "min:12", "max:20")),
    ),
    calibration_target=CALIBRATION_TARGET,
    noise_std=0.3,
)
train = RECIPE.train
