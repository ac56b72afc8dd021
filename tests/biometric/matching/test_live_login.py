from itertools import count
from threading import Event
from types import SimpleNamespace

import numpy as np
import pytest

from ecgid.biometric.features import stream_buffer
from ecgid.biometric.matching.calibration import get_threshold
from ecgid.biometric.matching.live_login import TIMEOUT_S
from ecgid.shared.database import audit
from ecgid.shared.errors import UnreadableError
from ecgid.shared.execution.stalls import Stall
from ecgid.shared.recording import Recording
from ecgid.shared.simulation.ecg import simulate_ecg
from tests.biometric.helpers import ADA, NON_MATED, simulate_strip


def split_chunks(recording):
    return (recording.crop(*span) for span in recording.chunks(1))


def generate_failure(recording, error):
    yield from split_chunks(recording)
    raise error


def get_rejection_count(registry):
    with registry._begin_transaction() as transaction:
        return transaction.require_person("ada").rejections


def list_outcomes(registry):
    entries = audit.iter_entries(registry.database)
    return [entry.outcome for entry in entries if entry.action == "verify"]


def test_a_clear_match_is_accepted_early_at_a_stricter_threshold(registry, monkeypatch):
    clock = SimpleNamespace(monotonic=count().__next__)  # each chunk takes 1 s, as from a sensor
    monkeypatch.setattr(stream_buffer, "time", clock)
    chunks = split_chunks(simulate_ecg(ADA, 40, day=1))
    result = registry.verify_live("ada", chunks)
    assert result and result.duration_s <= 10 and result.threshold > get_threshold()
    assert next(chunks).start_s == result.duration_s
    assert list_outcomes(registry) == ["accept"]


def test_all_comparisons_of_an_impostor_are_one_attempt(registry):
    result = registry.verify_live("ada", split_chunks(simulate_ecg(NON_MATED, 60)))
    assert result.reason == "no_match" and 15 < result.duration_s < 30
    assert result.threshold > get_threshold()
    assert (get_rejection_count(registry), list_outcomes(registry)) == (1, ["reject"])


def test_a_replay_is_rejected_between_files_and_streams(registry):
    assert registry.verify_live("ada", split_chunks(simulate_strip(ADA))).reason == "replay"
    assert registry.verify_live("ada", split_chunks(simulate_strip(ADA, 1)))
    assert registry.verify_live("ada", [simulate_strip(ADA, 1)]).reason == "replay"
    assert registry.verify("ada", simulate_strip(ADA, 1)).reason == "replay"


@pytest.mark.parametrize("chunk_s", [1, 90])
def test_the_rest_of_a_streamed_recording_is_a_replay(registry, chunk_s):
    recording = simulate_ecg(ADA, 90, day=1)
    result = registry.verify_live("ada", (recording.crop(*s) for s in recording.chunks(chunk_s)))
    assert result and result.duration_s <= 10
    for start_s in (4, 20, 75):
        chunks = split_chunks(recording.crop(start_s, start_s + 12))
        assert registry.verify_live("ada", chunks).reason == "replay"


def test_a_backlog_ends_at_an_error_or_a_stall(registry):
    recording = simulate_ecg(ADA, 25, day=1)
    assert registry.verify_live("ada", generate_failure(recording, UnreadableError("Bad row.")))
    assert registry.verify("ada", recording.crop(12, 25)).reason == "replay"
    is_closed = Event()

    def generate_open_stream():
        yield simulate_strip(ADA, 2)
        is_closed.wait()

    assert registry.verify_live("ada", generate_open_stream())
    is_closed.set()


def test_an_abandoned_attempt_counts_towards_the_lockout(registry):
    for day in range(5):
        chunks = generate_failure(simulate_ecg(NON_MATED, 12, day=day), ConnectionError())
        with pytest.raises(ConnectionError):
            registry.verify_live("ada", chunks)
    chunks = split_chunks(simulate_strip(ADA, 1))
    assert registry.verify_live("ada", chunks).reason == "locked"
    assert next(chunks).start_s == 0


def test_the_fifth_attempt_is_not_locked_by_its_own_count(registry):
    for day in range(4):
        registry.verify("ada", simulate_strip(NON_MATED, day))
    result = registry.verify_live("ada", split_chunks(simulate_strip(NON_MATED, 4)))
    assert result.reason == "no_match" and result.locked_until
    assert get_rejection_count(registry) == 5


def test_a_read_error_after_a_comparison_ends_in_a_decision(registry):
    error = UnreadableError("Malformed row.")
    with pytest.raises(UnreadableError):
        registry.verify_live("ada", generate_failure(simulate_ecg(NON_MATED, 3), error))
    result = registry.verify_live("ada", generate_failure(simulate_strip(NON_MATED), error))
    assert result.reason == "no_match" and list_outcomes(registry) == ["reject"]


def test_a_login_waits_for_electrode_contact(registry):
    samples = np.hstack([np.zeros((1, 2500)), simulate_strip(ADA, 1).read()])
    result = registry.verify_live("ada", split_chunks(Recording.from_samples(samples, 250)))
    assert result and result.duration_s > 14


def test_no_heartbeat_gives_retry_after_the_timeout(registry):
    chunks = split_chunks(Recording.from_samples(np.zeros(100 * 100), 100))
    assert registry.verify_live("ada", chunks).decision == "retry"
    assert next(chunks).start_s == TIMEOUT_S
    for chunks in ([], [Stall(60), simulate_strip(ADA, 1)]):
        assert registry.verify_live("ada", chunks).decision == "retry"
    assert get_rejection_count(registry) == 0
