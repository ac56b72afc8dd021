"""The recipe for drowsiness: sleep onset in bed, against wakefulness in bed, seated or driving.

The absolute heart rate is a single input, so that regularization keeps its weight low: with more,
the classifier misses the sleep of anyone with a high resting rate. It then relies on steadiness, so
simulated trips teach it that a rhythm which never changes, such as a paced one, is no evidence.
"""

from collections.abc import Iterator

from ...shared.datasets import advitam, distracted_driving, drivedb, mmash_diary, slpdb
from ...shared.datasets.base import CREDITS, get_credits
from ...shared.datasets.distracted_driving import NO_TASK_LABELS
from ...shared.datasets.subject_trips import AnnotatedTrip, SubjectTrips
from ...shared.models.card import ModelCard
from ...shared.recording import Recording
from ...shared.simulation.ecg import simulate_beat_times
from ...shared.spans import Span
from ..evaluation.drowsiness import CALIBRATION_TARGET
from .examples import LabelGroup
from .recipe import CROSS_VALIDATION_PROTOCOL, INPUT_DESCRIPTION, DriverStateRecipe

DATASET_NAMES = (slpdb.NAME, mmash_diary.NAME, drivedb.NAME, distracted_driving.NAME)
STEADY = "steady"  # the data set, subject and label of the simulated trips
STEADY_RATES_BPM = range(70, 131, 3)
STEADY_DURATION_S = 600


def iter_steady_trips(max_trips: int | None = None) -> Iterator[SubjectTrips]:
    """Yield simulated trips at constant heart rates. Each is its own baseline."""
    for rate_bpm in STEADY_RATES_BPM[:max_trips]:
        times_s = simulate_beat_times(STEADY_DURATION_S, rate_bpm, seed=rate_bpm)
        recording = Recording(format=STEADY, kind="intervals", end_s=times_s[-1], times_s=times_s)
        yield SubjectTrips(
            dataset_name=STEADY,
            subject=STEADY,
            baseline_recording=recording,
            trips=[AnnotatedTrip(recording, (Span(STEADY, 0, STEADY_DURATION_S),))],
        )


RECIPE = DriverStateRecipe(
    card=ModelCard(
        name="drowsiness",
        summary="The similarity of heart rate and variability to those of sleep onset.",
        input=INPUT_DESCRIPTION,
        training_data=get_credits(*DATASET_NAMES),
        protocol=f"{CROSS_VALIDATION_PROTOCOL} Scores use no clock; alerts use it through the"
        " fatigue risk. In mmash, sleep onset is the 20 minutes after the actigraphic onset, and is"
        " detected if an alert is active in them, in a trip that starts an hour earlier. One"
        " subject has no actigraphy. Another's onset lies in 46 minutes without any beat, and 88"
        " minutes before the sleep in their diary; it counts as a miss, which limits the AUROC to"
        " 0.90. Neither subject's diary onset is used in training. Daytime is before 21:00,"
        " unless the diary says lying; each seated span of ten minutes or more is a trip. The"
        " baseline is the first five seated minutes. In slpdb, a night is taken to start at 23:00,"
        " and its baseline is its first two minutes awake. A sleep onset there is two minutes of"
        " wake followed by one of sleep, and is detected if an alert is active within five minutes."
        f" {CREDITS[advitam.NAME]} is for testing only; six heart features are estimated from its"
        " HRV summaries. Simulated steady rhythms are 2% of the training examples, and in no"
        " figure.",
        weaknesses=[
            "No training set has beats from drowsy drivers. Sleep onset in bed is a proxy.",
            "The sleepers are 16 men, most with sleep apnea, and 9 healthy young adults.",
            "At night little evidence suffices, so people who lie awake in bed often get an alert.",
            "Lying down lowers the heart rate too, so sleep onset in a seat is harder to detect.",
            "By day, a driver who has slept needs much evidence, and a brief lapse is missed.",
            "An alert often comes after sleep has begun. A low score never shows fitness to drive.",
        ],
        test_sets_used_for_tuning=list(DATASET_NAMES),
    ),
    loaders=(
        slpdb.iter_subjects,
        drivedb.iter_subjects,
        distracted_driving.iter_subjects,
        mmash_diary.iter_subjects,
        mmash_diary.iter_days,
        iter_steady_trips,
    ),
    label_groups=(
        LabelGroup(slpdb.NAME, ("1",), target=1.0, sampling_weight=1.85),
        LabelGroup(slpdb.NAME, ("2",), target=1.0, sampling_weight=0.45),
        LabelGroup(slpdb.NAME, ("W",), target=0.0, sampling_weight=1.5),
        LabelGroup(drivedb.NAME, drivedb.DRIVING_LABELS, target=0.0, sampling_weight=0.3),
        LabelGroup(distracted_driving.NAME, NO_TASK_LABELS, target=0.0, sampling_weight=0.2),
        LabelGroup(mmash_diary.NAME, ("onset",), target=1.0, sampling_weight=0.7),
        LabelGroup(mmash_diary.NAME, ("seated",), target=0.0, sampling_weight=1.7),
        LabelGroup(mmash_diary.DAYS_NAME, ("onset",), target=1.0, sampling_weight=0.7),
        LabelGroup(mmash_diary.DAYS_NAME, ("daytime",), target=0.0, sampling_weight=0.9),
        LabelGroup(STEADY, (STEADY,), target=0.0, sampling_weight=0.15),
    ),
    blocks=(
        "mean_rate mean:20",
        *(f"variability {summary}" for summary in ("mean:4", "mean:20", "mean:60")),
        "variability min:12",
        "variability max:12",
        "ratio mean:4",
        "ratio mean:20",
        "rate mean:4 - baseline",
        "rate mean:20 - baseline",
        "heart mean:4 - mean:240",
        "rate mean:8 - min:240",
        "rate mean:8 - max:240",
        "rate max:12 - mean:4",
        "heart log_std:16",
        *(f"mean_rate log_std:{window_count}" for window_count in (8, 20, 40)),
    ),
    calibration_target=CALIBRATION_TARGET,
    noise_std=0.75,
)
train = RECIPE.train
