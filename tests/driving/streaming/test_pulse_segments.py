import io
import sys

import numpy as np

from ecgid import Recording
from ecgid.driving import TripScorer, score_trip
from ecgid.shared.simulation.ppg import simulate_ppg


def test_a_ppg_trip_scores_the_same_in_chunks_and_a_flat_signal_is_no_emergency():
    samples = simulate_ppg(np.cumsum(0.8 + 0.03 * np.sin(np.arange(400))), 300, 64)
    samples[200 * 64 :] = 0
    recording = Recording.from_samples(samples, 64, "PPG")
    trip = score_trip(recording)
    assert all(window.unknown is None for window in trip.windows if window.end_s <= 200)
    assert [alert.kind for alert in trip.alerts] == ["signal_lost"]

    scorer = TripScorer()
    for bounds_s in recording.chunks(7):
        scorer.feed(recording.crop(*bounds_s))
    scorer.finish()
    assert scorer.result().windows == trip.windows


def test_drive_live_gives_the_windows_of_the_file(ecgid, tmp_path, monkeypatch):
    samples = simulate_ppg(np.cumsum(0.8 + 0.03 * np.sin(np.arange(500))), 390, 32)
    rows = np.column_stack([np.arange(len(samples)) / 32, 2e5 - 500 * samples])
    np.savetxt(path := tmp_path / "a.csv", rows, "%.5f", ",", header="time_s,ppg", comments="")
    arguments = ["--clock", "2026-07-01 03:00", "--json"]
    (trip,) = ecgid("drive", "score", path, *arguments).lines
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(path.read_bytes())))
    lines = ecgid("drive", "live", *arguments).lines
    assert [window for line in lines for window in line["windows"]] == trip["windows"]
    assert trip["windows"][-1]["drowsiness"] is not None
