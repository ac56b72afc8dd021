import csv
from dataclasses import replace

import numpy as np
import pytest
import wfdb
from wfdb.processing import compare_annotations

from ecgid.medical.holter import analyse_holter, export_holter
from ecgid.medical.holter.episodes import Episode
from ecgid.shared.recording import Recording
from ecgid.shared.simulation.ecg import simulate_ecg


def test_export_is_readable_by_wfdb_and_matches_the_reference(ectopic_record, tmp_path):
    reference, holter = ectopic_record
    annotations_path, beats_path, episodes_path = export_holter(holter, tmp_path / "233")
    annotations = wfdb.read_annotations(annotations_path)
    is_beat = np.isin(annotations.symbol, list("NSVFQ"))
    assert annotations.fs == 360
    assert np.array(annotations.symbol)[is_beat].tolist() == holter.beats.labels.tolist()
    assert {"(N", "(B", "(VT"} <= set(annotations.aux_note)
    reference_samples = np.rint(reference.times_s * 360)
    comparison = compare_annotations(reference_samples, annotations.sample[is_beat], 54)
    assert min(comparison.sensitivity, comparison.positive_predictivity) > 0.99
    rows = list(csv.DictReader(beats_path.read_text().splitlines()))
    assert [float(row["time_s"]) for row in rows] == pytest.approx(holter.beats.times_s, abs=1e-3)
    assert len(episodes_path.read_text().splitlines()) == len(holter.episodes) + 1


def test_rhythm_changes_do_not_split_an_unreadable_span(tmp_path):
    """`bxb` forgets all but the last two `~` pairs between consecutive beats."""
    recording = simulate_ecg(1, 70)
    rate_hz = round(recording.rate_hz)
    samples = recording.read().copy()
    samples[:, 20 * rate_hz : 50 * rate_hz] = np.nan
    holter = analyse_holter(Recording.from_samples(samples, rate_hz))
    episodes = Episode("af", 5, 25, 0, None), Episode("flutter", 45, 60, 0, None)
    annotations_path, _, _ = export_holter(replace(holter, episodes=episodes), tmp_path / "a")
    annotations = wfdb.read_annotations(annotations_path)
    times_s = annotations.sample / rate_hz
    symbols = np.array(annotations.symbol)
    assert times_s[symbols == "~"] == pytest.approx([20, 50], abs=0.1)
    assert times_s[symbols == "+"] == pytest.approx([0, 5, 20, 50, 60], abs=0.1)
    assert [note for note in annotations.aux_note if note] == ["(N", "(AFIB", "(N", "(AFL", "(N"]
