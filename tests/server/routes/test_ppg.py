"""A pulse waveform gives the same results over HTTP as on the command line."""

import numpy as np
import pytest

from ecgid.shared.simulation.ppg import simulate_ppg

RATE_HZ = 64


@pytest.fixture
def ppg_path(tmp_path):
    """A minute of AF, in the raw counts of an optical sensor."""
    upstrokes_s = np.cumsum(np.random.default_rng(0).uniform(0.45, 1.1, 160))
    samples = 2e5 - 500 * simulate_ppg(upstrokes_s, 60, RATE_HZ)
    rows = np.column_stack([np.arange(len(samples)) / RATE_HZ, samples])
    np.savetxt(path := tmp_path / "pulse.csv", rows, "%.6f", ",", header="time_s,ppg", comments="")
    return path


def test_rhythm_matches_the_command(server, ecgid, ppg_path):
    (expected,) = ecgid("medical", "rhythm", ppg_path, "--json").lines
    del expected["input"]
    response = server.clinician.post("/api/medical/rhythm", files={"file": ppg_path.read_bytes()})
    assert response.json() == expected
    assert expected["label"] == "af"


def test_a_head_that_needs_an_ecg_says_so(server, ppg_path):
    response = server.clinician.post("/api/medical/waves", files={"file": ppg_path.read_bytes()})
    assert response.is_client_error
    assert "needs an ECG" in response.text


def test_a_job_without_a_head_has_a_rhythm_a_trace_and_a_report(server, ppg_path):
    response = server.clinician.post("/api/jobs", files={"file": ppg_path.read_bytes()})
    job = response.headers["Location"]
    server.run_jobs()
    assert server.clinician.get(f"{job}/result").json()["label"] == "af"
    trace = server.clinician.get(f"{job}/trace", params={"end_s": 10}).json()
    assert (trace["leads"], trace["units"]) == (["ppg"], None)
    assert np.abs([trace["low"], trace["high"]]).max() == pytest.approx(1, abs=0.2)
    assert "needs an ECG" in server.clinician.get(f"{job}/report", params={"format": "html"}).text
