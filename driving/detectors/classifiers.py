"""Inference for the drowsiness, stress and distraction models.

Each model is an ensemble of linear classifiers with one logit per cross-validation fold, and these
are averaged. Evaluation selects the fold that held a subject out with `override_model`.
"""

from collections.abc import Sequence

import numpy as np

from ...shared.models.loader import Model
from ...shared.signal.activations import apply_sigmoid
from ..alerts import AlertRule
from ..features.history import VEHICLE_GROUP, RelativeFeatures
from ..results import SCORE_DECIMALS
from ..streaming.windows import WindowFeatures

PERCLOS_ALERT_THRESHOLD = 0.15
# Fatigue risk lowers the evidence that an alert needs, from that of a rested driver by day to this
# upper bound.
RESTED_RISK = 0.4
SATURATED_RISK = 0.65


class StateClassifier:
    """One driver state's model and alert rules."""

    def __init__(self, model: Model) -> None:
        settings = model.card.settings
        self._model = model
        self._blocks: list[str] = settings["blocks"]
        # The distraction card of release 0.1.0 also has a `rule` for the heart alone.
        self.rule = AlertRule(**settings.get("rule_with_vehicle", settings["rule"]))

    def score(self, windows: WindowFeatures, features: RelativeFeatures) -> np.ndarray:
        """Score each window from 0 to 1, or NaN if it has no valid input."""
        scorable_mask = is_scorable(self._blocks, windows)
        if not scorable_mask.any():
            return np.full(len(windows), np.nan)
        (fold_logits,) = self._model.run(features.build_matrix(self._blocks))
        logits = self._model.average_folds(fold_logits)
        return convert_to_scores(logits, scorable_mask)

    def can_alert(self, windows: WindowFeatures) -> np.ndarray:
        return has_alert_input(self._blocks, windows)


def has_alert_input(blocks: Sequence[str], windows: WindowFeatures) -> np.ndarray:
    """Check for each window whether it may raise an alert: not without a model's vehicle input."""
    if any(block.startswith(VEHICLE_GROUP) for block in blocks):
        return has_vehicle_input(blocks, windows)
    return np.ones(len(windows), bool)


def has_vehicle_input(blocks: Sequence[str], windows: WindowFeatures) -> np.ndarray:
    """Check for each window whether it has vehicle features that `blocks` use."""
    has_vehicle_block = any(block.startswith(VEHICLE_GROUP) for block in blocks)
    return np.isfinite(windows.vehicle[0]) & has_vehicle_block


def is_scorable(blocks: Sequence[str], windows: WindowFeatures) -> np.ndarray:
    """Check for each window whether it has heart features or vehicle input."""
    return np.isfinite(windows.heart[0]) | has_vehicle_input(blocks, windows)


def convert_to_scores(logits: np.ndarray, valid_mask: np.ndarray) -> np.ndarray:
    """Convert logits to rounded probabilities, with NaN outside `valid_mask`."""
    return np.where(valid_mask, apply_sigmoid(logits.astype(float)), np.nan).round(SCORE_DECIMALS)


def weigh_scores(
    scores: np.ndarray, fatigue_risks: np.ndarray, rule: AlertRule, logit_offset: float = 0.0
) -> np.ndarray:
    """Compute the values that `rule` applies to, by shifting the logits of `scores`."""
    offsets = np.interp(fatigue_risks, (RESTED_RISK, SATURATED_RISK), (0, rule.fatigue_weight))
    odds_ratios = np.exp(offsets + logit_offset)
    return scores * odds_ratios / (1 + scores * (odds_ratios - 1))


def score_eye_closure(perclos: np.ndarray, rule: AlertRule) -> np.ndarray:
    """Map PERCLOS to the drowsiness scale, with `PERCLOS_ALERT_THRESHOLD` at `rule.raise_at`."""
    knots = np.array([0, 1, 2]) * PERCLOS_ALERT_THRESHOLD
    return np.interp(perclos, knots, [0, rule.raise_at, 1]).round(SCORE_DECIMALS)
