"""The choice of each beat's class, with priors adapted to the patient."""

import numpy as np

from .labels import F, S

WINDOW_BEATS = 2200  # about half an hour
# V is not adapted, so that a rare ventricular beat needs no more evidence than a frequent one.
NEUTRAL_PREVALENCES = {S: 0.05, F: 0.01}  # at which a class keeps its probability
PREVALENCE_OFFSET = 0.003  # limits the penalty on a class that is absent


def select_classes(probabilities: np.ndarray) -> np.ndarray:
    """Select a class for each row of `probabilities` (beats, classes).

    An ambiguous beat is more probably S or F in a patient who has many such beats. Each of these
    classes is weighted by the square root of its relative prevalence within the beat's window.
    """
    if not len(probabilities):
        return np.empty(0, np.int8)
    window_count = max(round(len(probabilities) / WINDOW_BEATS), 1)
    classes = []
    for window in np.array_split(probabilities, window_count):
        scores = window.astype(np.float32)
        for class_index, neutral_prevalence in NEUTRAL_PREVALENCES.items():
            prevalence = scores[:, class_index].mean() + PREVALENCE_OFFSET
            scores[:, class_index] *= np.sqrt(prevalence / neutral_prevalence)
        classes.append(scores.argmax(1))
    return np.concatenate(classes).astype(np.int8)
