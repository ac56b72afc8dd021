import numpy as np

from ecgid.biometric.evaluation import enrollment, small_stores, trials
from ecgid.biometric.evaluation.held_out_models import use_held_out_model
from ecgid.biometric.evaluation.identity import POOLED_FOLDS_NOTE, measure_ecg_id
from ecgid.biometric.evaluation.safety import measure_safety
from ecgid.biometric.features.embedding import compute_embedding, get_model_id
from ecgid.shared.analysis import analyse
from ecgid.shared.datasets import heartprint, mitdb
from ecgid.shared.models.loader import load_model


def test_error_rates_count_a_failure_to_acquire_as_a_false_non_match():
    scores = [trials.SubjectScores(np.array([0.9, 0.8, 0.7, -np.inf]), np.full((4, 5), 0.1))]
    assert trials.compute_eer_percent(scores) == 25
    assert trials.compute_fnmr_percent(scores, 0.75) == 50
    assert trials.compute_rank_one_percent(scores) == 75


def test_cross_session_eer_of_held_out_subjects(data):
    records = [record for record in heartprint.list_records(1) if record.session in ("1", "2")]
    shipped_model_id = get_model_id()
    with use_held_out_model(1):
        assert get_model_id() != shipped_model_id
        embeddings = np.array([compute_embedding(analyse(record.header)) for record in records])
    scores = trials.score_sessions(embeddings, records, heartprint.SHORT_TERM_SESSIONS)
    assert trials.compute_eer_percent(scores) < 6.5


def test_cross_device_eer_and_fmr_of_the_shipped_weights(data, monkeypatch):
    monkeypatch.setattr(small_stores, "STORE_SIZES", (20,))
    values = {metric.name: metric.value for metric in measure_ecg_id()}
    assert values["ECG-ID: EER (%)"] <= 4.5
    assert values["ECG-ID: FMR at the default threshold (%)"] <= 1.5
    assert 0 < values["ECG-ID: FMR in stores of 20 (%)"] <= 1


def test_the_card_marks_the_pooled_heartprint_eer():
    counts = {metric.name: metric.count for metric in load_model("identity").card.figures}
    assert POOLED_FOLDS_NOTE in counts["Heartprint, session 2: EER (%)"]
    assert POOLED_FOLDS_NOTE not in counts["Heartprint fold 1, session 2: EER (%)"]


def test_replays_are_rejected_and_wearer_changes_detected_on_held_out_subjects(data, monkeypatch):
    monkeypatch.setattr(mitdb, "DS2_RECORDS", ["100"])
    records = [record for record in heartprint.list_records(2) if record.subject <= 50]
    with use_held_out_model(2):
        metrics = {metric.name: metric for metric in measure_safety(records)}
    attacks = metrics["Edited copies and loops accepted (%)"]
    assert attacks.value == 0 and attacks.baseline_value > 50
    assert metrics["Edited copies and loops accepted in a live login (%)"].value == 0
    assert metrics["Genuine recordings rejected as replays (%)"].value == 0
    assert metrics["Watch: median detection delay (s)"].value <= 15
    assert metrics["Watch: false alarms per hour, MIT-BIH DS2"].value == 0


def test_enrollment_refusals_count_later_sessions_and_unusable_recordings():
    first, second = np.eye(2)
    unusable = np.full(2, np.nan)
    embeddings = np.array([first, first, unusable, second, second, first])
    subjects = np.repeat(["a", "b"], 3)
    sessions = np.array([1, 2, 3, 1, 2, 2])
    counts = enrollment.count_refusals(embeddings, subjects, sessions == 1, sessions)
    assert counts[enrollment.TrialKind.ADD_MATED] == [(2, 1, 1), (2, 1, 1)]
    assert counts[enrollment.TrialKind.ADD_NON_MATED] == [(2, 1, 1), (1, 1, 1)]
    assert counts[enrollment.TrialKind.MIXED_SUBJECTS] == [(1, 1, 1), (1, 1, 1)]
