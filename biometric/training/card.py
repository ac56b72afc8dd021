"""The text of the identity model's card."""

from ...shared.datasets.base import get_credits
from ...shared.models.card import ModelCard

CARD = ModelCard(
    name="identity",
    summary="Maps a recording's average beat to an embedding for verification and identification.",
    input=(
        "Five or more beats of one lead, preferably lead I or fingertips, at any rate, gain and "
        "polarity. The network reads their average at 64 points, normalised to 75 bpm."
    ),
    training_data=get_credits("heartprint", "challenge-2017", "ptbxl"),
    protocol=(
        "Each Heartprint fold is measured as one store, with a network trained without it and "
        "with thresholds from the other two folds; those three networks ship for `ecgid evaluate` "
        "alone. People enrol on session 1. The recipe was tuned on folds 2 and 3, so the figures "
        "that pool all three folds are optimistic. Fold 1 is the independent test, and gives the "
        "replay, refresh, large-gallery and watch figures that are not marked as pooled. "
        "The weights in use are the same recipe "
        "refitted on all folds, with thresholds from the three held-out runs; the ECG-ID and ptbxl "
        "figures are theirs. EER and rank-1 are of the cosine score. Rates at the default "
        "threshold are measured through `Registry`; the refresh figures are at the fixed "
        "threshold. The false match rate (FMR) is over usable impostor pairs, whose impostors are "
        "enrolled in the store unless stated. The false non-match rate (FNMR) includes refused "
        "enrolments and recordings that fail the quality check; only the enrolments on two days "
        "are forced. FPIR and FNIR are the false positive and false negative identification "
        "rates. Stores of 1, 5 and 20 are disjoint groups of each fold, or of ECG-ID, probed by "
        "all its other people; a store of 1 gets every fifth probe. The threshold of `enroll` "
        "is the score that 10% of non-mated recordings reach in the other folds."
    ),
    weaknesses=[
        "Enrolment and probe must come from the same lead, with the same electrode placement.",
        "Morphology can change, as with a new bundle branch block; the person must then re-enrol.",
        "Between-day variation is learned at rest, from 149 people's fingertips and 1,622 "
        "patients' resting ECGs. Exercise is not measured.",
        "The threshold of `identify` is calibrated on galleries of 50, and extrapolated to others.",
        "An ECG is no secret: see the replay limits in the security page.",
    ],
    test_sets_used_for_tuning=[
        "Heartprint folds 2 and 3: the recipe, the cohort score, the threshold of `identify` and "
        "the live login's schedule",
        "Heartprint fold 1, ECG-ID and MIT-BIH DS2: scored with two recipes, of which these "
        "weights are the one with fewer false alarms and the lower EER",
        "Heartprint and ECG-ID: both were scored in the prototypes of the repeat-visit batches and "
        "of the cohort score",
        "European ST-T, Heartprint folds 2 and 3: the rules of `watch`",
        "Heartprint, all folds: the 10% FMR of the enrolment check",
        "ECG-ID: its FMR motivated the cross-device whitening and the thresholds' safety factor of "
        "0.5, which were tuned on ludb, eegmat, challenge-2017 and ptbxl",
    ],
)
