import numpy as np
import pytest

from ecgid.driving import score_trip
from ecgid.medical.holter import analyse_holter
from ecgid.medical.periodicity import estimate_periodicity
from ecgid.medical.rhythm import read_rhythm
from ecgid.medical.vf import find_ventricular_rhythms
from ecgid.medical.vt_waves import insert_vt_waves, select_vt_beats
from ecgid.shared.analysis import Analysis
from ecgid.shared.readers import read_recording
from ecgid.shared.recording import Recording
from ecgid.shared.simulation.ecg import simulate_ecg
from ecgid.shared.spans import Span

RATE_HZ = 250


@pytest.fixture
def slow_vt(data, use_held_out_fold):
    """40 s of sinus rhythm, then 50 s of VT at half speed, about 110 bpm, in one lead."""
    samples = read_recording(data / "vfdb/605.hea").resampled(2 * RATE_HZ, 1648.5, 1673.5)[0]
    sinus = simulate_ecg(1, 40).read()[0]
    with use_held_out_fold("vf", "605"):
        yield Recording.from_samples(np.append(sinus, samples - samples.mean()), RATE_HZ)


def test_slow_vt_is_a_holter_episode_with_its_rate(slow_vt):
    holter = analyse_holter(slow_vt)
    (episode,) = (episode for episode in holter.episodes if episode.kind in ("vt", "vf", "brady"))
    assert episode.kind == "vt"
    assert (episode.start_s, episode.end_s) == pytest.approx((40, 90), abs=3)
    assert 90 < episode.heart_rate_bpm < 130
    assert holter.analysable_fraction > 0.95


def test_slow_vt_warns_in_a_strip_and_raises_needs_help(slow_vt):
    strip = read_rhythm(slow_vt.crop(50, 80))
    assert strip.label == "other" and "ventricular tachycardia" in strip.warning
    (alert,) = (alert for alert in score_trip(slow_vt).alerts if alert.kind == "needs_help")
    assert alert.raised_s <= 60


def test_arrest_continues_through_noise_and_ends_with_beats(data, use_held_out_fold):
    vf = read_recording(data / "vfdb/422.hea").read(1600, 1630)[0]
    noise = read_recording(data / "nstdb/ma.hea").resampled(RATE_HZ, 1000, 1040)[0]
    noise = 8 * vf.std() * (noise - noise.mean()) / noise.std()
    samples = np.concatenate([vf - vf.mean(), noise, simulate_ecg(1, 30).read()[0]])
    with use_held_out_fold("vf", "422"):
        (episode,) = find_ventricular_rhythms(Recording.from_samples(samples, RATE_HZ))
    assert (episode.kind, episode.end_s) == ("vf", pytest.approx(70, abs=4))


def test_vf_under_large_artifact_is_an_episode(data):
    episodes = find_ventricular_rhythms(data / "cudb/cu30.hea")
    assert [span.kind for span in episodes if span.start_s < 210 < span.end_s] == ["vf"]


@pytest.mark.parametrize("name", ["111", "212", "214"])
@pytest.mark.parametrize("speed", [1, 1.4])
def test_bundle_branch_block_is_not_vt(data, name, speed):
    samples = read_recording(data / f"mitdb/{name}.hea").read(0, 120)
    for leads in (samples, *samples):
        assert find_ventricular_rhythms(Recording.from_samples(leads, 360 * speed)) == ()


def test_motion_artifact_is_no_run(data):
    holter = analyse_holter(read_recording(data / "formats/ishne/1-300m.ecg").crop(0, 400))
    assert {episode.kind for episode in holter.episodes}.isdisjoint({"vt", "vf"})


@pytest.mark.parametrize("rate_bpm", [60, 110, 240])
def test_each_cycle_gets_one_beat(rate_bpm):
    phase = 2 * np.pi * rate_bpm / 60 * np.arange(40 * RATE_HZ) / RATE_HZ
    recording = Recording.from_samples(np.sin(phase) + 0.5 * np.sin(2 * phase), RATE_HZ)
    periods_s, _ = estimate_periodicity(recording.read(), RATE_HZ)
    assert 60 / periods_s[0] == pytest.approx(rate_bpm, rel=0.02)
    analysis = Analysis(recording, np.empty(0), (Span("noisy", 0, 40),))
    analysis = insert_vt_waves(analysis, [Span("vt", 5, 35)])
    assert analysis.unusable == (Span("noisy", 0, 5), Span("noisy", 35, 40))
    np.testing.assert_allclose(analysis.rr_ms[1:], 60_000 / rate_bpm, rtol=0.1)


def test_slower_beats_at_the_edges_are_not_part_of_the_run():
    times_s = np.concatenate([[0.2, 1.1], np.arange(2, 8.1, 0.4), [8.9]])
    is_selected = select_vt_beats(times_s, [Span("vt", 0, 9)])
    assert times_s[~is_selected].tolist() == [0.2, 1.1, 8.9]
