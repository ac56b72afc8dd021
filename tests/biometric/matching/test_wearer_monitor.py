import numpy as np
import pytest

from ecgid.biometric import Registry
from ecgid.biometric.features.samples import BiometricSample
from ecgid.biometric.matching.calibration import get_enrollment_threshold
from ecgid.biometric.matching.wearer_monitor import WearerMonitor
from ecgid.biometric.results import UnknownPersonError
from ecgid.shared.analysis import analyse
from ecgid.shared.execution.stalls import Stall
from ecgid.shared.readers import read_recording
from ecgid.shared.recording import Recording
from ecgid.shared.simulation.ecg import simulate_ecg
from tests.biometric.helpers import ADA, NON_MATED


def simulate_wearers(*segments):
    """Concatenate segments of (subject, duration_s). A subject of None is a flat trace."""
    samples = [
        simulate_ecg(subject, length_s, day=day).read()[0] if subject else np.zeros(250 * length_s)
        for day, (subject, length_s) in enumerate(segments, 1)
    ]
    return Recording.from_samples(np.concatenate(samples), 250)


def create_monitor(**options):
    return WearerMonitor(BiometricSample(simulate_ecg(ADA)).embedding, **options)


def test_live_chunks_give_the_events_of_the_whole_recording():
    recording = simulate_wearers((ADA, 24), (NON_MATED, 24), (None, 44), (ADA, 24))
    expected = create_monitor().process_analysis(analyse(recording))
    monitor = create_monitor()
    chunks = (recording.crop(*range_s) for range_s in recording.chunks(3))
    events = [event for chunk in chunks for event in monitor.process_chunk(chunk)]
    assert [event.kind for event in expected] == ["verified", "changed", "signal_lost", "verified"]
    assert [event.kind for event in events] == [event.kind for event in expected]
    expected_times_s = [event.time_s for event in expected]
    assert [event.time_s for event in events] == pytest.approx(expected_times_s, abs=4)


def test_four_non_mated_seconds_are_not_a_change():
    recording = simulate_wearers((ADA, 24), (NON_MATED, 4), (ADA, 24))
    events = create_monitor().process_analysis(analyse(recording))
    assert [event.kind for event in events] == ["verified"]


def test_bigeminy_is_not_a_change(data):
    lead = read_recording(data / "mitdb" / "106.hea").select([0])
    monitor = WearerMonitor(BiometricSample(lead.crop(0, 30)).embedding)
    events = monitor.process_analysis(analyse(lead.crop(690, 900)))
    assert events[0].kind == "verified" and "changed" not in {event.kind for event in events}


def test_a_person_deleted_during_watch_is_not_logged_again():
    with Registry() as registry:
        registry.enroll("ada", simulate_ecg(ADA))
        events = registry.watch("ada", simulate_wearers((ADA, 24), (NON_MATED, 24)))
        assert next(events).kind == "verified"
        registry.delete("ada")
        with pytest.raises(UnknownPersonError):
            next(events)


def list_event_kinds(recording):
    return [event.kind for event in create_monitor().process_analysis(analyse(recording))]


def add_st_deviation(recording, final_mv):
    """Add an ST and T deviation that grows linearly from 0 to `final_mv`."""
    samples = recording.read()[0].copy()
    times_s = np.arange(len(samples)) / recording.rate_hz
    for beat_s in analyse(recording).beat_times_s:
        wave = np.exp(-(((times_s - beat_s - 0.2) / 0.13) ** 4))
        samples += final_mv * beat_s / recording.duration_s * wave
    return Recording.from_samples(samples, recording.rate_hz)


@pytest.mark.parametrize(("subject", "duration_s"), [(4, 16), (NON_MATED, 80)])
def test_a_non_mated_first_wearer_is_a_change(subject, duration_s):
    assert list_event_kinds(simulate_wearers((subject, duration_s))) == ["changed"]


def test_a_gradual_st_deviation_is_not_a_change():
    ischaemic = add_st_deviation(simulate_ecg(ADA, 180, day=1), -0.7)
    assert list_event_kinds(ischaemic.crop(150, 180)) != ["verified"]
    assert list_event_kinds(ischaemic) == ["verified"]


@pytest.mark.parametrize("requires_enrollment_match", [False, True])
def test_recent_beats_verify_the_wearer_again_after_a_stall(requires_enrollment_match):
    ischaemic = add_st_deviation(simulate_ecg(ADA, 180, day=1), -0.7)
    chunks = [ischaemic.crop(0, 160), Stall(30), ischaemic.crop(160, 180)]
    monitor = create_monitor(requires_enrollment_match=requires_enrollment_match)
    kinds = [event.kind for chunk in chunks for event in monitor.process_chunk(chunk)]
    assert kinds == ["verified", "signal_lost"] + ["verified"] * (not requires_enrollment_match)


def test_a_change_is_detected_sooner_after_a_break_in_contact():
    def detect_change_s(*segments):
        events = create_monitor().process_analysis(analyse(simulate_wearers(*segments)))
        assert [event.kind for event in events] == ["verified", "changed"]
        return events[1].time_s

    with_break_s = detect_change_s((ADA, 21), (None, 3), (NON_MATED, 32))
    assert with_break_s < detect_change_s((ADA, 24), (NON_MATED, 32))


def test_an_ambiguous_first_wearer_is_a_change_in_the_end():
    wearer = simulate_ecg(ADA, 160)
    embedding = BiometricSample(wearer).embedding
    other = BiometricSample(simulate_ecg(NON_MATED)).embedding
    orthogonal = other - (other @ embedding) * embedding
    score = get_enrollment_threshold() + 0.1
    template = score * embedding + np.sqrt(1 - score**2) * orthogonal / np.linalg.norm(orthogonal)
    (event,) = WearerMonitor(template).process_analysis(analyse(wearer))
    assert event.kind == "changed" and event.time_s > 24


def test_an_abrupt_change_of_an_unverified_wearer_is_a_change():
    subjects = (ADA, 4)
    embeddings = np.array([BiometricSample(simulate_ecg(index)).embedding for index in subjects])
    template = np.linalg.pinv(embeddings) @ np.full(2, get_enrollment_threshold() + 0.15)

    def list_events(*segments):
        return WearerMonitor(template).process_analysis(analyse(simulate_wearers(*segments)))

    assert [list_events((subject, 44)) for subject in subjects] == [[], []]
    (event,) = list_events((ADA, 24), (4, 20))
    assert event.kind == "changed" and event.time_s > 24


@pytest.mark.parametrize("lead_index", [0, 1])
def test_an_ischaemic_episode_is_not_a_change(data, lead_index):
    lead = read_recording(data / "edb" / "sele0110.hea").select([lead_index])
    monitor = WearerMonitor(BiometricSample(lead.crop(0, 30)).embedding)
    events = monitor.process_analysis(analyse(lead.crop(30, lead.end_s)))
    assert [event.kind for event in events] == ["verified"]
