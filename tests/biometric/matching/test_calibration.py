import pytest

from ecgid.biometric.matching import calibration
from ecgid.biometric.matching.calibration import get_open_set_threshold, get_threshold
from ecgid.shared.errors import EcgidError


def test_thresholds_rise_with_a_lower_far_and_a_larger_gallery():
    assert get_threshold(0.1) < get_threshold() < get_threshold(0.001)
    thresholds = [get_open_set_threshold(size) for size in (1, 50, 5000, 10**6)]
    assert get_threshold() <= thresholds[0] < thresholds[1] < thresholds[2] < thresholds[3] < 1
    with pytest.raises(EcgidError, match="calibrated"):
        get_threshold(1e-6)


def test_the_open_set_threshold_rises_with_the_runner_up_and_has_a_floor():
    thresholds = [get_open_set_threshold(50, score) for score in (-1, 0.5, 0.8, 1)]
    assert get_open_set_threshold(5) == thresholds[0] < thresholds[1] < thresholds[2] < 1
    assert thresholds[3] == 1
    assert get_open_set_threshold(5000, 0.5) > thresholds[1]
    assert get_open_set_threshold(2, -1) == get_threshold()


def test_a_card_without_an_enrollment_threshold_uses_its_lowest_threshold(monkeypatch):
    monkeypatch.setattr(calibration, "_get_settings", lambda: {"thresholds": [0.8, 0.6, 0.4]})
    assert calibration.get_enrollment_threshold() == 0.4
