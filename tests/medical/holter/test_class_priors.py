import numpy as np
import pytest

from ecgid.medical.holter.class_priors import select_classes
from ecgid.medical.holter.labels import CLASSES, N, S, V


def classify_ambiguous_beat(class_index, clear_beat_count):
    """Classify a beat that is 55% `class_index`, among 1,000 with `clear_beat_count` of it."""
    probabilities = np.eye(len(CLASSES))[np.repeat([class_index, N], [clear_beat_count, 1000])]
    probabilities[-1, [N, class_index]] = 0.45, 0.55
    return select_classes(probabilities)[-1]


@pytest.mark.parametrize(("clear_beat_count", "expected"), [(0, N), (100, S)])
def test_ambiguous_beat_is_supraventricular_only_among_others(clear_beat_count, expected):
    assert classify_ambiguous_beat(S, clear_beat_count) == expected


def test_single_ventricular_beat_needs_no_additional_evidence():
    assert classify_ambiguous_beat(V, 0) == V
