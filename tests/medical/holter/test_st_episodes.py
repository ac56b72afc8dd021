import numpy as np
import pytest

from ecgid.medical.evaluation import st_episodes
from ecgid.medical.holter import analyse_holter, holter_report
from ecgid.medical.holter.repolarization import EPOCH_S, StTrend
from ecgid.medical.holter.st_episodes import ST_KINDS, find_st_episodes
from ecgid.shared.recording import Recording
from ecgid.shared.report import ReportFigure
from ecgid.shared.simulation.ecg import simulate_beat_times, simulate_ecg

RATE_HZ = 250
TRANSIENT_S = [200, 260, 320, 380]


def simulate_st_change(deviation_mv, units="mV"):
    """Simulate 10 minutes in which the ST level ramps to `deviation_mv` and back."""
    beat_times_s = simulate_beat_times(600)
    samples = simulate_ecg(1, 600, beat_times_s=beat_times_s).read()[0]
    times_s = np.arange(len(samples)) / RATE_HZ
    since_beat_s = times_s - beat_times_s[beat_times_s.searchsorted(times_s) - 1]
    st_shape = np.interp(since_beat_s, [0.02, 0.06, 0.22, 0.34], [0, 1, 1, 0])
    envelope_mv = np.interp(times_s, TRANSIENT_S, [0, deviation_mv, deviation_mv, 0])
    wander_mv = 0.3 * np.sin(2 * np.pi * 0.1 * times_s)
    samples = samples + st_shape * envelope_mv + wander_mv
    return Recording.from_samples(samples, RATE_HZ, units=units)


def find_trend_episodes(knots_s, levels_mv, qrs_gains=None):
    times_s = np.arange(5.0, knots_s[-1], EPOCH_S)
    gains = np.interp(times_s, knots_s, qrs_gains or np.ones(len(knots_s)))
    trend = StTrend(
        leads=("II",),
        times_s=times_s,
        levels_mv=np.interp(times_s, knots_s, levels_mv)[None],
        qrs_mv=np.outer(gains, [0.1, 0.5, 1.2, 0.8, -0.3, -0.2])[None],
    )
    return find_st_episodes(trend, np.empty(0), np.empty(0))


@pytest.mark.parametrize(("deviation_mv", "kind"), [(0.2, "st_elevation"), (-0.2, "st_depression")])
def test_st_change_gives_an_episode_an_urgency_and_trends(deviation_mv, kind):
    holter = analyse_holter(simulate_st_change(deviation_mv))
    (episode,) = holter.episodes
    assert (episode.kind, holter.urgency, holter.not_assessed) == (kind, "soon", ())
    assert (episode.start_s, episode.end_s) == pytest.approx((215, 365), abs=15)
    assert np.ptp(holter.st_trend.levels_mv) == pytest.approx(0.2, abs=0.05)
    assert 300 < np.nanmedian(holter.qtc_trend.qtc_ms) < 500
    figures = [block for block in holter_report(holter).blocks if isinstance(block, ReportFigure)]
    for prefix in ("ST level in", "QTc of", "ST elevation at", "ST depression at"):
        is_expected = not prefix.endswith(" at") or kind[3:] in prefix
        assert any((figure.caption or "").startswith(prefix) for figure in figures) == is_expected


def test_st_is_not_assessed_without_a_unit():
    holter = analyse_holter(simulate_st_change(0.2, units=None))
    assert (holter.episodes, holter.st_trend) == ((), None)
    assert holter.not_assessed == ("st_elevation", "st_depression")
    assert "unit is unknown" in holter.not_assessed_reasons["st_elevation"]


def test_intervals_list_the_waveform_findings_as_not_assessed(ecgid, save_intervals):
    (line,) = ecgid("medical", "holter", save_intervals([800, 820] * 100), "--json").lines
    assert {"vf", "vt", "st_elevation", "st_depression", "qtc"} <= set(line["not_assessed"])


@pytest.mark.parametrize(
    ("knots_s", "levels_mv", "qrs_gains"),
    [
        pytest.param([0, 1200], [0.3, 0.3], None, id="constant"),
        pytest.param([0, 500, 560, 620, 1200], [0, 0, 0.09, 0, 0], None, id="under 0.1 mV"),
        pytest.param([0, 500, 510, 520, 1200], [0, 0, 0.3, 0, 0], None, id="under 30 s"),
        pytest.param([0, 14_400], [0, 0.25], None, id="drift"),
        pytest.param([0, 900, 905, 1500], [0, 0, -0.2, -0.2], [1, 1, 0.8, 0.8], id="axis shift"),
        pytest.param([0, 900, 1000, 4000], [-0.2, -0.2, 0, 0], None, id="normalisation"),
    ],
)
def test_changes_that_are_no_episode(knots_s, levels_mv, qrs_gains):
    assert find_trend_episodes(knots_s, levels_mv, qrs_gains) == []


def test_step_without_a_qrs_change_is_an_episode():
    (episode,) = find_trend_episodes([0, 900, 905, 1500], [0, 0, -0.2, -0.2])
    assert (episode.kind, episode.start_s) == ("st_depression", 900)


def test_ischaemia_after_an_axis_shift_counts_from_the_new_level():
    knots_s = [0, 600, 605, 900, 1000, 1500]
    levels_mv = [0, 0, 0.15, 0.15, 0.35, 0.35]
    (episode,) = find_trend_episodes(knots_s, levels_mv, [1, 1, 0.8, 0.8, 0.8, 0.8])
    assert episode.start_s > 900
    assert episode.note == "Peak deviation +0.20 mV in II."


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("ischaemia_mv", [0, 0.25])
def test_alternating_conduction_neither_gives_nor_hides_an_episode(seed, ischaemia_mv):
    knots_s = np.arange(5.0, 2400, EPOCH_S)
    is_switch = (np.random.default_rng(seed).random(len(knots_s)) < 0.3) & (knots_s < 1500)
    is_preexcited = is_switch.cumsum() % 2
    levels_mv = -0.3 * is_preexcited + np.interp(knots_s, [1800, 1900], [0, ischaemia_mv])
    episodes = find_trend_episodes(knots_s, levels_mv, list(1 + 0.8 * is_preexcited))
    onsets_s = [episode.start_s for episode in episodes]
    assert onsets_s == pytest.approx([1820] if ischaemia_mv else [], abs=10)


def test_intermittent_preexcitation_gives_no_episode(data):
    holter = analyse_holter(data / "mitdb/230.hea")
    assert holter.not_assessed == ()
    assert {episode.kind for episode in holter.episodes}.isdisjoint(ST_KINDS)


def test_elevation_for_hours_does_not_become_the_reference():
    (episode,) = find_trend_episodes([0, 1800, 2000, 36_000], [0.05, 0.05, 0.3, 0.3])
    assert (episode.kind, episode.end_s) == ("st_elevation", 36_000)


@pytest.mark.usefixtures("data")
def test_edb_episodes():
    sensitivity, predictivity = st_episodes.evaluate()
    assert min(sensitivity.value, predictivity.value) >= 0.8
