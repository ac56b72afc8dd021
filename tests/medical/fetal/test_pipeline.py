"""Fetal beats in simulated abdominal leads, and their absence in an adult's ECG."""

import numpy as np
import pytest

from ecgid.medical.evaluation.fetal import evaluate
from ecgid.medical.fetal import analyse_fetal
from ecgid.medical.fetal.report import summarize_fetal
from ecgid.shared.errors import UnusableError
from ecgid.shared.evaluation.metrics import match_times
from ecgid.shared.recording import Recording
from ecgid.shared.simulation.ecg import simulate_beat_times, simulate_ecg

RATE_HZ = 500
LEADS = ("I", "II", "V2", "V5")
FETAL_GAINS_MV = np.array([[0.06], [-0.1], [0.04], [0.08]])


def simulate_abdomen(fetal_bpm, duration_s=30):
    """Add narrow fetal complexes to an adult's leads. Return the samples and the fetal times."""
    mother = simulate_ecg(2, duration_s, RATE_HZ, heart_rate_bpm=84, noise_mv=0.01, leads=LEADS)
    fetal_times_s = simulate_beat_times(duration_s, fetal_bpm, seed=5)
    pulses = np.bincount(np.rint(fetal_times_s * RATE_HZ).astype(int), None, duration_s * RATE_HZ)
    phase = np.arange(-25, 26) / RATE_HZ / 0.008
    complexes = np.convolve(pulses, (1 - phase**2) * np.exp(-(phase**2) / 2), "same")
    return mother.read() + FETAL_GAINS_MV * complexes[: duration_s * RATE_HZ], fetal_times_s


def build_recording(samples):
    return Recording.from_samples(samples, RATE_HZ, LEADS[: len(samples)], units="mV")


@pytest.mark.parametrize(
    ("fetal_bpm", "lead_count", "expected_urgency"),
    [(140, 4, "routine"), (140, 2, "routine"), (190, 4, "soon"), (70, 4, "immediate")],
)
def test_both_hearts_are_found(fetal_bpm, lead_count, expected_urgency):
    samples, expected_s = simulate_abdomen(fetal_bpm)
    result = analyse_fetal(build_recording(samples[:lead_count]))
    assert len(match_times(expected_s, result.fetal_times_s, 0.02)[0]) >= 0.95 * len(expected_s)
    assert result.fetal_heart_rate_bpm == pytest.approx(60 / np.median(np.diff(expected_s)), abs=3)
    assert result.maternal_heart_rate_bpm == pytest.approx(84, abs=3)
    assert summarize_fetal(result).urgency == expected_urgency


def test_a_gap_is_unusable_and_a_chunk_boundary_loses_no_beat():
    samples, expected_s = simulate_abdomen(140, 100)
    samples[:, 20 * RATE_HZ : 30 * RATE_HZ] = np.nan
    result = analyse_fetal(build_recording(samples))
    (span,) = result.unusable
    assert (span.start_s, span.end_s) == pytest.approx((20, 30), abs=1.5)
    assert not ((result.fetal_times_s > 20) & (result.fetal_times_s < 30)).any()
    assert np.nanmin(result.fetal_heart_rates_bpm) > 120
    np.testing.assert_allclose(
        *(
            times_s[(times_s > 40) & (times_s < 60)]
            for times_s in (result.fetal_times_s, expected_s)
        ),
        atol=0.02,
    )


@pytest.mark.parametrize("heart_rate_bpm", [70, 140])
def test_an_adult_has_no_fetus(heart_rate_bpm, ecgid, save_csv):
    path = save_csv(simulate_ecg(2, 20, RATE_HZ, heart_rate_bpm=heart_rate_bpm, leads=LEADS))
    (line,) = ecgid("medical", "fetal", path, "--json").lines
    assert (line["fetal_times_s"], line["fetal_heart_rate_bpm"]) == ([], None)
    assert len(line["maternal_times_s"]) == pytest.approx(heart_rate_bpm / 3, abs=2)


def test_the_report_has_the_rate_and_a_chart(ecgid, save_csv, tmp_path):
    path = save_csv(build_recording(simulate_abdomen(140, 15)[0]))
    assert ecgid("medical", "fetal", path, "--report", tmp_path / "fetal.html").status == 0
    page = (tmp_path / "fetal.html").read_text("utf-8")
    assert "Fetal heart rate 1" in page
    assert "<svg" in page


def test_a_low_sampling_rate_is_refused():
    with pytest.raises(UnusableError, match="200 Hz"):
        analyse_fetal(simulate_ecg(2, 20, 128))


@pytest.mark.usefixtures("data")
def test_held_out_records_meet_the_cards_bounds():
    f1, _, _, ds2, ludb = evaluate(record_stride=12)
    assert f1.value >= 0.95
    assert (ds2.value, ludb.value) == (0, 0)
