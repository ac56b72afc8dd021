"""The Holter pipeline on simulated signals, and on held-out records (MIT-BIH's DS2)."""

from dataclasses import replace

import numpy as np
import pytest

from ecgid.medical.evaluation.beat_classes import compute_class_f1
from ecgid.medical.evaluation.holter_records import evaluate_record
from ecgid.medical.holter import analyse_holter, holter_report
from ecgid.medical.holter.atrial import is_sinus_acceleration, is_sinus_after_pause
from ecgid.medical.holter.av_block import Conduction
from ecgid.medical.holter.labels import N, S, V
from ecgid.shared.readers import read_recording
from ecgid.shared.recording import Recording
from ecgid.shared.report import Heading
from ecgid.shared.simulation.ecg import simulate_beat_times, simulate_ecg


@pytest.mark.parametrize("duration_s", [10, 120])
def test_sinus_rhythm_has_no_findings(duration_s):
    holter = analyse_holter(simulate_ecg(2, duration_s))
    assert set(holter.beats.labels) == {"N"}
    assert holter.episodes == ()
    assert holter.heart_rate.mean_bpm == pytest.approx(70, abs=2)


def test_sinus_tachycardia_is_not_a_supraventricular_run():
    rr_s = np.interp(np.arange(700), [250, 270, 330, 360], [1, 0.45, 0.45, 1])
    times_s = np.cumsum(rr_s * np.random.default_rng(0).normal(1, 0.01, 700))
    holter = analyse_holter(simulate_ecg(2, times_s[-1] + 1, beat_times_s=times_s))
    assert [episode.kind for episode in holter.episodes] == ["tachy"]


def test_af_episode_and_burden_from_intervals():
    sinus_s = np.diff(simulate_beat_times(300))
    af_s = np.random.default_rng(0).lognormal(np.log(0.6), 0.22, 490)
    times_s = np.cumsum([*sinus_s, *af_s, *sinus_s])
    recording = Recording(format="table", kind="intervals", times_s=times_s, end_s=times_s[-1])
    holter = analyse_holter(recording)
    (af,) = (episode for episode in holter.episodes if episode.kind == "af")
    assert (af.start_s, af.end_s) == pytest.approx((300, 600), abs=12)
    assert holter.af_burden == pytest.approx(1 / 3, abs=0.03)
    assert holter.hrv.rmssd_ms < 60  # the intervals in AF are excluded


def simulate_paroxysms(*beat_counts):
    """Simulate beat times with AF episodes of `beat_counts`, and return each episode's bounds."""
    rng = np.random.default_rng(0)
    sinus_s = np.diff(simulate_beat_times(120))
    segments_s = [sinus_s]
    for beat_count in beat_counts:
        segments_s += [rng.lognormal(np.log(0.55), 0.22, beat_count), sinus_s]
    edges_s = np.cumsum([segment_s.sum() for segment_s in segments_s])
    return np.cumsum(np.concatenate(segments_s)), edges_s[:-1].reshape(-1, 2)


def test_short_af_is_an_episode_and_has_no_premature_beats():
    times_s, bounds_s = simulate_paroxysms(100, 20)
    recording = Recording(format="table", kind="intervals", times_s=times_s, end_s=times_s[-1])
    holter = analyse_holter(recording)
    episodes = [episode for episode in holter.episodes if episode.kind == "af"]
    edges_s = np.array([(episode.start_s, episode.end_s) for episode in episodes])
    assert edges_s == pytest.approx(bounds_s, abs=3)
    assert all("ECG" in episode.note for episode in episodes)
    is_inside = (times_s > edges_s[1, 0]) & (times_s < edges_s[1, 1])
    assert set(holter.beats.labels[is_inside]) == {"N"}


