import numpy as np
import pytest

from ecgid.medical.head_selection import select_head
from ecgid.shared.recording import Recording
from ecgid.shared.signal.leads import TWELVE_LEADS


@pytest.mark.parametrize(
    ("leads", "duration_s", "expected_head"),
    [
        (TWELVE_LEADS, 10, "diagnose"),
        (("Lead I", "Lead II"), 30, "diagnose"),
        (TWELVE_LEADS, 1800, "holter"),
        (("I",), 30, "rhythm"),
        (("ECG",), 90, "holter"),
        (("PPG",), 90, "rhythm"),
        (("Abdomen_1", "Abdomen_2"), 60, "fetal"),
    ],
)
def test_head_follows_from_leads_and_duration(leads, duration_s, expected_head):
    recording = Recording.from_samples(np.zeros((len(leads), 100 * duration_s)), 100, leads)
    assert select_head(recording) == expected_head
