"""The text of the twelve-lead identity model's card."""

from ....shared.datasets.base import get_credits
from ....shared.models.card import ModelCard
from ...features.twelve_lead import MODEL_NAME

CARD = ModelCard(
    name=MODEL_NAME,
    summary="Maps a resting ECG's median beat to an embedding, by which `match` compares two ECGs.",
    input=(
        "Three or more beats in at least six of the leads I, II and V1–V6, at any rate, preferably "
        "in mV. The network reads their median at 96 points, normalised to 75 bpm."
    ),
    training_data=get_credits("ptbxl"),
    protocol=(
        "The network is trained on the full PTB-XL: the patients of folds 1–8 who were recorded on "
        "several days, and those of folds 1–4 who were recorded once. The thresholds are from the "
        "patients of fold 8 who were recorded once, for half the stated false match rate (FMR). "
        "The test is fold 9 at 500 Hz: each patient's "
        "first recording is the reference, and their first of each later day is a probe against "
        "every reference. A pair that gets `retry` counts as a false non-match. The degraded "
        "probes are at 250 Hz, through a causal 0.5–35 Hz filter, with recorded muscle noise of "
        "0.05 mV. LUDB is from another hospital, and has one recording of each person, so it gives "
        "only the FMR. The baseline is the correlation of the median beats."
    ),
    weaknesses=[
        "Between-day variation is learned and measured at one institution, on carts of 1989–1996.",
        "An infarction, a new bundle branch block or a pacemaker between the two recordings can "
        "make one person's ECGs differ, and so can reversed or misplaced electrodes.",
        "Similar hearts match, so `same` does not prove identity. Few patients were children.",
    ],
    test_sets_used_for_tuning=["LUDB: its FMR motivated the thresholds' safety factor of 0.5"],
)