@pytest.mark.parametrize(("p_score", "expected"), [(0.95, True), (0.4, False)])
def test_beat_after_a_pause_is_sinus_only_with_the_sinus_p_wave(p_score, expected):
    conduction = Conduction(np.array([0.95, p_score]), np.full(2, 180.0), *np.zeros((2, 2)))
    is_sinus = is_sinus_after_pause(np.array([N, S]), np.array([1550.0, 820.0]), conduction)
    assert is_sinus.tolist() == [False, expected]


def test_slightly_premature_bigeminy_is_not_a_sinus_acceleration():
    classes = np.tile([N, S], 20)
    rr_ms = np.where(classes == S, 780.0, 860.0)
    assert not is_sinus_acceleration(classes == S, classes, rr_ms).any()


def test_regular_sinus_rhythm_near_100_bpm_is_not_flutter(data):
    holter = analyse_holter(read_recording(data / "afpdb" / "p43.hea").crop(900, 1400))
    assert {episode.kind for episode in holter.episodes}.isdisjoint({"flutter", "af"})


def test_ventricular_beats_are_detected_and_not_mistaken_for_af(ectopic_record):
    reference, holter = ectopic_record
    assert compute_class_f1([reference.score_holter(holter)], V) > 0.95
    assert {episode.kind for episode in holter.episodes} >= {"vt", "bigeminy", "trigeminy"}
    assert holter.af_burden == 0


def test_supraventricular_beats_are_detected(data):
    reference, holter = evaluate_record(data / "mitdb" / "100.hea")
    assert compute_class_f1([reference.score_holter(holter)], S) > 0.85


def test_af_is_detected_and_contains_no_supraventricular_beats(data):
    holter = analyse_holter(read_recording(data / "mitdb" / "221.hea").crop(0, 300))
    assert holter.af_burden > 0.9
    assert holter.counts["S"] == 0


def test_vf_followed_by_asystole(data, use_held_out_fold):
    with use_held_out_fold("vf", "423"):
        holter = analyse_holter(read_recording(data / "vfdb" / "423.hea").crop(800, 1450))
    vf_episodes = [episode for episode in holter.episodes if episode.kind == "vf"]
    vf = max(vf_episodes, key=lambda episode: episode.duration_s)
    assert vf.duration_s > 300
    assert not ((holter.beats.times_s > vf.start_s) & (holter.beats.times_s < vf.end_s)).any()
    pauses = [episode for episode in holter.episodes if episode.kind == "pause"]
    assert any(pause.start_s < 1365 < pause.end_s for pause in pauses)
    blocks = holter_report(holter).blocks
    first_strip = blocks[blocks.index(Heading("Strips, most urgent first")) + 1]
    assert first_strip.caption.startswith("Ventricular fibrillation")


@pytest.mark.parametrize(("rate_hz", "leads", "gain"), [(128, [1, 0], -1000), (1000, [0], 0.01)])
def test_labels_are_robust_to_rate_gain_polarity_and_leads(ectopic_record, rate_hz, leads, gain):
    reference, holter = ectopic_record
    samples = holter.recording.resampled(rate_hz, 0, 300)[leads]
    result = analyse_holter(Recording.from_samples(gain * samples, rate_hz))
    mask = reference.times_s < 300
    reference = replace(reference, times_s=reference.times_s[mask], classes=reference.classes[mask])
    assert compute_class_f1([reference.score_holter(result)], V) > 0.93


def test_frame_has_one_row_per_beat(ectopic_record):
    holter = ectopic_record.holter
    frame = holter.to_frame()
    assert frame["time_s"].tolist() == holter.beats.times_s.tolist()
    assert frame["interval_ms"].median() == pytest.approx(
        1000 * frame["time_s"].diff().median(), 1e-2
    )
    assert frame.groupby(["group", "label"]).size().to_dict() == {
        (group.name, group.label): group.beats for group in holter.groups
    }


def test_frame_is_empty_without_beats(data):
    holter = analyse_holter(read_recording(data / "vfdb/422.hea").crop(1600, 1630))
    assert holter.to_frame().shape == (0, 4)
